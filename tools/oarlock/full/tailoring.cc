#include "tools/oarlock/full/tailoring.h"

#include <algorithm>
#include <array>
#include <vector>

#include "lite/api/load.h"
#include "lite/api/predictor.h"
#include "lite/core/cpu.h"
#include "lite/core/device.h"
#include "lite/core/logging.h"
#include "lite/core/registry.h"
#include "lite/generate/decoder_graph.h"
#include "lite/graph/padding.h"
#include "lite/runtime/report.h"

namespace lite::cli {
namespace {

// The place and alias as REGISTER_LITE_KERNEL spells them.
std::string SpellKernel(const KernelInfo& kernel) {
  static constexpr std::array kTargets = {"kHost", "kX86", "kARM"};
  static constexpr std::array kLayouts = {"kNCHW", "kNHWC", "kAny"};
  return StrCat(kernel.op, " ", kTargets.at(static_cast<size_t>(kernel.place.target)), "/",
                ElementTypeOf(kernel.place.precision).enumerator, "/",
                kLayouts.at(static_cast<size_t>(kernel.place.layout)), "/", kernel.alias);
}

std::vector<std::shared_ptr<const Graph>> SubgraphsOf(const Node& node) {
  std::vector<std::shared_ptr<const Graph>> subgraphs;
  for (const auto& [name, value] : node.attributes) {
    if (value.kind() == Attribute::Kind::kGraph) subgraphs.push_back(value.AsGraph());
  }
  return subgraphs;
}

bool HasFixedInputs(const Graph& graph) {
  return std::ranges::all_of(graph.inputs(), [&](ValueId id) {
    const Value& input = graph.value(id);
    return input.precision != PRECISION(kAny) && input.dims &&
           std::ranges::count(*input.dims, -1) == 0;
  });
}

// The values of --isa that this CPU can stand in for.
std::vector<std::string> IsaCeilings() {
  std::vector<std::string> ceilings;
  for (CpuFeatures feature = 1; feature != 0; feature <<= 1) {
    if ((ThisCpu().features & feature) != 0) ceilings.push_back(FeatureNames(feature));
  }
  if (ceilings.empty()) ceilings.emplace_back();
  return ceilings;
}

class Needs {
 public:
  explicit Needs(Arithmetic precision) : precision_(precision) {}

  void AddOperator(std::string_view op) { lines_.emplace(op); }

  void AddPicked(const KernelInfo& picked) {
    AddOperator(picked.op);
    AddKernel(picked);
    // There is no telling here whether a newer CPU would pick these.
    for (const KernelInfo* kernel : registry::KernelsOf(picked.op)) {
      if ((kernel->features & ~ThisCpu().features) != 0) AddKernel(*kernel);
    }
  }

  void AddOpenShapes() { lines_.emplace("api open_shapes"); }

  void AddEveryKernel(std::string_view op) {
    for (const KernelInfo* kernel : registry::KernelsOf(op)) AddPicked(*kernel);
  }

  // For a node whose shapes and types are known only in a run.
  void AddUnprepared(const Node& node) {
    for (const std::string_view op : {node.op.c_str(), "layout", "cast"}) AddEveryKernel(op);
    // The fast kernels of these take only some windows and shapes, and leave the rest to float.
    if (node.op == "quantized_pool" || node.op == "quantized_add") {
      const std::string namesake = node.op.substr(node.op.find('_') + 1);
      for (const char* op : {namesake.c_str(), "quantize", "dequantize"}) AddEveryKernel(op);
    }
    for (const auto& subgraph : SubgraphsOf(node)) {
      for (const Node& inner : subgraph->nodes()) AddUnprepared(inner);
    }
  }

  void AddLowering(const PassLog& log) {
    for (const std::string& pass : log.passes) lines_.insert("pass " + pass);
    for (const std::string& op : log.ops) AddOperator(op);
    for (const std::string& op : log.folded_ops) {
      for (const KernelInfo* kernel : registry::KernelsOf(op)) {
        if (kernel->place.target == TARGET(kHost)) AddKernel(*kernel);
      }
    }
  }

  // The runtime goes through the portable stages again if it has a plugin's pass, as happened here.
  void AddPlugins() {
    for (const PassInfo& pass : RegisteredPasses()) {
      if (!pass.builtin) lines_.insert(StrCat("pass ", pass.name));
    }
    if (!OutsideTargets().empty()) AddEveryKernel("io_copy");
  }

