#include <limits>
#include <stdexcept>

#include "lite/core/buffer.h"
#include "lite/core/denormals.h"
#include "lite/runtime/poison.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

// [N, 4, H, W] to [N, 8, H - 2, W - 2].
Graph Shrinker() {
  Graph graph;
  const ValueId x = graph.AddInput("image", PRECISION(kFloat), DDim{-1, 4, -1, -1});
  graph.value(x).dim_names = {"batch", "", "", ""};
  const ValueId weights = graph.AddConstant(Random({8, 8, 3, 3}));
  graph.AddOutput("y", graph.Add("conv", {AddConv(graph, x, 4, 8), weights}, {}, "shrink"));
  return graph;
}

// Calls a function before each kernel.
class Hook : public StepObserver {
 public:
  explicit Hook(void (*before)()) : before_(before) {}
  void Before(const Event& /*event*/) override { before_(); }
  void After(const Event& /*event*/) override {}

 private:
  void (*before_)();
};

TEST(Predictor, SaysWhatIsWrongWithAnInputAndGoesOnWorking) {
  const Graph graph = Shrinker();
  Predictor predictor(ConfigOf(graph));
  EXPECT_TRUE(Throws([&] { predictor.Run(); }, "input \"image\" has no data"));
  const std::pair<Tensor, const char*> faults[] = {
      {Random({1, 3, 5, 5}), "has shape [1,3,5,5], but the model expects [batch,4,?,?]"},
      {Tensor(PRECISION(kInt32), {1, 4, 5, 5}), "is int32, but the model expects float32"},
      {WithLod(Random({2, 4, 5, 5}), {{0, 3}}), "input \"image\": LoD level 0 ends with 3"},
      {Random({1, 4, 2, 5}), "conv \"shrink\": the window spans 3"}};
  for (const auto& fault : faults) {
    for (int again = 0; again < 2; ++again) {
      EXPECT_TRUE(Throws([&] { Feed(predictor, {fault.first}); }, fault.second));
    }
    EXPECT_TRUE(MatchesReference(predictor, graph, {Random({1, 4, 5, 5})}));
  }
  EXPECT_TRUE(Throws([&] { predictor.GetInputByName("imag"); }, "the choices are: image"));
  EXPECT_TRUE(Throws([&] { predictor.GetOutput(1); }, "there is no output 1"));
}

TEST(Predictor, GoesOnWorkingAfterAKernelThrows) {
  Graph graph;
  graph.AddOutput("y", graph.Add("gather", {graph.AddConstant(Iota({3})), graph.AddInput("at")}));
  Predictor predictor(ConfigOf(graph, 2));
  Feed(predictor, {I64({1}, {0})});
  EXPECT_TRUE(Throws([&] { Feed(predictor, {I64({1}, {3})}); }, "gather \"gather_0\""));
  EXPECT_TRUE(Throws([&] { predictor.GetOutput(0)->data<float>(); }, "has no data"));
  Hook foreign([] { throw std::runtime_error("not ours"); });
  predictor.set_observer(&foreign);
  EXPECT_TRUE(Throws([&] { Feed(predictor, {I64({1}, {2})}); }, "not ours"));
  predictor.set_observer(nullptr);
  EXPECT_TRUE(Same(Feed(predictor, {I64({1}, {2})})[0], F32({1}, {2})));
}

TEST(Predictor, RefusesABadConfig) {
  EXPECT_TRUE(Throws([] { CreatePredictor({}); }, "names no model"));
  EXPECT_TRUE(Throws([] { CreatePredictor(ConfigOf(Shrinker(), 0)); }, "threads is 0"));
  Config config;
  config.set_model_file(OARLOCK_SOURCE_DIR "/no such model");
  EXPECT_EQ(CodeOf([&] { CreatePredictor(config); }), ErrorCode::kIo);
}

TEST(Predictor, AnOutputPointerTakenBeforeTheFirstRunStaysGood) {
  const Graph graph = Shrinker();
  Predictor predictor(ConfigOf(graph));
  const Tensor* output = predictor.GetOutput(0);
  // The second shape needs other conversions than the first.
  for (const int64_t size : {3, 7}) {
    const Tensor x = Random({1, 4, size, size});
    Feed(predictor, {x});
    EXPECT_TRUE(Near(*output, RunGraph(graph, {x}, {{TARGET(kHost)}})[0], 1e-4));
  }
}

