#include "operators/concat.h"

#include "kernels/host/elements.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

class HostConcat : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::ConcatParam>();
    const DDim whole = p.Out->strides();
    Destination to = MutableElementsOf(*p.Out);
    for (const Tensor* part : p.X) {
      CopyElements(to, ElementsOf(*part), StridedLoop(part->dims(), {whole, part->strides()}),
                   workers());
      to = to + part->dims().count(p.dim);
    }
  }
};

class HostSplit : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::SplitParam>();
    const DDim whole = p.X->strides();
    Source from = ElementsOf(*p.X);
    for (Tensor* part : p.Out) {
      CopyElements(MutableElementsOf(*part), from,
                   StridedLoop(part->dims(), {part->strides(), whole}), workers());
      from = from + part->dims().count(p.dim);
    }
  }
};

REGISTER_LITE_KERNEL(concat, kHost, kAny, kNCHW, HostConcat, def).Finalize();
REGISTER_LITE_KERNEL(split, kHost, kAny, kNCHW, HostSplit, def).Finalize();

}  // namespace
}  // namespace lite::kernels::host
