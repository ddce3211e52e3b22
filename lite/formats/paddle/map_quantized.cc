// What PaddleSlim adds to a model. Paddle holds the steps as floats. Those that fit a byte go
// through quantize and dequantize, so that the passes can make 8-bit operators. A value exactly
// between two steps always goes to the even one.

#include "lite/formats/paddle/map_quantized.h"

#include "lite/formats/paddle/scope.h"
#include "lite/graph/eight_bit.h"

namespace lite::paddle {
namespace {

// The largest step.
double RangeOf(int64_t bits) {
  LITE_ENSURE(bits >= 2 && bits <= 16, "the bit length is ", bits, ", but must be from 2 to 16");
  return (1 << (bits - 1)) - 1;
}

Attributes Along(int64_t axis) { return {{"axis", axis}}; }

// `scale` is the value of the largest step: one, or one for each index of `axis`.
struct Steps {
  ValueId Size(Op& op) const {
    return op.Add("div", {op.Add("max", {scale, op.Scalar(1e-30)}), op.Scalar(range)});
  }

  ValueId scale;
  int64_t axis;
  double range;
};

enum class Reach : uint8_t {
  kWithinScale,  // No value is larger than the scale.
  kSymmetric,
  kOneMoreBelow,
};

// The steps of x; with `restores`, what they stand for.
ValueId Quantized(Op& op, ValueId x, const Steps& steps, Reach reach, bool restores) {
  const ValueId size = steps.Size(op);
  const double lowest = reach == Reach::kOneMoreBelow ? -steps.range - 1 : -steps.range;
  const bool clips = reach != Reach::kWithinScale && lowest != INT8_MIN;
  if (steps.range > INT8_MAX || (clips && steps.axis >= 0)) {
    const ValueId rounded =
        op.Add("round", {op.Add("clamp", {op.Add("div", {x, size}, Along(steps.axis))},
                                {{"alpha", lowest}, {"beta", steps.range}})});
    return restores ? op.Add("mul", {rounded, size}, Along(steps.axis)) : rounded;
  }
  if (clips) x = op.Add("clip", {x, op.Add("mul", {size, op.Scalar(lowest)}), steps.scale});
  const ValueId bytes = op.Add("quantize", {x, size}, {{"axis", steps.axis}, {"type", "int8"}});
  return op.Add("dequantize", {bytes, restores ? size : kNoValue}, Along(steps.axis));
}

ValueId Dequantized(Op& op, ValueId x, const Steps& steps) {
  return op.Add("mul", {x, op.Add("div", {steps.scale, op.Scalar(steps.range)})},
                Along(steps.axis));
}

// What the steps in X stand for. Weights stay bytes if they can.
ValueId DequantizedX(Op& op, const Steps& steps) {
  const ValueId x = op.Input("X");
  const Tensor* weights = op.graph().constant(x);
  if (weights != nullptr &&
      (weights->precision() == PRECISION(kInt8) || HoldsWholeSteps(*weights))) {
    return op.Add("dequantize", {op.Cast(x, PRECISION(kInt8)), steps.Size(op)}, Along(steps.axis));
  }
  const bool is_float = weights == nullptr && op.DeclaredPrecision("X") == PRECISION(kFloat);
  return Dequantized(op, is_float ? x : op.Cast(x, PRECISION(kFloat)), steps);
}

void IgnoreTrainingState(Op& op) { op.Ignore("InAccum InState Iter moving_rate window_size"); }

}  // namespace

void RestoreQuantizedWeights(Op& op) {
  constexpr std::string_view kEnding = "_quant_scale";
  for (const Argument& scales : op.operation().attributes) {
    if (!scales.name.ends_with(kEnding) || !scales.numbers) continue;
    const std::string variable = scales.name.substr(0, scales.name.size() - kEnding.size());
    const ValueId steps = op.scope().Read(variable);
    const Tensor* stored = op.graph().constant(steps);
    // Weights that two layers share are restored by the first. The tool's test model has floats.
    if (stored == nullptr || (SetOf(stored->precision()) & kIntegerTypes) == 0) continue;
    const bool by_filter = op.type().ends_with("conv2d");
    const ValueId sizes = op.graph().AddConstant(
        Converted(*scales.numbers, PRECISION(kFloat), scales.numbers->dims()));
    op.scope().Assign(variable, op.Add("mul", {op.Cast(steps, PRECISION(kFloat)), sizes},
                                       Along(by_filter ? 0 : -1)));
  }
}

REGISTER_PADDLE_OP(observer, "moving_average_abs_max_scale", "X InAccum InState > Out") {
  IgnoreTrainingState(op);
  op.Return(op.Input("X"));
}

// Without InScale, the scale is the largest magnitude of X or of each of its channels.
REGISTER_PADDLE_OP(fake_quantize,
                   "fake_quantize_abs_max fake_quantize_range_abs_max "
                   "fake_quantize_moving_average_abs_max fake_channel_wise_quantize_abs_max "
                   "fake_quantize_dequantize_abs_max "
                   "fake_quantize_dequantize_moving_average_abs_max "
                   "fake_channel_wise_quantize_dequantize_abs_max",
                   "X InScale InAccum InState > Out OutScale") {
  IgnoreTrainingState(op);
  const ValueId x = op.Input("X");
  const double range = RangeOf(op.Int("bit_length", 8));
  int64_t axis = -1;
  Ints others;
  if (op.type().starts_with("fake_channel_wise")) {
    const int rank = op.DeclaredRank("X");
    axis = NormalizeAxis(op.Int("quant_axis", 0), rank);
    for (int i = 0; i < rank; ++i) {
      if (i != axis) others.push_back(i);
    }
  }
  const ValueId scale = op.Reshape(
      op.Has("InScale") ? op.Input("InScale")
                        : op.Add("reduce_max", {op.Add("abs", {x})},
                                 {{"axes", others}, {"noop_with_empty_axes", axis >= 0}}),
      {-1});
  const Reach given = op.Int("round_type", 1) != 0 ? Reach::kSymmetric : Reach::kOneMoreBelow;
  const bool restores = op.type().find("dequantize") != std::string_view::npos;
  op.Return(Quantized(op, x, {scale, axis, range}, op.Has("InScale") ? given : Reach::kWithinScale,
                      restores));
  op.Output("OutScale", {scale});
}

REGISTER_PADDLE_OP(fake_dequantize, "fake_dequantize_max_abs", "X Scale > Out") {
  op.Return(DequantizedX(op, {op.Input("Scale"), -1, op.Real("max_range", 127)}));
}

// One list of scales is for weights. With a second scale, X is the output of a layer.
REGISTER_PADDLE_OP(fake_dequantize_channels, "fake_channel_wise_dequantize_max_abs",
                   "X Scales > Out") {
  const std::vector<ValueId> scales = op.Inputs("Scales");
  const Ints bits = op.IntList("quant_bits");
  LITE_ENSURE(scales.size() <= 2 && bits.size() >= scales.size(),
              "needs one or two Scales, and quant_bits for each");
  const int64_t weight_axis = op.Int("quant_axis", 0);
  const int64_t output_axis = op.Int("x_num_col_dims", 1);
  const ValueId out = DequantizedX(
      op, {scales[0], scales.size() == 1 ? weight_axis : output_axis, RangeOf(bits[0])});
  op.Return(scales.size() == 1 ? out : Dequantized(op, out, {scales[1], -1, RangeOf(bits[1])}));
}

// Paddle's own kernels take no notice of the zero point.
REGISTER_PADDLE_OP(quantize_linear, "quantize_linear dequantize_linear",
                   "X Scale ZeroPoint InAccum InState > Y") {
  IgnoreTrainingState(op);
  op.Ignore("ZeroPoint");
  const double range = RangeOf(op.Int("bit_length", 8));
  LITE_SUPPORTS(op.Real("qmax", range) == range && op.Real("qmin", -range) >= -range - 1,
                "only signed integer ranges are supported");
  const int64_t axis = op.Int("quant_axis", 0);
  const Reach reach = op.Int("round_type", 0) != 0 ? Reach::kSymmetric : Reach::kOneMoreBelow;
  const ValueId scale = op.Reshape(op.Input("Scale"), {-1});
  if (op.Flag("only_observer")) return op.Return(op.Input("X"));
  op.Return(op.type() == "quantize_linear"
                ? Quantized(op, op.Input("X"), {scale, axis, range}, reach, false)
                : DequantizedX(op, {scale, axis, range}));
}

}  // namespace lite::paddle
