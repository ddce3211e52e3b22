#pragma once

#include <cstdint>

#include "backends/simd/rows.h"

namespace lite::simd::inline LITE_ISA {

// out[r][c] = in[r][c] * scale[c] + shift[c]
void ScaleColumns(ConstRows in, const float* scale, const float* shift, Rows out, int64_t rows,
                  int64_t width);

// out[r] = a[r][0], b[r][0], a[r][1], b[r][1]..., for `width` columns of each.
void InterleaveColumns(ConstRows a, ConstRows b, Rows out, int64_t rows, int64_t width);

}  // namespace lite::simd::inline LITE_ISA
