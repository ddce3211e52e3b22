// Winograd's transforms trade multiplications for rounding error. This bounds that error, as a
// share of the largest output, against the host's sums in double.

#include <algorithm>
#include <cmath>

#include "tests/support/predictors.h"

namespace lite::test {
namespace {

double ShareOfLargest(const Tensor& actual, const Tensor& expected) {
  float error = 0;
  float largest = 0;
  const auto* value = actual.data<float>();
  for (const float exact : expected.values<float>()) {
    if (std::isnan(*value)) return 1;
    error = std::max(error, std::fabs(*value++ - exact));
    largest = std::max(largest, std::fabs(exact));
  }
  return error / largest;
}

void ExpectBounds(const DDim& input, const DDim& weights,
                  const std::vector<std::pair<std::string, double>>& bounds) {
  const Graph graph = OneNode("conv", {Random(weights, 2)}, {{"auto_pad", "same_upper"}});
  const Tensor x = Random(input);
  const Tensor expected = RunGraph(graph, {x}, {{TARGET(kHost)}})[0];
  for (const std::string& isa : VectorIsas()) {
    for (const auto& [name, bound] : bounds) {
      const std::string alias = StrCat(name, "_", isa);
      Config config = ConfigOf(graph);
      config.prefer_kernel(0, StrCat("conv/", AvailableTargets()[0], "/float32/NHWC/", alias));
      Predictor predictor(config);
      const double error = ShareOfLargest(Feed(predictor, {x})[0], expected);
      ASSERT_EQ(StepsOf(predictor, "conv")[0].kernel->alias, alias);
      EXPECT_LE(error, bound) << alias;
      testing::Test::RecordProperty(alias, StrCat(error));
    }
  }
}

TEST(Winograd, TwoDimensionalTilesStayWithinTheirBounds) {
  ExpectBounds({1, 512, 12, 12}, {16, 512, 3, 3},
               {{"direct", 4e-6}, {"winograd2", 4e-6}, {"winograd4", 2e-5}, {"winograd6", 5e-5}});
}

TEST(Winograd, OneDimensionalTilesStayWithinTheirBounds) {
  ExpectBounds({1, 512, 96}, {16, 512, 3}, {{"winograd_1d_short", 1e-5}});
  ExpectBounds({1, 512, 96}, {16, 512, 11}, {{"winograd_1d_long", 2e-5}});
}

}  // namespace
}  // namespace lite::test
