// What is decided at load, and so is not stored: precisions, kernel fusions and plugins' passes.

#include <algorithm>
#include <memory>

#include "lite/api/load.h"
#include "lite/formats/oar/writer.h"
#include "lite/graph/pass.h"
#include "operators/unary.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

#ifdef OARLOCK_WITH_X86
#define REGISTER_NATIVE_KERNEL(op, precision, Kernel, alias) \
  REGISTER_LITE_KERNEL(op, kX86, precision, kNCHW, Kernel, alias)
constexpr TargetType kNative = TARGET(kX86);
#else
#define REGISTER_NATIVE_KERNEL(op, precision, Kernel, alias) \
  REGISTER_LITE_KERNEL(op, kARM, precision, kNCHW, Kernel, alias)
constexpr TargetType kNative = TARGET(kARM);
#endif

class HalfNeg : public KernelLite<kNative, PRECISION(kFP16)> {
  void Run() override {
    const auto& p = Param<operators::UnaryParam>();
    std::ranges::transform(p.X->values<Float16>(), p.Out->mutable_data<Float16>(),
                           [](Float16 x) { return Float16(-static_cast<float>(x)); });
  }
};
REGISTER_NATIVE_KERNEL(neg, kFP16, HalfNeg, half).Finalize();

// A plugin's portable pass, and one that fuses for a kernel's sake.
bool DropDoubleSign(Editor& editor, const Node& node) {
  const Node* inner = editor.Producer(node.inputs[0], "sign");
  if (inner != nullptr) editor.Replace(node.outputs[0], node.inputs[0]);
  return inner != nullptr;
}
REGISTER_LITE_PASS(drop_double_sign, kSimplify, DropDoubleSign).On({"sign"}).Finalize();

bool AbsOfNeg(Editor& editor, const Node& node) {
  const Node* neg = editor.SoleProducer(node.inputs[0], "neg");
  if (neg == nullptr || editor.kernels().KernelsOf("abs").empty()) return false;
  editor.Rewrite(node, "abs", neg->inputs);
  return true;
}
REGISTER_LITE_PASS(abs_of_neg, kLower, AbsOfNeg).On({"abs"}).Finalize();

std::string OpsOf(const Graph& graph) {
  std::string ops;
  for (const Node& node : graph.nodes()) ops += (ops.empty() ? "" : " ") + node.op;
  return ops;
}

// The model as `oarlock opt` would store it.
Config Stored(const Graph& graph) {
  Config config;
  config.set_model_buffer(SerializeOar(LoadPortableGraph(ConfigOf(graph))));
  return config;
}

Tensor Narrow(PrecisionType type, const DDim& dims, const std::vector<float>& values) {
  return RunOp("cast", {F32(dims, values)}, {{"to", ToString(type)}});
}

// last(relu(x @ w + 1)). With an input of 512 and 0.25, the sums need more bits than either narrow
// type has, and the result fewer.
Graph Layer(PrecisionType type, const char* last) {
  Graph graph;
  ValueId y = graph.AddInput("x", type, DDim{1, 2});
  y = graph.Add("matmul", {y, graph.AddConstant(Narrow(type, {2, 2}, {1, 0, 1, 3}))});
  y = graph.Add("add", {y, graph.AddConstant(Narrow(type, {2}, {-512, 1}))});
  graph.AddOutput("y", graph.Add(last, {graph.Add("relu", {y})}));
  return graph;
}

// Casting to float32 is exact.
Tensor ResultOf(Predictor& predictor, PrecisionType type) {
  const Tensor y = Feed(predictor, {Narrow(type, {1, 2}, {512, 0.25})})[0];
  EXPECT_EQ(y.precision(), type);
  return AsFloat32(y);
}

