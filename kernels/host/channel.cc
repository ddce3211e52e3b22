#include "operators/channel.h"

#include <cstddef>
#include <cstring>

#include "lite/core/op_registry.h"
#include "lite/core/visit_type.h"

namespace lite::kernels::host {
namespace {

using operators::LayoutParam;

class HostChannelAffine : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::ChannelAffineParam>();
    const int64_t pixels = p.X->dims().count(2);
    VisitType<kFloatTypes>(p.X->precision(), [&]<class T>() {
      const T* x = p.X->data<T>();
      const T* scale = p.Scale->data<T>();
      const T* shift = p.Shift->data<T>();
      const T* mean = p.Mean != nullptr ? p.Mean->data<T>() : nullptr;
      T* out = p.Out->mutable_data<T>();
      for (int64_t i = 0; i < p.X->numel(); ++i) {
        const int64_t c = i / pixels % p.X->dims()[1];
        const double centered = static_cast<double>(x[i]) - (mean != nullptr ? mean[c] : T{});
        out[i] = static_cast<T>(p.act(static_cast<T>(centered * scale[c] + shift[c])));
      }
    });
  }
};

class HostChannelShuffle : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::ChannelShuffleParam>();
    const DDim& dims = p.Out->dims();
    const int64_t plane = p.Out->bytes() / dims.count(0, 2);
    const int64_t group_size = dims[1] / p.groups;
    auto* out = static_cast<std::byte*>(p.Out->mutable_raw_data());
    int64_t from = 0;
    for (const Tensor* part : p.X) {
      const auto* x = static_cast<const std::byte*>(part->raw_data());
      for (int64_t c = 0; c < part->dims()[1]; ++c, ++from) {
        const int64_t to = from % group_size * p.groups + from / group_size;
        for (int64_t n = 0; n < dims[0]; ++n) {
          std::memcpy(out + (n * dims[1] + to) * plane, x + (n * part->dims()[1] + c) * plane,
                      plane);
        }
      }
    }
  }
};

class HostLayout : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<LayoutParam>();
    const DDim& dims = p.X->dims();
    const int64_t rows = p.channels_last ? dims[1] : dims.count(2);
    const int64_t columns = p.channels_last ? dims.count(2) : dims[1];
    const auto size = static_cast<int64_t>(SizeOf(p.X->precision()));
    const auto* x = static_cast<const std::byte*>(p.X->raw_data());
    auto* out = static_cast<std::byte*>(p.Out->mutable_raw_data());
    for (int64_t n = 0; n < dims[0]; ++n, out += rows * columns * size) {
      for (int64_t r = 0; r < rows; ++r) {
        for (int64_t c = 0; c < columns; ++c, x += size) {
          std::memcpy(out + (c * rows + r) * size, x, size);
        }
      }
    }
  }
};

REGISTER_LITE_KERNEL(channel_affine, kHost, kAny, kNCHW, HostChannelAffine, def)
    .Precisions(kFloatTypes)
    .InPlace()
    .Finalize();
REGISTER_LITE_KERNEL(channel_shuffle, kHost, kAny, kNCHW, HostChannelShuffle, def).Finalize();
REGISTER_LITE_KERNEL(layout, kHost, kAny, kNCHW, HostLayout, to_nhwc)
    .BindOutput("Out", {LiteType::GetTensorTy(TARGET(kHost), PRECISION(kAny), DATALAYOUT(kNHWC))})
    .When("to make channels last", [](const LayoutParam& p) { return p.channels_last; })
    .Finalize();
REGISTER_LITE_KERNEL(layout, kHost, kAny, kNCHW, HostLayout, to_nchw)
    .BindInput("X", {LiteType::GetTensorTy(TARGET(kHost), PRECISION(kAny), DATALAYOUT(kNHWC))})
    .When("to make channels first", [](const LayoutParam& p) { return !p.channels_last; })
    .Finalize();

}  // namespace
}  // namespace lite::kernels::host
