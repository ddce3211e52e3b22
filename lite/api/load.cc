#include <algorithm>
#include <utility>

#include "lite/api/guard.h"
#include "lite/api/plugin.h"
#include "lite/api/predictor.h"
#include "lite/core/registry.h"
#include "lite/formats/format.h"
#include "lite/formats/placeholder.h"
#include "lite/graph/graph.h"
#include "lite/graph/optimize.h"
#include "lite/runtime/interrupt.h"

namespace lite {
namespace {

Graph Finish(Graph graph, const Config& config, bool optimized, const Deadline& deadline) {
  graph.Validate(config.limits());
  if (config.optimize() && !optimized) {
    Optimize(graph, config.limits(), [&] { deadline.Check(); });
  }
  return graph;
}

Graph Load(const Config& config) {
  for (const std::string& plugin : config.plugins()) LoadPlugin(plugin);
  registry::Validate();
  const Deadline deadline("loading", config.load_timeout());
  if (config.graph() != nullptr) return Finish(*config.graph(), config, false, deadline);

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
  } else {
    source = OpenModel(path, config.limits(), config.map_files());
  }
  source.param_path = config.param_file();
  try {
    const ModelFormat format = FormatOf(source);
    Graph graph = format.load(source);
    source = {};  // From here on, a weight's pages go when a pass or a kernel has replaced it.
    return Finish(std::move(graph), config, format.optimized, deadline);
  } catch (const Error& error) {
    throw error.In(path.empty() ? "the model in memory" : path);
  }
}

}  // namespace

Graph LoadGraph(const Config& config) {
  return Guarded([&] { return Load(config); });
}

}  // namespace lite
