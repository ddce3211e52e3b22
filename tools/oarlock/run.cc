#include "tools/oarlock/run.h"

#include <gflags/gflags.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "lite/platform/protected_files.h"
#include "lite/platform/standard_path.h"
#include "tools/oarlock/command.h"
#include "tools/oarlock/files.h"
#include "tools/oarlock/inputs.h"
#include "tools/oarlock/model_flags.h"
#include "tools/oarlock/npy.h"
#include "tools/oarlock/shared_flags.h"
#include "tools/oarlock/text.h"

DEFINE_string(output_dir, "", "Writes output_K.npy here, and output_K.lod.json for a LoD.");
DEFINE_int32(top, 0, "Lists the N highest scores of the first output. With --labels, 0 means 5.");
DEFINE_string(labels, "",
              "A UTF-8 file that names one class on each line, in the order of scores.");
DEFINE_bool(compare_with_host, false,
            "Fails at the first node that departs from the host kernels.");
DEFINE_double(timeout, 0, "The seconds that loading may take, and then the run. 0 is no limit.");
DEFINE_uint64(seed, 0,
              "Seeds the random numbers. With 0, those of a model differ from run to run.");

namespace lite::cli {
namespace {

constexpr int64_t kValuesShown = 8;
constexpr int64_t kRowsRanked = 32;
constexpr double kMaxTimeoutSeconds = 1e9;

void (*host_comparison)(Predictor&, const Config&) = nullptr;

bool IsUtf8Text(const std::string& text) {
  try {
    return !nlohmann::json(text).dump().empty() && text.find('\0') == std::string::npos;
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

std::vector<std::string> ReadLabels(const std::string& path) {
  const SharedBytes file = ReadSource(path);
  std::string_view text = file.text();
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<std::string> labels = Split(text, '\n');
  const auto bad = std::ranges::find_if_not(labels, IsUtf8Text);
  LITE_ENSURE(bad == labels.end(), path, " is not UTF-8 text at line ", bad - labels.begin() + 1,
              "; it may be in Latin-1, UTF-16 or another encoding, so save it as UTF-8");
  for (std::string& label : labels) label.erase(label.find_last_not_of(" \t\r") + 1);
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  return labels;
}

void PrintSummary(const std::string& name, const Tensor& output) {
  Print(name, " ", output, output.lod().empty() ? "" : StrCat(" LoD ", output.lod()), ":");
  const bool integer = (SetOf(output.precision()) & kSignedTypes) != 0;
  for (int64_t i = 0; i < std::min(output.numel(), kValuesShown); ++i) {
    Print(" ", integer ? StrCat(output.IntAt(i)) : StrCat(output.RealAt(i)));
  }
  Print(output.numel() > kValuesShown ? " ...\n" : "\n");
}

// Ranks along the last axis that is longer than 1, so that [N, classes, 1, 1] works too.
std::string TopScores(const Tensor& scores, int64_t top, const std::vector<std::string>& labels) {
  int64_t classes = 1;
  for (const int64_t size : scores.dims()) classes = size == 1 ? classes : size;
  if (!FLAGS_labels.empty()) {
    LITE_ENSURE(std::cmp_equal(labels.size(), classes), FLAGS_labels, " has ", labels.size(),
                " lines ending in LF or CRLF, but the output, ", scores, ", has ", classes,
                " classes; it must have one line for each, and no other");
  }
  const int64_t rows = classes == 0 ? 0 : scores.numel() / classes;
  Table table(2);
  for (int64_t row = 0; row < std::min(rows, kRowsRanked); ++row) {
    if (rows > 1) table.Add({StrCat("row ", row)});
    const auto score = [&](int64_t i) { return scores.RealAt(row * classes + i); };
    std::vector<int64_t> order(classes);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int64_t i) {
      return std::pair(std::isnan(score(i)) ? HUGE_VAL : -score(i), i);
    });
    order.resize(std::min(top, classes));
    for (const int64_t i : order) {
      table.Add({StrCat(i), Fixed(score(i), 4), labels.empty() ? "" : labels[i]});
    }
  }
  return StrCat(table,
                rows > kRowsRanked ? StrCat("and ", rows - kRowsRanked, " more rows\n") : "");
}

void WriteOutputs(const Predictor& predictor, const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(ToStandardPath(folder), error);
  if (error) LITE_THROW(kIo, "cannot make folder ", folder, ": ", error.message());
  for (size_t i = 0; i < predictor.outputs().size(); ++i) {
    CheckNotProtected(StrCat(folder, "/output_", i, ".npy"));
    CheckNotProtected(StrCat(folder, "/output_", i, ".lod.json"));
  }
  for (size_t i = 0; i < predictor.outputs().size(); ++i) {
    const Tensor& output = *predictor.GetOutput(i);
    const std::string stem = StrCat(folder, "/output_", i);
    WriteFile(stem + ".npy", SerializeNpy(output));
    if (output.lod().empty()) {
      // An earlier run's would mislead.
      std::filesystem::remove(ToStandardPath(stem + ".lod.json"), error);
    } else {
      WriteFile(stem + ".lod.json", StrCat(output.lod(), "\n"));
    }
  }
}

void RunModel(const Arguments& arguments) {
  LITE_ENSURE(!arguments.empty(), "name a model: oarlock run MODEL [NAME=]FILE...");
  LITE_ENSURE(FLAGS_top >= 0, "--top may not be negative");
  LITE_SUPPORTS(!FLAGS_compare_with_host || host_comparison != nullptr,
                "a tailored build has no --compare_with_host");
  Config config = MakeConfig(arguments[0]);
  if (FLAGS_seed != 0 || FLAGS_compare_with_host) config.set_seed(FLAGS_seed);
  LITE_ENSURE(FLAGS_timeout >= 0 && FLAGS_timeout <= kMaxTimeoutSeconds,
              "--timeout takes seconds, from 0 to ", kMaxTimeoutSeconds);
  const auto timeout =
      std::chrono::ceil<std::chrono::nanoseconds>(std::chrono::duration<double>(FLAGS_timeout));
  config.set_load_timeout(timeout);
  const auto labels = FLAGS_labels.empty() ? std::vector<std::string>() : ReadLabels(FLAGS_labels);
  Predictor predictor(config);
  predictor.set_timeout(timeout);
  FeedFiles(predictor, std::span(arguments).subspan(1));
  if (FLAGS_compare_with_host) {
    host_comparison(predictor, config);
  } else {
    predictor.Run();
  }

  if (!FLAGS_output_dir.empty()) WriteOutputs(predictor, FLAGS_output_dir);
  const int64_t top = FLAGS_top == 0 && !FLAGS_labels.empty() ? 5 : FLAGS_top;
  if (top > 0) return Print(TopScores(*predictor.GetOutput(0), top, labels));
  for (size_t i = 0; i < predictor.outputs().size(); ++i) {
    PrintSummary(predictor.outputs()[i].name, *predictor.GetOutput(i));
  }
}

[[maybe_unused]] const bool run_registered = RegisterCommand({
    .name = "run",
    .usage = "MODEL [NAME=]FILE...",
    .summary = "Runs a model on .npy, .pb, PNG or JPEG files.",
    .flags = StrCat("output_dir top labels compare_with_host rtol atol seed timeout ", kInputFlags,
                    " ", kModelFlags),
    .run = RunModel,
});

}  // namespace

bool RegisterHostComparison(void (*compare)(Predictor& predictor, const Config& config)) {
  host_comparison = compare;
  return true;
}

}  // namespace lite::cli
