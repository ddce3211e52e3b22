#pragma once

#include <cstdint>

#include "backends/simd/rows.h"

namespace lite::simd::inline LITE_ISA {

// out[c][r] = in[r][c], for `rows` rows of `columns` floats.
void Transpose(ConstRows in, Rows out, int64_t rows, int64_t columns);

}  // namespace lite::simd::inline LITE_ISA
