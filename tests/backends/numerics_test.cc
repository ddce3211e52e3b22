// Hard values in the vector kernels: denormal numbers, NaN in maxima, and very long sums. Expected
// values are worked out here, in double.

#include <algorithm>
#include <cmath>
#include <limits>

#include "lite/core/denormals.h"
#include "operators/activation_function.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

Tensor Filled(const DDim& dims, double value) {
  return F32(dims, std::vector<float>(dims.production(), static_cast<float>(value)));
}

// Whether every element is within a share of `expected`, however small that is.
testing::AssertionResult AllNear(const Tensor& actual, double expected, double share) {
  for (const float value : actual.values<float>()) {
    if (std::fabs(value - expected) <= share * std::fabs(expected)) continue;
    return testing::AssertionFailure() << value << " should be " << expected;
  }
  return testing::AssertionSuccess();
}

class Numerics : public testing::TestWithParam<std::string> {
 protected:
  static Tensor Run(const Graph& graph, const Tensor& x, int threads = 1) {
    Config config = ConfigOf(graph, threads);
    config.set_isa(GetParam());
    Predictor predictor(config);
    return Feed(predictor, {x})[0];
  }

  // Runs a graph of one node on the vector kernel `name`, such as "NHWC/direct".
  static Tensor RunOn(std::string_view name, const Graph& graph, const Tensor& x) {
    const std::string op = graph.nodes()[0].op;
    const std::string kernel =
        StrCat(op, "/", AvailableTargets()[0], "/float32/", name, "_", GetParam());
    Config config = ConfigOf(graph);
    config.set_optimize(false);
    config.prefer_kernel(0, kernel);
    Predictor predictor(config);
    const Tensor y = Feed(predictor, {x})[0];
    EXPECT_EQ(StepsOf(predictor, op).at(0).kernel->FullName(), kernel);
    return y;
  }
};

#ifndef __arm__  // ARMv7's NEON has no denormal numbers.

constexpr float kTiny = 1e-40F;

TEST_P(Numerics, KeepsDenormalsOnEveryThreadWhateverTheCallersMode) {
  const Tensor x = Filled({1 << 16}, kTiny);
  const double tiny = kTiny;
  struct Row {
    const char* op;
    std::vector<Tensor> constants;
    double expected;
  };
  for (const Row& row : {Row{"log", {}, std::log(tiny)}, Row{"sqrt", {}, std::sqrt(tiny)},
                         Row{"ceil", {}, 1}, Row{"relu", {}, tiny}, Row{"tanh", {}, tiny},
                         Row{"div", {Filled({1 << 16}, 2 * tiny)}, 0.5}}) {
    Tensor y;
    {
      const DenormalScope flush(Denormals::kFlush);
      y = Run(OneNode(row.op, row.constants), x, 2);
      EXPECT_EQ(ThreadDenormals(), Denormals::kFlush);
    }
    EXPECT_TRUE(AllNear(y, row.expected, 1e-6)) << row.op;
  }
}

TEST_P(Numerics, FoldsConstantsWithTheirDenormals) {
  Graph graph;
  const ValueId logarithm = graph.Add("log", {graph.AddConstant(Filled({4}, kTiny))});
  graph.AddOutput("y", graph.Add("add", {graph.AddInput("x", PRECISION(kFloat)), logarithm}));
  const double expected = std::log(double{kTiny});
  const DenormalScope flush(Denormals::kFlush);
  EXPECT_TRUE(AllNear(Run(graph, Filled({4}, 0)), expected, 1e-6));
}

TEST_P(Numerics, ExponentialsUnderflowGradually) {
  const double tiny = std::exp(-92.0);
  for (const char* op : {"exp", "sigmoid", "softplus"}) {
    EXPECT_TRUE(AllNear(Run(OneNode(op), Filled({40}, -92)), tiny, 1e-4)) << op;
  }
  Tensor scores = Filled({40}, -92);
  scores.mutable_data<float>()[0] = 0;
  EXPECT_NEAR(Run(OneNode("softmax"), scores).RealAt(1), tiny, 1e-4 * tiny);
}

TEST_P(Numerics, FlushesDenormalsInsideSumsOfProducts) {
  const Graph graph = OneNode("matmul", {Filled({64, 64}, 1)});
  EXPECT_TRUE(AllNear(Run(graph, Filled({256, 64}, kTiny), 2), 0, 0));
  EXPECT_EQ(ThreadDenormals(), Denormals::kKeep);
}

