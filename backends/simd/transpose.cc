#include "backends/simd/transpose.h"

#include <algorithm>

#include "backends/simd/sse.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

inline void Transpose4x4(ConstRows in, Rows out) {
  __m128 a = _mm_loadu_ps(in[0]);
  __m128 b = _mm_loadu_ps(in[1]);
  __m128 c = _mm_loadu_ps(in[2]);
  __m128 d = _mm_loadu_ps(in[3]);
  _MM_TRANSPOSE4_PS(a, b, c, d);
  _mm_storeu_ps(out[0], a);
  _mm_storeu_ps(out[1], b);
  _mm_storeu_ps(out[2], c);
  _mm_storeu_ps(out[3], d);
}

}  // namespace

void Transpose(ConstRows in, Rows out, int64_t rows, int64_t columns) {
  if (rows < 4 || columns < 4) {
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t c = 0; c < columns; ++c) out[c][r] = in[r][c];
    }
    return;
  }
  // Within a band, four output rows are written a cache line at a time, and the input's lines stay
  // in the cache until they are used up. The last block of each side overlaps the one before.
  constexpr int64_t kBand = 16;
  constexpr int64_t kReach = 128;
  for (int64_t c0 = 0; c0 < columns; c0 += kReach) {
    const int64_t c1 = std::min(columns, c0 + kReach);
    for (int64_t r0 = 0; r0 < rows; r0 += kBand) {
      const int64_t r1 = std::min(rows, r0 + kBand);
      for (int64_t c = c0; c < c1; c += 4) {
        const int64_t column = std::min(c, columns - 4);
        for (int64_t r = r0; r < r1; r += 4) {
          const int64_t row = std::min(r, rows - 4);
          Transpose4x4(in.From(row, column), out.From(column, row));
        }
      }
    }
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
