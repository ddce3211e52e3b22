#include "backends/simd/resize.h"

#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

inline void BlendFloats(const float* a, const float* b, float weight, int64_t count, float* out) {
  if (count < kLanes) {
    for (int64_t i = 0; i < count; ++i)
      out[i] = weight == 0 ? a[i] : a[i] * (1 - weight) + b[i] * weight;
  } else if (weight == 0) {
    Map(count, out, [](Vec x) { return x; }, a);
  } else {
    const Vec near = Splat(1 - weight);
    const Vec far = Splat(weight);
    Map(count, out, [&](Vec x, Vec y) { return Fma(x, near, y * far); }, a, b);
  }
}

}  // namespace

[[gnu::flatten]] void ResampleRow(ConstRows in, std::span<const ResizeTap> taps, int64_t channels,
                                  Rows out) {
  if (channels == 1) {
    for (const auto [index, weight] : taps) {
      BlendFloats(in[index], in[index + 1], weight, 1, out.data);
      out = out.From(1);
    }
    return;
  }
  for (const auto [index, weight] : taps) {
    BlendFloats(in[index], in[index + 1], weight, channels, out.data);
    out = out.From(1);
  }
}

[[gnu::flatten]] void BlendRows(const float* a, const float* b, float weight, int64_t pixels,
                                int64_t channels, Rows out) {
  const int64_t run = out.pitch == channels ? pixels : 1;
  for (int64_t x = 0; x < pixels; x += run)
    BlendFloats(a + x * channels, b + x * channels, weight, run * channels, out[x]);
}

[[gnu::flatten]] void AddPixel(const float* pixel, float weight, int64_t channels, float* out) {
  const Vec w = Splat(weight);
  if (channels >= kLanes)
    return Map(channels, out, [&](Vec sum, Vec x) { return Fma(x, w, sum); }, out, pixel);
  for (int64_t c = 0; c < channels; ++c) out[c] += pixel[c] * weight;
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