TEST_P(Numerics, FusedActivationsKeepTheirDenormals) {
  const Attributes floor = {{"act", "clip"}, {"act_alpha", kTiny}, {"act_beta", 6.0F}};
  const Attributes shift = {{"act", "relu"}, {"act_shift", kTiny}};
  const Tensor zeros = Filled({1, 16, 7, 7}, 0);
  for (const Attributes& act : {floor, shift}) {
    for (const char* kernel : {"NHWC/direct", "NHWC/winograd4"}) {
      EXPECT_TRUE(
          AllNear(RunOn(kernel, OneNode("conv", {Random({16, 16, 3, 3})}, act), zeros), kTiny, 0))
          << kernel;
    }
    Attributes grouped = act;
    grouped.Set("group", 16);
    for (const char* kernel : {"NHWC/depthwise", "NCHW/planar_depthwise"}) {
      EXPECT_TRUE(AllNear(RunOn(kernel, OneNode("conv", {Random({16, 1, 3, 3})}, grouped), zeros),
                          kTiny, 0))
          << kernel;
    }
  }
  const Graph sigmoid = OneNode("matmul", {Filled({1, 20}, -92)}, {{"act", "sigmoid"}});
  EXPECT_TRUE(AllNear(Run(sigmoid, Filled({3, 1}, 1)), std::exp(-92.0), 1e-4));
}

TEST_P(Numerics, ATinyTermAfterAProductKeepsItsLogarithmFinite) {
  for (const DDim& dims : {DDim{}, DDim{20}, DDim{3, 20}}) {
    for (const char* op : {"add", "max"}) {
      Graph graph;
      const ValueId product = graph.Add(
          "matmul", {graph.AddInput("x", PRECISION(kFloat)), graph.AddConstant(Random({5, 20}))});
      graph.AddOutput(
          "y",
          graph.Add("log", {graph.Add(op, {product, graph.AddConstant(Filled(dims, kTiny))})}));
      EXPECT_TRUE(AllNear(Run(graph, Filled({3, 5}, 0)), std::log(double{kTiny}), 1e-6))
          << op << dims.size();
    }
  }
}

#endif

TEST_P(Numerics, NanWinsAMaxPoolFromAnyPlace) {
  const Attributes window = {{"kind", "max"}, {"kernel_shape", Ints{2, 2}}, {"strides", 2}};
  const Graph sliding = OneNode("pool", {}, window);
  const Graph global = OneNode("pool", {}, {{"kind", "max"}, {"global", true}});
  // Five windows: one with a NaN at each place, and one of nothing else.
  const Tensor x = F32({5, 1, 2, 2}, {kNan, 1, 2, 3, 3, kNan, 1,    2,    2,    3,
                                      kNan, 1, 1, 2, 3, kNan, kNan, kNan, kNan, kNan});
  const Tensor expected = Filled({5, 1, 1, 1}, kNan);
  EXPECT_TRUE(Same(RunOn("NHWC/pixels", sliding, x), expected));
  EXPECT_TRUE(Same(RunOn("NCHW/planar", sliding, x), expected));
  EXPECT_TRUE(Same(RunOn("NHWC/pixels", global, x), expected));
  const std::vector<Tensor> indexed = RunMulti("pool", {x}, 2, window);
  EXPECT_TRUE(Same(indexed[0], expected));
  EXPECT_TRUE(Same(indexed[1], I64({5, 1, 1, 1}, {0, 5, 10, 15, 16})));
}

TEST(SequencePool, LetsNanWin) {
  const Tensor x = WithLod(F32({6, 1}, {kNan, 1, 1, kNan, 2, 3}), {{0, 2, 5, 6}});
  for (const char* kind : {"MAX", "MIN"}) {
    const Tensor y = RunOp("sequence_pool", {x}, {{"pooltype", kind}});
    EXPECT_TRUE(std::isnan(y.RealAt(0)) && std::isnan(y.RealAt(1)) && y.RealAt(2) == 3) << kind;
  }
}

TEST_P(Numerics, FusedActivationsPassNanOn) {
  for (const std::string_view act : Activation::kNames) {
    for (const int64_t columns : {1, 20}) {
      const Graph graph = OneNode("matmul", {Random({2, columns})},
                                  {{"act", act}, {"act_alpha", 0.5F}, {"act_beta", 1.0F}});
      EXPECT_TRUE(Same(Run(graph, F32({1, 2}, {1, kNan})), Filled({1, columns}, kNan))) << act;
    }
  }
}

