#include "operators/reshape.h"

#include <algorithm>
#include <cstring>

#include "kernels/host/elements.h"
#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

template <class P>
class HostReshape : public AnyTypeKernel {
 public:
  void Run() override {
    const P& p = Param<P>();
    void* out = p.Out->mutable_raw_data();
    if (out != p.X->raw_data()) std::memcpy(out, p.X->raw_data(), p.X->bytes());
  }
};

class HostShape : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::ShapeParam>();
    std::ranges::copy(p.sizes, p.Out->mutable_data<int64_t>());
  }
};

// A reshape of the spatial axes alone is a view with channels last too. So tokens become an image
// for a convolution, and tokens again, without a copy.
template <class P>
void ViewChannelsLast(KernelBuilder& kernel) {
  constexpr Place kChannelsLast =
      LiteType::GetTensorTy(TARGET(kHost), PRECISION(kAny), DATALAYOUT(kNHWC));
  kernel.BindInput("X", {kChannelsLast})
      .BindOutput("Out", {kChannelsLast})
      .Aliases(Aliasing::kView)
      .When("the batch and the channels kept, and spatial axes", [](const P& p) {
        return p.X->rank() >= 3 && p.Out->rank() >= 3 &&
               p.X->dims().Slice(0, 2) == p.Out->dims().Slice(0, 2);
      });
}

#define LITE_HOST_RESHAPE(op, ParamType)                                               \
  REGISTER_LITE_KERNEL(op, kHost, kAny, kNCHW, HostReshape<operators::ParamType>, def) \
      .Precisions(kAllTypes | kFourBitTypes)                                           \
      .Aliases(Aliasing::kView)                                                        \
      .Finalize()

LITE_HOST_RESHAPE(identity, IdentityParam);
LITE_HOST_RESHAPE(reshape, ReshapeParam);
LITE_HOST_RESHAPE(flatten, FlattenParam);
LITE_HOST_RESHAPE(merge_axes, MergeAxesParam);
LITE_HOST_RESHAPE(squeeze, SqueezeParam);
LITE_HOST_RESHAPE(unsqueeze, UnsqueezeParam);

#define LITE_SPATIAL_RESHAPE(op, ParamType)                                                     \
  REGISTER_LITE_KERNEL(op, kHost, kAny, kNCHW, HostReshape<operators::ParamType>, view_as_nhwc) \
      .With(&ViewChannelsLast<operators::ParamType>)                                            \
      .Finalize()

LITE_SPATIAL_RESHAPE(reshape, ReshapeParam);
LITE_SPATIAL_RESHAPE(merge_axes, MergeAxesParam);
LITE_SPATIAL_RESHAPE(squeeze, SqueezeParam);
LITE_SPATIAL_RESHAPE(unsqueeze, UnsqueezeParam);

REGISTER_LITE_KERNEL(shape, kHost, kAny, kNCHW, HostShape, def).Finalize();
REGISTER_LITE_KERNEL(size, kHost, kAny, kNCHW, HostShape, def).Finalize();

}  // namespace
}  // namespace lite::kernels::host