TEST(Lowering, ANarrowModelIsStoredInItsOwnTypeAndRunsFusedInFloat) {
  for (const PrecisionType type : {PRECISION(kFP16), PRECISION(kBF16)}) {
    const Graph graph = Layer(type, "floor");
    const Graph stored = LoadGraph(Stored(graph));
    EXPECT_EQ(std::ranges::count(stored.values(), type, &Value::precision), stored.values().size());
    for (const Config& config :
         {ConfigOf(Layer(type, "identity")), Stored(Layer(type, "identity"))}) {
      Predictor predictor(config);
      EXPECT_EQ(OpsOf(predictor.graph()), "cast matmul cast");
      EXPECT_TRUE(Same(ResultOf(predictor, type), F32({1, 2}, {0.25, 1.75})));
    }
  }
}

TEST(Lowering, AKernelForTheModelsTypeIsReachedAndTheRestIsStillFused) {
  Predictor predictor(Stored(Layer(PRECISION(kFP16), "neg")));
  EXPECT_EQ(OpsOf(predictor.graph()), "cast matmul cast neg");
  EXPECT_EQ(StepsOf(predictor, "neg").at(0).kernel->alias, "half");
  EXPECT_TRUE(Same(ResultOf(predictor, PRECISION(kFP16)), F32({1, 2}, {-0.25, -1.75})));
}

TEST(Lowering, TheOrderOfTheValidPlacesDecides) {
  const Place half = {kNative, PRECISION(kFP16)};
  const Place full = {kNative, PRECISION(kFloat)};
  const auto runs_in = [](PrecisionType model, const std::vector<Place>& places) {
    Config config = ConfigOf(Layer(model, "neg"));
    config.set_valid_places(places);
    Predictor predictor(config);
    EXPECT_TRUE(Same(ResultOf(predictor, model), F32({1, 2}, {-0.25, -1.75})));
    return StepsOf(predictor, "neg").at(0).inputs[0].precision;
  };
  EXPECT_EQ(runs_in(PRECISION(kFloat), {}), PRECISION(kFloat));
  EXPECT_EQ(runs_in(PRECISION(kFloat), {half, full}), PRECISION(kFP16));
  EXPECT_EQ(runs_in(PRECISION(kFloat), {full, half}), PRECISION(kFloat));
  EXPECT_EQ(runs_in(PRECISION(kFP16), {half, full}), PRECISION(kFP16));
  EXPECT_EQ(runs_in(PRECISION(kFP16), {full, half}), PRECISION(kFloat));
}

TEST(Lowering, AnOperatorThatReadsBitsGetsTheModelsType) {
  Graph graph = Layer(PRECISION(kFP16), "identity");
  ValueId& y = graph.outputs()[0].value;
  y = graph.Add("bit_cast", {y}, {{"to", "uint16"}});
  Predictor predictor(ConfigOf(graph));
  // The bits of 0.25 and 1.75, given exact sums before them.
  EXPECT_TRUE(Same(Feed(predictor, {Narrow(PRECISION(kFP16), {1, 2}, {512, 0.25})})[0],
                   Typed(PRECISION(kUInt16), {1, 2}, {0x3400, 0x3f00})));
}

TEST(Lowering, BitsThatPassThroughTheNarrowTypeAreKept) {
  Graph graph;
  ValueId y = graph.AddInput("x", PRECISION(kUInt16), DDim{1, 2});
  y = graph.Add("transpose", {graph.Add("bit_cast", {y}, {{"to", "float16"}})});
  graph.AddOutput("y", graph.Add("bit_cast", {y}, {{"to", "uint16"}}));
  Predictor predictor(ConfigOf(graph));
  // Two signalling NaNs.
  EXPECT_TRUE(Same(Feed(predictor, {Typed(PRECISION(kUInt16), {1, 2}, {0x7c01, 0xfd55})})[0],
                   Typed(PRECISION(kUInt16), {2, 1}, {0x7c01, 0xfd55})));
}

TEST(Lowering, ACastLikeANarrowValueRounds) {
  Graph graph;
  const ValueId x = graph.AddInput("x", PRECISION(kFloat), DDim{1});
  const ValueId like = graph.AddInput("like", PRECISION(kFP16), DDim{1});
  graph.AddOutput("y", graph.Add("sub", {graph.Add("cast", {x, like}), like}));
  Predictor predictor(ConfigOf(graph));
  // From 1024 on, float16 has no fractions.
  const Tensor y = Feed(predictor, {F32({1}, {1024.25}), Narrow(PRECISION(kFP16), {1}, {1024})})[0];
  EXPECT_TRUE(Same(AsFloat32(y), F32({1}, {0})));
}

