// Takes out of the body of a loop or scan what is the same on every turn.
//
// Those nodes become the loop's prologue, a subgraph that runs only if there is a first turn. So
// they fail only where they did before, and the graph round the loop stays as it is. The pass runs
// at lowering, when the body's nodes have been fused with each other.

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "lite/core/registry.h"
#include "operators/activation.h"
#include "operators/passes/match.h"

namespace lite::passes {
namespace {

// How often a value of the body changes. A node's results change as often as any of its inputs.
enum class Changes : uint8_t { kWithShapes, kEachRun, kEachTurn };

Changes ChangesOfResults(const Node& node, const std::vector<Changes>& changes) {
  const OpInfo& op = Editor::OpOf(node);
  Changes result = op.impure ? Changes::kEachTurn : Changes::kWithShapes;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == kNoValue) continue;
    const Changes input = changes[node.inputs[i]];
    if (input == Changes::kEachTurn || !SlotAt(registry::FieldsOf(op).inputs(), i).data_unused) {
      result = std::max(result, input);
    }
  }
  return result;
}

// Appends a node. A product that changes on each turn only by its residual is taken apart again.
void AppendUnfused(const Node& node, const std::vector<Changes>& changes, Graph& graph) {
  constexpr size_t kResidual = 3;
  const ValueId residual = IsProduct(node) ? node.input(kResidual) : kNoValue;
  if (residual == kNoValue || changes[residual] != Changes::kEachTurn) return graph.AddNode(node);
  Node plain = node;
  plain.inputs.resize(kResidual);
  if (ChangesOfResults(plain, changes) != Changes::kEachRun) return graph.AddNode(node);
  const Activation act = FusedActivation(node);
  const ValueId product =
      graph.Add(node.op, plain.inputs, WithActivation(node.attributes, {}), node.name);
  graph.Add("add", {product, residual}, {}, node.name);
  if (!act.IsIdentity()) {
    graph.Add(ActivationParam::OpOf(act), graph.nodes().back().outputs,
              ActivationParam::AttributesOf(act), node.name);
  }
  graph.nodes().back().outputs = node.outputs;
}

// Drops the nodes and constants that the outputs do not need, once the values in `given` come from
// elsewhere. Returns which values are read.
std::vector<uint8_t> DropUnread(Graph& graph, const std::vector<uint8_t>& given) {
  std::vector<uint8_t> read(given.size());
  for (const Graph::Output& output : graph.outputs()) read[output.value] = 1;
  const auto is_needed = [&](ValueId id) { return id != kNoValue && read[id] > given[id]; };
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (std::ranges::none_of(node->outputs, is_needed)) continue;
    for (const ValueId id : node->inputs) {
      if (id != kNoValue) read[id] = 1;
    }
  }
  for (Node& node : std::exchange(graph.nodes(), {})) {
    if (std::ranges::any_of(node.outputs, is_needed)) graph.AddNode(std::move(node));
  }
  for (ValueId id = 0; id < std::ssize(read); ++id) {
    if (read[id] == 0) graph.value(id).constant.reset();
  }
  return read;
}

void Undeclare(Value& value) {
  value.precision = PRECISION(kAny);
  value.dims.reset();
  value.dim_names.clear();
}

// A prologue's results stay in memory through all turns, and their sizes are seldom known here. So
// a model whose caller has set a tight limit goes without.
bool HasAmpleMemory(Editor& editor) {
  const int64_t ample = DefaultMemoryLimit() / 2;
  return editor.Afford(ample) && editor.Afford(-ample);
}

bool HoistInvariants(Editor& editor, const Node& node) {
  const Attribute* given_body = node.attributes.Find("body");
  if (given_body == nullptr || node.attributes.Find("prologue") != nullptr) return false;
  const Graph& original = *given_body->AsGraph();
  const bool is_loop = node.op == "loop";
  const int64_t first_arg = is_loop ? 2 : 0;
  const int64_t first_state_output = is_loop ? 1 : 0;
  const int64_t states = Editor::Attr(node, "states").AsInt();
  const int64_t scanned = is_loop ? 0 : Editor::Attr(node, "scanned").AsInt();
  const std::vector<ValueId>& inputs = original.inputs();
  if (inputs.size() != node.inputs.size() || std::ssize(inputs) <= first_arg ||
      states > std::ssize(original.outputs()) - first_state_output) {
    return false;
  }

  std::vector<Changes> changes(original.values().size(), Changes::kWithShapes);
  for (int64_t i = 0; i < std::ssize(inputs); ++i) {
    const int64_t arg = i - first_arg;
    const bool is_steady =
        arg >= 0 && (arg < states ? original.outputs()[first_state_output + arg].value == inputs[i]
                                  : arg - states >= scanned);
    changes[inputs[i]] = is_steady ? Changes::kEachRun : Changes::kEachTurn;
  }
  // Views cost nothing, and the runtime itself skips what follows from shapes and constants. Such
  // nodes stay, and the prologue has copies of those that it needs.
  const auto body = std::make_shared<Graph>(original);
  body->nodes().clear();
  std::vector<uint8_t> moved;
  size_t judged = 0;
  for (const Node& fused : original.nodes()) {
    AppendUnfused(fused, changes, *body);
    changes.resize(body->values().size());
    moved.resize(changes.size());
    while (judged < body->nodes().size()) {
      const Node& inner = body->nodes()[judged++];
      const Changes results = ChangesOfResults(inner, changes);
      for (const ValueId id : inner.outputs) {
        if (id == kNoValue) continue;
        changes[id] = results;
        moved[id] = results == Changes::kEachRun && !Editor::OpOf(inner).view ? 1 : 0;
      }
    }
  }
  // A plugin's kernel may know nothing of prologues.
  if (std::ranges::count(moved, 1) == 0 || !HasAmpleMemory(editor) ||
      !std::ranges::all_of(editor.kernels().KernelsOf(node.op), &KernelInfo::builtin)) {
    return false;
  }

  const auto prologue = std::make_shared<Graph>(*body);
  prologue->inputs().erase(prologue->inputs().begin(), prologue->inputs().begin() + first_arg);
  for (const ValueId id : prologue->inputs()) {
    if (changes[id] == Changes::kEachTurn) Undeclare(prologue->value(id));
  }
  // What a model says of an output is only a hint, but an input is held to it.
  for (const Graph::Output& output : body->outputs()) {
    if (moved[output.value] != 0) Undeclare(body->value(output.value));
  }
  prologue->outputs().clear();
  const std::vector<uint8_t> read = DropUnread(*body, moved);
  for (ValueId id = 0; id < std::ssize(moved); ++id) {
    if (moved[id] == 0 || read[id] == 0) continue;
    prologue->AddOutput(body->value(id).name, id);
    body->inputs().push_back(id);
  }
  DropUnread(*prologue, std::vector<uint8_t>(moved.size()));

  Attributes attributes = node.attributes;
  attributes.Set("body", std::shared_ptr<const Graph>(body));
  attributes.Set("prologue", std::shared_ptr<const Graph>(prologue));
  attributes.Set("hoisted", std::ssize(prologue->outputs()));
  editor.Rewrite(node, node.op, node.inputs, attributes);
  return true;
}

}  // namespace

REGISTER_LITE_PASS(hoist_invariants, kLower, HoistInvariants).On({"loop", "scan"}).Finalize();

}  // namespace lite::passes
