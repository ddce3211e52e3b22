#pragma once

#include <cstdint>
#include <span>

#include "backends/simd/rows.h"

namespace lite::simd::inline LITE_ISA {

// An output position: the input at `index`, moved by `weight` towards the next one. The next one is
// not read if the weight is 0.
struct ResizeTap {
  int32_t index;
  float weight;
};

// A pixel of `channels` floats for each tap.
void ResampleRow(ConstRows in, std::span<const ResizeTap> taps, int64_t channels, Rows out);

// The adjacent pixels of `a`, moved by `weight` towards those of `b`.
void BlendRows(const float* a, const float* b, float weight, int64_t pixels, int64_t channels,
               Rows out);

// out += weight * pixel
void AddPixel(const float* pixel, float weight, int64_t channels, float* out);

}  // namespace lite::simd::inline LITE_ISA