TEST(Predictor, GivesInputsAndConstantsAsOutputs) {
  Graph graph;
  const ValueId x = graph.AddInput("x");
  const ValueId w = graph.AddConstant(Iota({2, 2}));
  const ValueId y = graph.Add("matmul", {x, w});
  for (const ValueId id : {x, w, y, y}) graph.AddOutput(StrCat(graph.outputs().size()), id);
  Predictor predictor(ConfigOf(graph));
  EXPECT_TRUE(MatchesReference(predictor, graph, {Random({3, 2})}));
}

TEST(Predictor, RefusesAnInputThatSharesTheMemoryOfAnOutput) {
  Predictor predictor(ConfigOf(OneNode("matmul", {F32({2, 2}, {0, 1, 1, 0})})));
  Feed(predictor, {F32({1, 2}, {1, 2})});
  Tensor& input = *predictor.GetInput(0);
  input.CopyFrom(*predictor.GetOutput(0));
  predictor.Run();
  EXPECT_TRUE(Same(*predictor.GetOutput(0), F32({1, 2}, {1, 2})));
  input = *predictor.GetOutput(0);
  EXPECT_TRUE(Throws([&] { predictor.Run(); }, "CopyFrom"));
}

TEST(Predictor, NeverTakesAnInputForAConstant) {
  Graph graph;
  graph.AddOutput("y",
                  graph.Add("matmul", {graph.AddConstant(F32({1, 1}, {2})), graph.AddInput("w")}));
  Predictor predictor(ConfigOf(graph));
  for (const float w : {3.0F, 5.0F}) {
    *predictor.GetInput(0) = Constant(F32({1, 1}, {w}));
    predictor.Run();
    EXPECT_EQ(predictor.GetOutput(0)->RealAt(0), 2 * w);
  }
}

TEST(Predictor, FollowsTheValuesOfAnInputThatIsAShape) {
  Graph graph;
  graph.AddOutput("y", graph.Add("reshape", {graph.AddConstant(Iota({6})), graph.AddInput("to")}));
  Predictor predictor(ConfigOf(graph));
  EXPECT_TRUE(Same(Feed(predictor, {I64({2}, {2, 3})})[0], Iota({2, 3})));
  EXPECT_TRUE(Same(Feed(predictor, {I64({2}, {3, 2})})[0], Iota({3, 2})));
  EXPECT_TRUE(Throws([&] { Feed(predictor, {I64({2}, {4, 2})}); }, "reshape"));
  EXPECT_TRUE(Same(Feed(predictor, {I64({1}, {6})})[0], Iota({6})));
}

TEST(Predictor, TakenOutputsOutliveLaterRuns) {
  for (const bool fresh : {false, true}) {
    Config config = ConfigOf(OneNode("relu"));
    config.set_fresh_outputs(fresh);
    Predictor predictor(config);
    Feed(predictor, {Iota({3})});
    const Tensor taken = predictor.TakeOutput(0);
    for (const int64_t size : {3, 500}) {
      EXPECT_TRUE(Same(Feed(predictor, {Iota({size}, 7)})[0], Iota({size}, 7)));
    }
    EXPECT_TRUE(Same(taken, Iota({3})));
  }
}

TEST(FreshOutputs, ReuseOnlyWhatTheCallerLetGoOf) {
  Config config = ConfigOf(OneNode("relu"));
  config.set_fresh_outputs(true);
  auto predictor = CreatePredictor(config);
  const auto take = [&](int64_t size, int first) {
    Feed(*predictor, {Iota({size}, first)});
    return predictor->TakeOutput(0);
  };
  Tensor first = take(1000, 1);
  const void* block = first.raw_data();
  const Tensor second = take(1000, 2);
  EXPECT_NE(second.raw_data(), block);

  first.ReleaseMemory();
  const Tensor bystander(PRECISION(kFloat), {1000});  // Might get the block, had it been freed.
  const Tensor third = take(900, 3);
  EXPECT_EQ(third.raw_data(), block);

  for (const int64_t size : {2000, 0, 5, 4000, 4001}) {
    EXPECT_TRUE(Same(take(size, 4), Iota({size}, 4)));
  }
  predictor.reset();
  EXPECT_TRUE(Same(second, Iota({1000}, 2)));
  EXPECT_TRUE(Same(third, Iota({900}, 3)));
}

