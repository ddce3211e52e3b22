// A target from outside, on a mock device. Its memory is known only by handles, which fault if they
// are followed, and its work is done only when someone waits for it.

#include "lite/core/device.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <stdexcept>
#include <utility>

#include "lite/check/check.h"
#include "lite/core/kernel_registry.h"
#include "lite/core/op_registry.h"
#include "operators/binary.h"
#include "operators/reshape.h"
#include "operators/unary.h"
#include "tests/support/predictors.h"

LITE_DECLARE_TARGET(kMock, "mock");
LITE_DECLARE_TARGET(kUnplugged, "unplugged");
LITE_DECLARE_TARGET(kForgotten, "forgotten");

namespace lite::test {
namespace {

class MockDevice final : public Device {
 public:
  void* Allocate(int64_t bytes) override {
    void* handle =
        reinterpret_cast<void*>(next_handle_ += 64);  // NOLINT(performance-no-int-to-ptr)
    blocks[handle].resize(CeilDiv(bytes, sizeof(float)));
    return handle;
  }
  void Free(void* memory) noexcept override { blocks.erase(memory); }
  void CopyToDevice(void* to, const void* from, int64_t bytes) override {
    ++copies_in;
    std::memcpy(blocks.at(to).data(), from, bytes);
  }
  void CopyToHost(void* to, const void* from, int64_t bytes) override {
    ++copies_out;
    std::memcpy(to, blocks.at(from).data(), bytes);
  }
  void Wait() override {
    for (const auto& work : std::exchange(queue_, {})) work();
  }

  // Queues out[i] = f(x[i], y[i]) for `count` elements.
  void Start(Tensor* out, const Tensor* x, const Tensor* y, int64_t count,
             float (*f)(float, float)) {
    queue_.emplace_back(
        [this, count, f, to = out->raw_data(), a = x->raw_data(), b = y->raw_data()] {
          for (int64_t i = 0; i < count; ++i)
            blocks.at(to).at(i) = f(blocks.at(a).at(i), blocks.at(b).at(i));
        });
  }

  std::map<const void*, std::vector<float>> blocks;
  int copies_in = 0;
  int copies_out = 0;

