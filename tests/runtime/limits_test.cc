#include <chrono>
#include <memory>

#include "tests/support/networks.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

using std::chrono_literals::operator""ms;

TEST(Limits, AbsurdSizesAreRefusedBeforeAnyMemoryIsTaken) {
  Graph graph;
  graph.AddOutput("y", graph.Add("expand", {graph.AddConstant(Iota({1})), graph.AddInput("to")}));
  Predictor predictor(ConfigOf(graph));
  EXPECT_TRUE(Throws([&] { Feed(predictor, {I64({2}, {1 << 20, 1 << 20})}); }, "max_memory_bytes"));
  EXPECT_TRUE(Throws([&] { Feed(predictor, {I64({2}, {INT64_MAX, INT64_MAX})}); }, "expand"));
  EXPECT_TRUE(Same(Feed(predictor, {I64({1}, {2})})[0], F32({2}, {0, 0})));

  Config ranged = ConfigOf(SmallNetwork());
  ranged.set_shape_range("x", {{1, 3, 3, 3}, {1, 3, 3, 3}, {1, 3, 1 << 20, 1 << 20}});
  EXPECT_TRUE(Throws([&] { CreatePredictor(ranged); }, "max_memory_bytes"));
}

TEST(Limits, CountTensorsThatLiveOutsideTheArenaTogether) {
  Graph graph;
  const ValueId shape = graph.Add("shape", {graph.AddInput("x")});
  for (int i = 0; i < 8; ++i) {
    graph.AddOutput(StrCat(i), graph.Add("expand", {graph.AddConstant(Iota({1}, i)), shape}));
  }
  Config config = ConfigOf(graph);
  config.set_limits({.max_memory_bytes = 10000});
  Predictor predictor(config);
  EXPECT_TRUE(Throws([&] { Feed(predictor, {Iota({1000})}); }, "max_memory_bytes of 10000"));
  EXPECT_TRUE(MatchesReference(predictor, graph, {Iota({250})}));
}

TEST(Limits, NameThemselves) {
  const auto refuses = [](const Graph& graph, const Limits& limits, std::string_view name) {
    Config config = ConfigOf(graph);
    config.set_limits(limits);
    return Throws([&] { Feed(*CreatePredictor(config), {Random({1, 3, 9, 9})}); }, name);
  };
  EXPECT_TRUE(refuses(SmallNetwork(), {.max_nodes = 1}, "max_nodes of 1"));
  EXPECT_TRUE(refuses(SmallNetwork(), {.max_rank = 3}, "max_rank of 3"));
  EXPECT_TRUE(refuses(SmallNetwork(), {.max_memory_bytes = 3000}, "max_memory_bytes of 3000"));
  EXPECT_TRUE(refuses(MixedNetwork(), {.max_nesting = 0}, "max_nesting of 0"));
}

// Each of ten nodes needs some 4,000 bytes for 1,000 elements, which alone is within the limit.
void ExpectCountedTogether(FunctionRef<ValueId(Graph&, ValueId x)> add_node) {
  Graph graph;
  const ValueId x = graph.AddInput("x");
  for (int i = 0; i < 10; ++i) graph.AddOutput(StrCat(i), add_node(graph, x));
  Config config = ConfigOf(graph);
  config.set_optimize(false);
  config.set_limits({.max_memory_bytes = 20000});
  Predictor predictor(config);
  for (int again = 0; again < 2; ++again) {
    EXPECT_TRUE(Throws([&] { Feed(predictor, {Iota({1000})}); }, "max_memory_bytes of 20000"));
    EXPECT_TRUE(Throws([&] { predictor.Run(); }, "max_memory_bytes of 20000"));
    EXPECT_TRUE(MatchesReference(predictor, graph, {Iota({20})}));
  }
}

TEST(Limits, CountOutputsThatDependOnDataTogether) {
  ExpectCountedTogether([](Graph& graph, ValueId x) { return graph.Add("nonzero", {x}); });
}

TEST(Limits, CountTheMemoryOfSubgraphsTogether) {
  const auto branch = std::make_shared<Graph>();
  branch->AddOutput("y", branch->Add("reduce_max", {branch->Add("tanh", {branch->AddInput("x")})}));
  const std::shared_ptr<const Graph> either = branch;
  ExpectCountedTogether([&](Graph& graph, ValueId x) {
    return graph.Add("if", {graph.Add("reduce_max", {x}), x},
                     {{"then_branch", either}, {"else_branch", either}});
  });
}

TEST(Limits, CountWeightsThatSeveralNodesEachPack) {
  if (VectorIsas().empty()) GTEST_SKIP() << "the host kernels pack nothing";
  const auto run = [](bool shared) {
    Graph graph;
    ValueId x = graph.AddInput("x");
    const ValueId weights = graph.AddConstant(Random({64, 64}));
    for (int i = 0; i < 10; ++i) {
      x = graph.Add("matmul", {x, shared ? weights : graph.AddConstant(Random({64, 64}))});
    }
    graph.AddOutput("y", x);
    Config config = ConfigOf(graph);
    config.set_limits({.max_memory_bytes = 100'000});
    Feed(*CreatePredictor(config), {Random({1, 64})});
  };
  EXPECT_NO_THROW(run(false));
  EXPECT_TRUE(Throws([&] { run(true); }, "max_memory_bytes of 100000"));
}

// Some 10^11 multiplications, from a few megabytes.
ValueId AddHugeConv(Graph& graph, ValueId seed) {
  const ValueId picture =
      graph.Add("expand", {seed, graph.AddConstant(I64({4}, {1, 16, 512, 512}))});
  return graph.Add("conv",
                   {picture, graph.AddConstant(Tensor(PRECISION(kFloat), {32, 16, 31, 31}))},
                   {{"pads", 15}});
}

struct ConvCounter : StepObserver {
  void Before(const Event& /*event*/) override {}
  void After(const Event& event) override { finished += event.kernel.op == "conv"; }

  int finished = 0;
};

TEST(Timeout, EndsARunInsideOneKernel) {
  if (VectorIsas().empty()) GTEST_SKIP() << "a host kernel runs to its end";
  Graph graph;
  graph.AddOutput("y", AddHugeConv(graph, graph.AddInput("x")));
  Predictor predictor(ConfigOf(graph));
  predictor.GetInput(0)->CopyFrom(Iota({1}));
  predictor.Prepare();
  ConvCounter convs;
  predictor.set_observer(&convs);
  predictor.set_timeout(100ms);
  EXPECT_TRUE(Throws([&] { predictor.Run(); }, "the run passed its timeout of 100 ms"));
  EXPECT_EQ(convs.finished, 0);
}

TEST(Timeout, EndsALoadThatComputesFromConstants) {
  if (VectorIsas().empty()) GTEST_SKIP() << "a host kernel runs to its end";
  Graph graph;
  graph.AddOutput("y", AddHugeConv(graph, graph.AddConstant(Iota({1}))));
  Config config = ConfigOf(graph);
  config.set_load_timeout(50ms);
  EXPECT_TRUE(Throws([&] { CreatePredictor(config); }, "loading passed its timeout of 50 ms"));
}

TEST(Timeout, EndsALoadInThePasses) {
  Config config = ConfigOf(SmallNetwork());
  config.set_load_timeout(std::chrono::nanoseconds(1));
  EXPECT_EQ(CodeOf([&] { LoadGraph(config); }), ErrorCode::kCancelled);
}

}  // namespace
}  // namespace lite::test
