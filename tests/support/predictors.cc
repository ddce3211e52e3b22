#include "tests/support/predictors.h"

#include <algorithm>
#include <cmath>

#include "lite/check/compare.h"
#include "lite/core/registry.h"

namespace lite::test {

Config ConfigOf(const Graph& graph, int threads) {
  Config config;
  config.set_graph(graph);
  config.set_threads(threads);
  return config;
}

Config ReferenceConfigOf(const Graph& graph) {
  Config config = ConfigOf(graph);
  config.set_valid_places({{TARGET(kHost)}});
  config.set_optimize(false);
  return config;
}

Graph OneNode(std::string_view op, const std::vector<Tensor>& constants,
              const Attributes& attributes) {
  Graph graph;
  std::vector<ValueId> inputs = {graph.AddInput("x", PRECISION(kFloat))};
  for (const Tensor& constant : constants) inputs.push_back(graph.AddConstant(constant));
  graph.AddOutput("y", graph.Add(op, inputs, attributes, "only"));
  return graph;
}

ValueId AddConv(Graph& graph, ValueId x, int64_t channels, int64_t filters, int64_t size,
                int64_t group) {
  Tensor weights = Random({filters, channels / group, size, size}, graph.values().size());
  const float scale = std::sqrt(3 / static_cast<float>(weights.dims().count(1)));
  for (float& weight : weights.mutable_values<float>()) weight *= scale;
  return graph.Add("conv", {x, graph.AddConstant(weights), graph.AddConstant(Random({filters}))},
                   {{"pads", size / 2}, {"group", group}});
}

std::vector<Tensor> Feed(Predictor& predictor, const std::vector<Tensor>& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) predictor.GetInput(i)->CopyFrom(inputs[i]);
  predictor.Run();
  std::vector<Tensor> outputs(predictor.outputs().size());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i].CopyFrom(*predictor.GetOutput(i));
  return outputs;
}

testing::AssertionResult MatchesReference(Predictor& predictor, const Graph& graph,
                                          const std::vector<Tensor>& inputs, double tolerance) {
  const std::vector<Tensor> expected = RunGraph(graph, inputs, {{TARGET(kHost)}, 1, false});
  const std::vector<Tensor> actual = Feed(predictor, inputs);
  for (size_t i = 0; i < expected.size(); ++i) {
    const std::string difference =
        check::Difference(actual[i], expected[i], {.absolute = 1e-6, .of_largest = tolerance});
    if (!difference.empty()) {
      return testing::AssertionFailure() << "output " << i << " " << difference;
    }
  }
  return testing::AssertionSuccess();
}

std::vector<StepReport> StepsOf(const Predictor& predictor, std::string_view op) {
  std::vector<StepReport> steps = predictor.Explain();
  std::erase_if(steps, [&](const StepReport& step) { return step.op != op; });
  return steps;
}

ErrorCode CodeOf(FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

std::vector<std::string> VectorIsas() {
  std::vector<std::string> isas;
  for (const CpuFeatures isa : {cpu::kSse2, cpu::kAvx2, cpu::kAvx512, cpu::kNeon}) {
    const std::string name = FeatureNames(isa);
    const auto is_for_it = [&](const KernelInfo* kernel) { return kernel->alias.ends_with(name); };
    const bool built = std::ranges::any_of(registry::KernelsOf("relu"), is_for_it);
    if (built && (ThisCpu().features & isa) != 0) isas.push_back(name);
  }
  return isas;
}

}  // namespace lite::test
