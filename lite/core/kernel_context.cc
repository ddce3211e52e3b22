#include "lite/core/kernel_context.h"

namespace lite {

Subprogram::~Subprogram() = default;

KernelContext::~KernelContext() = default;

Workers& KernelContext::workers() { return Workers::Inline(); }

std::shared_ptr<const void> KernelContext::Share(FunctionRef<std::shared_ptr<const void>()> make) {
  return make();
}

std::unique_ptr<Subprogram> KernelContext::Compile(const std::shared_ptr<const Graph>& /*graph*/) {
  LITE_THROW(kUnsupported, "an operator with a subgraph runs only inside a predictor");
}

void KernelContext::CheckCancelled() {}

uint64_t KernelContext::seed() { return 0; }

}  // namespace lite