TEST(Float16Model, RunsInFloatOnEveryClone) {
  const auto half = [](const DDim& dims, const std::vector<double>& values) {
    return Typed(PRECISION(kFP16), dims, values);
  };
  Graph graph;
  const ValueId x = graph.AddInput("x");
  graph.AddOutput("y", graph.Add("matmul", {x, graph.AddConstant(half({2, 1}, {0.5, 3}))}));
  Predictor predictor(ConfigOf(graph));
  EXPECT_TRUE(Same(Feed(predictor, {half({1, 2}, {4, 1})})[0], half({1, 1}, {5})));
  EXPECT_TRUE(Same(Feed(*predictor.Clone(), {half({1, 2}, {2, 2})})[0], half({1, 1}, {7})));
  EXPECT_TRUE(Same(Feed(predictor, {half({2}, {2, 1})})[0], half({1}, {4})));
}

TEST(Denormals, AreKeptDuringARunAndTheCallersModeComesBack) {
  const DenormalScope flush(Denormals::kFlush);
  static volatile float least = std::numeric_limits<float>::min();
  static volatile float halved = 0;
  Hook hook([] { halved = least / 2; });
  Predictor predictor(ConfigOf(Shrinker()));
  predictor.set_observer(&hook);
  Feed(predictor, {Random({1, 4, 3, 3})});
  EXPECT_EQ(std::bit_cast<uint32_t>(float{halved}), 0x400000);
  EXPECT_EQ(ThreadDenormals(), Denormals::kFlush);
  EXPECT_THROW(Feed(predictor, {Random({1, 4, 1, 1})}), Error);
  EXPECT_EQ(ThreadDenormals(), Denormals::kFlush);
}

Config RangedShrinker() {
  Config config = ConfigOf(Shrinker());
  config.set_shape_range("image", {{1, 4, 3, 4}, {1, 4, 8, 8}, {2, 4, 16, 20}});
  return config;
}

TEST(ShapeRange, GivesTheOutputsRangeAndRefusesOtherShapesByName) {
  Predictor predictor(RangedShrinker());
  const ShapeRange range = predictor.GetOutputRange(0);
  EXPECT_EQ(range.min, (DDim{1, 8, 1, 2}));
  EXPECT_EQ(range.opt, (DDim{1, 8, 6, 6}));
  EXPECT_EQ(range.max, (DDim{2, 8, 14, 18}));
  EXPECT_TRUE(Throws([&] { Feed(predictor, {Random({1, 4, 17, 4})}); },
                     "\"image\": has shape [1,4,17,4], outside its range from [1,4,3,4] to"));
  EXPECT_TRUE(Throws([&] { Feed(predictor, {Random({1, 4, 3, 3})}); }, "outside its range"));
  EXPECT_TRUE(MatchesReference(predictor, Shrinker(), {Random({2, 4, 3, 20})}));
  EXPECT_TRUE(Throws([] { Predictor(ConfigOf(Shrinker())).GetOutputRange(0); }, "every input"));
}

TEST(ShapeRange, MustSuitTheModel) {
  const auto refuses = [](const char* input, const ShapeRange& range, std::string_view text) {
    Config config = ConfigOf(Shrinker());
    config.set_shape_range(input, range);
    return Throws([&] { CreatePredictor(config); }, text);
  };
  const DDim good = {1, 4, 5, 5};
  EXPECT_TRUE(refuses("picture", {good, good, good}, "unknown input \"picture\""));
  EXPECT_TRUE(refuses("image", {good, {1, 4, 4, 5}, good}, "min <= opt <= max"));
  EXPECT_TRUE(refuses("image", {good, good, {1, 5, 5, 5}}, "the model expects [batch,4,?,?]"));
  EXPECT_TRUE(refuses("image", {{1, 4, 2, 2}, good, good}, "at the min shapes: conv \"shrink\""));
}

TEST(ShapeRange, IsUnknownForAnOutputThatDependsOnData) {
  Config config = ConfigOf(OneNode("nonzero"));
  config.set_shape_range("x", {{1}, {2}, {3}});
  EXPECT_TRUE(Throws([&] { Predictor(config).GetOutputRange(0); }, "\"y\" depends on data"));
}

