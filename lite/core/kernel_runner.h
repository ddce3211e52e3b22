#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "lite/core/kernel_info.h"
#include "lite/core/registry.h"

namespace lite {

// Takes one kernel through its life: creation, PrepareForRun, ReInitWhenNeeded, scratch and Run.
// The runtime, `oarlock check` and constant folding all run their kernels through this class, and
// so can a test:
//
//   Operator op(registry::GetOp("softmax"), {{"axis", 1}});
//   op.Bind({{&x}}, {{&out}});
//   KernelRunner(KernelNamed("softmax/host/any/NCHW/def"), op).Launch();
class KernelRunner {
 public:
  // All three must outlive the runner. Without a context the kernel runs on the calling thread.
  KernelRunner(const KernelInfo& info, Operator& op, KernelContext* context = nullptr)
      : info_(info), op_(op), context_(context) {}

  // Infers the outputs' shapes, gives them memory and runs the kernel. Inputs that the kernel does
  // not take are an error. It may be called again after the inputs have changed, and then uses the
  // heap only if something has to grow.
  void Launch();

  // The stages of Launch, for callers that infer shapes and plan memory themselves.

  // Creates a new kernel object and calls its PrepareForRun. The shapes must have been inferred.
  void Prepare();
  // Whether the prepared kernel can run the operator at its present shapes: all ranks, element
  // types and layouts are as they were in Prepare, and the kernel's conditions hold.
  bool Fits() const;
  // Notes that a shape, a LoD or a pitch has changed.
  void ShapesChanged() { needs_reinit_ = true; }
  // Calls ReInitWhenNeeded if the shapes have changed. This settles scratch_bytes and has_work.
  void ReInitIfNeeded();
  // Gives the outputs and the scratch memory from the heap, unless they have enough.
  void AllocateMemory();
  // Calls the kernel's Run, unless all outputs are empty.
  void Run() {
    if (has_work_) kernel_->Run();
  }

  bool prepared() const { return kernel_ != nullptr; }
  bool has_work() const { return has_work_; }
  int64_t scratch_bytes() const { return kernel_->scratch_bytes_; }
  void* scratch() const { return kernel_->scratch_; }
  // Lends the kernel scratch_bytes of memory, aligned to kAlignment.
  void set_scratch(void* scratch) { kernel_->scratch_ = scratch; }

 private:
  uint64_t Signature() const;
  void ApplyLayouts();

  const KernelInfo& info_;
  Operator& op_;
  KernelContext* context_;
  std::unique_ptr<KernelBase> kernel_;
  std::shared_ptr<void> own_scratch_;
  int64_t own_scratch_bytes_ = 0;
  uint64_t signature_ = 0;  // A hash of the ranks, element types and layouts seen by Prepare.
  bool needs_reinit_ = true;
  bool has_work_ = true;
};

// The runtime needs none of what follows. It is inline so that a tailored library leaves it out.

// The kernel that `oarlock kernels` lists under this name. An unknown name is an error.
inline const KernelInfo& KernelNamed(std::string_view full_name) {
  const std::string_view op = registry::GetOp(full_name.substr(0, full_name.find('/'))).name;
  std::string others;
  for (const KernelInfo* kernel : registry::KernelsOf(op)) {
    if (kernel->FullName() == full_name) return *kernel;
    others += StrCat(" ", kernel->FullName());
  }
  LITE_THROW(kInvalid, "there is no kernel ", full_name, "; ", op, " has:", others);
}

inline void KernelRunner::Launch() {
  op_.InferShape();
  ApplyLayouts();
  op_.InferShape();  // A Param may keep strides, which depend on the layouts.
  const std::string rejection = info_.Rejects(op_, ThisCpu().features);
  LITE_SUPPORTS(rejection.empty(), info_.FullName(), " ", rejection);
  if (!prepared() || !Fits()) Prepare();
  ShapesChanged();
  ReInitIfNeeded();
  AllocateMemory();
  Run();
}

// Gives the outputs the layouts that the kernel writes, and checks those of the inputs. Slots that
// take any layout share that of the first such input with the rank of the first output.
inline void KernelRunner::ApplyLayouts() {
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

}  // namespace lite
