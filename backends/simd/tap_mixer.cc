#include "backends/simd/tap_mixer.h"

#include "backends/simd/transpose.h"
#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

void AddMultiple(const float* from, float factor, int64_t count, float* to) {
  Map(count, to, [&](Vec x, Vec sum) { return Fma(x, Splat(factor), sum); }, from, to);
}

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

namespace lite::simd::inline LITE_ISA {

TapMixer::TapMixer(const float* weights, int64_t channels, int64_t filters, int64_t taps)
    : channels_(channels), filters_(filters), taps_(taps), of_taps_(channels * taps * filters) {
  Transpose({weights, channels * taps}, {of_taps_.data(), filters}, filters, channels * taps);
}

MatrixView TapMixer::Tap(int64_t tap) const {
  return {of_taps_.data() + tap * filters_, channels_, filters_, taps_ * filters_};
}

MatrixView TapMixer::Mix(std::span<const float> factors) {
  const int64_t length = std::ssize(factors);
  const int64_t depth = CeilDiv(taps_, length) * channels_;
  mixed_.assign(depth * filters_, 0);
  for (int64_t c = 0; c < channels_; ++c) {
    for (int64_t tap = 0; tap < taps_; ++tap) {
      if (factors[tap % length] == 0) continue;
      AddMultiple(&of_taps_[(c * taps_ + tap) * filters_], factors[tap % length], filters_,
                  &mixed_[(tap / length * channels_ + c) * filters_]);
    }
  }
  return {mixed_.data(), depth, filters_, filters_};
}

}  // namespace lite::simd::inline LITE_ISA
