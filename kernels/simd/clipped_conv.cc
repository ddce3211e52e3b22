#include "backends/simd/clipped_conv.h"

#include "kernels/simd/conv.h"

namespace lite::simd::inline LITE_ISA {
namespace {

LITE_CONV_KERNEL(conv, clipped, kNHWC, ClippedConv)
    .When("one group, a vector of channels on each side, and 2 to 4096 taps",
          [](const ConvParam& p) {
            const int64_t taps = p.window.kernel.production();
            return p.group == 1 && std::min(p.W->dims()[0], p.W->dims()[1]) >= kLanes && taps > 1 &&
                   taps <= kLongestPlainSum;
          })
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
