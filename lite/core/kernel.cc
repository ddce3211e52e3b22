#include "lite/core/kernel.h"

namespace lite {

KernelBase::KernelBase() = default;

KernelBase::~KernelBase() = default;

void KernelBase::PrepareForRun() {}

void KernelBase::ReInitWhenNeeded() {}

}  // namespace lite
