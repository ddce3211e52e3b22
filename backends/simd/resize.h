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

// One output row of pixels of `channels` floats, from an image whose rows are `width` pixels long.
// `blended` has room for one input row.
void ResizeRow(ConstRows image, int64_t width, int64_t channels, ResizeTap row,
               std::span<const ResizeTap> columns, float* blended, Rows out);

}  // namespace lite::simd::inline LITE_ISA
