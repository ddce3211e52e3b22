#include "lite/formats/paddle_lite/scales.h"

#include <algorithm>

#include "lite/graph/eight_bit.h"

namespace lite::nb {
namespace {

bool AllEqual(const Tensor& numbers) {
  for (int64_t i = 1; i < numbers.numel(); ++i) {
    if (numbers.RealAt(i) != numbers.RealAt(0)) return false;
  }
  return true;
}

// The axis of a weight that has a scale for each index, or -1 if one scale serves all.
int ChannelAxis(Rewriter& op, const DDim& dims, const Tensor& scales) {
  if (AllEqual(scales)) return -1;
  const bool transposes =
      std::ranges::any_of(op.operation().attributes, [](const paddle::Argument& attribute) {
        return IsOneOf(attribute.name, "trans_y transpose_Y") && attribute.numbers &&
               attribute.numbers->RealAt(0) != 0;
      });
  int axis = -1;
  if (IsOneOf(op.type(), "conv2d depthwise_conv2d")) axis = 0;
  if (op.type().ends_with("conv2d_transpose")) axis = dims.rank() > 1 && dims[1] == 1 ? 0 : 1;
  if (IsOneOf(op.type(), "fc mul lookup_table lookup_table_v2")) axis = dims.rank() - 1;
  if (op.type().starts_with("matmul")) axis = dims.rank() - (transposes ? 2 : 1);
  LITE_SUPPORTS(axis >= 0 && axis < dims.rank() && dims[axis] == scales.numel(),
                "a weight of shape ", dims, " has ", scales.numel(),
                " scales, which is supported only for the output channels of a layer");
  return axis;
}

// For a weight that is narrow only to make the file smaller. Its scales may be negative.
void WidenWeight(Rewriter& op, const std::string& weight, const Tensor& scales) {
  const Tensor* steps = op.FindWeight(weight);
  LITE_ENSURE(steps != nullptr, "weight \"", weight, "\" is missing");
  if (steps->precision() == PRECISION(kFloat)) return;  // An earlier operator shares it.
  const int axis = ChannelAxis(op, steps->dims(), scales);
  Tensor wide(PRECISION(kFloat), steps->dims());
  const int64_t run = wide.numel() > 0 ? wide.dims().count(axis + 1) : 1;  // With one scale.
  float* values = wide.mutable_data<float>();
  for (int64_t i = 0; i < wide.numel(); ++i) {
    values[i] = static_cast<float>(steps->RealAt(i) * scales.RealAt(i / run % scales.numel()));
  }
  op.SetWeight(weight, wide);
}

// A new weight of the first `count` scales as Paddle states them: by the value of the largest step.
std::string NewLimits(Rewriter& op, const Tensor& scales, int64_t count, int bits) {
  Tensor limits(PRECISION(kFloat), {count});
  for (int64_t i = 0; i < count; ++i) {
    const double scale = scales.RealAt(i);
    LITE_ENSURE(scale >= 0 && scale < 1e30, "it has a scale of ", scale);
    limits.mutable_data<float>()[i] = static_cast<float>(scale * ((1 << (bits - 1)) - 1));
  }
  std::string name = op.NewName("scale");
  op.SetWeight(name, limits);
  return name;
}

void DequantizeWeight(Rewriter& op, std::string& weight, const Tensor& scales) {
  const int axis = ChannelAxis(op, op.FindWeight(weight)->dims(), scales);
  paddle::Operation& step = op.Before("dequantize_linear", weight, "Y");
  SetVariable(step.inputs, "Scale", NewLimits(op, scales, axis < 0 ? 1 : scales.numel(), 8));
  SetNumber(step, "quant_axis", axis);
}

void RoundActivation(Rewriter& op, std::string& variable, const Tensor& scales, double bits) {
  LITE_SUPPORTS(bits >= 2 && bits <= 16, "its bit_length is ", bits);
  paddle::Operation& step =
      op.Before("fake_quantize_dequantize_moving_average_abs_max", variable, "Out");
  SetVariable(step.inputs, "InScale", NewLimits(op, scales, 1, static_cast<int>(bits)));
  SetNumber(step, "bit_length", bits);
}

// Such as Output0_scale, NAME_quant_scale, and the NAME_fp16 that asks a kernel to narrow a weight.
bool IsAboutATensor(const paddle::Argument& attribute) {
  constexpr std::string_view kScale = "_scale";
  std::string_view name = attribute.name;
  if (!name.ends_with(kScale)) return name.ends_with("_fp16");
  name.remove_suffix(kScale.size());
  return name.ends_with("_quant") || (!name.empty() && name.back() >= '0' && name.back() <= '9');
}

}  // namespace

void SpellOutScales(Rewriter& op) {
  const bool is_int8 = op.TakeFlag("enable_int8");
  const double bits = is_int8 ? op.TakeNumber("bit_length", 8) : 8;
  for (paddle::Argument& input : op.operation().inputs) {
    for (size_t i = 0; i < input.variables.size(); ++i) {
      std::string& variable = input.variables[i];
      // The copy of a weight for a device has a longer name.
      const std::string origin = variable.substr(0, variable.find("/target_trans"));
      const paddle::Argument narrowed = op.Take(origin + "_quant_scale");
      if (narrowed.numbers) WidenWeight(op, origin, *narrowed.numbers);

      const Tensor* weight = op.FindWeight(origin);
      paddle::Argument scales = op.Take(StrCat(input.name, i, "_scale"));
      if (scales.empty() && IsOneOf(input.name, "Input X Filter W Y")) {  // As older files put it.
        scales = op.Take(weight != nullptr ? "weight_scale" : "input_scale");
      }
      if (!scales.numbers) continue;
      if (weight == nullptr) {
        // A float kernel's input may have a scale too, from a quantiser that only observed it.
        if (is_int8) RoundActivation(op, variable, *scales.numbers, bits);
      } else if (weight->precision() == PRECISION(kInt8) || (is_int8 && HoldsWholeSteps(*weight))) {
        variable = origin;  // The converter leaves the steps of some weights in float32.
        DequantizeWeight(op, variable, *scales.numbers);
      }
    }
  }
  // The scale of an output is also that of the input which reads it.
  std::erase_if(op.operation().attributes, IsAboutATensor);
  op.Drop("output_scale quantize_weight_bits");
}

}  // namespace lite::nb
