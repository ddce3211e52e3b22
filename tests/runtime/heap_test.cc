// This program replaces operator new, to count allocations and to make them fail.

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>
#include <random>
#include <set>
#include <string>
#include <tuple>

#include "lite/core/buffer.h"
#include "lite/core/registry.h"
#include "tests/support/networks.h"
#include "tests/support/predictors.h"

namespace {

std::atomic<int64_t> allocations = 0;
std::atomic<int64_t> live_blocks = 0;
std::atomic<int64_t> live_bytes = 0;
std::atomic<int64_t> failing_allocation = -1;

#ifdef _WIN32
// The size is kept in front of the block.
void* AllocateBlock(size_t bytes, size_t alignment) {
  void* start = _aligned_offset_malloc(sizeof(size_t) + bytes, alignment, sizeof(size_t));
  return start != nullptr ? new (start) size_t(bytes) + 1 : nullptr;
}
size_t SizeOfBlock(void* block) { return static_cast<size_t*>(block)[-1]; }
void FreeBlock(void* block) { _aligned_free(static_cast<size_t*>(block) - 1); }
#else
void* AllocateBlock(size_t bytes, size_t alignment) {
  void* block = nullptr;
  return posix_memalign(&block, alignment, bytes) == 0 ? block : nullptr;
}
size_t SizeOfBlock(void* block) { return malloc_usable_size(block); }
void FreeBlock(void* block) { std::free(block); }
#endif

void* TryAllocate(size_t bytes, std::align_val_t alignment = std::align_val_t{16}) {
  // A sanitizer would end the program rather than refuse an absurd size.
  if (allocations++ == failing_allocation || bytes > INT32_MAX) return nullptr;
  void* block = AllocateBlock(std::max<size_t>(bytes, 1), static_cast<size_t>(alignment));
  if (block == nullptr) return nullptr;
  ++live_blocks;
  live_bytes += static_cast<int64_t>(SizeOfBlock(block));
  return block;
}

void* OrThrow(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

[[gnu::noinline]] void Free(void* block) {
  if (block == nullptr) return;
  --live_blocks;
  live_bytes -= static_cast<int64_t>(SizeOfBlock(block));
  FreeBlock(block);
}

}  // namespace

void* operator new(size_t bytes) { return OrThrow(TryAllocate(bytes)); }
void* operator new(size_t bytes, std::align_val_t to) { return OrThrow(TryAllocate(bytes, to)); }
void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return TryAllocate(bytes); }
void* operator new(size_t bytes, std::align_val_t to, const std::nothrow_t&) noexcept {
  return TryAllocate(bytes, to);
}
void operator delete(void* block) noexcept { Free(block); }
void operator delete(void* block, size_t) noexcept { Free(block); }
void operator delete(void* block, std::align_val_t) noexcept { Free(block); }
void operator delete(void* block, size_t, std::align_val_t) noexcept { Free(block); }

