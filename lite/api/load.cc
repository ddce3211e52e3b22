#include "lite/api/load.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "lite/api/guard.h"
#include "lite/api/plugin.h"
#include "lite/api/predictor.h"
#include "lite/core/device.h"
#include "lite/core/logging.h"
#include "lite/core/registry.h"
#include "lite/formats/format.h"
#include "lite/formats/onnx/deferred_weights.h"
#include "lite/formats/placeholder.h"
#include "lite/platform/paths.h"
#include "lite/platform/protected_files.h"
#include "lite/runtime/interrupt.h"
#include "lite/runtime/lowering/lower.h"

namespace lite {
namespace {

// How far a model is taken.
struct Goal {
  bool portable = false;  // Without the plugins' passes.
  const KernelSelection* kernels =
      nullptr;  // To lower it for. The plugins are then loaded already.
  onnx::DeferredWeights* deferred = nullptr;
};

bool HasPortablePluginPass() {
  return std::ranges::any_of(RegisteredPasses(), [](const PassInfo& pass) {
    return !pass.builtin && pass.stage < PassStage::kLower;
  });
}

// A device that the caller did not ask for may be missing, and the CPU then does its work.
bool Opens(TargetType target, bool asked_for) {
  if (!OARLOCK_KEEPS_DEVICES || !IsDevice(target)) return true;
  try {
    DeviceOf(target);
  } catch (const Error& error) {
    if (asked_for) throw;
    static std::atomic<TargetType> last_missed = TARGET(kHost);
    if (last_missed.exchange(target) != target)
      LogWarning(StrCat(error.what(), "; running without it"));
    return false;
  }
  return true;
}

void LoadPlugins(const Config& config) {
  for (const std::string& plugin : config.plugins()) LoadPlugin(plugin);
}

// A graph that was `stored` has been through the built-in portable passes.
Graph Finish(Graph graph, const Config& config, bool stored, const Goal& goal,
             const Deadline& deadline) {
  graph.Validate(config.limits());
  if (!config.optimize()) return graph;
  PassOptions options{
      .limits = config.limits(), .builtin_only = goal.portable, .poll = [&] { deadline.Check(); }};
  if (!stored || (!options.builtin_only && HasPortablePluginPass())) {
    Optimize(graph, options);
  }
  if (goal.kernels != nullptr) Lower(graph, *goal.kernels, options);
  return graph;
}

Graph Load(const Config& config, const Goal& goal) {
  if (goal.kernels == nullptr) LoadPlugins(config);
  registry::Validate();
  const Deadline deadline("loading", config.load_timeout());
  if (config.graph() != nullptr) return Finish(*config.graph(), config, false, goal, deadline);

  const std::string& path = config.model_file();
  LITE_ENSURE(!path.empty() || config.model_bytes().bytes.data() != nullptr,
              "the config names no model: call set_model_file or set_model_buffer");
  ModelSource source;
  if (path.empty()) {
    source.model = config.model_bytes();
    source.params = config.param_bytes();
    source.limits = config.limits();
    const auto bytes = std::max(source.model.bytes.size(), source.params.bytes.size());
    if (std::cmp_greater(bytes, source.limits.max_file_bytes)) {
      LITE_THROW(kLimit, "the model in memory has ", bytes,
                 " bytes, above the limit max_file_bytes of ", source.limits.max_file_bytes);
    }
    RefusePlaceholder(source.model.text(), "");
    RefusePlaceholder(source.params.text(), "");
#ifndef OARLOCK_TAILOR_HEADER
  } else if (goal.deferred != nullptr) {
    source.path = path;
    source.limits = config.limits();
    source.deferred = goal.deferred;
    source.model = goal.deferred->Open(path, config.limits());
    RefusePlaceholder(source.model.text(), path);
    ProtectFile(path);
#endif
  } else {
    source = OpenModel(path, config.limits(), config.map_files());
  }
  source.param_path = config.param_file();
  try {
    const ModelFormat format = FormatOf(source);
    Graph graph = format.load(source);
    source = {};  // From here on, a weight's pages go when a pass or a kernel has replaced it.
    return Finish(std::move(graph), config, format.optimized, goal, deadline);
  } catch (const Error& error) {
    throw error.In(path.empty() ? "the model in memory" : path);
  }
}

}  // namespace

Graph LoadPortableGraph(const Config& config) {
  return Guarded([&] { return Load(config, {.portable = true}); });
}

Graph LoadGraph(const Config& config) {
  return Guarded([&] { return Load(config, {}); });
}

Graph LoadLoweredGraph(const Config& config) {
  return Guarded([&] {
    const KernelSelection kernels = KernelSelectionOf(config);
    return Load(config, {.kernels = &kernels});
  });
}

void UseLoweredGraph(const Config& config, const KernelSelection& kernels,
                     FunctionRef<void(Graph)> use) {
#ifndef OARLOCK_TAILOR_HEADER
  // In float32, packed weights take as much memory as the file's, so there is nothing to gain.
  if (config.precision() == Arithmetic::kHalf && config.model_file().ends_with(".onnx") &&
      !config.map_files() && !IsFolder(config.model_file())) {
    onnx::DeferredWeights deferred;
    use(Load(config, {.kernels = &kernels, .deferred = &deferred}));
    return deferred.Finish();
  }
#endif
  use(Load(config, {.kernels = &kernels}));
}

void LowerGraph(Graph& graph, const Config& config, PassLog* log) {
  Guarded([&] {
    const PassOptions options{.limits = config.limits(), .log = log};
    if (HasPortablePluginPass()) Optimize(graph, options);
    Lower(graph, KernelSelectionOf(config), options);
  });
}

KernelSelection KernelSelectionOf(const Config& config) {
  LoadPlugins(config);  // They may bring targets.
  const std::vector<TargetType> available = AvailableTargets();
  KernelSelection options{
      {}, FeaturesUpTo(config.isa()), config.disabled_kernels(), config.precision()};
  for (const Place& place : config.valid_places()) {
    LITE_SUPPORTS(std::ranges::count(available, place.target) != 0, "target ", place.target,
                  " is not available in this build on this CPU, which has ", available);
    if (place.target != TARGET(kHost) && Opens(place.target, true)) options.places.push_back(place);
  }
  if (config.valid_places().empty()) {
    for (const TargetType target : available) {
      if (Opens(target, false)) options.places.push_back({target});
    }
  } else {
    options.places.push_back({TARGET(kHost)});
  }
  return options;
}

}  // namespace lite
