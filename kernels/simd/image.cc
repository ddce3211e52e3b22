#include "operators/image.h"

#include "backends/simd/image.h"
#include "kernels/simd/kernel.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::NormalizeImageParam;

class VectorNormalizeImage final : public SimdKernel<> {
 public:
  void Run() override {
    const auto& p = Param<NormalizeImageParam>();
    const DDim& dims = p.X->dims();
    const int64_t pixels = dims[1] * dims[2];
    const int64_t planes = std::ssize(p.channels);
    const auto* x = p.X->data<uint8_t>();
    auto* out = p.Out->mutable_data<float>();
    workers().ForRanges(dims[0] * planes, pixels, [&](int64_t plane, int64_t end, int /*worker*/) {
      for (; plane < end; ++plane) {
        const int64_t c = plane % planes;
        NormalizeChannel(x + plane / planes * pixels * dims[3], pixels, static_cast<int>(dims[3]),
                         static_cast<int>(p.channels[c]), p.mean[c], p.scale[c],
                         out + plane * pixels);
      }
    });
  }
};

REGISTER_SIMD_KERNEL(normalize_image, kFloat, kNCHW, VectorNormalizeImage, words)
    .When("at most 4 channels", [](const NormalizeImageParam& p) { return p.X->dims()[3] <= 4; })
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
