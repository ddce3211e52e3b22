#include "operators/slice_update.h"

#include "kernels/host/elements.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

class HostSliceUpdate : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::SliceUpdateParam>();
    const auto region = p.Locate();
    const Destination out = MutableElementsOf(*p.Out);
    if (out.data != p.X->raw_data()) CopyElements(out, ElementsOf(*p.X), p.X->numel());
    if (region.dims.production() == 0) return;
    CopyElements(out + region.offset, ElementsOf(*p.Value),
                 StridedLoop(region.dims, {region.strides, region.value_strides}), workers());
  }
};

}  // namespace

REGISTER_LITE_KERNEL(slice_update, kHost, kAny, kNCHW, HostSliceUpdate, def).InPlace().Finalize();

}  // namespace lite::kernels::host
