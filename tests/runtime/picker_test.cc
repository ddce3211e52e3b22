#include <algorithm>
#include <utility>

#include "lite/core/op_registry.h"
#include "operators/unary.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

// Out = X + W[0]. Each kernel below can run it, unless its registration says otherwise.
struct ProbeParam {
  void Describe(Fields& f) {
    f.Input("X", X);
    f.Input("W", W);
    f.Output("Out", Out);
  }
  void InferShape() const { Out->Resize(X->dims()); }

  const Tensor* X = nullptr;
  const Tensor* W = nullptr;
  Tensor* Out = nullptr;
};

struct Calls {
  int prepare = 0;
  int pack = 0;
  int reinit = 0;
} calls;

template <TargetType kTarget, bool kPacks>
class Probe : public KernelLite<kTarget, PRECISION(kFloat)> {
  const ProbeParam& param() const { return this->template Param<ProbeParam>(); }

  void PrepareForRun() override {
    ++calls.prepare;
    if (!kPacks) return;
    packed_ = this->Share([&] {
      ++calls.pack;
      return param().W->RealAt(0);
    });
  }
  void ReInitWhenNeeded() override { ++calls.reinit; }
  void Run() override {
    const double w = kPacks ? *packed_ : param().W->RealAt(0);
    std::ranges::transform(param().X->template values<float>(),
                           param().Out->template mutable_data<float>(),
                           [&](float x) { return static_cast<float>(x + w); });
  }

  std::shared_ptr<const double> packed_;
};
using Plain = Probe<TARGET(kHost), false>;
using Packing = Probe<TARGET(kHost), true>;

bool HasFewElements(const ProbeParam& p) { return p.X->numel() <= 4; }

REGISTER_LITE_OP(by_cost, ProbeParam).RowWise().Finalize();
REGISTER_LITE_KERNEL(by_cost, kHost, kFloat, kNCHW, Plain, flat)
    .Cost([](const ProbeParam&) { return 10.0; })
    .Finalize();
REGISTER_LITE_KERNEL(by_cost, kHost, kFloat, kNCHW, Plain, linear).Finalize();

REGISTER_LITE_OP(packs_if_small, ProbeParam).Finalize();
REGISTER_LITE_KERNEL(packs_if_small, kHost, kFloat, kNCHW, Plain, general).Finalize();
REGISTER_LITE_KERNEL(packs_if_small, kHost, kFloat, kNCHW, Packing, small)
    .When("few elements", [](const ProbeParam& p) { return HasFewElements(p); })
    .Cost([](const ProbeParam&) { return 0.0; })
    .Packs("W")
    .Finalize();

REGISTER_LITE_OP(packs_if_large, ProbeParam).Finalize();
REGISTER_LITE_KERNEL(packs_if_large, kHost, kFloat, kNCHW, Packing, general).Packs("W").Finalize();
REGISTER_LITE_KERNEL(packs_if_large, kHost, kFloat, kNCHW, Plain, small)
    .When("few elements", [](const ProbeParam& p) { return HasFewElements(p); })
    .Cost([](const ProbeParam&) { return 0.0; })
    .Finalize();

// A dear kernel of the application for a built-in operator.
class Untouched : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
  void Run() override {}
};
REGISTER_LITE_KERNEL(neg, kHost, kFloat, kNCHW, Untouched, mine)
    .Cost([](const operators::UnaryParam&) { return 1e9; })
    .Finalize();

Graph ProbeGraph(std::string_view op) { return OneNode(op, {F32({1}, {10})}); }

StepReport Picked(const Config& config, const DDim& dims) {
  Predictor predictor(config);
  Feed(predictor, {Random(dims)});
  return StepsOf(predictor, config.graph()->nodes()[0].op)[0];
}

std::string ReasonFor(const StepReport& step, std::string_view alias) {
  for (const StepReport::Rejection& rejection : step.rejected) {
    if (rejection.kernel->alias == alias) return rejection.reason;
  }
  return "it was not rejected";
}

TEST(Picker, TakesTheCheapestKernelAndKeepsTheReason) {
  const Config config = ConfigOf(ProbeGraph("by_cost"));
  EXPECT_EQ(Picked(config, {3}).kernel->alias, "linear");
  const StepReport large = Picked(config, {30});
  EXPECT_EQ(large.kernel->alias, "flat");
  EXPECT_EQ(ReasonFor(large, "linear"), "it costs 30 against 10 (estimated cycles)");
}

TEST(Picker, PicksForTheOptimalShapeOfARange) {
  Config config = ConfigOf(ProbeGraph("by_cost"));
  config.set_shape_range("x", {{1}, {3}, {100}});
  EXPECT_EQ(Picked(config, {100}).kernel->alias, "linear");
  config.set_shape_range("x", {{1}, {30}, {100}});
  EXPECT_EQ(Picked(config, {1}).kernel->alias, "flat");
}

