#include "tools/oarlock/model_flags.h"

#include <gflags/gflags.h>

#include <algorithm>

#include "lite/api/plugin.h"
#include "lite/core/cpu.h"
#include "lite/core/registry.h"
#include "lite/platform/protected_files.h"
#include "tools/oarlock/shared_flags.h"
#include "tools/oarlock/text.h"

DEFINE_int32(threads, 1, "Threads to work on.");
DEFINE_string(valid_targets, "", "Targets to take kernels from, best first: x86,host.");
DEFINE_string(precision, "float32", "half allows the fastest 16-bit arithmetic of this CPU.");
DEFINE_string(isa, "", "The newest instruction set to use: sse2, avx2, neon...");
DEFINE_string(plugin, "", "Libraries of kernels and operators to load: A.so,B.so.");
DEFINE_string(disable_kernels, "", "Passes over kernels whose names hold these texts: winograd.");
DEFINE_string(tuning, "", "A file of kernel choices from `oarlock tune`.");
DEFINE_string(shape_range, "", "Bounds shapes: NAME:MIN/OPT/MAX, with inputs joined by ';'.");
DEFINE_string(param_file, "", "A Paddle model's weights, if they lie under an unusual name.");
DEFINE_bool(map_files, false, "Maps the model's files instead of reading them.");
DEFINE_bool(skip_padding, false,
            "Leaves a batch's padding out even where outputs then have zeros.");
DEFINE_bool(optimize, true, "Folds and fuses nodes.");
DEFINE_int64(max_file_bytes, lite::Limits().max_file_bytes, "Limits each file of the model.");
DEFINE_int64(max_memory_bytes, lite::Limits().max_memory_bytes, "Limits the memory of a run.");
DEFINE_int64(max_nodes, lite::Limits().max_nodes, "Limits the model's nodes.");
DEFINE_int32(max_nesting, lite::Limits().max_nesting, "Limits the depth of subgraphs.");
DEFINE_int32(max_rank, lite::Limits().max_rank, "Limits the rank of tensors; it can be lowered.");

namespace lite::cli {

Config MakeConfig(const std::string& model) {
  LITE_ENSURE(FLAGS_threads >= 1, "--threads must be at least 1, but is ", FLAGS_threads);
  Config config;
  config.set_model_file(model);
  config.set_param_file(FLAGS_param_file);
  config.set_map_files(FLAGS_map_files);
  config.set_threads(FLAGS_threads);
  config.set_precision(ParseArithmetic(FLAGS_precision));
  config.set_isa(FLAGS_isa);
  config.set_tuning_file(FLAGS_tuning);
  config.set_skip_padding(FLAGS_skip_padding);
  config.set_optimize(FLAGS_optimize);
  config.set_limits({FLAGS_max_file_bytes, FLAGS_max_memory_bytes, FLAGS_max_nodes,
                     FLAGS_max_nesting, FLAGS_max_rank});
  for (const std::string& path : Split(FLAGS_plugin, ',')) config.add_plugin(path);
  // The library protects the files that it imports, and leaves these to its caller.
  for (const std::string& path : config.plugins()) ProtectFile(path);
  ProtectFile(model);
  ProtectFile(FLAGS_tuning);
  for (const std::string& text : Split(FLAGS_disable_kernels, ',')) {
    LITE_ENSURE(!text.empty(), "--disable_kernels has an empty item");
    config.disable_kernels(text);
  }

  if (!FLAGS_valid_targets.empty()) LoadPlugins();  // They may bring targets.
  std::vector<Place> places;
  for (const std::string& name : Split(FLAGS_valid_targets, ',')) {
    places.push_back({ParseTarget(name)});
  }
  config.set_valid_places(places);

  for (const auto& [name, value] : ParseNamedValues(FLAGS_shape_range)) {
    const std::vector<std::string> shapes = Split(value, '/');
    LITE_ENSURE(!name.empty() && shapes.size() == 3,
                "--shape_range takes NAME:MIN/OPT/MAX, such as x:1,8/4,64/16,512");
    const auto shape = [&](size_t i) { return DDim(ParseSizes(shapes[i], "--shape_range")); };
    config.set_shape_range(name, {shape(0), shape(1), shape(2)});
  }
  return config;
}

void LoadPlugins() {
  for (const std::string& path : Split(FLAGS_plugin, ',')) LoadPlugin(path);
  registry::Validate();
}

std::vector<TargetType> ValidTargets() {
  std::vector<TargetType> available = AvailableTargets();
  if (FLAGS_valid_targets.empty()) return available;
  std::vector<TargetType> targets;
  for (const std::string& name : Split(FLAGS_valid_targets, ',')) {
    targets.push_back(ParseTarget(name));
    LITE_SUPPORTS(std::ranges::count(available, targets.back()) != 0, "target ", name,
                  " is not among those of this build and CPU: ", available);
  }
  return targets;
}

std::vector<NamedValue> ParseNamedValues(std::string_view text) {
  std::vector<NamedValue> items;
  for (const std::string& item : Split(text, ';')) {
    const size_t colon = item.rfind(':');
    if (colon != std::string::npos) {
      items.push_back({item.substr(0, colon), item.substr(colon + 1)});
    } else if (!item.empty()) {
      items.push_back({"", item});
    }
  }
  return items;
}

}  // namespace lite::cli
