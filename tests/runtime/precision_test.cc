// How the picker weighs 8 bits against float, and that the 8-bit kernels sum exactly at their
// limits.

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>

#include "tests/support/predictors.h"

namespace lite::test {
namespace {

Tensor Bytes(PrecisionType type, const DDim& dims, const std::function<double(int64_t)>& value) {
  std::vector<double> values(dims.production());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = value(i);
  return Typed(type, dims, values);
}

Tensor Weights(const DDim& dims) {
  return Bytes(PRECISION(kInt8), dims, [](int64_t i) { return i * 37 % 201 - 100; });
}

Tensor Zero(double value) { return Typed(PRECISION(kUInt8), {}, {value}); }

// quantize, then `op` on the bytes, their scale and zero point, and `constants`.
Graph Quantized(const char* op, const std::vector<Tensor>& constants,
                const Attributes& attributes) {
  Graph graph;
  std::vector<ValueId> inputs = {graph.AddInput("x", PRECISION(kFloat)),
                                 graph.AddConstant(F32({}, {0.01F})), graph.AddConstant(Zero(120))};
  inputs[0] = graph.Add("quantize", inputs);
  for (const Tensor& constant : constants) {
    inputs.push_back(constant.precision() != PRECISION(kAny) ? graph.AddConstant(constant)
                                                             : kNoValue);
  }
  graph.AddOutput("y", graph.Add(op, inputs, attributes));
  return graph;
}

Graph Product(const char* op, const DDim& w, int64_t scales, const Attributes& attributes = {}) {
  std::vector<float> steps;
  steps.reserve(scales);
  for (int64_t i = 0; i < scales; ++i) steps.push_back(0.002F + 0.0001F * static_cast<float>(i));
  return Quantized(
      op, {Weights(w), F32({scales}, steps), Absent(), Absent(), F32({}, {0.02F}), Zero(128)},
      attributes);
}

// The operator whose kernel ran the second node. The result must be within a step of the host's.
std::string RunsAs(const Graph& graph, const DDim& x, const std::vector<Place>& places = {}) {
  Config config = ConfigOf(graph);
  config.set_optimize(false);
  config.set_valid_places(places);
  Predictor predictor(config);
  Predictor reference(ReferenceConfigOf(graph));
  const Tensor actual = Feed(*predictor.Clone(), {Random(x)})[0];
  const Tensor expected = Feed(reference, {Random(x)})[0];
  EXPECT_TRUE(Same(Feed(predictor, {Random(x)})[0], actual));
  EXPECT_EQ(actual.dims(), expected.dims());
  EXPECT_EQ(actual.precision(), expected.precision());
  double worst = 0;
  for (int64_t i = 0; i < expected.numel(); ++i) {
    worst = std::max(worst, std::abs(actual.RealAt(i) - expected.RealAt(i)));
  }
  EXPECT_LE(worst, expected.precision() == PRECISION(kFloat) ? 1e-4 : 1);
  for (const StepReport& step : predictor.Explain()) {
    if (step.node != 1) continue;
    EXPECT_NE(step.kernel->place.target, TARGET(kHost));
    return step.op;
  }
  return {};
}

constexpr TargetType kNative =
#ifdef OARLOCK_WITH_X86
    TARGET(kX86);
#else
    TARGET(kARM);
#endif

struct PrecisionCase {
  Graph graph;
  DDim x;
  const char* in_float;
};

std::vector<PrecisionCase> CasesOfEachOperator() {
  const Tensor scale = F32({}, {0.02F});
  const Tensor y = Bytes(PRECISION(kUInt8), {2, 40}, [](int64_t i) { return i * 3; });
  const Attributes clip = {{"act", "clip"}, {"act_alpha", -0.5F}, {"act_beta", 0.75F}};
  return {
      {Product("quantized_conv", {32, 24, 1, 1}, 32, {{"act", "relu"}}), {1, 24, 9, 9}, "conv"},
      {Product("quantized_conv_transpose", {64, 16, 2, 2}, 16, {{"strides", 2}, {"group", 2}}),
       {1, 64, 5, 6},
       "conv_transpose"},
      {Quantized("quantized_conv",
                 {Weights({16, 64, 1}), F32({}, {0.002F}), Absent(), Absent(), scale, Zero(128),
                  Bytes(PRECISION(kInt8), {1, 16, 12}, [](int64_t i) { return i - 90; }), scale},
                 clip),
       {1, 64, 12},
       "conv"},
      {Product("quantized_matmul", {40, 32}, 32), {9, 40}, "matmul"},
      {Product("quantized_matmul", {32, 40}, 32, {{"transpose_y", true}}), {9, 40}, "matmul"},
      {Quantized("quantized_matmul", {Weights({40, 32}), scale}, {}), {9, 40}, "matmul"},
      {Quantized("quantized_pool", {scale, Zero(3)}, {{"kernel_shape", Ints{2, 2}}}),
       {1, 32, 8, 8},
       "pool"},
      {Quantized("quantized_add", {scale, Zero(90), y, F32({}, {0.005F}), Zero(7)}, clip),
       {2, 40},
       "add"},
      {Quantized("requantize", {scale, Zero(90)}, clip), {2, 40}, "clamp"}};
}

TEST(Precision, EightBitNodesRunInEightBits) {
  for (const auto& [graph, x, in_float] : CasesOfEachOperator()) {
    EXPECT_EQ(RunsAs(graph, x), graph.nodes()[1].op);
  }
}

TEST(Precision, TheyRunInFloatIfThatIsTheBetterPlace) {
  const Place floats = {kNative, PRECISION(kFloat), DATALAYOUT(kAny)};
  const Place bytes = {kNative, PRECISION(kInt8), DATALAYOUT(kAny)};
  for (const auto& [graph, x, in_float] : CasesOfEachOperator()) {
    EXPECT_EQ(RunsAs(graph, x, {floats}), in_float);
    EXPECT_EQ(RunsAs(graph, x, {floats, bytes}), in_float);
  }
}

// Notes where the second node's kernel finds its weights.
struct WeightFinder : StepObserver {
  void Before(const Event& event) override {
    if (event.node == 1) weights = event.op.inputs()[1]->data<float>();
  }
  void After(const Event& /*event*/) override {}

