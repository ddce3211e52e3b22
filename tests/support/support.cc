#include "tests/support/support.h"

#include <algorithm>
#include <string>

#include "lite/api/predictor.h"
#include "lite/check/compare.h"
#include "lite/core/cpu.h"
#include "lite/core/visit_type.h"

namespace lite::test {

Tensor F32(const DDim& dims, const std::vector<float>& values) {
  return Tensor::From(dims, values);
}

Tensor I64(const DDim& dims, const std::vector<int64_t>& values) {
  return Tensor::From(dims, values);
}

Tensor Typed(PrecisionType precision, const DDim& dims, const std::vector<double>& values) {
  Tensor tensor(precision, dims);
  LITE_ENSURE(static_cast<size_t>(tensor.numel()) == values.size(), tensor, " cannot hold ",
              values.size(), " values");
  VisitType<kAllTypes>(precision, [&]<class T>() {
    T* out = tensor.mutable_data<T>();
    for (const double value : values) *out++ = static_cast<T>(value);
  });
  return tensor;
}

Tensor Iota(const DDim& dims, float first) {
  Tensor tensor(PRECISION(kFloat), dims);
  for (float& value : tensor.mutable_values<float>()) value = first++;
  return tensor;
}

Tensor Random(const DDim& dims, uint32_t seed) {
  Tensor tensor(PRECISION(kFloat), dims);
  uint32_t state = seed * 2654435761U;
  for (float& value : tensor.mutable_values<float>()) {
    state = state * 1664525U + 1013904223U;
    value = static_cast<float>(state >> 8) * 0x1p-23F - 1;
  }
  return tensor;
}

Tensor WithLod(const Tensor& tensor, const std::vector<LoD::Level>& offsets) {
  Tensor result = tensor;
  result.set_lod(LoD::FromOffsets(offsets));
  return result;
}

Tensor Constant(const Tensor& tensor) {
  Tensor result = tensor;
  result.set_constant(true);
  return result;
}

std::vector<Tensor> RunGraph(const Graph& graph, const std::vector<Tensor>& inputs,
                             const RunOptions& options) {
  Config config;
  config.set_graph(graph);
  config.set_threads(options.threads);
  config.set_optimize(options.optimize);
  config.set_seed(1);
  std::vector<Place> places;
  places.reserve(options.targets.size());
  for (const TargetType target : options.targets) places.push_back({target});
  config.set_valid_places(places);

  Predictor predictor(config);
  for (size_t i = 0; i < inputs.size(); ++i) predictor.GetInput(i)->CopyFrom(inputs[i]);
  predictor.Run();
  std::vector<Tensor> outputs(predictor.outputs().size());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i].CopyFrom(*predictor.GetOutput(i));
  return outputs;
}

std::vector<Tensor> RunMulti(std::string_view op, const std::vector<Tensor>& inputs, size_t outputs,
                             const Attributes& attributes) {
  Graph graph;
  std::vector<ValueId> arguments;
  std::vector<Tensor> fed;
  for (const Tensor& input : inputs) {
    if (input.precision() == PRECISION(kAny)) {
      arguments.push_back(kNoValue);
    } else if (input.is_constant()) {
      arguments.push_back(graph.AddConstant(input));
    } else {
      arguments.push_back(graph.AddInput(StrCat("input_", arguments.size())));
      fed.push_back(input);
    }
  }
  for (const ValueId result : graph.AddMulti(op, arguments, outputs, attributes)) {
    graph.AddOutput(StrCat("output_", graph.outputs().size()), result);
  }

  std::vector<Tensor> host = RunGraph(graph, fed, {{TARGET(kHost)}, 1, false});
  for (const TargetType target : AvailableTargets()) {
    if (target == TARGET(kHost)) continue;
    const std::vector<Tensor> other = RunGraph(graph, fed, {{target}, 1, false});
    for (size_t i = 0; i < outputs; ++i) {
      EXPECT_TRUE(Near(other[i], host[i], 1e-4))
          << "in output " << i << " of " << op << " on " << ToString(target) << " against host";
    }
  }
  return host;
}

Tensor RunOp(std::string_view op, const std::vector<Tensor>& inputs, const Attributes& attributes) {
  return RunMulti(op, inputs, 1, attributes)[0];
}

testing::AssertionResult Near(const Tensor& actual, const Tensor& expected, double tolerance) {
  const std::string difference = check::Difference(actual, expected, {tolerance, tolerance});
  if (difference.empty()) return testing::AssertionSuccess();
  std::vector<double> values(static_cast<size_t>(std::min<int64_t>(actual.numel(), 64)));
  for (size_t i = 0; i < values.size(); ++i) values[i] = actual.RealAt(static_cast<int64_t>(i));
  return testing::AssertionFailure() << StrCat("the tensor ", difference, "; it begins ", values);
}

testing::AssertionResult Same(const Tensor& actual, const Tensor& expected) {
  return Near(actual, expected, 0);
}

testing::AssertionResult Throws(FunctionRef<void()> action, std::string_view text) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(text) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the error lacks \"" << text << "\": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace lite::test
