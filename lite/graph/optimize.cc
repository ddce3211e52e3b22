// The pass driver: each stage is one sweep of an Editor, in which a node is offered to the stage's
// passes until none of them changes it.

#include "lite/graph/optimize.h"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "lite/core/registry.h"

namespace lite {
namespace {

// A tailored runtime writes no log.
constexpr bool kHasEveryPass = OARLOCK_KEEPS_OP("pass *");

// A pass that always reports a change would never end. No sound one comes near this.
constexpr int64_t kMaxChangesPerNode = 100;

bool IsOffered(const Node& node, const PassInfo& pass) {
  if (pass.trait != nullptr && registry::GetOp(node.op).*pass.trait) return true;
  if (pass.ops.empty()) return pass.trait == nullptr;
  return std::ranges::count(pass.ops, node.op) != 0;
}

bool Offer(Editor& editor, const Node& node, const PassInfo& pass, PassLog* log) {
  if (!kHasEveryPass || log == nullptr) return pass.function(editor, node);
  const std::string op = node.op;
  const bool constant = std::ranges::all_of(
      node.inputs, [&](ValueId id) { return id == kNoValue || editor.constant(id) != nullptr; });
  if (!pass.function(editor, node)) return false;
  log->passes.emplace(pass.name);
  if (constant) log->folded_ops.insert(op);
  return true;
}

void RunStage(Editor& editor, std::span<const PassInfo> passes, const PassOptions& options) {
  int64_t changes = 0;
  editor.Sweep([&](const Node& node) {
    if (options.poll) options.poll();
    if (kHasEveryPass && options.log != nullptr) options.log->ops.insert(node.op);
    for (const PassInfo& pass : passes) {
      if (!IsOffered(node, pass) || !Offer(editor, node, pass, options.log)) continue;
      LITE_ENSURE(++changes < kMaxChangesPerNode * editor.size(), "pass ", pass.name,
                  " keeps changing ", ToString(node),
                  "; it must return false when it has nothing left to do");
      return true;
    }
    return false;
  });
}

void RunPasses(Graph& graph, std::span<const PassInfo> passes, const PassOptions& options,
               bool is_subgraph) {
  const auto concerns_a_pass = [&](const Node& node) {
    return std::ranges::any_of(passes, [&](const PassInfo& pass) { return IsOffered(node, pass); });
  };
  if (std::ranges::any_of(graph.nodes(), concerns_a_pass)) {
    Editor editor(std::move(graph), options.limits, options.kernels);
    if (is_subgraph) editor.KeepLastBitsOfOutputs();
    for (auto first = passes.begin(); first != passes.end();) {
      const auto last = std::find_if(
          first, passes.end(), [&](const PassInfo& pass) { return pass.stage != first->stage; });
      RunStage(editor, {first, last}, options);
      first = last;
    }
    graph = editor.Finish();
  }
  // Last, because passes inline some subgraphs and hand constants to others.
  for (Node& node : graph.nodes()) {
    EditSubgraphs(node, [&](Graph& subgraph) { RunPasses(subgraph, passes, options, true); });
  }
}

}  // namespace

void Optimize(Graph& graph, const PassOptions& options) {
  std::vector<PassInfo> passes = RegisteredPasses();
  std::erase_if(passes, [&](const PassInfo& pass) {
    return pass.stage < options.first || pass.stage > options.last ||
           (options.builtin_only && !pass.builtin);
  });
  RunPasses(graph, passes, options, false);
}

}  // namespace lite
