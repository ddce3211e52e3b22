// Max pooling that also tells where each maximum lay, as networks that unpool need.

#include <cmath>

#include "kernels/simd/kernel.h"
#include "operators/pool.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::PoolParam;

class IndexedMaxPool final : public SimdKernel<> {
 public:
  void ReInitWhenNeeded() override {
    RequestScratch(CheckedMul(Param<PoolParam>().window.output[1], sizeof(WindowSpan)));
  }

  void Run() override {
    const auto& p = Param<PoolParam>();
    const Window& window = p.window;
    const int64_t width = window.output[1];
    auto* across = scratch<WindowSpan>();
    for (int64_t i = 0; i < width; ++i) across[i] = p.SpanOf(1, i);
    const float* x = p.X->data<float>();
    float* out = p.Out->mutable_data<float>();
    int64_t* indices = p.Indices->mutable_data<int64_t>();
    const int64_t cost = width * window.kernel.production();
    workers().ForRanges(p.Out->dims().count(0, 3), cost, [&](int64_t row, int64_t end, int) {
      const int64_t pitch = window.input[1];
      const int64_t down_step = window.dilation[0] * pitch;
      const int64_t across_step = window.dilation[1];
      for (; row < end; ++row) {
        const WindowSpan down = p.SpanOf(0, row % window.output[0]);
        const int64_t top = (row / window.output[0] * window.input[0] + down.first) * pitch;
        for (int64_t i = 0; i < width; ++i) {
          const int64_t best = Best(x, top + across[i].first, {down.count, down_step},
                                    {across[i].count, across_step});
          out[row * width + i] = best < 0 ? -INFINITY : x[best];
          indices[row * width + i] = best;
        }
      }
    });
  }

 private:
  struct Taps {
    int64_t count;
    int64_t step;
  };

  // The index of the window's first NaN, or else of its first maximum; -1 if it is empty.
  static int64_t Best(const float* x, int64_t corner, Taps down, Taps across) {
    if (down.count == 0 || across.count == 0) return -1;
    int64_t best = corner;
    float peak = x[corner];
    for (int64_t r = 0; r < down.count; ++r, corner += down.step) {
      for (int64_t c = 0, at = corner; c < across.count; ++c, at += across.step) {
        if (std::isnan(x[at])) [[unlikely]] {
          return at;
        }
        // A mask, since a branch would be mispredicted half of the time.
        best ^= (best ^ at) & -static_cast<int64_t>(x[at] > peak);
        peak = x[at] > peak ? x[at] : peak;
      }
    }
    return best;
  }
};

REGISTER_SIMD_KERNEL(pool, kFloat, kNCHW, IndexedMaxPool, indexed)
    .When("row-major Indices of two spatial axes",
          [](const PoolParam& p) {
            return p.Indices != nullptr && !p.column_major_indices && p.window.rank() == 2 &&
                   p.kind == PoolParam::Kind::kMax;
          })
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
