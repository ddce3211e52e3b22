#include "lite/graph/optimize.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <span>
#include <tuple>
#include <utility>

#include "lite/graph/pass.h"
#include "lite/graph/widen.h"

namespace lite {
namespace {

struct PassRegistry {
  // Never destroyed: a model may be loaded after main.
  static PassRegistry& Instance() {
    static auto* const registry = new PassRegistry;
    return *registry;
  }

  std::mutex mutex;
  std::vector<PassInfo> passes;
};

// A pass that always reports a change would never end. No sound one comes near this.
constexpr int64_t kMaxChangesPerNode = 100;

void RunStage(Editor& editor, std::span<const PassInfo> passes, FunctionRef<void()> poll) {
  int64_t changes = 0;
  editor.Sweep([&](const Node& node) {
    poll();
    for (const PassInfo& pass : passes) {
      if (!pass.ops.empty() && std::ranges::count(pass.ops, node.op) == 0) continue;
      if (!pass.function(editor, node)) continue;
      LITE_ENSURE(++changes < kMaxChangesPerNode * editor.size(), "pass ", pass.name,
                  " keeps changing ", ToString(node),
                  "; it must return false when it has nothing left to do");
      return true;
    }
    return false;
  });
}

void RunPasses(Graph& graph, std::span<const PassInfo> passes, const Limits& limits,
               FunctionRef<void()> poll, bool is_subgraph = false) {
  Editor editor(std::move(graph), limits);
  for (auto first = passes.begin(); first != passes.end();) {
    const auto last = std::find_if(
        first, passes.end(), [&](const PassInfo& pass) { return pass.stage != first->stage; });
    // A subgraph's outputs may be rounded outside it, or on its next turn.
    editor.TraceLastBits(is_subgraph);
    RunStage(editor, {first, last}, poll);
    first = last;
  }
  graph = editor.Finish();

  // Last, because passes inline some subgraphs and hand constants to others.
  for (Node& node : graph.nodes()) {
    for (const auto& [name, value] : node.attributes) {
      if (value.kind() != Attribute::Kind::kGraph) continue;
      auto subgraph = std::make_shared<Graph>(*value.AsGraph());
      node.attributes.Set(name, std::shared_ptr<const Graph>(subgraph));
      RunPasses(*subgraph, passes, limits, poll, true);
    }
  }
}

void RunThrough([[maybe_unused]] PassStage last, [[maybe_unused]] Graph& graph,
                [[maybe_unused]] const Limits& limits, [[maybe_unused]] FunctionRef<void()> poll) {
  if constexpr (OARLOCK_KEEPS_PASSES) {
    std::vector<PassInfo> passes = RegisteredPasses();
    std::erase_if(passes, [&](const PassInfo& pass) { return pass.stage > last; });
    WidenFloat16(graph);
    RunPasses(graph, passes, limits, poll);
  }
}

}  // namespace

PassBuilder::PassBuilder(const char* name, PassStage stage, PassFunction function) {
  info_.name = name;
  info_.stage = stage;
  info_.function = function;
}

PassBuilder::~PassBuilder() = default;

PassBuilder& PassBuilder::On(std::initializer_list<const char*> ops) {
  info_.ops.insert(info_.ops.end(), ops.begin(), ops.end());
  return *this;
}

PassBuilder& PassBuilder::Order(int order) {
  info_.order = order;
  return *this;
}

bool PassBuilder::Finalize() {
  PassRegistry& registry = PassRegistry::Instance();
  const std::scoped_lock lock(registry.mutex);
  const auto key = [](const PassInfo& pass) { return std::tie(pass.stage, pass.order, pass.name); };
  registry.passes.insert(std::ranges::upper_bound(registry.passes, key(info_), {}, key), info_);
  return true;
}

std::vector<PassInfo> RegisteredPasses() {
  PassRegistry& registry = PassRegistry::Instance();
  const std::scoped_lock lock(registry.mutex);
  return registry.passes;
}

void OptimizeThrough(PassStage last, Graph& graph, const Limits& limits) {
  RunThrough(last, graph, limits, [] {});
}

void Optimize(Graph& graph, const Limits& limits, FunctionRef<void()> poll) {
  RunThrough(PassStage::kFinish, graph, limits, poll);
}

void Optimize(Graph& graph, const Limits& limits) {
  OptimizeThrough(PassStage::kFinish, graph, limits);
}

}  // namespace lite
