#include "lite/core/kernel_info.h"

#include <algorithm>

#include "lite/core/tailoring.h"

namespace lite {
namespace {

std::string RejectsType(const KernelInfo& kernel, const Slot& slot, const Tensor* tensor,
                        bool output) {
  if (tensor == nullptr || slot.data_unused) return {};
  const PrecisionType wanted = kernel.PlaceOf(slot, output).precision;
  if (wanted != PRECISION(kAny)) {
    if (wanted == tensor->precision()) return {};
    const bool bound_apart = !kernel.builtin && wanted != kernel.place.precision;
    return StrCat("needs ", wanted, " in ", slot.name, ", not ", tensor->precision(),
                  bound_apart
                      ? " (if that is a mistake, change the type that the registration binds it to)"
                      : "");
  }
  PrecisionSet implied = output || slot.own_type ? kAllTypes | SetOf(PRECISION(kAny)) : 0;
  if (output)
    implied |= SetOf(PRECISION(kBF16));  // Which only an attribute can then have asked for.
  if (((kernel.precisions | implied) & SetOf(tensor->precision())) != 0) return {};
  return StrCat("does not take ", tensor->precision(), " in ", slot.name);
}

// A kernel from outside may have been written when its operator had only so many inputs and
// attributes, and one element type in the first three. It knows the rest if it binds Length.
[[maybe_unused]] std::string RejectsLaterForm(const KernelInfo& kernel, const Operator& op,
                                              size_t inputs, size_t attributes) {
  if (std::ranges::count(kernel.bindings, "Length", &KernelInfo::Binding::slot) != 0) return {};
  const auto reason = [](std::string_view what) {
    return StrCat("needs to bind Length, as a sign that it honours ", what);
  };
  for (size_t i = 0; i < op.inputs().size(); ++i) {
    const Tensor* input = op.inputs()[i];
    if (input == nullptr) continue;
    const std::string_view name = SlotAt(op.fields().inputs(), i).name;
    if (i >= inputs) return reason(name);
    if (i < 3 && input->precision() != op.inputs()[0]->precision()) {
      return reason(StrCat(input->precision(), " in ", name));
    }
  }
  const Operator plain(op.info());
  for (size_t i = attributes; i < op.fields().attrs().size(); ++i) {
    const AttrField& field = op.fields().attrs()[i];
    if (ToString(field.Load()) != ToString(plain.fields().attrs()[i].Load())) {
      return reason(field.name);
    }
  }
  return {};
}

}  // namespace

[[gnu::visibility("default")]] std::string KernelInfo::FullName() const {
  return StrCat(op, "/", place, "/", alias);
}

Place KernelInfo::PlaceOf(const Slot& slot, bool output) const {
  if (slot.data_unused) return {place.target};
  Place wanted = {place.target, slot.own_type ? PRECISION(kAny) : place.precision,
                  slot.plain ? DATALAYOUT(kNCHW) : place.layout};
  for (const Binding& binding : bindings) {
    if (binding.output != output || binding.slot != slot.name) continue;
    wanted = binding.place;
    break;
  }
  if (slot.shapes_output) wanted.target = TARGET(kHost);  // InferShape reads it.
  return wanted;
}

bool KernelInfo::IsStrided(const Slot& slot) const {
  return slot.data_unused || std::ranges::count(strided, slot.name) != 0;
}

bool KernelInfo::IsPacked(const Slot& slot) const {
  return slot.data_unused || std::ranges::count(packed, slot.name) != 0;
}

bool KernelInfo::CanOverwrite(const Operator& op, size_t position) const {
  if (aliasing != Aliasing::kInPlace || op.info().data_dependent || op.outputs().empty() ||
      !SlotAt(op.fields().inputs(), position).overwritable) {
    return false;
  }
  const Tensor* input = op.inputs()[position];
  const Tensor* output = op.outputs()[0];
  return input != nullptr && output != nullptr && input->dims() == output->dims() &&
         input->precision() == output->precision() && input->layout() == output->layout();
}

std::string KernelInfo::Rejects(const Operator& op, CpuFeatures available) const {
  if ((features & ~available) != 0) return StrCat("needs ", FeatureNames(features & ~available));
  for (size_t i = 0; i < op.inputs().size(); ++i) {
    const Slot& slot = SlotAt(op.fields().inputs(), i);
    const Tensor* input = op.inputs()[i];
    std::string reason = RejectsType(*this, slot, input, false);
    if (!reason.empty()) return reason;
    // An empty constant may be huge along its other axes, and packing would loop over them.
    if (builtin && input != nullptr && input->is_constant() && input->numel() == 0 &&
        !slot.data_unused && IsPacked(slot)) {
      return StrCat("needs values in ", slot.name);
    }
  }
  for (size_t i = 0; i < op.outputs().size(); ++i) {
    std::string reason =
        RejectsType(*this, SlotAt(op.fields().outputs(), i), op.outputs()[i], true);
    if (!reason.empty()) return reason;
  }
  if constexpr (OARLOCK_KEEPS_OP("attention") || OARLOCK_KEEPS_OP("rotary_embedding")) {
    // The counts are those of version 0.1.0.
    std::string reason = builtin                          ? ""
                         : this->op == "attention"        ? RejectsLaterForm(*this, op, 6, 14)
                         : this->op == "rotary_embedding" ? RejectsLaterForm(*this, op, 3, 3)
                                                          : "";
    if (!reason.empty()) return reason;
  }
  for (const Condition& condition : conditions) {
    if (!condition.holds(op)) return StrCat("needs ", condition.need);
  }
  return {};
}

double KernelInfo::Cost(const Operator& op) const {
  if (cost) return cost(op);
  return aliasing == Aliasing::kView ? 0 : op.Flops();
}

}  // namespace lite