TEST(Picker, FollowsPreferredAndDisabledKernels) {
  Config config = ConfigOf(ProbeGraph("by_cost"));
  config.prefer_kernel(0, "by_cost/host/float32/NCHW/flat");
  EXPECT_EQ(Picked(config, {3}).kernel->alias, "flat");
  config.disable_kernels("/flat");
  EXPECT_EQ(ReasonFor(Picked(config, {3}), "flat"), "it is disabled");
  config.disable_kernels("/linear");
  EXPECT_TRUE(Throws([&] { Picked(config, {3}); }, "no kernel that can run it"));
}

TEST(Picker, PutsTheApplicationsKernelBeforeACheaperBuiltInOne) {
  const StepReport step = Picked(ReferenceConfigOf(OneNode("neg")), {3});
  EXPECT_EQ(step.kernel->alias, "mine");
  EXPECT_EQ(ReasonFor(step, "def"), "a kernel from outside goes first");
}

TEST(Picker, RefusesATargetThatIsNotThereAndListsThoseThatAre) {
  const std::vector<TargetType> available = AvailableTargets();
  Config config = ConfigOf(OneNode("relu"));
  config.set_valid_places({{available[0] == TARGET(kX86) ? TARGET(kARM) : TARGET(kX86)}});
  EXPECT_TRUE(Throws([&] { CreatePredictor(config); }, StrCat("which has ", available)));
}

TEST(Picker, ReplacesAKernelWhoseConditionStopsHolding) {
  Predictor predictor(ConfigOf(ProbeGraph("packs_if_small")));
  EXPECT_TRUE(Same(Feed(predictor, {Iota({4})})[0], Iota({4}, 10)));
  EXPECT_EQ(predictor.Explain()[0].kernel->alias, "small");
  EXPECT_TRUE(Same(Feed(predictor, {Iota({5})})[0], Iota({5}, 10)));
  EXPECT_EQ(ReasonFor(predictor.Explain()[0], "small"), "needs few elements");
}

TEST(Picker, LeavesAClonesWeightsAloneWhenAnotherChangesKernel) {
  Predictor predictor(ConfigOf(ProbeGraph("packs_if_large")));
  Feed(predictor, {Iota({4})});
  EXPECT_TRUE(Same(Feed(*predictor.Clone(), {Iota({5})})[0], Iota({5}, 10)));
  EXPECT_TRUE(Same(Feed(predictor, {Iota({4})})[0], Iota({4}, 10)));
}

TEST(KernelLife, ClonesShareOnePackingAndTheOriginalIsFreed) {
  calls = {};
  auto predictor = CreatePredictor(ConfigOf(ProbeGraph("packs_if_large")));
  Feed(*predictor, {Iota({5})});
  predictor = predictor->Clone();
  EXPECT_TRUE(Same(Feed(*predictor, {Iota({2})})[0], Iota({2}, 10)));
  EXPECT_EQ(calls.prepare, 2);
  EXPECT_EQ(calls.pack, 1);
  EXPECT_FALSE(predictor->graph().constant(predictor->graph().nodes()[0].inputs[1])->has_data());
}

TEST(KernelLife, ReInitFollowsOnlyAChangedShapeOrLoD) {
  calls = {};
  Predictor predictor(ConfigOf(ProbeGraph("by_cost")));
  const auto reinits = [&](const Tensor& x) {
    Feed(predictor, {x});
    return std::exchange(calls.reinit, 0);
  };
  EXPECT_EQ(reinits(Iota({4})), 1);
  EXPECT_EQ(reinits(Random({4})), 0);
  EXPECT_EQ(reinits(Iota({3})), 1);
  EXPECT_EQ(reinits(WithLod(Iota({3}), {{0, 1, 3}})), 1);
  EXPECT_EQ(reinits(WithLod(Random({3}), {{0, 1, 3}})), 0);
  EXPECT_EQ(reinits(WithLod(Iota({3}), {{0, 2, 3}})), 1);
  EXPECT_EQ(calls.prepare, 1);
}

class VectorTarget : public testing::Test {
  void SetUp() override {
    if (VectorIsas().empty()) GTEST_SKIP() << "this machine has only the host target";
  }
};