namespace lite::test {
namespace {

// The long tests take only every nth step where the program runs slowly, as under an emulator.
int64_t Thinning() {
  const char* text = std::getenv("OARLOCK_TEST_THINNING");
  return text != nullptr ? std::stoll(text) : 1;
}

int64_t AllocationsIn(FunctionRef<void()> action) {
  const int64_t before = allocations;
  action();
  return allocations - before;
}

// Runs every shape of the range, in the predictor's own memory and then in a workspace of exactly
// the size that it asks for.
void ExpectNoAllocation(Config config, const Graph& graph, const ShapeRange& range,
                        double tolerance = 1e-4) {
  config.set_shape_range("x", range);
  DDim choices = range.max;
  for (size_t axis = 0; axis < choices.size(); ++axis) choices[axis] -= range.min[axis] - 1;
  const Tensor values = Random(range.max);
  for (const bool external : {false, true}) {
    config.set_external_workspace(external);
    Predictor predictor(config);
    const int64_t bytes = predictor.workspace_bytes();
    const std::shared_ptr<void> memory = AllocateAligned(bytes);
    if (external)
      predictor.SetWorkspace({static_cast<std::byte*>(memory.get()), static_cast<size_t>(bytes)});
    DDim step = DDim::Filled(choices.size(), 0);
    do {
      DDim dims = range.min;
      for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] += step[axis];
      const auto run = [&] {
        Tensor& x = *predictor.GetInput(0);
        x.Resize(dims);
        std::copy_n(values.data<float>(), x.numel(), x.mutable_data<float>());
        predictor.Run();
      };
      ASSERT_EQ(AllocationsIn(run), 0) << StrCat(dims);
      ASSERT_EQ(predictor.workspace_bytes(), bytes) << StrCat(dims);
    } while (NextIndex(step, choices));
    EXPECT_TRUE(MatchesReference(predictor, graph, {Random(range.opt)}, tolerance));
  }
}

TEST(AllocationCounter, SeesSmallAndMappedBlocks) {
  EXPECT_GT(AllocationsIn([] { AllocateAligned(100); }), 0);
  // A mapping does not come from operator new, but the record of its owner does.
  EXPECT_GT(AllocationsIn([] { AllocateAligned(1 << 20); }), 0);
}

class NoHeap : public testing::TestWithParam<int> {};

// Both operands of the sum have the shape of the result at the range's three points, but not
// between.
TEST_P(NoHeap, AnOperandThatIsBroadcastInSomeRunsIsNotOverwritten) {
  Graph graph;
  const ValueId x = graph.AddInput("x", PRECISION(kFloat), DDim{-1, -1});
  const auto sums = [&](int64_t axis) {
    return graph.Add("reduce_sum", {x, graph.AddConstant(I64({1}, {axis}))},
                     {{"keep_dims", false}});
  };
  const ValueId by_row = sums(1);
  const ValueId by_column = sums(0);
  graph.AddOutput("y", graph.Add("tanh", {graph.Add("add", {by_row, by_column})}));
  Config config = ConfigOf(graph, GetParam());
  config.set_shape_range("x", {{1, 1}, {5, 5}, {9, 9}});
  Predictor predictor(config);
  for (const DDim& dims : {DDim{9, 9}, DDim{1, 9}, DDim{9, 1}}) {
    predictor.GetInput(0)->CopyFrom(Random(dims));
    EXPECT_EQ(AllocationsIn([&] { predictor.Run(); }), 0) << StrCat(dims);
  }
}

TEST_P(NoHeap, AnObserverOfStepsInPlaceCausesNoAllocation) {
  struct Idle : StepObserver {
    void Before(const Event& /*event*/) override {}
    void After(const Event& /*event*/) override {}
  } observer;
  Graph graph;
  graph.AddOutput("y",
                  graph.Add("sin", {graph.Add("cos", {graph.AddInput("x", PRECISION(kFloat))})}));
  Config config = ConfigOf(graph, GetParam());
  config.set_shape_range("x", {{1}, {5}, {900}});
  Predictor predictor(config);
  predictor.set_observer(&observer);
  predictor.GetInput(0)->Resize({900});
  EXPECT_EQ(AllocationsIn([&] { predictor.Run(); }), 0);
}

TEST_P(NoHeap, EveryWindowKernelRunsEveryShapeOfARange) {
  const ShapeRange line = {{1, 16, 5}, {1, 16, 20}, {2, 16, 70}};
  const ShapeRange plane = {{1, 16, 3, 3}, {1, 16, 5, 6}, {2, 16, 9, 14}};
  const ShapeRange volume = {{1, 16, 2, 2, 2}, {1, 16, 2, 3, 3}, {1, 16, 4, 4, 5}};
  const Attributes pooling = {{"kernel_shape", Ints{3, 3}}, {"strides", 2}, {"pads", 1}};
  Graph with_indices;
  const std::vector<ValueId> pooled =
      with_indices.AddMulti("pool", {with_indices.AddInput("x", PRECISION(kFloat))}, 2, pooling);
  with_indices.AddOutput("y", pooled[0]);
  with_indices.AddOutput("indices", pooled[1]);
  const std::pair<Graph, ShapeRange> cases[] = {
      {OneNode("conv", {Random({16, 16, 3, 3})}, {{"pads", 1}}), plane},
      {OneNode("conv", {Random({20, 16, 1, 1})}), plane},
      {OneNode("conv", {Random({32, 1, 3, 3})},
               {{"group", 16}, {"auto_pad", "same_upper"}, {"strides", 2}}),
       plane},
      {OneNode("conv", {Random({16, 16, 3})}, {{"dilations", 2}}), line},
      {OneNode("conv", {Random({16, 16, 7})}, {{"pads", 3}}), line},
      {OneNode("conv", {Random({8, 8, 2, 2, 2})}, {{"group", 2}}), volume},
      {OneNode("conv_transpose", {Random({16, 4, 3, 4})}, {{"strides", 2}, {"pads", 1}}), plane},
      {OneNode("conv_transpose", {Random({16, 3, 2, 2})}, {{"strides", 2}}), plane},
      {OneNode("expand_depthwise", {Random({16, 16, 1, 1}), Random({16}), Random({16, 1, 3, 3})},
               {{"pads", 1}}),
       plane},
      {OneNode("pool", {}, pooling), plane},
      {with_indices, plane},
      {OneNode("pool", {}, {{"kind", "average"}, {"global", true}}), plane},
      {OneNode("pool", {}, {{"kind", "lp"}, {"adaptive", true}, {"kernel_shape", 3}}), line}};

  std::set<const KernelInfo*> reached;
  for (const auto& [graph, range] : cases) {
    Config config = ConfigOf(graph, GetParam());
    config.set_optimize(false);
    config.set_precision(Arithmetic::kHalf);  // Which makes every kernel a candidate.
    Predictor probe(config);
    Feed(probe, {Random(range.opt)});
    const StepReport node = StepsOf(probe, graph.nodes()[0].op)[0];
    for (const KernelInfo* kernel : node.candidates) {
      // The host's kernels are slow, and need no scratch.
      if (!reached.insert(kernel).second && kernel->place.target == TARGET(kHost)) continue;
      SCOPED_TRACE(kernel->FullName());
      config.prefer_kernel(0, kernel->FullName());
      Predictor preferring(config);
      Feed(preferring, {Random(range.opt)});
      ASSERT_EQ(StepsOf(preferring, node.op)[0].kernel, kernel);
      const bool slow = kernel->place.target == TARGET(kHost);
      ExpectNoAllocation(config, graph, slow ? ShapeRange{range.min, range.min, range.opt} : range,
                         kernel->arithmetic == Arithmetic::kHalf ? 1e-2 : 1e-4);
    }
  }
  for (const char* op : {"conv", "conv_transpose", "expand_depthwise", "pool"}) {
    for (const KernelInfo* kernel : registry::KernelsOf(op)) {
      const bool runs_here = (kernel->features & ~ThisCpu().features) == 0;
      EXPECT_TRUE(!runs_here || reached.contains(kernel)) << kernel->FullName();
    }
  }
}

TEST_P(NoHeap, EightBitKernelsRunEveryShapeOfARange) {
  Graph graph;
  ValueId x = graph.Add("quantize", {graph.AddInput("x", PRECISION(kFloat))});
  const ValueId zero = graph.AddConstant(Typed(PRECISION(kUInt8), {}, {9}));
  const auto add = [&](const char* op, const DDim& dims, const Attributes& attributes) {
    const ValueId w =
        graph.AddConstant(Typed(PRECISION(kInt8), dims, std::vector<double>(dims.production(), 1)));
    x = graph.Add(op, {x, kNoValue, zero, w, kNoValue, kNoValue, kNoValue, kNoValue, zero},
                  attributes);
  };
  add("quantized_conv", {32, 3, 1, 1}, {});
  add("quantized_conv", {32, 32, 3, 3}, {{"pads", 1}});
  add("quantized_conv", {32, 1, 3, 3}, {{"group", 32}, {"pads", 1}, {"strides", 2}});
  add("quantized_conv_transpose", {32, 16, 2, 2}, {{"strides", 2}});
  graph.AddOutput("y", x);
  ExpectNoAllocation(ConfigOf(graph, GetParam()), graph,
                     {{1, 3, 16, 1}, {1, 3, 16, 16}, {1, 3, 16, 52}});
}

TEST_P(NoHeap, ANetworkWithAShapeSubgraphRunsEveryShapeOfARange) {
  const Graph graph = SmallNetwork();
  ExpectNoAllocation(ConfigOf(graph, GetParam()), graph,
                     {{1, 3, 1, 1}, {1, 3, 8, 8}, {2, 3, 9, 17}});
  // Here the conversions are picked for one pixel, and must be replaced before the first run.
  ExpectNoAllocation(ConfigOf(graph, GetParam()), graph,
                     {{1, 3, 1, 1}, {1, 3, 1, 1}, {2, 3, 3, 3}});
}

TEST_P(NoHeap, AFixedShapeNeedsOnlyItsFirstRun) {
  Predictor predictor(ConfigOf(SmallNetwork(), GetParam()));
  Feed(predictor, {Random({1, 3, 64, 64})});
  EXPECT_EQ(AllocationsIn([&] { predictor.Run(); }), 0);
}

INSTANTIATE_TEST_SUITE_P(Threads, NoHeap, testing::Values(1, 3));

TEST(NoHeapWithLoD, SequencesOfAnyLengthsFitTheRange) {
  Config config = ConfigOf(OneNode("sequence_pool"));
  config.set_shape_range("x", {{1, 4}, {6, 4}, {12, 4}});
  Predictor predictor(config);
  for (const LoD::Level& offsets : {LoD::Level{0, 12}, {0, 1, 2, 3, 4, 5}, {0, 3, 3, 9}}) {
    predictor.GetInput(0)->CopyFrom(
        WithLod(Random({static_cast<int64_t>(offsets.back()), 4}), {offsets}));
    EXPECT_EQ(AllocationsIn([&] { predictor.Run(); }), 0);
  }
}

// Makes each allocation of `action` fail in turn, with `after` called after each failure.
void FailEachAllocation(FunctionRef<void()> action, FunctionRef<void()> after) {
  for (int64_t n = 0;; n += Thinning()) {
    failing_allocation = allocations + n;
    try {
      action();
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::kLimit) << error.what();
    }
    const bool reached = allocations > failing_allocation;
    failing_allocation = -1;
    if (!reached) return;
    after();
  }
}

