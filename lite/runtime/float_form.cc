#include "lite/runtime/float_form.h"

#include <algorithm>
#include <string_view>

#include "lite/core/registry.h"
#include "lite/graph/eight_bit.h"

namespace lite {
namespace {

constexpr std::string_view kEightBitOps[] = {"quantized_conv",   "quantized_conv_transpose",
                                             "quantized_matmul", "quantized_pool",
                                             "quantized_add",    "requantize"};

// Moves the attributes of a fused activation to an operator of its own.
FloatForm::Call SplitActivation(Attributes& attributes) {
  const std::string kind = attributes.GetString("act", "none");
  FloatForm::Call call;
  call.op = registry::FindOp(kind == "none" ? "scale" : kind == "clip" ? "clamp" : kind);
  attributes.Erase("act");
  for (const std::string name : {"alpha", "beta", "scale", "shift"}) {
    call.attributes.Set(name, attributes.GetFloat("act_" + name, name == "scale" ? 1 : 0));
    attributes.Erase("act_" + name);
  }
  return call;
}

FloatForm::Operand OperandOf(const Operator& op, std::string_view name) {
  const std::vector<Slot>& slots = op.fields().inputs();
  FloatForm::Operand operand;
  for (int i = 0; i < std::ssize(slots); ++i) {
    if (!slots[i].name.starts_with(name)) continue;
    const std::string_view part = slots[i].name.substr(name.size());
    operand.coded |= part == "Scale";
    if (i >= std::ssize(op.inputs()) || op.inputs()[i] == nullptr) continue;
    (part == "Scale" ? operand.scale : part == "Zero" ? operand.zero : operand.values) = i;
  }
  return operand;
}

}  // namespace

std::optional<FloatForm> FloatForm::Of(const Operator& op, const Attributes& attributes) {
  const std::string_view name = op.info().name;
  if (std::ranges::count(kEightBitOps, name) == 0) return std::nullopt;
  FloatForm form;
  form.call.attributes = attributes;
  if (name == "requantize") {
    form.call = SplitActivation(form.call.attributes);
  } else {
    form.call.op = registry::FindOp(name.substr(name.find('_') + 1));
    if (name == "quantized_add" && !attributes.empty()) {
      form.activation = SplitActivation(form.call.attributes);
      if (form.activation.op == nullptr) return std::nullopt;
    }
  }
  if (form.call.op == nullptr) return std::nullopt;

  for (const std::string_view slot : {"X", "W", "Y", "Bias", "Residual"}) {
    if (std::ranges::count(op.fields().inputs(), slot, &Slot::name) == 0) continue;
    Operand operand = OperandOf(op, slot);
    operand.coded &= operand.values >= 0;
    operand.axis = FilterAxis(name, attributes);
    for (const int part : {operand.scale, operand.zero}) {
      if (part >= 0 && op.inputs()[part]->rank() > 1) return std::nullopt;
    }
    form.operands.push_back(operand);
  }
  form.result = OperandOf(op, "Out");
  const bool converts = registry::FindOp("dequantize") != nullptr &&
                        (form.result.zero < 0 || registry::FindOp("quantize") != nullptr);
  return converts ? std::optional(form) : std::nullopt;
}

}  // namespace lite
