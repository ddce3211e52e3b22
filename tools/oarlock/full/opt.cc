#include <gflags/gflags.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "lite/api/load.h"
#include "lite/core/registry.h"
#include "lite/formats/oar/writer.h"
#include "lite/platform/paths.h"
#include "lite/platform/protected_files.h"
#include "lite/quantize/quantize.h"
#include "tools/oarlock/command.h"
#include "tools/oarlock/files.h"
#include "tools/oarlock/full/paddle_lite_flags.h"
#include "tools/oarlock/full/sample_folder.h"
#include "tools/oarlock/full/tailoring.h"
#include "tools/oarlock/model_flags.h"
#include "tools/oarlock/shared_flags.h"
#include "tools/oarlock/text.h"

DEFINE_string(optimize_out, "", "The file to write; .oar is added to a name without an extension.");
DEFINE_string(model_dir, "", "In place of MODEL: a folder that holds a Paddle model.");
DEFINE_string(model_file, "", "In place of MODEL: a model file.");
DEFINE_bool(print_model_ops, false, "Lists the optimised model's operators.");
DEFINE_bool(print_all_ops, false, "Lists all operators, and does nothing else.");
DEFINE_bool(print_supported_ops, false, "The same as --print_all_ops.");
DEFINE_bool(quantize, false, "Makes convolutions and matrix products 8-bit; needs --calibration.");
DEFINE_string(calibration, "", "A folder of sample inputs: a file each, or a subfolder each.");
DEFINE_string(weights, "", "Stores float weights as float16, int8 or int4.");
DEFINE_string(tailoring_out, "", "Writes the operators and kernels needed, for tools/build.sh.");

namespace lite::cli {
namespace {

std::string ModelToOptimize(Arguments models) {
  // As in Paddle-Lite, the two files go before a folder.
  const bool names_files = !FLAGS_model_file.empty() && !FLAGS_param_file.empty();
  if (!FLAGS_model_dir.empty() && !names_files) models.push_back(FLAGS_model_dir);
  if (!FLAGS_model_file.empty()) models.push_back(FLAGS_model_file);
  LITE_ENSURE(models.size() == 1, "opt takes one model, as MODEL, --model_dir or --model_file, ",
              "but was given ", models.size());
  return models[0];
}

std::string TargetsOf(std::string_view op) {
  std::vector<std::string> targets;
  for (const KernelInfo* kernel : registry::KernelsOf(op)) {
    const std::string_view target = ToString(kernel->place.target);
    if (std::ranges::count(targets, target) == 0) targets.emplace_back(target);
  }
  return Join(targets, ", ");
}

void PrintModelOps(const Graph& graph) {
  Table table(1);
  table.Add({"nodes", "operator", "targets in this build"});
  for (const auto& [op, count] : CountOps(graph)) table.Add({StrCat(count), op, TargetsOf(op)});
  Print(table);
}

void PrintAllOps() {
  LoadPlugins();
  Table table;
  table.Add({"operator", "targets in this build"});
  for (const OpInfo* op : registry::Ops()) table.Add({std::string(op->name), TargetsOf(op->name)});
  Print(table);
}

Graph QuantizeAndReport(const Config& config) {
  QuantizedModel model = Quantize(config, SamplesIn(FLAGS_calibration));
  Table table(1);
  table.Add({"error %", "layer"});
  for (const auto& [layer, error] : model.errors) table.Add({Fixed(100 * error, 2), layer});
  Print(table);
  return std::move(model.graph);
}

void Opt(const Arguments& arguments) {
  if (FLAGS_print_all_ops || FLAGS_print_supported_ops) return PrintAllOps();
  TranslatePaddleLiteFlags();
  const Config config = MakeConfig(ModelToOptimize(arguments));
  LITE_ENSURE(!FLAGS_optimize_out.empty() || FLAGS_print_model_ops || !FLAGS_tailoring_out.empty(),
              "name the file to write with --optimize_out=FILE.oar");
  LITE_ENSURE(FLAGS_quantize != FLAGS_calibration.empty(),
              "--quantize and --calibration=DIR go together");
  LITE_ENSURE(FLAGS_weights.empty() || FLAGS_weights == "float16" || FLAGS_weights == "int8" ||
                  FLAGS_weights == "int4",
              "--weights is \"", FLAGS_weights, "\", but must be float16, int8 or int4");
  LITE_ENSURE(config.precision() == Arithmetic::kFloat32 || !FLAGS_tailoring_out.empty(),
              "a .oar file serves both precisions: give --precision when it is run");
  std::string path = FLAGS_optimize_out;
  if (!path.empty()) {
    if (path.find('.', path.find_last_of(kPathSeparators) + 1) == std::string::npos) path += ".oar";
    CheckWritable(path);
  }
  Graph graph = FLAGS_quantize ? QuantizeAndReport(config) : LoadPortableGraph(config);
  const auto narrow = [&] { NarrowWeights(graph, ParsePrecision(FLAGS_weights)); };
  const bool changes_operators = FLAGS_weights == "int4";  // Loading undoes the other types.
  if (changes_operators) narrow();
  if (FLAGS_print_model_ops) PrintModelOps(graph);
  // Only now are all the sources known.
  if (!path.empty()) CheckWritable(path);
  if (!FLAGS_tailoring_out.empty()) {
    std::string text;
    for (const std::string& line : ListRegistrations(graph, config)) text += line + "\n";
    WriteFile(FLAGS_tailoring_out, text);
  }
  if (!path.empty()) {
    LITE_ENSURE(!IsSameFile(path, FLAGS_tailoring_out),
                "--optimize_out and --tailoring_out name the same file");
    if (!FLAGS_weights.empty() && !changes_operators) narrow();
    SaveOar(graph, path);
    Print("wrote ", path, ": ", graph.nodes().size(), " nodes\n");
  }
}

// --valid_targets is taken for the sake of Paddle-Lite's scripts: the file suits every target.
[[maybe_unused]] const bool kOptRegistered = RegisterCommand({
    .name = "opt",
    .usage = "MODEL --optimize_out=F.oar",
    .summary = "Writes the optimised model in the deployment format.",
    .flags =
        "optimize_out model_dir model_file param_file valid_targets print_model_ops "
        "tailoring_out precision plugin quantize calibration weights threads resize crop mean std "
        "pixel_max bgr map_files max_file_bytes max_memory_bytes max_nodes max_nesting max_rank "
        "print_all_ops print_supported_ops optimize_out_type quant_model quant_type enable_fp16 "
        "record_tailoring_info sparse_model sparse_threshold",
    .run = &Opt,
});

}  // namespace
}  // namespace lite::cli
