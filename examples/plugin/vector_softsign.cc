// A kernel over the SIMD layer: written once, and built for SSE2, AVX2, AVX-512 and NEON.

#include "backends/simd/vec.h"
#include "kernels/simd/kernel.h"
#include "operators/unary.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

void Softsign(const float* x, float* out, int64_t count) {
  Map(count, out, [](Vec v) { return v / (Splat(1) + Abs(v)); }, x);
}

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

class MySoftsign : public lite::simd::SimdKernel<DATALAYOUT(kAny)> {
 public:
  void Run() override {
    auto& param = Param<lite::operators::UnaryParam>();
    const float* x = param.X->data<float>();
    float* out = param.Out->mutable_data<float>();
    workers().ForRanges(param.X->numel(), 4, [&](int64_t begin, int64_t end, int /*worker*/) {
      lite::simd::Softsign(x + begin, out + begin, end - begin);
    });
  }
};

REGISTER_SIMD_KERNEL(softsign, kFloat, kAny, MySoftsign, mine).InPlace().Finalize();
