#include "lite/runtime/lowering/precision.h"

#include <algorithm>

#include "lite/core/registry.h"

namespace lite {
namespace {

// As opposed to a kernel that moves elements of any type.
bool IsWrittenFor(const KernelInfo& kernel, PrecisionType narrow) {
  if (kernel.place.precision != PRECISION(kAny)) return kernel.place.precision == narrow;
  const PrecisionSet both = SetOf(narrow, ElementTypeOf(narrow).wider);
  return (kernel.precisions & both) == SetOf(narrow) ||
         std::ranges::any_of(kernel.bindings, [&](const KernelInfo::Binding& binding) {
           return binding.place.precision == narrow;
         });
}

// The same operator, with each input cast to the type that `target` gives, unless that is kAny.
std::optional<PrecisionForm> CastForm(
    const Operator& op, const Attributes& attributes,
    FunctionRef<PrecisionType(const Slot&, PrecisionType)> target) {
  PrecisionForm form{op.info().name, attributes};
  bool casts = false;
  for (int i = 0; i < std::ssize(op.inputs()); ++i) {
    PrecisionForm::Operand& operand = form.operands.emplace_back(PrecisionForm::Operand{i});
    if (op.inputs()[i] == nullptr) continue;
    const PrecisionType to = target(SlotAt(op.fields().inputs(), i), op.inputs()[i]->precision());
    if (to == PRECISION(kAny)) continue;
    operand.conversion = {"cast", {{"to", ToString(to)}}};
    casts = true;
  }
  return casts ? std::optional(form) : std::nullopt;
}

std::optional<PrecisionForm> WideForm(const Operator& op, const Attributes& attributes) {
  return CastForm(op, attributes,
                  [](const Slot&, PrecisionType type) { return ElementTypeOf(type).wider; });
}

std::optional<PrecisionForm> NarrowForm(const Operator& op, const Attributes& attributes,
                                        const KernelSelection& kernels) {
  for (const Place& place : kernels.places) {
    const PrecisionType narrow = place.precision;
    const PrecisionType wide = ElementTypeOf(narrow).wider;
    if (wide == PRECISION(kAny)) continue;
    const KernelInfo* kernel = PreferredNarrowKernel(kernels, op.info().name, narrow);
    if (kernel == nullptr) continue;
    return CastForm(op, attributes, [&](const Slot& slot, PrecisionType type) {
      const bool wanted = type == wide && kernel->PlaceOf(slot, false).precision == narrow;
      return wanted ? narrow : PRECISION(kAny);
    });
  }
  return std::nullopt;
}

bool HasItsOperators(const PrecisionForm& form) {
  const auto has = [](std::string_view op) { return registry::FindOp(op) != nullptr; };
  return has(form.op) && std::ranges::all_of(form.after, has, &PrecisionForm::Conversion::op) &&
         std::ranges::all_of(form.operands, [&](const PrecisionForm::Operand& operand) {
           return !operand.conversion || has(operand.conversion->op);
         });
}

bool IsBetter(const Verdict& other, const Verdict& own) {
  // A host kernel is a reference: slow, and in 8 bits the one that sums exactly.
  if (other.kernel->place.target == TARGET(kHost)) return false;
  if (other.place_rank != own.place_rank) return other.place_rank < own.place_rank;
  return own.kernel->builtin && other.cost < own.cost;
}

}  // namespace

const KernelInfo* PreferredNarrowKernel(const KernelSelection& kernels, std::string_view op,
                                        PrecisionType narrow) {
  const KernelInfo* best = nullptr;
  size_t best_rank = kernels.places.size();
  for (const KernelInfo* kernel : registry::KernelsOf(op)) {
    const size_t rank = kernels.PlaceRank(*kernel);
    if (rank >= best_rank) continue;
    const bool is_narrow = IsWrittenFor(*kernel, narrow);
    const bool is_asked_for = kernels.places[rank].precision == ElementTypeOf(narrow).wider;
    if (!(is_narrow || is_asked_for) || !kernels.Excludes(*kernel).empty()) continue;
    best = is_narrow ? kernel : nullptr;
    best_rank = rank;
  }
  return best;
}

std::optional<PrecisionForm> OtherForm(const Operator& op, const Attributes& attributes,
                                       const std::vector<Verdict>& own,
                                       const KernelSelection& kernels) {
  if (op.info().data_dependent) return std::nullopt;
  std::optional<PrecisionForm> form = op.FloatForm(attributes);
  if (!form) form = CanRun(own) ? NarrowForm(op, attributes, kernels) : WideForm(op, attributes);
  return form && HasItsOperators(*form) ? form : std::nullopt;
}

std::vector<Verdict> WeighForms(std::vector<Verdict> own, std::vector<Verdict> other,
                                int64_t converted) {
  for (Verdict& verdict : other) {
    verdict.other_form = true;
    verdict.cost += static_cast<double>(converted) * kConversionCyclesPerElement;
  }
  const bool same_op = !own.empty() && !other.empty() && own[0].kernel->op == other[0].kernel->op;
  const bool other_wins =
      CanRun(own) ? CanRun(other) && IsBetter(other[0], own[0]) : CanRun(other) || same_op;
  std::vector<Verdict>& first = other_wins ? other : own;
  std::vector<Verdict>& second = other_wins ? own : other;
  const auto is_rejected = [](const Verdict& verdict) { return !verdict.rejection.empty(); };
  // With the same operator on both sides, each kernel would be rejected once for its type.
  if (same_op) std::erase_if(second, is_rejected);
  first.insert(std::ranges::find_if(first, is_rejected), second.begin(), second.end());
  return std::move(first);
}

}  // namespace lite
