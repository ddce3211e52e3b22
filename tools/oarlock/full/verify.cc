#include <gflags/gflags.h>

#include <algorithm>
#include <filesystem>

#include "lite/platform/standard_path.h"
#include "tools/oarlock/command.h"
#include "tools/oarlock/full/tolerance.h"
#include "tools/oarlock/inputs.h"
#include "tools/oarlock/model_flags.h"
#include "tools/oarlock/text.h"

DEFINE_double(rtol, 1e-3, "The error allowed, as a fraction of each expected value.");
DEFINE_double(atol, 2e-4, "Further error allowed, as a fraction of the largest expected value.");

namespace lite::cli {
namespace {

namespace fs = std::filesystem;

// What ONNX's own test runner allows, so that an output of zeros can be met.
constexpr double kLeastAbsoluteError = 1e-7;

std::vector<fs::path> Subfolders(const fs::path& folder) {
  std::vector<fs::path> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory()) folders.push_back(entry.path());
  }
  std::ranges::sort(folders);
  return folders;
}

std::vector<fs::path> DataSets(const fs::path& folder) {
  std::vector<fs::path> sets = Subfolders(folder);
  std::erase_if(sets, [](const fs::path& set) {
    return !FromStandardPath(set.filename()).starts_with("test_data_set");
  });
  return sets;
}

// A folder with no model of its own stands for the cases under it.
void FindCases(const fs::path& folder, std::vector<fs::path>& cases) {
  if (fs::exists(folder / "model.onnx") || !DataSets(folder).empty()) {
    cases.push_back(folder);
    return;
  }
  for (const fs::path& inner : Subfolders(folder)) {
    if (!fs::is_symlink(inner) || fs::exists(inner / "model.onnx")) FindCases(inner, cases);
  }
}

// input_0.pb, input_1.pb... or the same as .npy.
std::vector<std::string> NumberedFiles(const fs::path& set, std::string_view stem) {
  std::vector<std::string> files;
  while (true) {
    fs::path file = set / StrCat(stem, "_", files.size(), ".pb");
    if (!fs::exists(file) && !fs::exists(file.replace_extension(".npy"))) return files;
    files.push_back(FromStandardPath(file));
  }
}

void VerifyDataSet(Predictor& predictor, const fs::path& set) {
  const std::vector<std::string> expected = NumberedFiles(set, "output");
  LITE_ENSURE(expected.size() == predictor.outputs().size(), "it has ", expected.size(),
              " expected outputs, but the model has ", predictor.outputs().size());
  FeedFiles(predictor, NumberedFiles(set, "input"));
  predictor.Run();
  for (size_t i = 0; i < expected.size(); ++i) {
    const std::string difference = check::ValueDifference(
        *predictor.GetOutput(i), ReadTensor(expected[i]), ToleranceOfFlags());
    LITE_ENSURE(difference.empty(), "output \"", predictor.outputs()[i].name, "\" ", difference);
  }
}

void VerifyCase(const fs::path& folder) {
  const std::vector<fs::path> sets = DataSets(folder);
  LITE_ENSURE(!sets.empty(), "it has no test_data_set_N folder");
  Predictor predictor(MakeConfig(FromStandardPath(folder / "model.onnx")));
  for (const fs::path& set : sets) {
    try {
      VerifyDataSet(predictor, set);
    } catch (const Error& error) {
      throw error.In(FromStandardPath(set.filename()));
    }
  }
}

void Verify(const Arguments& arguments) {
  LITE_ENSURE(!arguments.empty(), "name a folder: oarlock verify DIR...");
  LoadPlugins();
  std::vector<fs::path> cases;
  for (const std::string& folder : arguments) {
    LITE_ENSURE(fs::is_directory(ToStandardPath(folder)), folder, " is not a folder");
    const size_t before = cases.size();
    FindCases(ToStandardPath(folder), cases);
    LITE_ENSURE(cases.size() > before, "there is no model.onnx in or under ", folder);
  }
  std::vector<std::string> failures;
  for (const fs::path& folder : cases) {
    try {
      VerifyCase(folder);
      Print("PASS ", FromStandardPath(folder), "\n");
    } catch (const std::exception& error) {
      failures.push_back(StrCat(FromStandardPath(folder), ": ", error.what()));
      Print("FAIL ", FromStandardPath(folder), "\n");
    }
  }
  Print(cases.size() - failures.size(), " passed, ", failures.size(), " failed\n");
  LITE_ENSURE(failures.empty(), Join(failures, "\noarlock: "));
}

[[maybe_unused]] const bool verify_registered = RegisterCommand({
    .name = "verify",
    .usage = "DIR...",
    .summary = "Runs folders in the ONNX test layout, and compares the outputs.",
    .flags = StrCat("rtol atol ", kModelFlags),
    .run = Verify,
});

}  // namespace

check::Tolerance ToleranceOfFlags() {
  LITE_ENSURE(FLAGS_rtol >= 0 && FLAGS_atol >= 0, "--rtol and --atol may not be negative");
  return {FLAGS_atol > 0 ? kLeastAbsoluteError : 0, FLAGS_rtol, FLAGS_atol};
}

}  // namespace lite::cli
