// Small graphs that ask for something enormous. Each must end at once, in a result or an error.

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <vector>

#include "tests/support/predictors.h"

namespace lite::test {
namespace {

constexpr int64_t kHuge = int64_t{1} << 40;

Tensor Zeros(const DDim& dims) { return {PRECISION(kFloat), dims}; }

Graph Optimized(const Graph& graph, int64_t max_memory_bytes) {
  Config config = ConfigOf(graph);
  config.set_limits({.max_memory_bytes = max_memory_bytes});
  return LoadGraph(config);
}

int64_t ConstantBytes(const Graph& graph) {
  int64_t bytes = 0;
  for (const Value& value : graph.values()) bytes += value.constant ? value.constant->bytes() : 0;
  return bytes;
}

TEST(Extremes, WeightsWithoutValuesAreNotPacked) {
  const Tensor x = Zeros({0, 0, 1, 1});
  EXPECT_EQ(RunOp("conv", {x, Constant(Zeros({kHuge, 0, 1, 1}))}).dims(), (DDim{0, kHuge, 1, 1}));
  EXPECT_EQ(RunOp("conv", {x, Constant(Zeros({0, 0, 1, 1}))}, {{"group", kHuge}}).dims(), x.dims());
}

TEST(Extremes, WeightsWithoutValuesLeaveTheBias) {
  const Tensor bias = Iota({16});
  const Tensor y = RunOp("conv", {Zeros({1, 0, 3, 3}), Zeros({16, 0, 3, 3}), bias});
  EXPECT_TRUE(Same(y, Iota({1, 16, 1, 1})));
}

TEST(Extremes, WeightsWithoutValuesHaveNoHugeWindow) {
  const Tensor w = Zeros({1, 0, 1 << 20, 1 << 20});
  EXPECT_TRUE(Throws([&] { RunOp("conv", {Zeros({1, 0, 1 << 20, 1 << 20}), w}); }, "at most 1024"));
}

TEST(Extremes, NoScaleIsFoldedIntoWeightsWithoutValues) {
  Graph graph;
  const ValueId x = graph.AddInput("x", PRECISION(kFloat));
  const ValueId y = graph.Add("conv_transpose", {x, graph.AddConstant(Zeros({kHuge, 2, 0, 1}))});
  graph.AddOutput("y", graph.Add("scale", {y}, {{"scale", 2.0}}));
  EXPECT_TRUE(Throws([&] { RunGraph(graph, {Zeros({0, kHuge, 1, 1})}); }, "the window's size"));
}

TEST(Extremes, APoolsWindowMayLieFarOutInThePadding) {
  // The first and last windows along each axis are all padding, and the middle one holds x[0].
  const Ints far = {INT32_MAX};
  const Tensor y = RunOp(
      "pool", {Iota({1, 16, 4, 1 << 8, 1 << 8}, 1)},
      {{"kind", "average"}, {"kernel_shape", Ints{1, 1, 1}}, {"strides", far}, {"pads", far}});
  ASSERT_EQ(y.dims(), (DDim{1, 16, 3, 3, 3}));
  for (int64_t i = 0; i < y.numel(); ++i) {
    EXPECT_EQ(y.IntAt(i), i % 27 == 13 ? 1 + (i / 27 << 18) : 0) << i;
  }
}

TEST(Extremes, APoolsWindowMayStepOverAllOfAnEmptyInput) {
  // Along each of the last two axes, the only window has a tap on either side of the input.
  const Tensor y =
      RunOp("pool", {Zeros({1, 16, 0, 1 << 20, 1 << 20})},
            {{"kind", "average"},
             {"kernel_shape", Ints{1, 2, 2}},
             {"dilations", Ints{INT32_MAX}},
             {"strides", Ints{INT32_MAX}},
             {"pads", Ints{1, INT32_MAX - (1 << 20), INT32_MAX - (1 << 20), 0, 1, 1}}});
  EXPECT_TRUE(Same(y, Zeros({1, 16, 1, 1, 1})));
}

TEST(Extremes, APoolDoesNotWalkTheOtherAxesOfAnEmptyInput) {
  const Tensor y = RunOp("pool", {Zeros({1, 16, 1 << 22, 1 << 22, 0})},
                         {{"kind", "average"},
                          {"kernel_shape", Ints{1 << 22, 1 << 22, 1}},
                          {"pads", Ints{0, 0, 1, 0, 0, 0}}});
  EXPECT_TRUE(Same(y, Zeros({1, 16, 1, 1, 1})));
}

TEST(Extremes, TheLargestStridesLeaveTheFirstPixel) {
  for (const int64_t channels : {1, 16}) {
    const Tensor w = Tensor::From<float>({channels, 1, 1, 1}, std::vector<float>(channels, 1));
    const Tensor y = RunOp("conv", {Iota({1, channels, 2, 32}, 1), Constant(w)},
                           {{"group", channels}, {"strides", Ints{INT32_MAX}}});
    ASSERT_EQ(y.dims(), (DDim{1, channels, 1, 1}));
    for (int64_t c = 0; c < channels; ++c) EXPECT_EQ(y.IntAt(c), 1 + 64 * c);
  }
}

TEST(Extremes, AnOutputNeedsAnElementType) {
  EXPECT_TRUE(
      Throws([] { RunOp("cosine_window", {I64({}, {4})}, {{"type", "any"}}); }, "no element type"));
}

TEST(Extremes, TheLowestAxisIsRefusedWhereTheRankIsUnknown) {
  const Graph graph = OneNode("flatten", {}, {{"axis", INT64_MIN}});
  EXPECT_TRUE(Throws([&] { RunGraph(graph, {Iota({2})}); }, "out of range"));
}

TEST(Extremes, AListHasALimitedNumberOfParts) {
  EXPECT_TRUE(Throws([] { RunOp("list_split", {Zeros({1 << 19})}); }, "above the limit"));
}

TEST(Extremes, AListIsRefusedBeforeItIsAllocated) {
  Graph graph;
  graph.AddOutput("y", graph.Add("list_of", std::vector<ValueId>(50'000, graph.AddInput("x"))));
  EXPECT_TRUE(Throws([&] { RunGraph(graph, {Zeros({1 << 22})}); }, "max_memory_bytes"));
}

// Each would take a minute or more.
TEST(Extremes, LongHostKernelsStopAtTheTimeout) {
  const auto stops = [](const char* op, const std::vector<Tensor>& inputs,
                        const Attributes& attributes = {}) {
    Graph graph;
    for (size_t i = 0; i < inputs.size(); ++i) graph.AddInput(StrCat(i));
    graph.AddOutput("y", graph.Add(op, graph.inputs(), attributes));
    Predictor predictor(ReferenceConfigOf(graph));
    predictor.set_timeout(std::chrono::milliseconds(20));
    return Throws([&] { Feed(predictor, inputs); }, "timeout");
  };
  const Tensor keys = Zeros({1 << 16, 1});
  EXPECT_TRUE(stops("attention", {keys, keys, keys}));
  EXPECT_TRUE(stops("pool", {Zeros({1, 1, 1 << 19})}, {{"kernel_shape", 1 << 14}}));
  EXPECT_TRUE(
      stops("rnn_simple", {Zeros({1 << 13, 1, 1}), Zeros({1, 2048, 1}), Zeros({1, 2048, 2048})}));
}

TEST(Extremes, FoldingStaysWithinTheMemoryLimit) {
  Graph graph;
  const ValueId shape = graph.AddConstant(I64({1}, {1000}));
  for (int i = 0; i < 100; ++i) {
    const Tensor value = Tensor::Scalar(static_cast<float>(i));
    graph.AddOutput(StrCat(i), graph.Add("constant_of_shape", {shape}, {{"value", value}}));
  }
  EXPECT_EQ(ConstantBytes(Optimized(graph, 1 << 20)), 400'000);
  EXPECT_LE(ConstantBytes(Optimized(graph, 20'000)), 20'008);
  Config config = ConfigOf(graph);
  config.set_limits({.max_memory_bytes = 20'000});
  EXPECT_TRUE(Throws([&] { CreatePredictor(config); }, "max_memory_bytes"));
}

TEST(Extremes, FusionsStayWithinTheMemoryLimit) {
  Graph graph;
  const ValueId x = graph.AddInput("x", PRECISION(kFloat), DDim{1, 1000});
  const ValueId factors = graph.AddConstant(Iota({1000}));
  ValueId y = x;
  for (int i = 0; i < 100; ++i)
    y = graph.Add("sin", {graph.Add("relu", {graph.Add("mul", {y, factors})})});
  graph.AddOutput("y", y);
  EXPECT_EQ(ConstantBytes(Optimized(graph, 1 << 20)), 800'000);
  EXPECT_LE(ConstantBytes(Optimized(graph, 20'000)), 24'000);
}

TEST(Extremes, FoldingLeavesLongWorkToTheRun) {
  const auto stays = [](const char* op, const DDim& dims, const Attributes& attributes) {
    Graph graph;
    graph.AddOutput("y", graph.Add(op, {graph.AddConstant(Zeros(dims))}, attributes));
    return Optimized(graph, 1 << 30).nodes().size() == 1;
  };
  EXPECT_TRUE(stays("lrn", {1, 1 << 16}, {{"size", 1 << 16}}));
  EXPECT_TRUE(stays("det", {1000, 1000}, {}));
  EXPECT_FALSE(stays("det", {10, 10}, {}));
}

}  // namespace
}  // namespace lite::test