TEST(FailedAllocation, InLoadingIsAnErrorThatLeaksNothing) {
  Config built = ConfigOf(SmallNetwork(), 3);
  built.set_shape_range("x", {{1, 3, 2, 2}, {1, 3, 4, 4}, {1, 3, 6, 6}});
  Config onnx;
  onnx.set_model_file(OARLOCK_SOURCE_DIR "/examples/plugin/expand.onnx");
  Config oar;
  oar.set_model_file(OARLOCK_SOURCE_DIR "/tests/formats/version1.oar");
  for (const Config& config : {built, onnx, oar}) {
    CreatePredictor(config);
    const int64_t before = live_blocks;
    FailEachAllocation([&] { CreatePredictor(config)->Clone(); },
                       [&] { ASSERT_EQ(live_blocks, before); });
  }
}

TEST(FailedAllocation, WhileKernelsAreFirstLookedUpLosesNone) {
  const Config config = ConfigOf(OneNode("sign"));
  KernelInfo kernel = *registry::KernelsOf("sign")[0];
  static std::set<std::string> aliases;
  const size_t before = registry::KernelsOf("sign").size() - aliases.size();
  const auto add = [&] {
    ASSERT_EQ(registry::KernelsOf("sign").size(), before + aliases.size());
    kernel.alias = *aliases.insert(StrCat("copy", aliases.size())).first;
    registry::Add(kernel);
  };
  add();
  FailEachAllocation([&] { LoadGraph(config); }, add);
}

