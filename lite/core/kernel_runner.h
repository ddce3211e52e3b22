#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "lite/core/kernel_info.h"
#include "lite/core/registry.h"

namespace lite {

inline constexpr std::string_view kChangedOutputAdvice =
    "changed an output's shape, type or LoD, which InferShape has set. Remove that; or, in an "
    "operator of your own, set them in InferShape or make it DataDependent";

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
  // not take are an error, as is an output whose shape it changes. It may be called again after the
  // inputs have changed, and then uses the heap only if something has to grow.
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
  void ApplyTargets();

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

// The kernel that `oarlock kernels` lists under this name. An unknown name is an error.
const KernelInfo& KernelNamed(std::string_view full_name);

}  // namespace lite