class Workspace : public testing::Test {
 protected:
  std::span<std::byte> Memory(int64_t bytes) {
    memory_ = AllocateAligned(bytes);
    return {static_cast<std::byte*>(memory_.get()), static_cast<size_t>(bytes)};
  }

 private:
  std::shared_ptr<void> memory_;
};

TEST_F(Workspace, SaysHowManyBytesAreMissingAndHoldsTheOutputs) {
  Config config = RangedShrinker();
  config.set_external_workspace(true);
  Predictor predictor(config);
  const int64_t bytes = predictor.workspace_bytes();
  EXPECT_TRUE(
      Throws([&] { Feed(predictor, {Random({1, 4, 5, 5})}); }, StrCat(bytes, " are missing")));
  const std::span<std::byte> memory = Memory(bytes);
  EXPECT_TRUE(
      Throws([&] { predictor.SetWorkspace(memory.first(bytes - 100)); }, " 100 are missing"));
  EXPECT_TRUE(Throws([&] { predictor.SetWorkspace(memory.subspan(4)); }, "aligned to 64"));
  predictor.SetWorkspace(memory);
  EXPECT_TRUE(MatchesReference(predictor, Shrinker(), {Random({2, 4, 16, 20})}));
  const void* output = predictor.GetOutput(0)->raw_data();
  EXPECT_TRUE(output >= memory.data() && output < memory.data() + bytes);
}

TEST_F(Workspace, ThatAShapeOutgrowsStillServesSmallerOnesAndCanBeReplaced) {
  const Graph graph = Shrinker();
  Predictor predictor(ConfigOf(graph));
  const Tensor small = Random({1, 4, 5, 5});
  const Tensor large = Random({1, 4, 20, 20});
  Feed(predictor, {small});
  predictor.SetWorkspace(Memory(predictor.workspace_bytes()));
  EXPECT_FALSE(predictor.GetOutput(0)->has_data());
  for (int again = 0; again < 2; ++again) {
    EXPECT_TRUE(Throws([&] { Feed(predictor, {large}); }, "are missing"));
  }
  predictor.Prepare();
  EXPECT_TRUE(MatchesReference(predictor, graph, {small}));
  predictor.SetWorkspace(Memory(predictor.workspace_bytes()));
  EXPECT_TRUE(MatchesReference(predictor, graph, {large}));
}

TEST(MemoryPlan, AChainOfAnyLengthNeedsTwoTensorsOrOneInPlace) {
  const auto workspace_of = [](std::string_view op, const Attributes& attributes) {
    Graph graph;
    ValueId x = graph.AddInput("x", PRECISION(kFloat), DDim{1, 4, 256});
    for (int i = 0; i < 50; ++i) x = graph.Add(op, {x}, attributes);
    graph.AddOutput("y", x);
    return Predictor(ReferenceConfigOf(graph)).workspace_bytes();
  };
  EXPECT_EQ(workspace_of("lrn", {{"size", 3}}), 2 * (4096 + kArenaGap));
  EXPECT_EQ(workspace_of("tanh", {}), 4096 + kArenaGap);
}

TEST(MemoryPlan, KeepsTensorsApartAmongHundredsOfGaps) {
  Graph graph;
  const ValueId x = graph.AddInput("x");
  std::vector<ValueId> brief(300);
  std::vector<ValueId> lasting(300);
  for (int i = 0; i < 300; ++i) {
    brief[i] = graph.Add("scale", {x}, {{"shift", i}});
    lasting[i] = graph.Add("scale", {x}, {{"shift", -i}});
  }
  graph.AddOutput("brief", graph.Add("concat", brief));
  for (ValueId& id : lasting) id = graph.Add("concat", {id, x});
  graph.AddOutput("lasting", graph.Add("concat", lasting));
  const std::vector<Tensor> outputs = RunGraph(graph, {F32({1}, {0})}, {.optimize = false});
  EXPECT_TRUE(Same(outputs[0], Iota({300})));
  for (int i = 0; i < 600; ++i) ASSERT_EQ(outputs[1].RealAt(i), i % 2 == 0 ? -i / 2 : 0);
}

}  // namespace
}  // namespace lite::test