TEST(FailedAllocation, InARunLeavesThePredictorAndItsCloneWorkingAndLeaksNothing) {
  const Config config = ConfigOf(MixedNetwork());
  const std::vector<MixedCase> cases = MixedCases(5);
  // In the first run, and in one that brings other shapes.
  for (const bool first : {true, false}) {
    std::shared_ptr<Predictor> predictor;
    const auto renew = [&] {
      predictor = CreatePredictor(config);
      if (!first) Feed(*predictor, cases[0].inputs);
      for (size_t i = 0; i < cases[2].inputs.size(); ++i) {
        predictor->GetInput(i)->CopyFrom(cases[2].inputs[i]);
      }
    };
    renew();
    const int64_t before = live_blocks;
    FailEachAllocation([&] { predictor->Run(); },
                       [&] {
                         ASSERT_TRUE(Handles(*predictor->Clone(), cases[4]));
                         ASSERT_TRUE(Handles(*predictor, cases[2]));
                         renew();
                         ASSERT_EQ(live_blocks, before);
                       });
  }
}

TEST(FailedAllocation, OfMoreThanTheMachineHasLeavesThePredictorWorking) {
  Graph graph;
  const ValueId wide = graph.Add("expand", {graph.AddInput("x"), graph.AddInput("to")});
  graph.AddOutput("y", wide);
  Config config = ConfigOf(graph);
  config.set_limits({.max_memory_bytes = INT64_MAX});
  Predictor predictor(config);
  EXPECT_TRUE(
      Throws([&] { Feed(predictor, {Iota({1}), I64({1}, {int64_t{1} << 48})}); }, "out of memory"));
  EXPECT_TRUE(Same(Feed(predictor, {Iota({1}), I64({1}, {2})})[0], F32({2}, {0, 0})));
}

TEST(ChangingShapesAndLoDs, LeaveMemoryFlatThoughSomeAreInvalid) {
  const std::vector<MixedCase> cases = MixedCases(200);
  Predictor predictor(ConfigOf(MixedNetwork()));
  const auto run_all = [&] {
    for (const MixedCase& next : cases) ASSERT_TRUE(Handles(predictor, next));
  };
  run_all();
  run_all();
  const std::tuple warm(live_blocks.load(), live_bytes.load(), predictor.workspace_bytes());
  std::mt19937 random(1);
  for (int64_t run = 0; run < 100'000; run += Thinning()) {
    ASSERT_TRUE(Handles(predictor, cases[random() % cases.size()])) << "in run " << run;
  }
  EXPECT_EQ(std::tuple(live_blocks.load(), live_bytes.load(), predictor.workspace_bytes()), warm);
}

}  // namespace
}  // namespace lite::test
