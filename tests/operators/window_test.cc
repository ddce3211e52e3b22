#include <cmath>

#include "tests/support/support.h"

namespace lite::test {
namespace {

Tensor Line(const std::vector<float>& values) { return F32({1, 1, std::ssize(values)}, values); }

Tensor Ones(const DDim& dims) { return F32(dims, std::vector<float>(dims.production(), 1)); }

// With these weights, the digits of a result show the inputs under the window.
Tensor ConvDigits(int64_t length, const std::vector<float>& weights, const Attributes& attributes) {
  return RunOp("conv", {Iota({1, 1, length}, 1), Constant(Line(weights))}, attributes);
}

TEST(Conv, SlidesWithStridesDilationsAndUnequalPads) {
  EXPECT_TRUE(Near(ConvDigits(4, {100, 10, 1}, {}), Line({123, 234})));
  EXPECT_TRUE(Near(ConvDigits(5, {10, 1}, {{"dilations", 3}, {"pads", Ints{2, 1}}}),
                   Line({2, 3, 14, 25, 30})));
  EXPECT_TRUE(Near(ConvDigits(6, {10, 1}, {{"strides", 3}, {"pads", 1}}), Line({1, 34, 60})));
}

TEST(Conv, PadsByEachAutomaticRule) {
  const auto padded = [](const char* rule) {
    return ConvDigits(4, {100, 10, 1}, {{"auto_pad", rule}, {"strides", 2}});
  };
  EXPECT_TRUE(Near(padded("valid"), Line({123})));
  EXPECT_TRUE(Near(padded("same_upper"), Line({123, 340})));
  EXPECT_TRUE(Near(padded("same_lower"), Line({12, 234})));
}

TEST(Conv, TvmsSamePadsByTheKernelAloneWithTheLargerHalfFirst) {
  // The other SAME rules would not pad this at all.
  EXPECT_TRUE(
      Near(ConvDigits(4, {10, 1}, {{"auto_pad", "same_kernel"}, {"strides", 2}}), Line({1, 23})));
  EXPECT_TRUE(Near(ConvDigits(4, {10, 1}, {{"auto_pad", "same_kernel"}, {"dilations", 3}}),
                   Line({2, 3, 14, 20})));
}

TEST(Conv, GivesTheSpecificationsExampleOfStridesWithAsymmetricPadding) {
  EXPECT_TRUE(Near(RunOp("conv", {Iota({1, 1, 7, 5}), Ones({1, 1, 3, 3})},
                         {{"strides", 2}, {"pads", Ints{1, 0, 1, 0}}}),
                   F32({1, 1, 4, 2}, {21, 33, 99, 117, 189, 207, 171, 183})));
}

TEST(Conv, KeepsGroupsApartAndEndsWithBiasResidualAndActivation) {
  const Tensor x = F32({2, 4, 1}, {1, 2, 3, 4, 5, 6, 7, 8});
  const Tensor w = Constant(F32({2, 2, 1}, {10, 1, -10, -1}));
  EXPECT_TRUE(Near(RunOp("conv", {x, w}, {{"group", 2}}), F32({2, 2, 1}, {12, -34, 56, -78})));
  EXPECT_TRUE(Near(RunOp("conv", {x, w, F32({2}, {100, 30}), F32({2}, {0, 10})},
                         {{"group", 2}, {"act", "relu"}}),
                   F32({2, 2, 2}, {112, 122, 0, 6, 156, 166, 0, 0})));
}

TEST(Windows, TakeFourSpatialAxes) {
  const Tensor x = Iota({1, 1, 2, 2, 2, 3});
  const DDim pair = {1, 1, 1, 1, 1, 2};
  // The eight rows start at 0, 3 ... 21, which add up to 84.
  EXPECT_TRUE(Near(RunOp("conv", {x, Ones({1, 1, 2, 2, 2, 2})}), F32(pair, {176, 192})));
  EXPECT_TRUE(Near(RunOp("pool", {x}, {{"kernel_shape", Ints{2, 2, 2, 2}}}), F32(pair, {22, 23})));
  EXPECT_TRUE(Near(RunOp("conv_transpose", {F32(pair, {1, 2}), F32({1, 1, 2, 1, 1, 1}, {1, 10})}),
                   F32({1, 1, 2, 1, 1, 2}, {1, 2, 10, 20})));
}

Tensor Spread(const Attributes& attributes) {
  return RunOp("conv_transpose", {Line({1, 2, 3}), Constant(Line({1, 10, 100}))}, attributes);
}

TEST(ConvTranspose, AddsUpOverlappingTaps) {
  EXPECT_TRUE(Near(Spread({}), Line({1, 12, 123, 230, 300})));
  EXPECT_TRUE(Near(Spread({{"strides", 2}}), Line({1, 10, 102, 20, 203, 30, 300})));
  EXPECT_TRUE(Near(Spread({{"dilations", 2}}), Line({1, 2, 13, 20, 130, 200, 300})));
}

TEST(ConvTranspose, OutputPaddingHoldsRealValuesWhereTheKernelReaches) {
  EXPECT_TRUE(Near(Spread({{"strides", 2}, {"pads", 1}, {"output_padding", 1}}),
                   Line({10, 102, 20, 203, 30, 300})));
  EXPECT_TRUE(Near(Spread({{"strides", 2}, {"pads", Ints{4, 0}}, {"output_padding", 1}}),
                   Line({203, 30, 300, 0})));
}

TEST(ConvTranspose, CropsToAnOutputShapeOrByAutoPad) {
  const Tensor without_first = Line({10, 102, 20, 203, 30, 300});
  EXPECT_TRUE(Near(Spread({{"strides", 2}, {"output_shape", 6}}), without_first));
  EXPECT_TRUE(Near(Spread({{"strides", 2}, {"auto_pad", "same_lower"}}), without_first));
  EXPECT_TRUE(
      Near(Spread({{"strides", 2}, {"auto_pad", "same_upper"}}), Line({1, 10, 102, 20, 203, 30})));
}

TEST(ConvTranspose, ReadsWeightsAsInputsByOutputsOfAGroup) {
  EXPECT_TRUE(Near(RunOp("conv_transpose", {F32({1, 2, 1}, {1, 10}), Iota({2, 2, 1}, 1), Iota({4})},
                         {{"group", 2}}),
                   F32({1, 4, 1}, {1, 3, 32, 43})));
}

Tensor PoolLine(const std::vector<float>& x, const Attributes& attributes) {
  return RunOp("pool", {Line(x)}, attributes);
}

TEST(Pool, MaximaIgnoreThePaddingAndFollowDilations) {
  EXPECT_TRUE(
      Same(PoolLine({-1, -5, -3}, {{"kernel_shape", 2}, {"pads", 1}}), Line({-1, -1, -3, -3})));
  EXPECT_TRUE(
      Same(PoolLine({1, 9, 2, 0, 3}, {{"kernel_shape", 2}, {"dilations", 2}}), Line({2, 9, 3})));
}

TEST(Pool, IndicesPointAtTheFirstMaximumInEitherOrder) {
  const Tensor x = F32({1, 2, 2, 3}, {1, 5, 2, 3, 5, 6, 0, 0, 0, 7, 0, 0});
  Attributes attributes = {{"kernel_shape", Ints{2, 2}}};
  const std::vector<Tensor> row_major = RunMulti("pool", {x}, 2, attributes);
  EXPECT_TRUE(Same(row_major[0], F32({1, 2, 1, 2}, {5, 6, 7, 0})));
  EXPECT_TRUE(Same(row_major[1], I64({1, 2, 1, 2}, {1, 5, 9, 7})));
  attributes.Set("column_major_indices", true);
  EXPECT_TRUE(Same(RunMulti("pool", {x}, 2, attributes)[1], I64({1, 2, 1, 2}, {2, 5, 7, 8})));
}

TEST(Pool, AveragesCountStatedPaddingOnRequestButNeverTheOverhang) {
  Attributes attributes = {
      {"kind", "average"}, {"kernel_shape", 3}, {"strides", 2}, {"pads", 1}, {"ceil_mode", true}};
  EXPECT_TRUE(Near(PoolLine({3, 9, 6, 12}, attributes), Line({6, 9, 12})));
  attributes.Set("count_include_pad", true);
  EXPECT_TRUE(Near(PoolLine({3, 9, 6, 12}, attributes), Line({4, 9, 6})));
}

TEST(Pool, CeilModeMakesNoWindowThatStartsInThePadding) {
  EXPECT_TRUE(Same(
      PoolLine({1, 2, 3}, {{"kernel_shape", 2}, {"strides", 2}, {"pads", 1}, {"ceil_mode", true}}),
      Line({1, 3})));
}

TEST(Pool, TakesNormsOfAnyOrder) {
  const auto norm = [](double p) {
    return PoolLine({-9, 0, 16}, {{"kind", "lp"}, {"global", true}, {"p", p}});
  };
  EXPECT_TRUE(Near(norm(1), Line({25})));
  EXPECT_TRUE(Near(norm(2), Line({std::sqrt(337.0F)})));
  EXPECT_TRUE(Near(norm(0.5), Line({49})));
  EXPECT_TRUE(Near(norm(40), Line({16})));
}

TEST(Pool, AdaptiveWindowsOverlapWhereSizesDoNotDivide) {
  const auto average_to = [](const std::vector<float>& x, int size) {
    return PoolLine(x, {{"kind", "average"}, {"adaptive", true}, {"kernel_shape", size}});
  };
  EXPECT_TRUE(Near(average_to({1, 2, 3, 4}, 2), Line({1.5, 3.5})));
  EXPECT_TRUE(Near(average_to({1, 2, 3, 4, 5}, 3), Line({1.5, 3, 4.5})));
  EXPECT_TRUE(Near(average_to({1, 3}, 3), Line({1, 2, 3})));
}

TEST(Windows, InconsistentAttributesNameTheNodeAndTheValues) {
  struct Fault {
    const char* op;
    Attributes attributes;
    const char* text;
  };
  const Fault faults[] = {
      {"conv",
       {{"kernel_shape", Ints{3, 2}}},
       "kernel_shape [3,2] disagrees with weights [4,4,3,3]"},
      {"conv", {{"strides", Ints{1, 0}}}, "strides [1,0] must be from 1"},
      {"conv", {{"dilations", Ints{1, 1, 1}}}, "dilations [1,1,1] has 3 values"},
      {"conv", {{"pads", -1}}, "pads [-1] must be from 0"},
      {"conv", {{"group", 3}}, "group is 3, which does not divide the 4 channels"},
      {"conv", {{"group", 2}}, "input has 4 channels, but weights [4,4,3,3] with 2 groups need 8"},
      {"conv", {{"dilations", 3}}, "the window spans 7 (size [3,3], dilations [3,3]), but"},
      {"conv",
       {{"pads", 1}, {"auto_pad", "valid"}},
       "pads [1] cannot be given together with auto_pad"},
      {"conv_transpose", {{"output_padding", 1}}, "output_padding [1,1] must be less than"},
      {"conv_transpose", {{"output_shape", 9}}, "output_shape [9] does not fit"},
      {"conv_transpose", {{"pads", 4}}, "pads [4,4] and [4,4] leave nothing of the 7 outputs"},
      {"pool", {{"kernel_shape", 2}}, "kernel_shape [2] has 1 values, but the input has 2"},
      {"pool", {{"kernel_shape", Ints{2, 6}}}, "the window spans 6"},
      {"pool", {{"kind", "lp"}, {"global", true}, {"p", 0}}, "p is 0"}};
  for (const Fault& fault : faults) {
    std::vector<Tensor> inputs = {Iota({1, 4, 5, 5}), Constant(Iota({4, 4, 3, 3}))};
    if (std::string_view(fault.op) == "pool") inputs.pop_back();
    EXPECT_TRUE(Throws([&] { RunOp(fault.op, inputs, fault.attributes); },
                       StrCat(fault.op, " \"", fault.op, "_0\": ", fault.text)));
  }
}

}  // namespace
}  // namespace lite::test
