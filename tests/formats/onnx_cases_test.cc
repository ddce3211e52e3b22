// Each folder of tests/data/onnx_cases pins a mistake that inference engines make: see index.tsv.
// Those of tests/data/onnx_faults pin rare attributes and hard values, and their names say which.

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "lite/api/predictor.h"
#include "lite/check/compare.h"
#include "lite/formats/onnx/tensor_proto.h"

namespace lite {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCases = OARLOCK_SOURCE_DIR "/tests/data/onnx_cases";
constexpr const char* kFaults = OARLOCK_SOURCE_DIR "/tests/data/onnx_faults";

std::vector<std::string> FoldersIn(const fs::path& parent) {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent)) {
    if (entry.is_directory()) names.push_back(entry.path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

Tensor ReadNumbered(const fs::path& folder, const char* kind, size_t index) {
  return onnx::ReadTensorProto(MapFile((folder / StrCat(kind, "_", index, ".pb")).string()).bytes);
}

void ExpectOutputs(const fs::path& data_set, Predictor& predictor) {
  for (size_t i = 0; i < predictor.inputs().size(); ++i) {
    predictor.GetInput(i)->CopyFrom(ReadNumbered(data_set, "input", i));
  }
  predictor.Run();
  for (size_t i = 0; i < predictor.outputs().size(); ++i) {
    EXPECT_EQ(check::ValueDifference(*predictor.GetOutput(i), ReadNumbered(data_set, "output", i),
                                     {.relative = 1e-3, .of_largest = 2e-4}),
              "")
        << "output " << i << " of " << data_set;
  }
}

void ExpectOutputsInEveryMode(const fs::path& folder) {
  const std::vector<std::string> data_sets = FoldersIn(folder);
  ASSERT_FALSE(data_sets.empty());
  for (const bool host_only : {true, false}) {
#ifdef __arm__  // ARMv7's NEON has no denormal numbers, and this case's floor is one.
    if (!host_only && folder.filename() == "log_of_tiny_floor") continue;
#endif
    for (const bool optimize : {false, true}) {
      SCOPED_TRACE(StrCat(host_only ? "host" : "all targets", optimize ? ", optimised" : ""));
      Config config;
      config.set_model_file((folder / "model.onnx").string());
      config.set_optimize(optimize);
      if (host_only) config.set_valid_places({{TARGET(kHost)}});
      Predictor predictor(config);
      for (const std::string& name : data_sets) ExpectOutputs(folder / name, predictor);
    }
  }
}

using OnnxCase = testing::TestWithParam<std::string>;
using OnnxFault = testing::TestWithParam<std::string>;

TEST_P(OnnxCase, GivesTheExpectedOutputs) {
  ExpectOutputsInEveryMode(fs::path(kCases) / GetParam());
}
TEST_P(OnnxFault, GivesTheExpectedOutputs) {
  ExpectOutputsInEveryMode(fs::path(kFaults) / GetParam());
}

INSTANTIATE_TEST_SUITE_P(Regressions, OnnxCase, testing::ValuesIn(FoldersIn(kCases)),
                         [](const auto& test) { return test.param; });
INSTANTIATE_TEST_SUITE_P(Regressions, OnnxFault, testing::ValuesIn(FoldersIn(kFaults)),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace lite
