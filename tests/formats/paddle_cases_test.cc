// Paddle models with the results that Paddle Inference gave for them. A folder holds the model, its
// inputs x.npy, x1.npy... and its outputs y.npy, y1.npy... Paddle 2.6 made those that end in _v2,
// and Paddle 3.3 those in _v3. tests/data/paddle_faults is named for what each case pins, and
// tests/data/paddle_draws holds what tests/python/test_paddle_sweep.py found. tests/data/nb_cases
// holds .nb files of models from tests/python/paddle_oracle/lite_fusions.py.

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "lite/check/compare.h"
#include "tests/support/predictors.h"
#include "tools/oarlock/npy.h"

namespace lite::test {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> CasesIn(const char* name) {
  const fs::directory_iterator entries(fs::path(OARLOCK_SOURCE_DIR) / "tests/data" / name);
  std::vector<fs::path> folders(begin(entries), end(entries));
  std::ranges::sort(folders);
  return folders;
}

std::vector<Tensor> ReadArrays(const fs::path& folder, const char* stem) {
  std::vector<Tensor> arrays;
  for (std::string number;; number = std::to_string(arrays.size())) {
    std::ifstream file(folder / StrCat(stem, number, ".npy"), std::ios::binary);
    if (!file) return arrays;
    arrays.push_back(cli::ParseNpy(std::string(std::istreambuf_iterator<char>(file), {})));
  }
}

using PaddleCase = testing::TestWithParam<fs::path>;

TEST_P(PaddleCase, GivesWhatPaddleGave) {
  const std::vector<Tensor> expected = ReadArrays(GetParam(), "y");
  for (const bool host_only : {true, false}) {
    for (const bool optimize : {false, true}) {
      SCOPED_TRACE(StrCat(host_only ? "host" : "all targets", optimize ? ", optimised" : ""));
      Config config;
      config.set_model_file(GetParam().string());
      config.set_optimize(optimize);
      if (host_only) config.set_valid_places({{TARGET(kHost)}});
      Predictor predictor(config);
      const std::vector<Tensor> actual = Feed(predictor, ReadArrays(GetParam(), "x"));
      ASSERT_EQ(actual.size(), expected.size());
      // No share of the largest value is allowed, since that may be the lowest float.
      const check::Tolerance tolerance = {.absolute = 1e-4, .relative = 1e-4};
      for (size_t i = 0; i < actual.size(); ++i) {
        EXPECT_EQ(check::ValueDifference(actual[i], expected[i], tolerance), "");
      }
    }
  }
}

std::string NameOf(const testing::TestParamInfo<fs::path>& test) {
  return test.param.filename().string();
}

INSTANTIATE_TEST_SUITE_P(Faults, PaddleCase, testing::ValuesIn(CasesIn("paddle_faults")), NameOf);
INSTANTIATE_TEST_SUITE_P(Draws, PaddleCase, testing::ValuesIn(CasesIn("paddle_draws")), NameOf);
INSTANTIATE_TEST_SUITE_P(Nb, PaddleCase, testing::ValuesIn(CasesIn("nb_cases")), NameOf);

}  // namespace
}  // namespace lite::test
