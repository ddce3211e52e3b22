// What PaddleSlim adds to a model. The rounding is simulated in floats, as Paddle's own CPU kernels
// do it, except that a value exactly between two steps always goes to the even one.

#include "lite/formats/paddle/mapping.h"

namespace lite::paddle {
namespace {

// The largest step.
double RangeOf(int64_t bits) {
  LITE_ENSURE(bits >= 2 && bits <= 16, "the bit length is ", bits, ", but must be from 2 to 16");
  return (1 << (bits - 1)) - 1;
}

Attributes Along(int64_t axis) { return {{"axis", axis}}; }

// `scale` is the value of the largest step: one, or one for each index of `axis`.
ValueId Quantized(Op& op, ValueId x, ValueId scale, int64_t axis, double range, bool symmetric) {
  const ValueId safe = op.Add("max", {scale, op.Scalar(1e-30)});
  const ValueId steps = op.Add("mul", {x, op.Add("div", {op.Scalar(range), safe})}, Along(axis));
  return op.Add("round", {op.Add("clamp", {steps},
                                 {{"alpha", symmetric ? -range : -range - 1}, {"beta", range}})});
}

ValueId Dequantized(Op& op, ValueId x, ValueId scale, int64_t axis, double range) {
  return op.Add("mul", {x, op.Add("div", {scale, op.Scalar(range)})}, Along(axis));
}

ValueId Floats32(Op& op, std::string_view slot) {
  const bool is_float = op.DeclaredPrecision(slot) == PRECISION(kFloat);
  return is_float ? op.Input(slot) : op.Cast(op.Input(slot), PRECISION(kFloat));
}

void IgnoreTrainingState(Op& op) { op.Ignore("InAccum InState Iter moving_rate window_size"); }

}  // namespace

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
  const ValueId steps = Quantized(op, x, scale, axis, range, op.Int("round_type", 1) != 0);
  const bool restores = op.type().find("dequantize") != std::string_view::npos;
  op.Return(restores ? Dequantized(op, steps, scale, axis, range) : steps);
  op.Output("OutScale", {scale});
}

REGISTER_PADDLE_OP(fake_dequantize, "fake_dequantize_max_abs", "X Scale > Out") {
  op.Return(Dequantized(op, Floats32(op, "X"), op.Input("Scale"), -1, op.Real("max_range", 127)));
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
  const ValueId out = Dequantized(op, Floats32(op, "X"), scales[0],
                                  scales.size() == 1 ? weight_axis : output_axis, RangeOf(bits[0]));
  op.Return(scales.size() == 1 ? out : Dequantized(op, out, scales[1], -1, RangeOf(bits[1])));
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
  const bool symmetric = op.Int("round_type", 0) != 0;
  const ValueId scale = op.Reshape(op.Input("Scale"), {-1});
  if (op.Flag("only_observer")) return op.Return(op.Input("X"));
  op.Return(op.type() == "quantize_linear"
                ? Quantized(op, op.Input("X"), scale, axis, range, symmetric)
                : Dequantized(op, Floats32(op, "X"), scale, axis, range));
}

}  // namespace lite::paddle
