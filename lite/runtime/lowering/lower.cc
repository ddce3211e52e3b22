#include "lite/runtime/lowering/lower.h"

#include "lite/core/op_registry.h"
#include "lite/runtime/lowering/widen.h"

namespace lite {

void Lower(Graph& graph, const KernelSelection& kernels, PassOptions options) {
  // Most portable fusions need float32 weights, and so get their chance only now.
  const bool widened = OARLOCK_KEEPS_OP("cast") && WidenTypes(graph, kernels, options.limits);
  if (widened && options.log != nullptr) options.log->ops.emplace("cast");
  options.kernels = &kernels;
  options.first = widened ? PassStage::kSimplify : PassStage::kLower;
  options.last = PassStage::kLower;
  Optimize(graph, options);
}

}  // namespace lite
