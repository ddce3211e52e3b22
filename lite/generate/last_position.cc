#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "lite/generate/rewrites.h"
#include "operators/binary.h"
#include "operators/normalize.h"
#include "operators/passes/match.h"

namespace lite::generate {
namespace {

// Which inputs have a row for each position, if the node treats each row alone. Else none.
std::vector<size_t> InputsByPosition(const Editor& editor, const Node& node) {
  if (node.outputs.size() != 1 || editor.facts(node.input(0)).rank() < 0) return {};
  const int rank = editor.facts(node.inputs[0]).rank();
  if (node.op == "matmul") {
    const bool has_weights = editor.facts(node.inputs[1]).rank() == 2;
    if (rank >= 2 && has_weights && !passes::AsMatMul(node).transpose_x) return {0, 3};
  } else if (node.op == "low_bit_matmul") {
    if (rank >= 2) return {0, 5};  // X and Residual, as above.
  } else if (const auto norm = Editor::FindParam<operators::LayerNormParam>(&node)) {
    if (rank >= 2 && (norm->axis == -1 || norm->axis == rank - 1)) return {0, 1, 2};
  } else if (Editor::FindParam<operators::BinaryParam>(&node)) {
    if (passes::AlignsLastAxes(editor, node)) return {0, 1};
  } else if (node.inputs.size() == 1 && (Editor::OpOf(node).elementwise || node.op == "identity")) {
    return {0};
  }
  return {};
}

// For each node that is to compute only the last row: its inputs that have rows.
std::map<const Node*, std::vector<size_t>> FindTail(Editor& editor, ValueId logits) {
  std::vector<const Node*> nodes;
  editor.Sweep([&](const Node& node) {
    nodes.push_back(&node);
    return false;
  });
  std::map<const Node*, std::vector<size_t>> tail;
  const auto needs_last_row = [&](const Editor::Use& use) {
    if (use.node->op.empty()) return use.position == 0 && use.node->inputs[0] == logits;
    const auto reader = tail.find(use.node);
    return reader != tail.end() && std::ranges::count(reader->second, use.position) != 0;
  };
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    const Node& node = **at;
    std::vector<size_t> inputs = InputsByPosition(editor, node);
    if (inputs.empty() || !std::ranges::all_of(editor.Uses(node.outputs[0]), needs_last_row))
      continue;
    const auto rank_at = [&](size_t i) {
      return node.input(i) == kNoValue ? 0 : editor.facts(node.inputs[i]).rank();
    };
    if (std::ranges::any_of(inputs, [&](size_t i) { return rank_at(i) < 0; })) continue;
    std::erase_if(inputs, [&](size_t i) { return rank_at(i) < 2; });
    tail[&node] = std::move(inputs);
  }
  return tail;
}

}  // namespace

void Tidy(Graph& graph, const Limits& limits) {
  Editor editor(std::move(graph), limits);
  editor.Sweep([](const Node&) { return false; });
  graph = editor.Finish();
}

void KeepLastPosition(Graph& graph, const Limits& limits) {
  const ValueId logits = graph.outputs()[0].value;
  if (auto& dims = graph.value(logits).dims; dims && dims->rank() >= 2)
    (*dims)[dims->rank() - 2] = -1;
  Editor editor(std::move(graph), limits);
  std::map<const Node*, std::vector<size_t>> tail = FindTail(editor, logits);
  std::set<ValueId> one_row;
  editor.Sweep([&](const Node& node) {
    const auto entry = tail.extract(&node);
    if (!entry) return false;
    std::vector<ValueId> inputs = node.inputs;
    for (const size_t i : entry.mapped()) {
      if (one_row.contains(inputs[i])) continue;
      inputs[i] = editor.Add(
          "slice", {inputs[i], passes::AddInts(editor, {-1}), passes::AddInts(editor, {INT64_MAX}),
                    passes::AddInts(editor, {-2})});
      one_row.insert(inputs[i]);
    }
    one_row.insert(node.outputs[0]);
    editor.Rewrite(node, node.op, inputs, node.attributes);
    return true;
  });
  graph = editor.Finish();
  Tidy(graph, limits);  // The editor had inferred the sizes before they changed.
}

}  // namespace lite::generate
