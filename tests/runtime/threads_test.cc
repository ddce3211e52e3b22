// What several threads do at once. The tsan preset runs this program.

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <limits>
#include <random>
#include <thread>

#include "lite/runtime/thread_pool.h"
#include "tests/support/networks.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

// As std::latch, which can miss a notification on Windows: see lite/platform/waiting.h.
class Meeting {
 public:
  explicit Meeting(int threads) : absent_(threads) {}
  void ArriveAndWait() {
    for (--absent_; absent_ > 0;) std::this_thread::yield();
  }

 private:
  std::atomic<int> absent_;
};

using std::chrono_literals::operator""ms;

constexpr size_t kClones = 8;

void AllAtOnce(FunctionRef<void(size_t)> work) {
  Meeting start(kClones);
  std::vector<std::jthread> threads;
  threads.reserve(kClones);
  for (size_t i = 0; i < kClones; ++i) {
    threads.emplace_back([&, i] {
      start.ArriveAndWait();
      work(i);
    });
  }
}

// None has run yet, so they also pick kernels, pack weights and compile subgraphs at the same time.
TEST(Clones, EightMadeAndRunAtOnceGiveTheHostsResults) {
  const std::vector<MixedCase> cases = MixedCases(30);
  for (const int threads : {1, 1, 1, 2}) {
    std::vector parents(kClones, CreatePredictor(ConfigOf(MixedNetwork(), threads)));
    AllAtOnce([&](size_t i) {
      std::shared_ptr<Predictor> clone = std::exchange(parents[i], nullptr)->Clone();
      for (size_t run = 0; run < cases.size(); ++run) {
        EXPECT_TRUE(Handles(*clone, cases[(3 * i + run) % cases.size()]));
        if (run % 10 == i) clone = clone->Clone();
      }
      EXPECT_TRUE(Handles(*clone, cases[0]));
      EXPECT_EQ(StepsOf(*clone, "gru").size(), 1);
    });
  }
}

TEST(FreshOutputs, AreReadAndDroppedOnOtherThreadsDuringLaterRuns) {
  Config config = ConfigOf(OneNode("relu"));
  config.set_fresh_outputs(true);
  std::vector<std::jthread> readers(50);
  Predictor predictor(config);
  int first = 0;
  for (std::jthread& reader : readers) {
    Feed(predictor, {Iota({500}, ++first)});
    reader = std::jthread(
        [first, taken = predictor.TakeOutput(0)] { EXPECT_TRUE(Same(taken, Iota({500}, first))); });
  }
}

TEST(Clones, EightAtOnceGiveTheVeryBitsOfOneAlone) {
  const auto parent = CreatePredictor(ConfigOf(SmallNetwork(), 2));
  const Tensor x = Random({1, 3, 40, 40});
  const std::vector<Tensor> alone = Feed(*parent, {x});
  AllAtOnce([&](size_t i) {
    // The parent runs while it is cloned.
    const std::vector<Tensor> outputs = Feed(i == 0 ? *parent : *parent->Clone(), {x});
    for (size_t k = 0; k < outputs.size(); ++k) EXPECT_TRUE(Same(outputs[k], alone[k]));
  });
}

TEST(Clones, AreDestroyedInAnyOrder) {
  const MixedCase given = MixedCases(1)[0];
  std::vector<size_t> order = {0, 1, 2};
  do {
    std::vector family = {CreatePredictor(ConfigOf(MixedNetwork(), 2))};
    family.push_back(family[0]->Clone());
    family.push_back(family[1]->Clone());
    for (const size_t leaving : order) {
      EXPECT_TRUE(Handles(*family[leaving], given));
      family[leaving].reset();
    }
  } while (std::ranges::next_permutation(order).found);
}

