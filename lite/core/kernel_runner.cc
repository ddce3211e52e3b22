#include "lite/core/kernel_runner.h"

#include <algorithm>

#include "lite/core/buffer.h"
#include "lite/core/device.h"

namespace lite {
namespace {

uint64_t Mixed(uint64_t hash, uint64_t value) { return (hash ^ value) * 0x100000001b3; }

// A copy would need the heap.
uint64_t HashOfShapes(const std::vector<Tensor*>& tensors) {
  uint64_t hash = 1;
  const auto add_list = [&](const auto& list) {
    hash = Mixed(hash, list.size());
    for (const auto value : list) hash = Mixed(hash, value);
  };
  for (const Tensor* tensor : tensors) {
    if (tensor == nullptr) continue;
    hash = Mixed(hash, static_cast<uint64_t>(tensor->precision()));
    add_list(tensor->dims());
    std::ranges::for_each(tensor->lod(), add_list);
  }
  return hash;
}

}  // namespace

void KernelRunner::Prepare() {
  static KernelContext standalone;
  std::unique_ptr<KernelBase> kernel = info_.create();
  kernel->param_.op_ = &op_;
  kernel->ctx_.context_ = context_ != nullptr ? context_ : &standalone;
  kernel->PrepareForRun();
  kernel_ = std::move(kernel);
  signature_ = Signature();
  needs_reinit_ = true;
}

uint64_t KernelRunner::Signature() const {
  uint64_t hash = 0;
  const auto mix = [&](const Tensor* t) {
    if (t == nullptr) return;
    const int kind =
        t->rank() << 8 | static_cast<int>(t->precision()) << 2 | static_cast<int>(t->layout());
    hash = Mixed(hash, kind);
  };
  std::ranges::for_each(op_.inputs(), mix);
  if (!op_.info().data_dependent) std::ranges::for_each(op_.outputs(), mix);
  return hash;
}

bool KernelRunner::Fits() const {
  return Signature() == signature_ && info_.Rejects(op_, info_.features).empty();
}

void KernelRunner::ReInitIfNeeded() {
  has_work_ = op_.info().data_dependent;
  for (const Tensor* output : op_.outputs()) has_work_ |= output != nullptr && output->numel() != 0;
  if (!needs_reinit_ || !has_work_) return;
  kernel_->ReInitWhenNeeded();
  needs_reinit_ = false;
}

void KernelRunner::AllocateMemory() {
  for (Tensor* output : op_.outputs()) {
    if (output != nullptr && !op_.info().data_dependent) output->mutable_raw_data();
  }
  if (scratch_bytes() > own_scratch_bytes_) {
    own_scratch_ = AllocateAligned(scratch_bytes());
    own_scratch_bytes_ = scratch_bytes();
  }
  set_scratch(own_scratch_.get());
}

const KernelInfo& KernelNamed(std::string_view full_name) {
  const std::string_view op = registry::GetOp(full_name.substr(0, full_name.find('/'))).name;
  std::string others;
  for (const KernelInfo* kernel : registry::KernelsOf(op)) {
    if (kernel->FullName() == full_name) return *kernel;
    others += StrCat(" ", kernel->FullName());
  }
  LITE_THROW(kInvalid, "there is no kernel ", full_name, "; ", op, " has:", others);
}

void KernelRunner::Launch() {
  op_.InferShape();
  ApplyLayouts();
  ApplyTargets();
  op_.InferShape();  // A Param may keep strides, which depend on the layouts.
  const std::string rejection = info_.Rejects(op_, ThisCpu().features);
  LITE_SUPPORTS(rejection.empty(), info_.FullName(), " ", rejection);
  if (!prepared() || !Fits()) Prepare();
  ShapesChanged();
  ReInitIfNeeded();
  AllocateMemory();
  const uint64_t inferred = HashOfShapes(op_.outputs());
  Run();
  LITE_ENSURE(op_.info().data_dependent || HashOfShapes(op_.outputs()) == inferred,
              info_.FullName(), " ", kChangedOutputAdvice);
  if (IsDevice(info_.place.target)) DeviceOf(info_.place.target).Wait();
}

// Gives the outputs the layouts that the kernel writes, and checks those of the inputs. Slots that
// take any layout share that of the first such input with the rank of the first output.
void KernelRunner::ApplyLayouts() {
  const int rank = op_.outputs().empty() || !op_.outputs()[0] ? 0 : op_.outputs()[0]->rank();
  DataLayoutType shared = DATALAYOUT(kAny);
  const auto layout_for = [&](const Slot& slot, bool output, const Tensor& tensor) {
    const DataLayoutType layout = info_.PlaceOf(slot, output).layout;
    if (layout != DATALAYOUT(kAny)) return layout;
    if (tensor.rank() != rank) return DATALAYOUT(kNCHW);
    if (shared == DATALAYOUT(kAny)) shared = tensor.layout();
    return shared;
  };
  for (size_t i = 0; i < op_.inputs().size(); ++i) {
    const Tensor* input = op_.inputs()[i];
    const Slot& slot = SlotAt(op_.fields().inputs(), i);
    if (input == nullptr || input->rank() < 3 || slot.data_unused) continue;
    const DataLayoutType layout = layout_for(slot, false, *input);
    LITE_SUPPORTS(input->layout() == layout, info_.FullName(), " needs ", slot.name, " in ", layout,
                  ", not ", input->layout());
  }
  for (size_t i = 0; i < op_.outputs().size(); ++i) {
    Tensor* output = op_.outputs()[i];
    if (output == nullptr) continue;
    output->set_layout(layout_for(SlotAt(op_.fields().outputs(), i), true, *output));
  }
}

void KernelRunner::ApplyTargets() {
  for (size_t i = 0; i < op_.inputs().size(); ++i) {
    const Tensor* input = op_.inputs()[i];
    const Slot& slot = SlotAt(op_.fields().inputs(), i);
    if (input == nullptr || slot.data_unused) continue;
    const TargetType target = MemoryOf(info_.PlaceOf(slot, false).target);
    LITE_SUPPORTS(input->target() == target, info_.FullName(), " needs ", slot.name, " on ", target,
                  ", not ", input->target(), "; give it a copy from CopyTo");
  }
  for (size_t i = 0; i < op_.outputs().size(); ++i) {
    Tensor* output = op_.outputs()[i];
    if (output != nullptr)
      output->set_target(info_.PlaceOf(SlotAt(op_.fields().outputs(), i), true).target);
  }
}

}  // namespace lite
