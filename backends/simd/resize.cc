#include "backends/simd/resize.h"

#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

inline void BlendFloats(const float* a, const float* b, float weight, int64_t count, float* out) {
  if (count < kLanes) {
    for (int64_t i = 0; i < count; ++i) out[i] = a[i] * (1 - weight) + b[i] * weight;
    return;
  }
  const Vec near = Splat(1 - weight);
  const Vec far = Splat(weight);
  Map(count, out, [&](Vec x, Vec y) { return Fma(x, near, y * far); }, a, b);
}

}  // namespace

[[gnu::flatten]] void ResizeRow(ConstRows image, int64_t width, int64_t channels, ResizeTap row,
                                std::span<const ResizeTap> columns, float* blended, Rows out) {
  ConstRows in = image.From(row.index * width);
  if (row.weight != 0) {
    const int64_t run = in.pitch == channels ? width : 1;
    for (int64_t x = 0; x < width; x += run) {
      BlendFloats(in[x], in[x + width], row.weight, run * channels, blended + x * channels);
    }
    in = {blended, static_cast<ptrdiff_t>(channels)};
  }
  float* to = out.data;
  if (channels == 1) {
    for (const auto [index, weight] : columns) {
      *to = weight == 0 ? *in[index] : *in[index] * (1 - weight) + *in[index + 1] * weight;
      to += out.pitch;
    }
    return;
  }
  for (const auto [index, weight] : columns) {
    if (weight != 0) {
      BlendFloats(in[index], in[index + 1], weight, channels, to);
    } else if (channels < kLanes) {
      CopyFew(in[index], to, channels);
    } else {
      Map(channels, to, [](Vec x) { return x; }, in[index]);
    }
    to += out.pitch;
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
