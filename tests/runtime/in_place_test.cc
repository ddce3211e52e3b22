// When an output takes the memory of an input, and when it must not.

#include <algorithm>
#include <random>
#include <string>

#include "lite/core/buffer.h"
#include "lite/core/kernel_runner.h"
#include "lite/core/op_registry.h"
#include "lite/runtime/poison.h"
#include "tests/support/predictors.h"

namespace lite::test {
namespace {

// Out = 2 X over the first `most` elements of a vector, as a plugin would define it.
struct TwiceParam {
  void Describe(Fields& f) {
    Slot& x = f.Input("X", X);
    if (overwritable) x.Overwritable();
    f.Output("Out", Out);
    f.Attr("most", most);
  }
  void InferShape() const { Out->Resize({std::min(most, X->numel())}); }

  bool overwritable = false;
  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
  int64_t most = INT32_MAX;
};

class Twice : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
  void Run() override {
    const auto& p = Param<TwiceParam>();
    const float* x = p.X->data<float>();
    for (float& out : p.Out->mutable_values<float>()) out = 2 * *x++;
  }
};

REGISTER_LITE_OP(twice, TwiceParam, true).Finalize();
REGISTER_LITE_KERNEL(twice, kHost, kFloat, kNCHW, Twice, def).InPlace().Finalize();
REGISTER_LITE_OP(twice_plain_kernel, TwiceParam, true).Finalize();
REGISTER_LITE_KERNEL(twice_plain_kernel, kHost, kFloat, kNCHW, Twice, def).Finalize();
REGISTER_LITE_OP(twice_plain_slot, TwiceParam, false).Finalize();
REGISTER_LITE_KERNEL(twice_plain_slot, kHost, kFloat, kNCHW, Twice, def).InPlace().Finalize();

// 1024 floats go through `op` three times.
Graph Chain(std::string_view op) {
  Graph graph;
  ValueId x = graph.AddInput("x", PRECISION(kFloat), DDim{1024});
  for (int i = 0; i < 3; ++i) x = graph.Add(op, {x});
  graph.AddOutput("y", x);
  return graph;
}

Tensor EightTimesIota() {
  Tensor tensor = Iota({1024});
  for (float& value : tensor.mutable_values<float>()) value *= 8;
  return tensor;
}

// For each step of `op`, the slot that it overwrites, or "-".
std::string Overwritten(const Predictor& predictor, std::string_view op) {
  std::string slots;
  for (const StepReport& step : StepsOf(predictor, op)) {
    const auto input = std::ranges::find_if(step.inputs, &StepReport::Operand::overwritten);
    slots += input != step.inputs.end() ? input->slot : "-";
  }
  return slots;
}

TEST(InPlace, HalvesTheWorkspaceIfTheOperatorAndTheKernelBothAgree) {
  for (const std::string op : {"twice", "twice_plain_kernel", "twice_plain_slot"}) {
    SCOPED_TRACE(op);
    Predictor predictor(ConfigOf(Chain(op)));
    EXPECT_TRUE(Same(Feed(predictor, {Iota({1024})})[0], EightTimesIota()));
    EXPECT_TRUE(Same(*predictor.GetInput(0), Iota({1024})));
    EXPECT_EQ(Overwritten(predictor, op), op == "twice" ? "-XX" : "---");
    EXPECT_EQ(predictor.workspace_bytes(), (op == "twice" ? 1 : 2) * (4096 + kArenaGap));
  }
}

TEST(InPlace, SparesAGraphOutputThatTheLastStepReads) {
  Graph graph;
  const ValueId first = graph.Add("twice", {graph.AddInput("x")});
  graph.AddOutput("first", first);
  graph.AddOutput("second", graph.Add("twice", {first}));
  const std::vector<Tensor> outputs = RunGraph(graph, {F32({1}, {1})});
  EXPECT_TRUE(Same(outputs[0], F32({1}, {2})));
  EXPECT_TRUE(Same(outputs[1], F32({1}, {4})));
}

TEST(InPlace, SparesAnInputThatAnotherOperandViews) {
  Graph graph;
  const ValueId row = graph.Add("twice", {graph.AddInput("x", PRECISION(kFloat), DDim{2})});
  const ValueId view = graph.Add("reshape", {row, graph.AddConstant(I64({2}, {1, 2}))});
  graph.AddOutput("y", graph.Add("mul", {view, row}));
  Predictor predictor(ConfigOf(graph));
  EXPECT_TRUE(Same(Feed(predictor, {F32({2}, {1, 2})})[0], F32({1, 2}, {4, 16})));
  EXPECT_EQ(Overwritten(predictor, "mul"), "-");
}

TEST(InPlace, OverwritesABroadcastOperandOnlyIfItsShapeIsCertain) {
  const auto slot = [](const DDim& a, const DDim& b) {
    Graph graph;
    const ValueId x = graph.Add("abs", {graph.AddInput("a", PRECISION(kFloat), a)});
    const ValueId y = graph.Add("abs", {graph.AddInput("b", PRECISION(kFloat), b)});
    graph.AddOutput("y", graph.Add("sub", {x, y}));
    const auto sample = [](DDim dims) {
      std::ranges::replace(dims, -1, 4);
      return Random(dims);
    };
    Predictor predictor(ConfigOf(graph));
    Feed(predictor, {sample(a), sample(b)});
    return Overwritten(predictor, "sub");
  };
  EXPECT_EQ(slot({4, 4}, {4, 4}), "X");
  EXPECT_EQ(slot({4, 1}, {4, 4}), "Y");
  EXPECT_EQ(slot({-1, 4}, {4}), "X");
  EXPECT_EQ(slot({-1, -1}, {1}), "X");
  EXPECT_EQ(slot({-1, 4}, {4, 4}), "Y");
  EXPECT_EQ(slot({-1, 4}, {-1, 4}), "-");
}

TEST(InPlace, IsGivenUpWhenTheShapesStopBeingEqual) {
  Graph graph;
  const ValueId x = graph.Add("twice", {graph.AddInput("x")});
  graph.AddOutput("y", graph.Add("twice", {x}, {{"most", 2}}));
  Predictor predictor(ConfigOf(graph));
  EXPECT_TRUE(Same(Feed(predictor, {Iota({2}, 1)})[0], F32({2}, {4, 8})));
  EXPECT_EQ(Overwritten(predictor, "twice"), "-X");
  EXPECT_TRUE(Same(Feed(predictor, {Iota({9}, 2)})[0], F32({2}, {8, 12})));
  EXPECT_EQ(Overwritten(predictor, "twice"), "--");
}

// Counts the steps after which the output is twice the input.
struct InputReader : StepObserver {
  void Before(const Event& /*event*/) override { LITE_ENSURE(--steps_until_error != 0, "stop"); }
  void After(const Event& event) override {
    intact += event.op.outputs()[0]->RealAt(1) == 2 * event.op.inputs()[0]->RealAt(1) ? 1 : 0;
  }
  int steps_until_error = 0;
  int intact = 0;
};

TEST(InPlace, AnObserverSeesIntactInputsInTheSameWorkspace) {
  Config config = ConfigOf(Chain("twice"));
  config.set_external_workspace(true);
  Predictor predictor(config);
  const auto bytes = static_cast<size_t>(predictor.workspace_bytes());
  const std::shared_ptr<void> memory = AllocateAligned(predictor.workspace_bytes());
  predictor.SetWorkspace({static_cast<std::byte*>(memory.get()), bytes});
  InputReader reader;
  predictor.set_observer(&reader);
  EXPECT_TRUE(Same(Feed(predictor, {Iota({1024})})[0], EightTimesIota()));
  EXPECT_EQ(reader.intact, 3);

  reader.steps_until_error = 2;
  EXPECT_TRUE(Throws([&] { predictor.Run(); }, "stop"));
  predictor.set_observer(nullptr);
  EXPECT_TRUE(Same(Feed(predictor, {Iota({1024})})[0], EightTimesIota()));
}

TEST(InPlace, AnObserverThatNeedsNoInputsSeesThemOverwritten) {
  struct Indifferent : InputReader {
    bool NeedsInputsAfterStep() const override { return false; }
  } reader;
  Predictor predictor(ConfigOf(Chain("twice")));
  predictor.set_observer(&reader);
  Feed(predictor, {Iota({1024})});
  EXPECT_EQ(reader.intact, 1);
}

// Computes each node with its host kernel into a tensor of its own, with no memory plan.
std::vector<Tensor> RunWithoutPlan(const Graph& graph, const Tensor& input) {
  std::vector<Tensor> tensors(graph.values().size());
  tensors[graph.inputs()[0]] = input;
  for (const Node& node : graph.nodes()) {
    std::vector<const Tensor*> inputs;
    std::vector<Tensor*> outputs;
    inputs.reserve(node.inputs.size());
    outputs.reserve(node.outputs.size());
    for (const ValueId id : node.inputs) {
      inputs.push_back(graph.constant(id) != nullptr ? graph.constant(id) : &tensors[id]);
    }
    for (const ValueId id : node.outputs) outputs.push_back(&tensors[id]);
    Operator op(registry::GetOp(node.op), node.attributes);
    op.Bind(inputs, outputs);
    const std::vector<const KernelInfo*> kernels = registry::KernelsOf(node.op);
    const auto on_host = [](const KernelInfo* k) { return k->place.target == TARGET(kHost); };
    KernelRunner(**std::ranges::find_if(kernels, on_host), op).Launch();
  }
  return tensors;
}

// Every value has the shape [1, 6, 3, 5], so any node can read any earlier ones.
Graph RandomGraph(uint32_t seed) {
  std::mt19937 random(seed);
  Graph graph;
  std::vector<ValueId> values = {graph.AddInput("x", PRECISION(kFloat), DDim{1, 6, 3, 5})};
  const auto recent = [&] {
    return values.rbegin()[random() % std::min<ptrdiff_t>(std::ssize(values), 3)];
  };
  const auto reshape = [&](ValueId x, const Ints& dims) {
    return graph.Add("reshape", {x, graph.AddConstant(I64({std::ssize(dims)}, dims))});
  };
  const auto add_nodes = [&](ValueId x) {
    switch (random() % 8) {
      case 0:
        return graph.Add("tanh", {x});
      case 1:
        return graph.Add("sin", {x});
      case 2:
        return graph.Add("sub", {x, recent()});
      case 3:
        return graph.Add("softmax", {x}, {{"axis", 1}});
      case 4:
        return AddConv(graph, x, 6, 6, 1);
      case 5:
        return reshape(graph.Add("cos", {reshape(x, {6, 15})}), {1, 6, 3, 5});
      case 6: {
        const ValueId both = graph.Add("concat", {x, recent()}, {{"axis", 1}});
        const auto halves = graph.AddMulti("split", {graph.Add("cos", {both})}, 2, {{"axis", 1}});
        values.push_back(halves[0]);
        return halves[1];
      }
      default:
        return reshape(x, {1, 6, 3, 5});
    }
  };
  for (int i = 0; i < 12; ++i) {
    const ValueId y = add_nodes(recent());
    values.push_back(y);
    if (i == 11 || random() % 6 == 0) graph.AddOutput(StrCat("y", i), y);
  }
  return graph;
}

TEST(InPlace, RandomGraphsWithViewsGiveTheResultsOfSeparateTensors) {
  const Tensor input = Random({1, 6, 3, 5});
  int64_t overwrites = 0;
  for (uint32_t seed = 0; seed < 100; ++seed) {
    const Graph graph = RandomGraph(seed);
    const std::vector<Tensor> expected = RunWithoutPlan(graph, input);
    for (const Config& config : {ConfigOf(graph), ReferenceConfigOf(graph)}) {
      Predictor predictor(config);
      const std::vector<Tensor> outputs = Feed(predictor, {input});
      for (size_t i = 0; i < outputs.size(); ++i) {
        ASSERT_TRUE(Near(outputs[i], expected[graph.outputs()[i].value], 1e-4)) << "seed " << seed;
      }
      for (const StepReport& step : predictor.Explain()) {
        overwrites += std::ranges::count_if(step.inputs, &StepReport::Operand::overwritten);
      }
    }
  }
  EXPECT_GT(overwrites, 200);
}

}  // namespace
}  // namespace lite::test