 private:
  uintptr_t next_handle_ = 0;
  std::vector<std::function<void()>> queue_;
};
REGISTER_LITE_TARGET(kMock, MockDevice);

MockDevice& Mock() { return DeviceOf<MockDevice>(TARGET(kMock)); }

using MockKernel = KernelLite<TARGET(kMock), PRECISION(kFloat)>;

template <int kMoreElements, DataLayoutType kLayout = DATALAYOUT(kNCHW)>
class Neg : public KernelLite<TARGET(kMock), PRECISION(kFloat), kLayout> {
  void Run() override {
    const auto& p = this->template Param<operators::UnaryParam>();
    Mock().Start(p.Out, p.X, p.X, p.X->numel() + kMoreElements, [](float x, float) { return -x; });
  }
};
REGISTER_LITE_KERNEL(neg, kMock, kFloat, kNCHW, Neg<0>, def).InPlace().Finalize();
// These two are faulty.
REGISTER_LITE_KERNEL(sin, kMock, kFloat, kNCHW, Neg<1>, too_far).Finalize();
REGISTER_LITE_KERNEL(cos, kMock, kFloat, kNCHW, Neg<-1>, too_short).Finalize();

class ChannelsLastAbs : public KernelLite<TARGET(kMock), PRECISION(kFloat), DATALAYOUT(kNHWC)> {
  void Run() override {
    const auto& p = Param<operators::UnaryParam>();
    Mock().Start(p.Out, p.X, p.X, p.X->numel(), [](float x, float) { return std::abs(x); });
  }
};
REGISTER_LITE_KERNEL(abs, kMock, kFloat, kNHWC, ChannelsLastAbs, def).Strided("Out").Finalize();

class Add : public MockKernel {
  void Run() override {
    const auto& p = Param<operators::BinaryParam>();
    Mock().Start(p.Out, p.X, p.Y, p.X->numel(), [](float x, float y) { return x + y; });
  }
};
REGISTER_LITE_KERNEL(add, kMock, kFloat, kNCHW, Add, def)
    .When("one shape", [](const operators::BinaryParam& p) { return p.X->dims() == p.Y->dims(); })
    .Finalize();

class Reshape : public MockKernel {
  void Run() override {
    const auto& p = Param<operators::ReshapeParam>();
    if (p.Out->raw_data() == p.X->raw_data()) return;
    Mock().Start(p.Out, p.X, p.X, p.X->numel(), [](float x, float) { return x; });
  }
};
REGISTER_LITE_KERNEL(reshape, kMock, kFloat, kNCHW, Reshape, def)
    .Aliases(Aliasing::kView)
    .Finalize();

class UnpluggedDevice final : public Device {
 public:
  UnpluggedDevice() { throw std::runtime_error("no driver"); }
  void* Allocate(int64_t /*bytes*/) override { return nullptr; }
  void Free(void* /*memory*/) noexcept override {}
  void CopyToDevice(void* /*to*/, const void* /*from*/, int64_t /*bytes*/) override {}
  void CopyToHost(void* /*to*/, const void* /*from*/, int64_t /*bytes*/) override {}
  void Wait() override {}
};
REGISTER_LITE_TARGET(kUnplugged, UnpluggedDevice);

Config Unoptimized(const Graph& graph) {
  Config config = ConfigOf(graph);
  config.set_optimize(false);
  return config;
}

Graph Chain(const std::vector<const char*>& ops) {
  Graph graph;
  ValueId y = graph.AddInput("x", PRECISION(kFloat));
  for (const char* op : ops) y = graph.Add(op, {y});
  graph.AddOutput("y", y);
  return graph;
}

std::string TargetsOf(const Predictor& predictor) {
  std::string text;
  for (const StepReport& step : predictor.Explain()) {
    text += StrCat(text.empty() ? "" : " ", step.op, "@", step.outputs[0].target);
  }
  return text;
}

// The copies to and from the device that `action` makes.
std::pair<int, int> CopiesOf(FunctionRef<void()> action) {
  Mock().copies_in = Mock().copies_out = 0;
  action();
  return {Mock().copies_in, Mock().copies_out};
}

TEST(Device, ValuesStayThereBetweenItsKernelsAndTheCpuDoesTheRest) {
  Predictor predictor(Unoptimized(Chain({"neg", "neg", "neg", "floor", "neg"})));
  EXPECT_TRUE(Same(Feed(predictor, {F32({2}, {1.5, -2.5})})[0], F32({2}, {2, -2})));
  EXPECT_EQ(TargetsOf(predictor),
            "io_copy@mock neg@mock neg@mock neg@mock io_copy@host floor@host io_copy@mock neg@mock "
            "io_copy@host");
}

TEST(Device, BuffersAreReusedAndAllFreed) {
  {
    Predictor predictor(Unoptimized(Chain(std::vector<const char*>(20, "neg"))));
    for (const int64_t size : {3, 0, 40, 2})
      EXPECT_TRUE(Same(Feed(predictor, {Iota({size})})[0], Iota({size})));
    EXPECT_EQ(Mock().blocks.size(), 2);
  }
  EXPECT_TRUE(Mock().blocks.empty());
}

TEST(Device, WeightsAreCopiedOnceForAllClones) {
  Predictor predictor(ConfigOf(OneNode("add", {F32({2}, {10, 20})})));
  const auto run = [](Predictor& p) {
    EXPECT_TRUE(Same(Feed(p, {Iota({2})})[0], F32({2}, {10, 21})));
  };
  EXPECT_EQ(CopiesOf([&] { run(predictor); }), std::pair(2, 1));
  EXPECT_EQ(CopiesOf([&] { run(predictor); }), std::pair(1, 1));
  EXPECT_EQ(CopiesOf([&] { run(*predictor.Clone()); }), std::pair(1, 1));
}

TEST(Device, AShapeThatItsKernelDeclinesGoesToTheCpu) {
  Predictor predictor(ConfigOf(OneNode("add", {F32({2}, {10, 20})})));
  Feed(predictor, {Iota({2})});
  EXPECT_TRUE(Same(Feed(predictor, {F32({1}, {1})})[0], F32({2}, {11, 21})));
  EXPECT_EQ(TargetsOf(predictor), "add@host");
}

TEST(Device, SeededGraphsMatchTheHost) {
  uint32_t state = 1;
  const auto below = [&](size_t count) {
    return ((state = state * 1664525 + 1013904223) >> 16) % count;
  };
  for (int round = 0; round < 150; ++round) {
    Graph graph;
    std::vector<ValueId> values = {graph.AddInput("x", PRECISION(kFloat)),
                                   graph.AddConstant(Random({1, 2, 3, 1}))};
    for (int node = 0; node < 10; ++node) {
      const ValueId a = values[below(values.size())];
      const ValueId b = values[below(values.size())];
      const size_t kind = below(8);
      if (kind < 3) {
        values.push_back(graph.Add(std::array{"neg", "abs", "exp"}[kind],
                                   {kind == 2 ? graph.Add("tanh", {a}) : a}));
      } else if (kind < 5) {
        values.push_back(graph.Add("add", {a, b}));
      } else if (kind == 5) {
        values.push_back(graph.Add("reshape", {a, graph.Add("shape", {a})}));
      } else if (kind == 6) {  // It starts a new segment.
        graph.AddOutput(StrCat("found", node), graph.Add("nonzero", {graph.Add("less", {a, a})}));
      } else {
        graph.AddOutput(StrCat("joined", node),
                        graph.Add("concat", {graph.Add("abs", {a}), a}, {{"axis", 1}}));
      }
      if (node == 9 || below(5) == 0) graph.AddOutput(StrCat("y", node), values.back());
    }
    Config config = Unoptimized(graph);
    config.set_fresh_outputs(round % 2 == 0);
    Predictor predictor(config);
    for (const int64_t batch : {1, 1, 3, 0, 1}) {
      ASSERT_TRUE(MatchesReference(predictor, graph, {Random({batch, 2, 3, 1}, below(99))}))
          << "round " << round;
    }
  }
}

TEST(Device, AnObserverSeesFinishedWork) {
  struct Recorder : StepObserver {
    void Before(const Event& /*event*/) override {}
    void After(const Event& event) override {
      if (event.node >= 0) seen = event.op.outputs()[0]->Clone();
    }
    Tensor seen;
  } recorder;
  Predictor predictor(Unoptimized(Chain({"neg"})));
  predictor.set_observer(&recorder);
  Feed(predictor, {F32({1}, {4})});
  EXPECT_TRUE(Same(recorder.seen, F32({1}, {-4})));
}

TEST(Device, OneThatCannotBeOpenedIsAnErrorOnlyIfItWasAskedFor) {
  Config config = ConfigOf(Chain({"neg"}));
  EXPECT_NO_THROW(Predictor{config});
  config.set_valid_places({{ParseTarget("unplugged")}});
  EXPECT_TRUE(Throws([&] { Predictor{config}; }, "target unplugged cannot be opened: no driver"));
}

TEST(Device, ItsKernelIsDrivenByHand) {
  const auto kernel = std::move(KernelRegistry::Global().Create("neg", TARGET(kMock)).at(0));
  Tensor x = F32({2}, {1, 2});
  Tensor out;
  auto param = kernel->DefaultParam<operators::UnaryParam>();
  param.X = &x;
  param.Out = &out;
  kernel->SetParam(param);
  EXPECT_TRUE(Throws([&] { kernel->Launch(); }, "needs X on mock, not host"));
  x = x.CopyTo(TARGET(kMock));
  kernel->Launch();
  EXPECT_TRUE(Throws([&] { out.RealAt(0); }, "Clone it first"));
  EXPECT_TRUE(Same(out.CopyTo(TARGET(kMock)).Clone(), F32({2}, {-1, -2})));
}

TEST(Device, TheCheckPassesItsKernelsAndFindsTheirFaults) {
  const auto check = [](std::string_view name) {
    return check::CheckKernel(KernelNamed(name), {.cases = 20});
  };
  for (const char* op : {"neg", "add", "reshape"}) {
    const check::Result result = check(StrCat(op, "/mock/float32/NCHW/def"));
    EXPECT_EQ(result.status, check::Result::Status::kPassed) << result.report;
  }
  EXPECT_THAT(check("sin/mock/float32/NCHW/too_far").report,
              testing::HasSubstr("past the end of Out"));
  EXPECT_THAT(check("cos/mock/float32/NCHW/too_short").report, testing::HasSubstr("unwritten"));
}

TEST(Device, FaultyRegistrationsSayWhatToChange) {
  KernelInfo kernel = KernelNamed("neg/mock/float32/NCHW/def");
  const auto add = [&] {
    registry::Add(kernel);
    registry::Validate();
  };
  kernel.op = "nonzero";
  EXPECT_TRUE(Throws(add, "register it for kHost"));
  kernel.op = "neg";
  kernel.place.target = TARGET(kForgotten);
  EXPECT_TRUE(Throws(add, "add REGISTER_LITE_TARGET"));
  kernel.bindings = {{"X", false, {TARGET(kMock)}}};
  EXPECT_TRUE(Throws(add, "bind X to the kernel's own target"));
  RegisterTarget({TARGET(kMock), "mock", "other.cc", nullptr});
  EXPECT_TRUE(Throws([] { registry::Validate(); }, "already registered in device_test.cc"));
}

}  // namespace
}  // namespace lite::test
