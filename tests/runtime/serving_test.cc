// A predictor that lives long, under inputs of changing sizes and beside other runs.

#include <gmock/gmock.h>

#include <thread>

#include "tests/support/predictors.h"

namespace lite::test {
namespace {

Graph OpenConvolutions() {
  Graph graph;
  const ValueId x = graph.AddInput("x", PRECISION(kFloat), DDim{1, 32, -1, -1});
  graph.AddOutput("y", AddConv(graph, graph.Add("relu", {AddConv(graph, x, 32, 32)}), 32, 32));
  return graph;
}

Tensor Picture(int64_t side) { return Random({1, 32, side, side}); }

std::string FirstKernel(const Predictor& predictor) {
  return StepsOf(predictor, "conv")[0].kernel->FullName();
}

bool HoldsWeights(const Predictor& predictor) {
  const Graph& graph = predictor.graph();
  return graph.constant(graph.nodes()[0].inputs[1])->has_data();
}

TEST(Serving, ASmallFirstInputDoesNotFixTheKernels) {
  const Graph graph = OpenConvolutions();
  Predictor fresh(ConfigOf(graph));
  const Tensor expected = Feed(fresh, {Picture(36)})[0];

  Predictor predictor(ConfigOf(graph));
  EXPECT_TRUE(MatchesReference(predictor, graph, {Picture(1)}));
  const auto clone = predictor.Clone();
  Feed(*clone, {Picture(1)});
  const std::string for_small = FirstKernel(predictor);
  EXPECT_NE(for_small, FirstKernel(fresh));

  EXPECT_TRUE(Same(Feed(predictor, {Picture(36)})[0], expected));
  EXPECT_EQ(FirstKernel(predictor), FirstKernel(fresh));
  // The choice stays with the largest input, and a clone follows it.
  for (Predictor* runner : {&predictor, clone.get()}) {
    EXPECT_TRUE(MatchesReference(*runner, graph, {Picture(2)}));
    EXPECT_EQ(FirstKernel(*runner), FirstKernel(fresh));
  }
  predictor.ShrinkMemory();
  EXPECT_TRUE(MatchesReference(predictor, graph, {Picture(1)}));
  EXPECT_EQ(FirstKernel(predictor), for_small);
}

TEST(Serving, WeightsAreFreedWhereOneKernelSuitsEverySize) {
  Graph graph;
  const ValueId x = graph.AddInput("x", PRECISION(kFloat), DDim{-1, 64});
  graph.AddOutput("y", graph.Add("matmul", {x, graph.AddConstant(Random({64, 64}))}));
  Predictor predictor(ConfigOf(graph));
  Feed(predictor, {Random({8, 64})});
  EXPECT_FALSE(HoldsWeights(predictor));
}

TEST(Serving, ARangeFixesTheKernelsAndFreesTheWeights) {
  Config config = ConfigOf(OpenConvolutions());
  config.set_shape_range("x", {{1, 32, 1, 1}, {1, 32, 1, 1}, {1, 32, 36, 36}});
  Predictor predictor(config);
  const std::string kernel = FirstKernel(predictor);
  Feed(predictor, {Picture(36)});
  EXPECT_EQ(FirstKernel(predictor), kernel);
  EXPECT_FALSE(HoldsWeights(predictor));
}

TEST(Serving, MemoryGoesBackAfterManySmallRunsOrOnRequest) {
  constexpr int64_t kLarge = 3 << 20;
  const Graph graph = OneNode("relu");
  Predictor predictor(ConfigOf(graph));
  const Tensor large(PRECISION(kFloat), {kLarge});
  Feed(predictor, {large});
  for (int run = 0; run < 300; ++run) {
    if (run == 200) {
      EXPECT_GE(predictor.workspace_bytes(), large.bytes());
    }
    ASSERT_TRUE(Same(Feed(predictor, {Iota({5})})[0], Iota({5})));
  }
  EXPECT_LT(predictor.workspace_bytes(), 4096);

  Feed(predictor, {large});
  predictor.ShrinkMemory();
  EXPECT_EQ(predictor.workspace_bytes(), 0);
  EXPECT_FALSE(predictor.GetOutput(0)->has_data());
  EXPECT_TRUE(Same(Feed(predictor, {Iota({5})})[0], Iota({5})));
}

TEST(Serving, PackedWeightsOutliveShrinking) {
  const Graph graph = OpenConvolutions();
  Predictor predictor(ConfigOf(graph));
  const Tensor expected = Feed(predictor, {Picture(36)})[0];
  predictor.ShrinkMemory();
  EXPECT_TRUE(Same(Feed(predictor, {Picture(36)})[0], expected));
}

TEST(Serving, ClonesThatShareThreadsGrowAndShrinkAtOnce) {
  const Graph graph = OpenConvolutions();
  Predictor predictor(ConfigOf(graph, 3));
  std::vector<std::jthread> threads;
  for (int64_t first = 1; first <= 3; ++first) {
    threads.emplace_back([&graph, first, clone = predictor.CloneSharingThreads()] {
      for (const int64_t side : {first, 3 * first, first, 4 * first}) {
        EXPECT_TRUE(MatchesReference(*clone, graph, {Picture(side)}));
        if (side == 3) clone->ShrinkMemory();
      }
    });
  }
}

}  // namespace
}  // namespace lite::test