TEST_F(VectorTarget, PlacesGoInTheirOrderWithTheHostLast) {
  const TargetType target = AvailableTargets()[0];
  const Place planar = {target, PRECISION(kFloat), DATALAYOUT(kNCHW)};
  const Place pixels = {target, PRECISION(kFloat), DATALAYOUT(kNHWC)};
  Config config = ConfigOf(OneNode("pool", {}, {{"kernel_shape", Ints{2, 2}}}));
  const auto place = [&](std::vector<Place> places) {
    config.set_valid_places(std::move(places));
    return Picked(config, {1, 16, 8, 8}).kernel->place;
  };
  EXPECT_EQ(place({planar, pixels}), planar);
  EXPECT_EQ(place({pixels, planar}), pixels);
  EXPECT_EQ(place({{TARGET(kHost)}, pixels}), pixels);
  EXPECT_EQ(place({{TARGET(kHost)}}).target, TARGET(kHost));
  EXPECT_EQ(place({{target, PRECISION(kInt8)}}).target, TARGET(kHost));
}

TEST_F(VectorTarget, TheIsaIsACeiling) {
  Config config = ConfigOf(OneNode("relu"));
  for (const std::string& isa : VectorIsas()) {
    config.set_isa(isa);
    EXPECT_EQ(Picked(config, {100}).kernel->alias, "rows_" + isa);
  }
  config.set_isa("mmx");
  EXPECT_TRUE(Throws([&] { CreatePredictor(config); }, "mmx"));
}

// Adds up the bytes that concat, split and transpose find out of place.
class CopyCounter : public StepObserver {
 public:
  void Before(const Event& event) override {
    const std::string_view op = event.op.info().name;
    const Tensor* first_in = event.op.inputs()[0];
    const Tensor* first_out = event.op.outputs()[0];
    if (op == "concat") Count(*first_out, event.op.inputs());
    if (op == "split" || op == "transpose") Count(*first_in, event.op.outputs());
  }
  void After(const Event& /*event*/) override {}

  int parts = 0;
  int64_t bytes = 0;

 private:
  void Count(const Tensor& whole, const auto& pieces) {
    const auto* place = whole.data<float>();
    for (const Tensor* piece : pieces) {
      ++parts;
      if (piece->data<float>() != place) bytes += piece->bytes();
      place += piece->dims()[1];
    }
  }
};

TEST_F(VectorTarget, ResidualsConcatsAndSplitsStayChannelsLastWithoutCopies) {
  Graph graph;
  const ValueId stem = AddConv(graph, graph.AddInput("x"), 3, 32);
  const ValueId sum = graph.Add("relu", {graph.Add("add", {stem, AddConv(graph, stem, 32, 32)})});
  const ValueId pooled = graph.Add("pool", {sum}, {{"kernel_shape", Ints{3, 3}}, {"pads", 1}});
  const ValueId all =
      graph.Add("concat", {sum, pooled, AddConv(graph, sum, 32, 16, 1)}, {{"axis", 1}});
  const std::vector<ValueId> halves = graph.AddMulti("split", {all}, 2, {{"axis", 1}});
  graph.AddOutput("y", graph.Add("mul", {AddConv(graph, halves[0], 40, 40, 3, 40), halves[1]}));

  Predictor predictor(ConfigOf(graph));
  CopyCounter copies;
  predictor.set_observer(&copies);
  EXPECT_TRUE(MatchesReference(predictor, graph, {Random({2, 3, 9, 9})}));
  EXPECT_EQ(copies.parts, 5);
  EXPECT_EQ(copies.bytes, 0);
  // The first convolution may read planes, or have them converted.
  const std::vector<StepReport> conversions = StepsOf(predictor, "layout");
  EXPECT_EQ(
      std::ranges::count_if(conversions, [](auto& step) { return step.inputs[0].name != "x"; }), 1);
  EXPECT_EQ(predictor.Explain().back().op, "layout");
}

TEST_F(VectorTarget, AChannelsLastModelNeedsNoConversion) {
  Graph graph;
  const ValueId planes =
      graph.Add("transpose", {graph.AddInput("x")}, {{"perm", Ints{0, 3, 1, 2}}});
  graph.AddOutput("y", graph.Add("transpose", {AddConv(graph, planes, 32, 32, 3, 32)},
                                 {{"perm", Ints{0, 2, 3, 1}}}));
  Predictor predictor(ConfigOf(graph));
  CopyCounter copies;
  predictor.set_observer(&copies);
  EXPECT_TRUE(MatchesReference(predictor, graph, {Random({1, 14, 14, 32})}));
  EXPECT_TRUE(StepsOf(predictor, "layout").empty());
  EXPECT_EQ(copies.bytes, 0);
}

TEST_F(VectorTarget, TheDigitsModelConvertsOnlyForItsClassifier) {
  Config config;
  config.set_model_file(OARLOCK_SOURCE_DIR "/examples/digits/digits.onnx");
  Predictor predictor(config);
  const std::vector<StepReport> conversions = StepsOf(predictor, "layout");
  ASSERT_EQ(conversions.size(), 1U);
  EXPECT_EQ(conversions[0].outputs[0].name, StepsOf(predictor, "flatten")[0].inputs[0].name);
}

}  // namespace
}  // namespace lite::test
