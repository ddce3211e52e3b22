#include "tests/fuzz/exercise.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lite/api/generator.h"
#include "lite/api/predictor.h"
#include "lite/core/registry.h"
#include "lite/runtime/report.h"

namespace lite::fuzz {
namespace {

constexpr Limits kLimits = {.max_memory_bytes = 2 << 20, .max_nodes = 2000, .max_nesting = 8};
constexpr std::chrono::milliseconds kTimeout(50);

// Passes over honest hard work, which would only slow the search.
class WorkLimit : public StepObserver {
  void Before(const Event& event) override {
    if (event.op.Flops() > 4e6) LITE_THROW(kCancelled, "too much work");
  }
  void After(const Event& /*event*/) override {}
};

Tensor Zeros(PrecisionType precision, const DDim& dims) {
  Tensor tensor;
  tensor.set_precision(precision);
  tensor.Resize(dims);
  if (tensor.bytes() > kLimits.max_memory_bytes) LITE_THROW(kLimit, "an input is too large");
  return {precision, dims};
}

// One longer on every axis that may change.
Tensor Grown(const Tensor& input, const TensorInfo& declared) {
  DDim dims = input.dims();
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (declared.dims ? (*declared.dims)[axis] < 0 : axis != 1) ++dims[axis];
  }
  if (dims == input.dims()) return input;
  Tensor grown = Zeros(input.precision(), dims);
  for (const LoD::Level& level : input.lod()) grown.mutable_lod()->AddLevel() = level;
  if (input.lod().size() == 1) {
    LoD::Level offsets = input.lod()[0];
    offsets.push_back(dims[0]);
    grown.set_lod(LoD::FromOffsets({offsets}));
  }
  return grown;
}

// Turns the constants that stand for inputs into inputs, and returns what to feed them all.
std::vector<Tensor> TakeInputs(Graph& graph) {
  std::vector<Tensor> inputs;
  for (const ValueId id : graph.inputs()) inputs.push_back(SampleFor(graph.value(id)));
  for (ValueId id = 0; id < std::ssize(graph.values()); ++id) {
    Value& value = graph.value(id);
    if (value.constant == nullptr || std::ranges::count(kInputNames, value.name) == 0) continue;
    inputs.push_back(*std::exchange(value.constant, nullptr));
    graph.inputs().push_back(id);
    DDim dims = inputs.back().dims();
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (value.name == "input:open" && axis != 1) dims[axis] = -1;
    }
    value.dims = value.name == "input:any" ? std::nullopt : std::optional(dims);
  }
  return inputs;
}

// The outputs' types and shapes, or "invalid". Nothing if a limit ended the run.
std::optional<std::string> Outcome(Predictor& predictor, const std::vector<Tensor>& inputs) {
  try {
    for (size_t i = 0; i < inputs.size(); ++i) predictor.GetInput(i)->CopyFrom(inputs[i]);
    predictor.Run();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kLimit || error.code() == ErrorCode::kCancelled) return {};
    return "invalid";
  }
  std::string outcome;
  for (size_t i = 0; i < predictor.outputs().size(); ++i) {
    outcome += ToString(predictor.TakeOutput(i));  // Which reads all its bytes.
  }
  return outcome;
}

}  // namespace

Config ConfigFor(std::string_view model, std::string_view params) {
  Config config;
  config.set_model_view({std::as_bytes(std::span(model)), nullptr},
                        {std::as_bytes(std::span(params)), nullptr});
  config.set_limits(kLimits);
  config.set_seed(1);
  config.set_load_timeout(20 * kTimeout);
  return config;
}

Graph Import(std::string_view model, std::string_view params) {
  Config config = ConfigFor(model, params);
  config.set_optimize(false);
  Graph graph = LoadGraph(config);
  // In an allocation of its own, a tensor has the sanitizer's guards round it.
  for (ValueId id = 0; id < std::ssize(graph.values()); ++id) {
    if (Tensor* constant = graph.value(id).constant.get()) {
      *constant = constant->Clone();
      constant->set_constant(true);
    }
  }
  return graph;
}

Tensor SampleFor(const Value& input) {
  DDim dims = input.dims.value_or(DDim{2, 3});
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    // Paddle's importer names a size that it leaves open "~224".
    const bool hinted = axis < input.dim_names.size() && input.dim_names[axis].starts_with('~');
    if (dims[axis] >= 0) continue;
    dims[axis] = hinted ? std::strtoll(&input.dim_names[axis][1], nullptr, 10) : 4;
  }
  Tensor sample =
      Zeros(input.precision == PRECISION(kAny) ? PRECISION(kFloat) : input.precision, dims);
  if (!dims.empty()) {
    const auto rows = static_cast<uint64_t>(dims[0]);
    sample.set_lod(LoD::FromOffsets({{0, rows / 2, rows}}));
  }
  return sample;
}

void Exercise(Graph graph, bool optimize) {
  const std::vector<Tensor> inputs = TakeInputs(graph);
  const auto wants = [&](std::string_view setting) {
    return !graph.outputs().empty() && graph.outputs()[0].name.find(setting) != std::string::npos;
  };
  Config config = ConfigFor({});
  config.set_graph(graph);
  config.set_optimize(optimize && !wants("+plain"));
  if (wants("+host")) config.set_valid_places({{TARGET(kHost)}});
#ifdef OARLOCK_WITH_X86
  if (wants("+older")) config.set_isa("sse2");
#endif
  if (wants("+threads")) config.set_threads(2);

  WorkLimit work_limit;
  Predictor predictor(config);
  predictor.set_timeout(kTimeout);
  predictor.set_observer(&work_limit);
  const std::optional<std::string> first = Outcome(predictor, inputs);

  std::vector<Tensor> others;
  others.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    others.push_back(Grown(inputs[i], predictor.inputs()[i]));
  }
  Outcome(predictor, others);

  const std::optional<std::string> last = Outcome(predictor, inputs);
  const auto is_impure = [](const Node& node) { return registry::GetOp(node.op).impure; };
  if (first && last && *first != *last && std::ranges::none_of(graph.nodes(), is_impure)) {
    std::fprintf(stderr, "ERROR: the same inputs gave %s and then %s\n", first->c_str(),
                 last->c_str());
    std::abort();
  }
}

void ExerciseGenerator(const Config& config) {
  WorkLimit work_limit;
  Generator generator(config);
  generator.set_observer(&work_limit);
  const std::vector<int64_t> prompt = {1, 0, 2, 1, 0};
  generator.Generate(prompt, {.max_new_tokens = 2});
  generator.Generate(
      prompt, {.max_new_tokens = 2, .temperature = 1, .top_p = 0.9, .seed = 1, .resume = true});
}

}  // namespace lite::fuzz
