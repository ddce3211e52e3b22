#include "lite/core/kernel_runner.h"

#include <algorithm>

#include "lite/core/buffer.h"

namespace lite {

void KernelRunner::Prepare() {
  static KernelContext standalone;
  std::unique_ptr<KernelBase> kernel = info_.create();
  kernel->op_ = &op_;
  kernel->context_ = context_ != nullptr ? context_ : &standalone;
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
    hash = (hash ^ static_cast<uint64_t>(kind)) * 0x100000001b3;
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

}  // namespace lite
