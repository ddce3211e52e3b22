// Paddle's quantised models. A scale there is the largest magnitude, which 127 steps reach.

#include <algorithm>

#include "lite/formats/paddle/mapping.h"

namespace lite::paddle {
namespace {

constexpr std::string_view kTrainingOnly = "InAccum InState Iter moving_rate window_size";

// The steps from zero to the largest magnitude.
double StepsOf(int64_t bits) {
  LITE_SUPPORTS(bits >= 2 && bits <= 8, "bit_length is ", bits, ", but only 2 to 8 are supported");
  return (1 << (bits - 1)) - 1;
}

ValueId StepOf(Op& op, ValueId largest, double steps) {
  return op.Add("div", {op.Add("max", {largest, op.Scalar(1e-30)}), op.Scalar(steps)});
}

// X as int8, which the older operators keep symmetric.
ValueId SymmetricSteps(Op& op, ValueId largest, ValueId step) {
  const ValueId x = op.Add("clip", {op.Input("X"), op.Add("neg", {largest}), largest});
  return op.Add("quantize", {x, step}, {{"type", "int8"}});
}

}  // namespace

REGISTER_PADDLE_OP(linear, "quantize_linear dequantize_linear",
                   "X Scale ZeroPoint InAccum InState > Y") {
  // Paddle's kernels ignore the zero point too. The rounding types differ only at exact ties.
  op.Ignore(kTrainingOnly);
  op.Ignore("ZeroPoint round_type");
  const int64_t bits = op.Int("bit_length", 8);
  const int64_t axis = op.Int("quant_axis", 0);
  const int64_t low = op.Int("qmin", -128);
  const int64_t high = op.Int("qmax", 127);
  const ValueId largest = op.Input("Scale");
  const ValueId x = op.Input("X");
  if (op.Flag("only_observer")) {
    op.Emit("identity", {x});
    return;
  }
  LITE_SUPPORTS(bits == 8 && low == -128 && high == 127, "only 8-bit quantisation is supported");
  const ValueId step = StepOf(op, largest, 127);
  if (op.type() == "quantize_linear") {
    op.Emit("quantize", {x, step}, {{"axis", axis}, {"type", "int8"}});
  } else {
    op.Emit("dequantize", {op.Cast(x, PRECISION(kInt8)), step}, {{"axis", axis}});
  }
}

REGISTER_PADDLE_OP(fake_quantize,
                   "fake_quantize_abs_max fake_quantize_range_abs_max "
                   "fake_quantize_moving_average_abs_max fake_quantize_dequantize_abs_max "
                   "fake_quantize_dequantize_moving_average_abs_max",
                   "X InScale InAccum InState > Out OutScale") {
  op.Ignore(kTrainingOnly);
  op.Ignore("round_type");
  ValueId largest = op.OptionalInput("InScale");
  if (largest == kNoValue) {
    largest = op.Reshape(op.Add("reduce_max", {op.Add("abs", {op.Input("X")})}), {1});
  }
  const ValueId step = StepOf(op, largest, StepsOf(op.Int("bit_length", 8)));
  const ValueId steps = SymmetricSteps(op, largest, step);
  const bool undone = op.type().starts_with("fake_quantize_dequantize");
  op.Emit("dequantize", {steps, undone ? step : kNoValue});
  if (op.OutputCount("OutScale") != 0) op.Output("OutScale", {largest});
}

REGISTER_PADDLE_OP(fake_channel_wise, "fake_channel_wise_quantize_dequantize_abs_max",
                   "X > Out OutScale") {
  op.Ignore("round_type");
  const int64_t axis = op.Int("quant_axis", 0);
  Ints others;
  for (int other = 0; other < op.DeclaredRank("X"); ++other) {
    if (other != axis) others.push_back(other);
  }
  const ValueId largest =
      op.Add("reduce_max", {op.Add("abs", {op.Input("X")})},
             {{"axes", others}, {"keep_dims", false}, {"noop_with_empty_axes", true}});
  const ValueId step = StepOf(op, largest, StepsOf(op.Int("bit_length", 8)));
  const ValueId steps =
      op.Add("quantize", {op.Input("X"), step}, {{"axis", axis}, {"type", "int8"}});
  op.Emit("dequantize", {steps, step}, {{"axis", axis}});
  if (op.OutputCount("OutScale") != 0) op.Output("OutScale", {largest});
}

REGISTER_PADDLE_OP(fake_dequantize, "fake_dequantize_max_abs", "X Scale > Out") {
  const ValueId factor = op.Add("div", {op.Input("Scale"), op.Scalar(op.Real("max_range", 127))});
  op.Emit("mul", {op.Cast(op.Input("X"), PRECISION(kFloat)), factor});
}

// With one scale, X is weights. With two, it is their product with an input that has the second.
REGISTER_PADDLE_OP(fake_channel_wise_dequantize, "fake_channel_wise_dequantize_max_abs",
                   "X Scales > Out") {
  const std::vector<ValueId> scales = op.Inputs("Scales");
  Ints bits = op.IntList("quant_bits");
  if (bits.empty()) bits = {8};
  LITE_ENSURE(bits.size() == scales.size() && scales.size() <= 2,
              "needs one or two Scales, and as many quant_bits");
  const int64_t weight_axis = op.Int("quant_axis", 0);
  const int64_t product_axis = std::max<int64_t>(op.Int("x_num_col_dims", 1), 1);
  ValueId factor = op.Add("div", {scales[0], op.Scalar(StepsOf(bits[0]))});
  if (scales.size() == 2) {
    factor = op.Add("mul", {factor, op.Add("div", {scales[1], op.Scalar(StepsOf(bits[1]))})});
  }
  op.Emit("mul", {op.Cast(op.Input("X"), PRECISION(kFloat)), factor},
          {{"axis", scales.size() == 2 ? product_axis : weight_axis}});
}

REGISTER_PADDLE_OP(observer, "moving_average_abs_max_scale", "X InAccum InState > Out") {
  op.Ignore(kTrainingOnly);
  const ValueId x = op.Input("X");
  if (op.OutputCount("Out") != 0) op.Emit("identity", {x});
}

}  // namespace lite::paddle
