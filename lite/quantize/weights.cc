#include "lite/quantize/weights.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "lite/runtime/lowering/widen.h"

namespace lite::quantizer {
namespace {

// Neighbouring inputs are alike, so the rounding errors of a window's taps mostly act through their
// sum. This brings it within half a step, by rounding those nearest to a tie the other way.
void BalanceRounding(const float* weights, float scale, std::span<int8_t> steps) {
  const auto excess = [&](size_t i) { return static_cast<float>(steps[i]) - weights[i] / scale; };
  float total = 0;
  for (size_t i = 0; i < steps.size(); ++i) total += excess(i);
  const int sign = total < 0 ? -1 : 1;
  for (int64_t turns = std::lrint(std::abs(total)); turns > 0; --turns) {
    const auto gain = [&](size_t i) {
      return steps[i] == -127 * sign ? -1 : static_cast<float>(sign) * excess(i);
    };
    size_t best = 0;
    for (size_t i = 1; i < steps.size(); ++i) best = gain(i) > gain(best) ? i : best;
    if (gain(best) > 0) steps[best] = static_cast<int8_t>(steps[best] - sign);
  }
}

// Neighbours on a constant, a ramp, an exponential or a sinusoid of any frequency all obey
// (a + c) / b = (b + d) / c. The margin allows for a table that was once stored in 16 bits.
bool LieOnOneCurve(double a, double b, double c, double d) {
  return std::abs((a + c) * c - (b + d) * b) <= 0.01 * (a * a + b * b + c * c + d * d);
}

// Whether most runs of four values along the axis lie on a curve. Learned weights are like noise,
// of which about one run in fifty does.
bool FollowsFormula(const Tensor& table, int axis) {
  constexpr int64_t kLeastLength = 8;  // Shorter axes are a filter's taps, which may be smooth.
  const int64_t length = table.dims()[axis];
  if (length < kLeastLength) return false;
  const int64_t step = table.dims().count(axis + 1);
  int64_t lead = 0;  // Of the runs that do over those that do not.
  for (int64_t first = 0; first < table.numel(); first += length * step) {
    const float* x = table.data<float>() + first;
    for (int64_t i = 0; i < (length - 3) * step; ++i) {
      lead += LieOnOneCurve(x[i], x[i + step], x[i + 2 * step], x[i + 3 * step]) ? 1 : -1;
    }
  }
  return lead > 0;
}

}  // namespace

const Tensor* FiniteFloats(const Graph& graph, ValueId id) {
  const Tensor* tensor = graph.constant(id);
  return tensor != nullptr && tensor->precision() == PRECISION(kFloat) && tensor->numel() > 0 &&
                 std::ranges::all_of(tensor->values<float>(),
                                     [](float x) { return std::isfinite(x); })
             ? tensor
             : nullptr;
}

const Tensor* LearnedFloats(const Graph& graph, ValueId id) {
  const Tensor* tensor = FiniteFloats(graph, id);
  if (tensor == nullptr || std::ranges::any_of(tensor->values<float>(), [](float x) {
        return std::abs(x) > kLargestWeight;
      })) {
    return nullptr;
  }
  for (int axis = 0; axis < tensor->rank(); ++axis) {
    if (FollowsFormula(*tensor, axis)) return nullptr;
  }
  return tensor;
}

void ComputeInFloat32(Graph& graph, const PassOptions& options) {
  if (WidenTypes(graph, KernelSelection(), options.limits)) Optimize(graph, options);
}

Int8Weights ToInt8(const Tensor& weights, int axis, bool is_conv) {
  const int64_t channels = axis < 0 ? 1 : weights.dims()[axis];
  const int64_t inner = weights.dims().count(axis + 1);
  Int8Weights result = {Tensor(PRECISION(kInt8), weights.dims()),
                        Tensor(PRECISION(kFloat), {channels})};
  const auto* w = weights.data<float>();
  const std::span<float> scales = result.scales.mutable_values<float>();
  for (int64_t i = 0; i < weights.numel(); ++i) {
    float& scale = scales[i / inner % channels];
    scale = std::max({scale, std::abs(w[i]) / 127, 1e-30F});
  }
  auto* steps = result.steps.mutable_data<int8_t>();
  for (int64_t i = 0; i < weights.numel(); ++i) {
    steps[i] = static_cast<int8_t>(std::lrint(w[i] / scales[i / inner % channels]));
  }
  const int64_t taps = is_conv ? weights.dims().count(2) : 1;
  for (int64_t i = 0; taps > 1 && i < weights.numel(); i += taps) {
    BalanceRounding(w + i, scales[i / inner], {steps + i, static_cast<size_t>(taps)});
  }
  return result;
}

ValueId AddDequantized(Graph& graph, const Int8Weights& weights, int axis,
                       const std::string& name) {
  return graph.Add("dequantize",
                   {graph.AddConstant(weights.steps), graph.AddConstant(weights.scales)},
                   {{"axis", std::max(axis, 0)}}, name + "/weights");
}

}  // namespace lite::quantizer