// Equal terms all round the same way, so a plain sum of this many is off by more than 1e-3.
constexpr int64_t kTerms = 200'003;
constexpr float kTerm = 0.1F;
constexpr double kDrift = 3e-5;

TEST_P(Numerics, LongMatrixProductsDoNotDrift) {
  for (const auto& [rows, columns] : {std::pair{1, 1}, std::pair{3, 17}}) {
    const Graph graph = OneNode("matmul", {Filled({kTerms, columns}, 1)});
    EXPECT_TRUE(AllNear(RunOn("NCHW/packed", graph, Filled({rows, kTerms}, kTerm)),
                        double{kTerm} * kTerms, kDrift));
  }
}

TEST_P(Numerics, LongProductsKeepTheirRowsColumnsAndEpilogue) {
  const Graph graph = OneNode(
      "matmul", {Random({4500, 21}, 2), Random({21}, 3), Random({27, 21}, 4)}, {{"act", "relu"}});
  Config config = ConfigOf(graph);
  config.set_isa(GetParam());
  Predictor predictor(config);
  EXPECT_TRUE(MatchesReference(predictor, graph, {Random({27, 4500})}, 2e-6));
}

TEST_P(Numerics, LongConvolutionsDoNotDrift) {
  const Graph filter = OneNode("conv", {Filled({1, 1, kTerms}, 1)}, {{"dilations", 2}});
  for (const char* kernel : {"NHWC/direct", "NHWC/stem", "NCHW/planar_depthwise"}) {
    EXPECT_TRUE(AllNear(RunOn(kernel, filter, Filled({1, 1, 2 * kTerms}, kTerm)),
                        double{kTerm} * kTerms, kDrift))
        << kernel;
  }
  const Graph deep = OneNode("conv", {Filled({2, 20'000, 3, 3}, 1)});
  EXPECT_TRUE(AllNear(RunOn("NHWC/direct", deep, Filled({1, 20'000, 3, 4}, kTerm)),
                      double{kTerm} * 180'000, kDrift));
}

TEST_P(Numerics, AttentionOverManyKeysDoesNotDrift) {
  const Graph graph = OneNode("attention", {Filled({kTerms, 1}, 0), Filled({kTerms, 1}, kTerm)});
  EXPECT_TRUE(AllNear(RunOn("NCHW/blocked", graph, Filled({2, 1}, 1)), kTerm, kDrift));
}

TEST_P(Numerics, LongAveragesDoNotDrift) {
  const Tensor image = Filled({1, 1, 1500, 1500}, kTerm);
  for (const Attributes& window :
       {Attributes{{"kind", "average"}, {"global", true}},
        Attributes{{"kind", "average"}, {"adaptive", true}, {"kernel_shape", Ints{2, 2}}}}) {
    EXPECT_TRUE(AllNear(RunOn("NHWC/pixels", OneNode("pool", {}, window), image), kTerm, kDrift));
  }
  EXPECT_TRUE(AllNear(Run(OneNode("reduce_mean"), image), kTerm, kDrift));
  const Tensor rows = Filled({1'000'000, 2}, kTerm);
  EXPECT_TRUE(AllNear(Run(OneNode("reduce_mean", {}, {{"axes", Ints{0}}}), rows), kTerm, kDrift));
  EXPECT_TRUE(AllNear(
      Run(OneNode("sequence_pool", {}, {{"pooltype", "AVERAGE"}}), WithLod(rows, {{0, 1'000'000}})),
      kTerm, kDrift));
}

TEST_P(Numerics, NormalizesAConstantWithALargeMeanToItsBias) {
  const Tensor x = Filled({1, 2, 50, 61}, 1000.1);
  const Graph graph = OneNode("group_norm", {Filled({2}, 1), Filled({2}, 1)}, {{"groups", 1}});
  for (const char* kernel : {"NCHW/plain", "NHWC/pixels"}) {
    EXPECT_TRUE(AllNear(RunOn(kernel, graph, x), 1, 1e-5)) << kernel;
  }
}

INSTANTIATE_TEST_SUITE_P(Isa, Numerics, testing::ValuesIn(VectorIsas()),
                         [](const auto& info) { return info.param; });
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Numerics);

}  // namespace
}  // namespace lite::test
