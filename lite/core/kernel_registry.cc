#include "lite/core/kernel_registry.h"

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "lite/core/kernel_selection.h"

namespace lite {
namespace {

using Counterpart = FunctionRef<void*(void*)>;

// The tensors in the members that correspond to these slots, by position.
template <class Pointer>
std::vector<Pointer> TensorsIn(const std::vector<Slot>& slots, Counterpart counterpart) {
  std::vector<Pointer> tensors;
  for (const Slot& slot : slots) {
    const void* member = counterpart(slot.member);
    if (slot.variadic) {
      const auto& list = *static_cast<const std::vector<Pointer>*>(member);
      tensors.insert(tensors.end(), list.begin(), list.end());
    } else {
      tensors.push_back(*static_cast<const Pointer*>(member));
    }
  }
  while (!tensors.empty() && tensors.back() == nullptr) tensors.pop_back();
  return tensors;
}

KernelRegistry::Kernels KernelsAt(std::string_view op, const std::vector<Place>& places) {
  registry::Validate();
  std::vector<const KernelInfo*> found =
      KernelSelection{places, ThisCpu().features, {}}.KernelsOf(registry::GetOp(op).name);
  std::ranges::sort(found, {}, [](const KernelInfo* kernel) {
    return std::tuple(kernel->builtin, kernel->place.target == TARGET(kHost), ~kernel->features,
                      kernel->FullName());
  });
  KernelRegistry::Kernels kernels;
  for (const KernelInfo* kernel : found)
    kernels.push_back(std::make_unique<StandaloneKernel>(*kernel));
  return kernels;
}

}  // namespace

StandaloneKernel::StandaloneKernel(const KernelInfo& info, KernelContext* context)
    : info_(info), context_(context) {}

// Only the members that Describe lists are taken. The others belong to the registration, as the
// kind of a family's operator does, or to shape inference.
void StandaloneKernel::SetParam(const void* param, const std::type_info& type, size_t size) {
  runner_.reset();
  op_ = std::make_unique<Operator>(registry::GetOp(info_.op));
  const auto own = reinterpret_cast<uintptr_t>(op_->ParamOfType(type));
  const auto counterpart = [&](void* member) -> void* {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(member) - own;
    return offset < size ? static_cast<std::byte*>(const_cast<void*>(param)) + offset : member;
  };
  try {
    for (const AttrField& field : op_->fields().attrs()) {
      AttrField given = field;
      given.member = counterpart(field.member);
      field.Store(given.Load());
    }
    op_->Bind(TensorsIn<const Tensor*>(op_->fields().inputs(), counterpart),
              TensorsIn<Tensor*>(op_->fields().outputs(), counterpart));
  } catch (const Error& error) {
    throw error.In(StrCat("the Param of ", info_.op));
  }
  runner_.emplace(info_, *op_, context_);
}

void StandaloneKernel::Launch() {
  if (!runner_) LITE_THROW(kInvalid, name(), " has no Param; call SetParam before Launch");
  runner_->Launch();
}

const KernelRegistry& KernelRegistry::Global() {
  static const KernelRegistry registry;
  return registry;
}

// NOLINTBEGIN(readability-convert-member-functions-to-static): they are called on Global().
KernelRegistry::Kernels KernelRegistry::Create(std::string_view op) const {
  std::vector<Place> places;
  for (const TargetType target : AvailableTargets()) places.push_back({target});
  return KernelsAt(op, places);
}

KernelRegistry::Kernels KernelRegistry::Create(std::string_view op, TargetType target,
                                               PrecisionType precision,
                                               DataLayoutType layout) const {
  Kernels kernels = KernelsAt(op, {{target, precision, layout}});
  // A kernel for any type may have named some.
  std::erase_if(kernels, [&](const auto& kernel) {
    return precision != PRECISION(kAny) && kernel->precision() == PRECISION(kAny) &&
           (kernel->info().precisions & SetOf(precision)) == 0;
  });
  return kernels;
}
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace lite
