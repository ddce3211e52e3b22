// The 16-bit kernels against the host's sums in double: their error, and values that no 16-bit
// format holds as they are. `check` covers their shapes and settings.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "lite/core/registry.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kLowest = std::numeric_limits<float>::lowest();

// Runs a graph of one node on each 16-bit kernel that this CPU has and that takes it. Every run of
// `width` outputs must be right to within a share of its own largest. That is 1% where two operands
// in bfloat16, or 64 roundings of a float16 sum, may all err the same way, and through Winograd's
// transforms; and 0.1% for the integers.
void ExpectEachKernelRight(const Graph& graph, const Tensor& x, int64_t width) {
  const Tensor expected = RunGraph(graph, {x}, {{TARGET(kHost)}})[0];
  const std::string& op = graph.nodes()[0].op;
  for (const KernelInfo* kernel : registry::KernelsOf(op)) {
    if (kernel->arithmetic != Arithmetic::kHalf) continue;
    Config config = ConfigOf(graph, 2);
    config.set_precision(Arithmetic::kHalf);
    config.prefer_kernel(0, kernel->FullName());
    Predictor predictor(config);
    const Tensor y = Feed(predictor, {x})[0];
    if (StepsOf(predictor, op)[0].kernel != kernel) continue;

    const auto has = [&](std::string_view part) {
      return kernel->alias.find(part) != std::string::npos;
    };
    const double bound = has("int16") && !has("winograd") ? 1e-3 : 1e-2;
    double worst = 0;
    for (int64_t first = 0; first < y.numel(); first += width) {
      double error = 0;
      double largest = 0;
      for (int64_t i = first; i < first + width; ++i) {
        const double exact = expected.RealAt(i);
        if (std::isfinite(exact)) {
          ASSERT_TRUE(std::isfinite(y.RealAt(i))) << kernel->alias << " at " << i;
          error = std::max(error, std::abs(y.RealAt(i) - exact));
          largest = std::max(largest, std::abs(exact));
        } else {
          ASSERT_THAT(y.RealAt(i), testing::NanSensitiveDoubleEq(exact))
              << kernel->alias << " at " << i;
        }
      }
      if (error > 0) worst = std::max(worst, error / largest);
    }
    EXPECT_LE(worst, bound) << kernel->alias;
    testing::Test::RecordProperty(std::string(kernel->alias), StrCat(worst));
  }
}

Tensor Filled(const DDim& dims, float value) {
  Tensor tensor(PRECISION(kFloat), dims);
  std::ranges::fill(tensor.mutable_values<float>(), value);
  return tensor;
}

TEST(Half, RunsOnlyWhenAskedFor) {
  const Graph graph = OneNode("matmul", {Random({256, 256}, 2)});
  for (const Arithmetic precision : {Arithmetic::kFloat32, Arithmetic::kHalf}) {
    Config config = ConfigOf(graph);
    config.set_precision(precision);
    Predictor predictor(config);
    Feed(predictor, {Random({64, 256})});
    const bool cpu_has_one = std::ranges::any_of(registry::KernelsOf("matmul"), [](auto* kernel) {
      return kernel->arithmetic == Arithmetic::kHalf &&
             (kernel->features & ~ThisCpu().features) == 0;
    });
    // AVX-512 without VNNI is quicker in float32 than AVX2 is in 16 bits.
    const bool floats_win =
        (ThisCpu().features & (cpu::kAvx512 | cpu::kAvx512Vnni)) == cpu::kAvx512;
    EXPECT_EQ(StepsOf(predictor, "matmul")[0].kernel->arithmetic,
              cpu_has_one && !floats_win ? precision : Arithmetic::kFloat32);
  }
}

TEST(Half, AWholeNetworkStaysCloseToFloat32) {
  Graph graph;
  ValueId y = graph.AddInput("x", PRECISION(kFloat), DDim{1, 32, 12, 12});
  y = graph.Add("relu", {AddConv(graph, y, 32, 64)});
  y = graph.Add("relu", {AddConv(graph, y, 64, 128, 1)});
  y = graph.Add("relu", {AddConv(graph, y, 128, 128, 3, 128)});
  graph.AddOutput("y", AddConv(graph, y, 128, 64, 1));
  Config config = ConfigOf(graph, 2);
  config.set_precision(Arithmetic::kHalf);
  Predictor predictor(config);
  EXPECT_TRUE(MatchesReference(predictor, graph, {Random({1, 32, 12, 12})}, 1e-2));
}

TEST(Half, TwoDimensionalConvolutionsStayWithinTheirBounds) {
  const Graph graph = OneNode("conv", {Random({16, 256, 3, 3}, 2)}, {{"auto_pad", "same_upper"}});
  ExpectEachKernelRight(graph, Random({1, 256, 8, 8}), 16 * 8 * 8);
}

TEST(Half, OneDimensionalConvolutionsStayWithinTheirBounds) {
  for (const int64_t taps : {3, 11}) {
    const Graph graph = OneNode("conv", {Random({16, 256, taps}, 2)}, {{"auto_pad", "same_upper"}});
    ExpectEachKernelRight(graph, Random({1, 256, 32}), 16 * 32);
  }
}

// Parallel rows and columns reach the bound that the scales are made for.
TEST(Half, EqualTermsOverflowNoSum) {
  for (const int64_t depth : {8, 24, 512, 513, 5000}) {
    for (const float value : {255.0F, -1e30F}) {
      ExpectEachKernelRight(OneNode("matmul", {Filled({depth, 19}, 3)}), Filled({7, depth}, value),
                            19);
    }
  }
}

TEST(Half, AnOddRowOfANarrowMatrixAddsEachSliceOnce) {
  ExpectEachKernelRight(OneNode("matmul", {Random({1100, 3}, 2)}), Random({5, 1100}), 15);
}

