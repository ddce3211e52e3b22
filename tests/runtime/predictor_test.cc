#include <atomic>
#include <chrono>
#include <limits>
#include <stdexcept>
#include <thread>

#include "lite/core/buffer.h"
#include "lite/runtime/thread_pool.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

using std::chrono_literals::operator""ms;

// [N, 4, H, W] to [N, 8, H - 2, W - 2].
Graph Shrinker() {
  Graph graph;
  const ValueId x = graph.AddInput("image", PRECISION(kFloat), DDim{-1, 4, -1, -1});
  graph.value(x).dim_names = {"batch", "", "", ""};
  const ValueId weights = graph.AddConstant(Random({8, 8, 3, 3}));
  graph.AddOutput("y", graph.Add("conv", {AddConv(graph, x, 4, 8), weights}, {}, "shrink"));
  return graph;
}

// Adds 1 to "x", "turns" times.
Graph Counter() {
  auto body = std::make_shared<Graph>();
  body->AddInput("turn");
  body->AddOutput("again", body->AddInput("condition"));
  body->AddOutput("next", body->Add("scale", {body->AddInput("state")}, {{"shift", 1}}));
  Graph graph;
  graph.AddOutput("y", graph.Add("loop", {graph.AddInput("turns"), kNoValue, graph.AddInput("x")},
                                 {{"body", std::shared_ptr<const Graph>(body)}, {"states", 1}}));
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

TEST(Denormals, AreFlushedDuringARunAndOnlyThen) {
  static volatile float least = std::numeric_limits<float>::min();
  static volatile float halved = 1;
  Hook hook([] { halved = least / 2; });
  Predictor predictor(ConfigOf(Shrinker()));
  predictor.set_observer(&hook);
  Feed(predictor, {Random({1, 4, 3, 3})});
  EXPECT_EQ(halved, 0);
  EXPECT_GT(least / 2, 0);
  EXPECT_THROW(Feed(predictor, {Random({1, 4, 1, 1})}), Error);
  EXPECT_GT(least / 2, 0);
}

TEST(EndlessLoop, EndsAtTheTimeoutOrWhenCancelled) {
  Predictor predictor(ConfigOf(Counter()));
  const auto count_to = [&](int64_t turns) {
    return Feed(predictor, {Tensor::Scalar(turns), Tensor::Scalar(0.0F)})[0].RealAt(0);
  };
  predictor.set_timeout(1ms);
  EXPECT_TRUE(Throws([&] { count_to(INT64_MAX); }, "timeout of 1 ms"));
  predictor.set_timeout(0ms);
  EXPECT_EQ(count_to(3), 3);

  std::atomic<bool> stopped = false;
  std::thread canceller([&] {
    for (; !stopped; std::this_thread::sleep_for(1ms)) predictor.Cancel();
  });
  EXPECT_EQ(CodeOf([&] { count_to(INT64_MAX); }), ErrorCode::kCancelled);
  stopped = true;
  canceller.join();
  predictor.Cancel();  // With no run under way, it means nothing.
  EXPECT_EQ(count_to(4), 4);
}

TEST(Limits, AbsurdSizesAreRefusedBeforeAnyMemoryIsTaken) {
  Graph graph;
  graph.AddOutput("y", graph.Add("expand", {graph.AddConstant(Iota({1})), graph.AddInput("to")}));
  Predictor predictor(ConfigOf(graph));
  EXPECT_TRUE(Throws([&] { Feed(predictor, {I64({2}, {1 << 20, 1 << 20})}); }, "max_memory_bytes"));
  EXPECT_TRUE(Throws([&] { Feed(predictor, {I64({2}, {INT64_MAX, INT64_MAX})}); }, "expand"));
  EXPECT_TRUE(Same(Feed(predictor, {I64({1}, {2})})[0], F32({2}, {0, 0})));

  Config ranged = ConfigOf(Shrinker());
  ranged.set_shape_range("image", {{1, 4, 3, 3}, {1, 4, 3, 3}, {1, 4, 1 << 20, 1 << 20}});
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
    return Throws([&] { Feed(*CreatePredictor(config), {Random({1, 4, 9, 9})}); }, name);
  };
  EXPECT_TRUE(refuses(Shrinker(), {.max_nodes = 1}, "max_nodes of 1"));
  EXPECT_TRUE(refuses(Shrinker(), {.max_rank = 3}, "max_rank of 3"));
  EXPECT_TRUE(refuses(Shrinker(), {.max_memory_bytes = 3000}, "max_memory_bytes of 3000"));
  EXPECT_TRUE(refuses(Counter(), {.max_nesting = 0}, "max_nesting of 0"));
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

TEST(MemoryPlan, AChainOfAnyLengthNeedsTwoTensors) {
  Graph graph;
  ValueId x = graph.AddInput("x", PRECISION(kFloat), DDim{1024});
  for (int i = 0; i < 50; ++i) x = graph.Add("tanh", {x});
  graph.AddOutput("y", x);
  EXPECT_EQ(Predictor(ConfigOf(graph)).workspace_bytes(), 2 * 4096);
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

TEST(Clones, EightAtOnceGiveTheResultsOfOneAlone) {
  const Graph graph = Shrinker();
  const auto input = [](int64_t i) { return Random({1, 4, 3 + i % 5, 4 + i % 3}, i); };
  std::vector<Tensor> expected(12);
  for (size_t i = 0; i < expected.size(); ++i) {
    expected[i] = RunGraph(graph, {input(i)}, {{TARGET(kHost)}})[0];
  }
  // None has run yet, so they also pick kernels and pack weights at the same time.
  auto first = CreatePredictor(ConfigOf(graph, 2));
  std::vector<std::thread> threads(8);
  for (size_t t = 0; t < threads.size(); ++t) {
    threads[t] = std::thread([&, t, parent = first] {
      const std::shared_ptr<Predictor> clone = parent->Clone();
      for (size_t i = t; i < t + expected.size(); ++i) {
        const size_t k = i % expected.size();
        EXPECT_TRUE(Near(Feed(*clone, {input(k)})[0], expected[k], 1e-4));
      }
    });
  }
  first.reset();
  for (std::thread& thread : threads) thread.join();
}

TEST(ThreadPool, RunsEachTaskOnceAwakeOrAsleep) {
  ThreadPool pool(3);
  const auto run = [&](int64_t count) {
    std::vector<int> runs(count);
    pool.For(count, [&](int64_t i, int worker) { runs[i] += worker >= 0 && worker < 3; });
    return runs == std::vector<int>(count, 1);
  };
  EXPECT_TRUE(run(100));
  const ThreadPool::Awake awake(pool);
  for (int64_t count = 0; count < 300; ++count) ASSERT_TRUE(run(count)) << count;
}

TEST(ThreadPool, UsesEveryWorkerAndFlushesItsDenormals) {
  ThreadPool pool(3);
  const ThreadPool::Awake awake(pool);
  const volatile float least = std::numeric_limits<float>::min();
  std::atomic<int> arrived = 0;
  std::vector<float> halved(3, 1);
  pool.For(3, [&](int64_t /*index*/, int worker) {
    for (++arrived; arrived < 3;) std::this_thread::yield();
    halved[worker] = least / 2;
  });
  EXPECT_EQ(halved, (std::vector<float>{least / 2, 0, 0}));
}

TEST(ThreadPool, ThrowsATasksErrorToTheCallerAndGoesOn) {
  ThreadPool pool(3);
  const ThreadPool::Awake awake(pool);
  const auto fail = [](int64_t i, int /*worker*/) { LITE_ENSURE(i % 7 != 6, "a task failed"); };
  for (int again = 0; again < 20; ++again) {
    ASSERT_TRUE(Throws([&] { pool.For(50, fail); }, "a task failed"));
    ASSERT_NO_THROW(pool.For(6, fail));
  }
}

}  // namespace
}  // namespace lite::test