  // A generator rewrites its decoder at each load.
  void AddGenerator(const Graph& decoder, const Config& config) {
    PassLog log;
    const generate::DecoderGraphs graphs = generate::PrepareDecoder(decoder, {}, config, &log);
    lines_.insert("api generator");
    AddLowering(log);
    for (const Node& node : graphs.step.graph.nodes()) AddUnprepared(node);
    if (!graphs.cross) return;
    for (const Node& node : graphs.cross->graph.nodes()) AddUnprepared(node);
  }

  const std::set<std::string>& lines() const { return lines_; }

 private:
  // A plugin's kernels are kept with their operator.
  void AddKernel(const KernelInfo& kernel) {
    if (kernel.builtin && kernel.arithmetic <= precision_) lines_.insert(SpellKernel(kernel));
  }

  Arithmetic precision_;
  std::set<std::string> lines_;
};

// Whether padding is left out is chosen at each load, so the runtime can do either.
void AddPacked(Needs& needs, Graph graph, const Limits& limits) {
  const std::map<std::string, int> padded = CountOps(graph);
  const PaddingReport report = LeaveOutPadding(graph, PaddingPolicy::kSkip, limits);
  const bool packs = CountOps(graph) != padded;
  if (packs || report.mask_input >= 0)
    needs.AddLowering({.passes = {"padding"}, .ops = {}, .folded_ops = {}});
  if (!packs) return;
  for (const Node& node : graph.nodes()) needs.AddUnprepared(node);
}

void AddLowered(Needs& needs, Graph graph, Config config) {
  PassLog log;
  LowerGraph(graph, config, &log);
  needs.AddLowering(log);
  AddPacked(needs, graph, config.limits());
  // With fewer kernels to choose from, the runtime may convert layouts at other places.
  needs.AddEveryKernel("layout");
  needs.AddEveryKernel("normalize_image");  // For ImageToTensor.
  std::vector<bool> prepared(graph.nodes().size());
  if (HasFixedInputs(graph)) {
    config.set_graph(graph);
    config.set_optimize(false);
    for (const std::string& isa : IsaCeilings()) {
      config.set_isa(isa);
      for (const StepReport& step : Predictor(config).Explain()) {
        needs.AddPicked(*step.kernel);
        if (step.node < 0) continue;
        prepared[step.node] = true;
        needs.AddOperator(graph.nodes()[step.node].op);  // An 8-bit node may run in float.
      }
    }
  }
  for (size_t i = 0; i < prepared.size(); ++i) {
    const Node& node = graph.nodes()[i];
    if (!prepared[i] || !SubgraphsOf(node).empty()) needs.AddUnprepared(node);
  }
}

}  // namespace

std::map<std::string, int> CountOps(const Graph& graph) {
  std::map<std::string, int> counts;
  for (const Node& node : graph.nodes()) {
    ++counts[node.op];
    for (const auto& subgraph : SubgraphsOf(node)) {
      for (const auto& [op, count] : CountOps(*subgraph)) counts[op] += count;
    }
  }
  return counts;
}

std::set<std::string> ListRegistrations(const Graph& graph, Config config) {
  std::set<std::string> lines;
  if (config.precision() == Arithmetic::kHalf) {  // Such a runtime serves float32 as well.
    Config exact = config;
    exact.set_precision(Arithmetic::kFloat32);
    lines = ListRegistrations(graph, exact);
  }
  Needs needs(config.precision());
  needs.AddPlugins();
  if (!HasFixedInputs(graph)) needs.AddOpenShapes();
  for (const auto& [op, count] : CountOps(graph)) needs.AddOperator(op);
  AddLowered(needs, graph, config);
  if (generate::IsDecoder(graph)) {
    try {
      needs.AddGenerator(graph, config);
    } catch (const Error& error) {
      LogWarning(StrCat("the runtime will have no generator: ", error.what()));
    }
  }
  if (!OutsideTargets().empty()) {
    // Where the runtime goes, the device may be missing.
    std::vector<Place> cpu;
    for (const TargetType target : AvailableTargets()) {
      if (!IsDevice(target)) cpu.push_back({target});
    }
    config.set_valid_places(cpu);
    AddLowered(needs, graph, config);
  }
  lines.insert(needs.lines().begin(), needs.lines().end());
  return lines;
}

}  // namespace lite::cli