TEST(Lowering, AWidenedWeightIsStillThereForACastThatWasNotFolded) {
  Graph graph;
  const ValueId w = graph.AddConstant(Narrow(PRECISION(kFP16), {1}, {3}));
  graph.AddOutput("sum", graph.Add("add", {graph.AddInput("x", PRECISION(kFP16), DDim{1}), w}));
  graph.AddOutput("wide", graph.Add("cast", {w}, {{"to", "float32"}}));
  for (ValueId id = 0; id < std::ssize(graph.values()); ++id)
    graph.value(id).precision = PRECISION(kFP16);
  graph.value(graph.outputs()[1].value).precision = PRECISION(kFloat);
  Config config;
  config.set_model_buffer(SerializeOar(graph));
  Predictor predictor(config);
  EXPECT_TRUE(Same(Feed(predictor, {Narrow(PRECISION(kFP16), {1}, {1})})[1], F32({1}, {3})));
}

TEST(Lowering, NarrowConstantsThatDecideAShapeAreConvertedBeforeItIsInferred) {
  Graph graph;
  std::vector<ValueId> bounds;
  for (const float bound : {1.0F, 2.5F, 0.5F})
    bounds.push_back(graph.AddConstant(Narrow(PRECISION(kFP16), {}, {bound})));
  graph.AddOutput("y", graph.Add("range", bounds));
  Config config = ConfigOf(graph);
  config.set_optimize(false);
  Predictor predictor(config);
  EXPECT_TRUE(Same(AsFloat32(Feed(predictor, {})[0]), F32({3}, {1, 1.5, 2})));
}

TEST(Lowering, WidenedWeightsCountTowardsTheMemoryLimit) {
  Graph graph;
  const ValueId x = graph.AddInput("x", PRECISION(kFP16), DDim{1, 100});
  graph.AddOutput(
      "y", graph.Add("matmul", {x, graph.AddConstant(Tensor(PRECISION(kFP16), {100, 100}))}));
  Config config = ConfigOf(graph);
  config.set_limits({.max_memory_bytes = 30'000});
  EXPECT_EQ(CodeOf([&] { Predictor{config}; }), ErrorCode::kLimit);
}

TEST(Lowering, APluginsPassesRunAtLoadAndAreNotStored) {
  Graph graph;
  ValueId y = graph.AddInput("x", PRECISION(kFloat), DDim{2});
  for (const char* op : {"sign", "sign", "neg", "abs"}) y = graph.Add(op, {y});
  graph.AddOutput("y", y);
  EXPECT_EQ(OpsOf(LoadPortableGraph(Stored(graph))), "sign sign neg abs");
  EXPECT_EQ(OpsOf(LoadGraph(Stored(graph))), "sign neg abs");
  EXPECT_EQ(OpsOf(Predictor(Stored(graph)).graph()), "sign abs");
  EXPECT_EQ(OpsOf(Predictor(ConfigOf(graph)).graph()), "sign abs");
}

TEST(Lowering, AKernelsFusionIsMadeOnlyForThatKernel) {
  Graph graph;
  const ValueId wide =
      AddConv(graph, graph.AddInput("x", PRECISION(kFloat), DDim{1, 4, -1, -1}), 4, 16, 1);
  graph.AddOutput("y", AddConv(graph, wide, 16, 16, 3, 16));
  Config config = Stored(graph);
  EXPECT_EQ(OpsOf(LoadGraph(config)), "conv conv");
  Predictor predictor(config);
  EXPECT_EQ(OpsOf(predictor.graph()), "expand_depthwise");
  EXPECT_TRUE(MatchesReference(predictor, graph, {Random({1, 4, 5, 7})}));
  config.disable_kernels("ring");
  EXPECT_EQ(OpsOf(Predictor(config).graph()), "conv conv");
}

}  // namespace
}  // namespace lite::test