TEST(Half, ARowKeepsItsBitsWhateverTheOtherRowsHold) {
  constexpr int64_t kDepth = 600;
  const std::vector<float> scales = {1, 1e5F, 1e-7F, 0, 1e25F, 1e-22F, 255, 1e35F, 7e4F, 1, 1};
  Tensor x = Random({std::ssize(scales), kDepth});
  for (int64_t i = 0; i < x.numel(); ++i) x.mutable_data<float>()[i] *= scales[i / kDepth];
  ExpectEachKernelRight(OneNode("matmul", {Random({kDepth, 35}, 2)}), x, 35);
}

TEST(Half, AColumnKeepsItsBitsWhateverTheOtherColumnsHold) {
  const std::vector<float> scales = {1, 1e3F, 1e-9F, 0, 1e-30F, 1e-20F, 1, 1, 70};
  Tensor w = Random({std::ssize(scales), 96, 1}, 2);
  for (int64_t i = 0; i < w.numel(); ++i) w.mutable_data<float>()[i] *= scales[i / 96];
  ExpectEachKernelRight(OneNode("conv", {w}), Random({1, 96, 40}), 40);
}

TEST(Half, AChannelOfOutliersWithTinyWeightsLeavesTheOthersTheirBits) {
  Tensor x = Random({9, 64});
  Tensor w = Random({64, 32}, 2);
  for (int64_t row = 0; row < 9; ++row) {
    x.mutable_data<float>()[row * 64 + 5] *= 1e6F;
    x.mutable_data<float>()[row * 64 + 40] = kLowest;
  }
  for (int64_t column = 0; column < 32; ++column) {
    w.mutable_data<float>()[5 * 32 + column] *= 1e-6F;
    w.mutable_data<float>()[40 * 32 + column] = 0;
  }
  ExpectEachKernelRight(OneNode("matmul", {w}), x, 32);
}

TEST(Half, TheLargestFloatsStayFinite) {
  Tensor x = Random({5, 32});
  x.mutable_data<float>()[32 + 3] = kLowest;
  Tensor w = Random({32, 32}, 2);
  for (float& value : w.mutable_values<float>()) value *= 0.25F;
  ExpectEachKernelRight(OneNode("matmul", {w}), x, 32);
  for (float& value : x.mutable_values<float>()) value = std::max(value, -1.0F) * 0.25F;
  w.mutable_data<float>()[7] = kLowest;
  ExpectEachKernelRight(OneNode("matmul", {w}), x, 32);
}

TEST(Half, InfinitiesAndNansReachOnlyTheirOwnOutputs) {
  constexpr int64_t kDepth = 700;
  Tensor x = Random({11, kDepth});
  auto* values = x.mutable_data<float>();
  values[1 * kDepth + 3] = kInfinity;
  values[2 * kDepth + 699] = -kInfinity;
  values[6 * kDepth + 9] = values[6 * kDepth + 20] = values[6 * kDepth + 500] = kInfinity;
  values[10 * kDepth + 400] = std::nanf("");
  Tensor w = Random({kDepth, 21}, 2);
  w.mutable_data<float>()[3 * 21 + 4] = 1e-12F;
  w.mutable_data<float>()[3 * 21 + 20] = 0;
  ExpectEachKernelRight(OneNode("matmul", {w}), x, 21);
}

TEST(Half, ANoDataValueStaysInsideItsWindows) {
  // Its weights are all of one size, so that each output that it reaches is large.
  Tensor w = Random({16, 16, 3, 3}, 2);
  for (int64_t filter = 0; filter < 16; ++filter) {
    std::fill_n(w.mutable_data<float>() + (filter * 16 + 3) * 9, 9, filter % 2 == 0 ? 0.5F : -0.5F);
  }
  const Graph graph = OneNode("conv", {w}, {{"auto_pad", "same_upper"}});
  for (const float outlier : {100.0F, 400.0F, 1500.0F, -9999.0F, -1e30F, kInfinity}) {
    Tensor x = Random({1, 16, 16, 24});
    x.mutable_data<float>()[3 * 16 * 24 + 5 * 24 + 6] = outlier;
    ExpectEachKernelRight(graph, x, 24);
  }
}

TEST(Half, AnOutlierSpoilsNoOutputWhoseWeightsLeaveItOut) {
  Tensor x = Random({1, 64, 40});
  for (float& value : x.mutable_values<float>().first(size_t{32} * 40)) value *= 1e6F;
  Tensor blocks = Random({64, 64, 1}, 2);
  Tensor one_reader = Random({64, 64, 1}, 2);
  for (int64_t i = 0; i < blocks.numel(); ++i) {
    if (i / 64 / 32 != i % 64 / 32) blocks.mutable_data<float>()[i] = 0;
    if (i >= 64 && i % 64 < 32) one_reader.mutable_data<float>()[i] = 0;
  }
  for (const Tensor& w : {blocks, one_reader}) ExpectEachKernelRight(OneNode("conv", {w}), x, 40);
}

TEST(Half, WeightsBeyondItsRangeGiveFloat32sResults) {
  Tensor x = Random({6, 32});
  x.mutable_data<float>()[3] = 1e-6F;
  x.mutable_data<float>()[32] = kLowest;
  for (const float weight : {1e7F, kInfinity, std::nanf("")}) {
    Tensor w = Random({32, 32}, 2);
    w.mutable_data<float>()[7] = 1e-3F;
    w.mutable_data<float>()[3 * 32 + 7] = weight;
    ExpectEachKernelRight(OneNode("matmul", {w}), x, 32);
  }
}

}  // namespace
}  // namespace lite::test
