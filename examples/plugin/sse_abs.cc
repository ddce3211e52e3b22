// A kernel in SSE intrinsics that compiles for x86, and through sse2neon for Arm.

#include <cmath>
#include <cstdint>

#include "backends/simd/sse.h"
#include "lite/core/op_registry.h"
#include "operators/unary.h"

// The order of the elements does not matter here, so any layout will do, and none is converted.
class SseAbs
    : public lite::KernelLite<TARGET(LITE_SSE_TARGET), PRECISION(kFloat), DATALAYOUT(kAny)> {
 public:
  void Run() override {
    auto& param = Param<lite::operators::UnaryParam>();
    const float* x = param.X->data<float>();
    float* out = param.Out->mutable_data<float>();
    workers().ForRanges(param.X->numel(), 1, [&](int64_t i, int64_t end, int /*worker*/) {
      const __m128 sign = _mm_set1_ps(-0.0F);
      for (; i + 4 <= end; i += 4) _mm_storeu_ps(out + i, _mm_andnot_ps(sign, _mm_loadu_ps(x + i)));
      for (; i < end; ++i) out[i] = std::abs(x[i]);
    });
  }
};

REGISTER_LITE_KERNEL(abs, LITE_SSE_TARGET, kFloat, kAny, SseAbs, sse).Finalize();
