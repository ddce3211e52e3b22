#include "operators/image.h"

#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

class HostNormalizeImage : public KernelLite<TARGET(kHost), PRECISION(kFloat)> {
 public:
  void Run() override {
    const auto& p = Param<operators::NormalizeImageParam>();
    const DDim& dims = p.X->dims();
    const int64_t pixels = dims[1] * dims[2];
    auto* out = p.Out->mutable_data<float>();
    for (int64_t n = 0; n < dims[0]; ++n) {
      for (size_t c = 0; c < p.channels.size(); ++c) {
        const uint8_t* x = p.X->data<uint8_t>() + n * pixels * dims[3] + p.channels[c];
        for (int64_t i = 0; i < pixels; ++i) *out++ = (x[i * dims[3]] - p.mean[c]) * p.scale[c];
      }
    }
  }
};

REGISTER_LITE_KERNEL(normalize_image, kHost, kFloat, kNCHW, HostNormalizeImage, def).Finalize();

}  // namespace
}  // namespace lite::kernels::host