  const float* weights = nullptr;
};

TEST(Precision, ClonesShareTheFloatCopyOfEightBitWeights) {
  Config config = ConfigOf(Product("quantized_matmul", {40, 32}, 32));
  config.set_optimize(false);
  config.set_valid_places({{kNative, PRECISION(kFloat), DATALAYOUT(kAny)}});
  WeightFinder first;
  WeightFinder second;
  auto original = std::make_unique<Predictor>(config);
  original->set_observer(&first);
  const Tensor expected = Feed(*original, {Random({9, 40})})[0];
  const std::shared_ptr<Predictor> clone = original->Clone();
  clone->set_observer(&second);
  Feed(*clone, {Random({9, 40})});
  ASSERT_NE(first.weights, nullptr);
  EXPECT_EQ(second.weights, first.weights);
  original.reset();
  EXPECT_TRUE(Same(Feed(*clone, {Random({9, 40})})[0], expected));
}

TEST(Precision, AWindowThatNoFastEightBitKernelTakesRunsInFloat) {
  const Attributes uneven = {{"kind", "average"}, {"kernel_shape", Ints{3, 3}}, {"pads", 1}};
  EXPECT_EQ(
      RunsAs(Quantized("quantized_pool", {F32({}, {0.01F}), Zero(128)}, uneven), {1, 16, 8, 8}),
      "pool");
}

TEST(Precision, ANodeRunsInFloatIfThatCostsLessWithItsConversions) {
  // A group of one filter would fill a single lane.
  EXPECT_EQ(
      RunsAs(Product("quantized_conv", {64, 1, 3, 3, 3}, 64, {{"group", 64}}), {1, 64, 6, 6, 6}),
      "conv");
}

// Runs each kernel that can on constant inputs and weights, where the sum is a plain product.
void ExpectExactSums(const DDim& w, const std::function<double(int64_t)>& weight) {
  const Tensor weights = Bytes(PRECISION(kInt8), w, weight);
  const int64_t depth = w.count(1);
  for (const auto& [x, zero] : {std::pair{255, 0}, {0, 255}}) {
    std::vector<float> sums;
    for (int64_t filter = 0; filter < w[0]; ++filter) {
      double total = 0;
      for (int64_t k = 0; k < depth; ++k) total += weight(filter * depth + k);
      sums.insert(sums.end(), 16, static_cast<float>(total * (x - zero)));
    }
    Graph graph;
    const ValueId input = graph.AddInput("x", PRECISION(kUInt8));
    graph.AddOutput("y",
                    graph.Add("quantized_conv", {input, kNoValue, graph.AddConstant(Zero(zero)),
                                                 graph.AddConstant(weights)}));
    const double value = x;
    const Tensor image =
        Bytes(PRECISION(kUInt8), {1, w[1], w[2] + 3, w[3] + 3}, [&](int64_t) { return value; });
    Config config = ConfigOf(graph);
    Predictor probe(config);
    Feed(probe, {image});
    const std::vector<StepReport> steps = probe.Explain();
    for (const KernelInfo* kernel : std::ranges::find(steps, 0, &StepReport::node)->candidates) {
      if (kernel->op != "quantized_conv") continue;
      config.prefer_kernel(0, kernel->FullName());
      Predictor predictor(config);
      EXPECT_TRUE(Same(Feed(predictor, {image})[0], F32({1, w[0], 4, 4}, sums)))
          << kernel->FullName() << " with " << w[1] << " channels";
    }
  }
}

TEST(ExactSums, HoldOnBothSidesOfTheLimitsOfWinogradsTiles) {
  for (const int64_t channels : {227, 228, 230, 1827}) {
    ExpectExactSums({2, channels, 3, 3}, [&](int64_t i) { return i < 9 * channels ? -128 : 127; });
  }
}

TEST(ExactSums, HoldWhereNeighbouringProductsWouldSaturate) {
  for (const double sign : {1, -1}) {
    // Each large weight must pass over its neighbour to find a partner.
    ExpectExactSums({20, 64, 1, 1}, [&](int64_t i) { return sign * (i % 4 < 2 ? 127 : 1); });
    ExpectExactSums({20, 64, 1, 1}, [&](int64_t i) { return sign * (i % 8 == 0 ? 65 : 64); });
  }
}

}  // namespace
}  // namespace lite::test
