// Winograd's transforms trade multiplications for rounding error. This bounds that error, as a
// share of the largest output, against the host's sums in double, and keeps no-data values inside
// their windows.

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

Tensor RunOnKernel(const Graph& graph, const Tensor& x, const std::string& alias, int threads = 1) {
  Config config = ConfigOf(graph, threads);
  config.prefer_kernel(0, StrCat("conv/", AvailableTargets()[0], "/float32/NHWC/", alias));
  Predictor predictor(config);
  const Tensor y = Feed(predictor, {x})[0];
  EXPECT_EQ(StepsOf(predictor, "conv")[0].kernel->alias, alias);
  return y;
}

void ExpectBounds(const DDim& input, const DDim& weights,
                  const std::vector<std::pair<std::string, double>>& bounds) {
  const Graph graph = OneNode("conv", {Random(weights, 2)}, {{"auto_pad", "same_upper"}});
  const Tensor x = Random(input);
  const Tensor expected = RunGraph(graph, {x}, {{TARGET(kHost)}})[0];
  for (const std::string& isa : VectorIsas()) {
    for (const auto& [name, bound] : bounds) {
      const std::string alias = StrCat(name, "_", isa);
      const double error = ShareOfLargest(RunOnKernel(graph, x, alias), expected);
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

// Each pixel must be right to within a share of its own largest output.
void ExpectEachPixelRight(const Graph& graph, const Tensor& x,
                          const std::vector<const char*>& names) {
  const Tensor exact = RunGraph(graph, {x}, {{TARGET(kHost)}})[0];
  const auto expected = exact.values<float>();
  const auto pixels = static_cast<size_t>(exact.dims().count(2));
  std::vector<float> largest(pixels);
  for (size_t i = 0; i < expected.size(); ++i) {
    if (std::isfinite(expected[i]))
      largest[i % pixels] = std::max(largest[i % pixels], std::fabs(expected[i]));
  }
  for (const std::string& isa : VectorIsas()) {
    for (const char* name : names) {
      const Tensor y = RunOnKernel(graph, x, StrCat(name, "_", isa), 2);
      const auto actual = y.values<float>();
      for (size_t i = 0; i < expected.size(); ++i) {
        if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i])))
          continue;
        ASSERT_LE(std::fabs(actual[i] - expected[i]), 2e-4 * largest[i % pixels])
            << name << " at " << i;
      }
    }
  }
}

struct Layer {
  DDim input;
  DDim weights;
  int64_t dilation;
  std::vector<const char*> kernels;
};

const Layer kLayers[] = {
    {{1, 17, 13, 15}, {18, 17, 3, 3}, 1, {"winograd2", "winograd4", "winograd6"}},
    {{1, 17, 195}, {18, 17, 3}, 1, {"winograd_1d_short"}},
    {{1, 17, 195}, {18, 17, 5}, 3, {"winograd_1d_long"}}};

Graph GraphOf(const Layer& layer, const Tensor& weights) {
  return OneNode("conv", {weights}, {{"auto_pad", "same_upper"}, {"dilations", layer.dilation}});
}

TEST(Winograd, KeepsANoDataValueInsideItsWindows) {
  for (const Layer& layer : kLayers) {
    const Graph graph = GraphOf(layer, Random(layer.weights, 2));
    for (const float no_data : {NAN, INFINITY, -3.4e38F, -1e30F, -9999.0F, -999.0F, 255.0F}) {
      SCOPED_TRACE(no_data);
      Tensor x = Random(layer.input);
      // In one channel, and at many places within a tile.
      for (int64_t i = 0; i < 195; i += 37) x.mutable_data<float>()[i] = no_data;
      ExpectEachPixelRight(graph, x, layer.kernels);
    }
  }
}

TEST(Winograd, SeesANoDataValueBesideAChannelOfAnotherScale) {
  for (const Layer& layer : kLayers) {
    Tensor x = Random(layer.input);
    Tensor weights = Random(layer.weights, 2);
    for (float& value : x.mutable_values<float>().first(195)) value *= 1e6F;
    for (int64_t i = 0; i < weights.numel(); ++i) {
      if (i / layer.weights.count(2) % 17 == 0) weights.mutable_data<float>()[i] /= 1e6F;
    }
    x.mutable_data<float>()[195 + 48] = -9999;
    ExpectEachPixelRight(GraphOf(layer, weights), x, layer.kernels);
  }
}

TEST(Winograd, GivesZeroForAWindowOfZeros) {
  for (const Layer& layer : kLayers) {
    Tensor x = Random(layer.input);
    for (int64_t i = 0; i < x.numel(); ++i) {
      if (i % 195 > 50) x.mutable_data<float>()[i] = 0;
    }
    ExpectEachPixelRight(GraphOf(layer, Random(layer.weights, 2)), x, layer.kernels);
  }
}

TEST(Winograd, TakesWeightsThatAreNotFinite) {
  for (const Layer& layer : kLayers) {
    Tensor weights = Random(layer.weights, 2);
    weights.mutable_data<float>()[1] = INFINITY;
    weights.mutable_values<float>().back() = NAN;
    ExpectEachPixelRight(GraphOf(layer, weights), Random(layer.input), layer.kernels);
  }
}

}  // namespace
}  // namespace lite::test