TEST(Predictors, AreLoadedAtOnceFromOneConfig) {
  const MixedCase given = MixedCases(1)[0];
  const Config built = ConfigOf(MixedNetwork());
  Config digits;
  digits.set_model_file(OARLOCK_SOURCE_DIR "/examples/digits/digits.onnx");
  digits.set_threads(2);
  const Tensor picture = Random({1, 1, 32, 32});
  const Tensor expected = Feed(*CreatePredictor(digits), {picture})[0];
  AllAtOnce([&](size_t /*index*/) {
    EXPECT_TRUE(Handles(*CreatePredictor(built), given));
    EXPECT_TRUE(Same(Feed(*CreatePredictor(digits), {picture})[0], expected));
  });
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

TEST(Cancel, AtAnyMomentLeavesThePredictorAndItsClonesRight) {
  const Graph graph = SmallNetwork();
  const auto parent = CreatePredictor(ConfigOf(graph, 2));
  const std::vector<Tensor> inputs = {Random({1, 3, 40, 40}), Random({2, 3, 9, 30})};
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    const auto clone = parent->Clone();
    const std::chrono::microseconds delay(random() % 2000);
    std::atomic<bool> stopped = false;
    std::thread canceller([&] {
      for (std::this_thread::sleep_for(delay); !stopped; std::this_thread::yield()) clone->Cancel();
    });
    EXPECT_EQ(CodeOf([&] {
                for (size_t i = 0;; ++i) Feed(*clone, {inputs[i % 2]});
              }),
              ErrorCode::kCancelled);
    stopped = true;
    canceller.join();
    const Tensor& x = inputs[round % 2];
    ASSERT_TRUE(Same(Feed(*clone, {x})[1], Feed(*parent, {x})[1]));
  }
  EXPECT_TRUE(MatchesReference(*parent, graph, {inputs[1]}));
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

TEST(ThreadPool, UsesEveryWorkerInTheCallersDenormalMode) {
  ThreadPool pool(3);
  const ThreadPool::Awake awake(pool);
  const volatile float least = std::numeric_limits<float>::min();
  for (const Denormals mode : {Denormals::kFlush, Denormals::kKeep}) {
    std::atomic<int> arrived = 0;
    std::vector<float> halved(3, 1);
    {
      const DenormalScope scope(mode);
      pool.For(3, [&](int64_t /*index*/, int worker) {
        for (++arrived; arrived < 3;) std::this_thread::yield();
        halved[worker] = least / 2;
      });
    }
    EXPECT_EQ(halved, std::vector<float>(3, mode == Denormals::kKeep ? least / 2 : 0));
  }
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

TEST(ThreadPool, DropsTheRestOfAJobThatIsCancelled) {
  for (const int threads : {1, 3}) {
    ThreadPool pool(threads);
    const ThreadPool::Awake awake(pool);
    std::atomic<int> runs = 0;
    const auto cancel = [&](int64_t /*index*/, int /*worker*/) {
      pool.interrupt().Cancel();
      ++runs;
    };
    EXPECT_EQ(CodeOf([&] { pool.For(1'000'000'000, cancel); }), ErrorCode::kCancelled);
    EXPECT_LE(runs, threads);
  }
}

TEST(ThreadPool, CutsHugeWorkIntoRangesThatCoverItEvenForOneThread) {
  ThreadPool pool(1);
  constexpr int64_t kCount = (int64_t{1} << 46) + 12345;
  int64_t covered = 0;
  int64_t longest = 0;
  pool.ForRanges(kCount, 1, [&](int64_t begin, int64_t end, int /*worker*/) {
    if (begin == covered) covered = end;
    longest = std::max(longest, end - begin);
  });
  EXPECT_EQ(covered, kCount);
  EXPECT_LE(longest, int64_t{1} << 29);
}

TEST(ThreadPool, IdleWorkersUseNoProcessorTime) {
  ThreadPool pool(3);
  // MinGW has no clocks of other threads, and leaves these as they are.
  std::vector<clockid_t> clocks(3, CLOCK_PROCESS_CPUTIME_ID);
  {
    const ThreadPool::Awake awake(pool);
    Meeting all(3);
    pool.For(3, [&](int64_t /*index*/, int worker) {
      pthread_getcpuclockid(pthread_self(), &clocks[worker]);
      all.ArriveAndWait();
    });
  }
  const auto used = [&] {
    int64_t nanoseconds = 0;
    for (const clockid_t clock : std::span(clocks).subspan(1)) {
      timespec time{};
      EXPECT_EQ(clock_gettime(clock, &time), 0);
      nanoseconds += time.tv_sec * int64_t{1'000'000'000} + time.tv_nsec;
    }
    return nanoseconds;
  };
  // However long they take to fall asleep, their clocks then stand quite still.
  bool still = false;
  for (int attempt = 0; attempt < 100 && !still; ++attempt) {
    const int64_t before = used();
    std::this_thread::sleep_for(100ms);
    still = used() == before;
  }
  EXPECT_TRUE(still);
}

#ifdef __GLIBC__
TEST(ThreadPool, ThatCannotStartItsThreadsIsAnError) {
  pthread_attr_t usual;
  pthread_attr_t absurd;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&absurd);
  pthread_attr_setstacksize(&absurd, SIZE_MAX / 4096 / 8 * 7 * 4096);
  ASSERT_EQ(pthread_setattr_default_np(&absurd), 0);
  const Config config = ConfigOf(OneNode("relu"), 3);
  EXPECT_TRUE(Throws([&] { CreatePredictor(config); }, "cannot start 3 threads"));
  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&usual);
  pthread_attr_destroy(&absurd);
  EXPECT_TRUE(Same(Feed(*CreatePredictor(config), {Iota({2})})[0], Iota({2})));
}
#endif

}  // namespace
}  // namespace lite::test
