#include "backends/simd/transpose.h"

#include <algorithm>

#include "backends/simd/sse.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// Reads the first kIn of four rows, and writes the first kOut.
template <int kIn = 4, int kOut = 4>
inline void Transpose4x4(ConstRows in, Rows out) {
  __m128 a = _mm_loadu_ps(in[0]);
  __m128 b = _mm_loadu_ps(in[1]);
  __m128 c = _mm_loadu_ps(in[2]);
  __m128 d = _mm_loadu_ps(in[kIn - 1]);
  _MM_TRANSPOSE4_PS(a, b, c, d);
  _mm_storeu_ps(out[0], a);
  _mm_storeu_ps(out[1], b);
  _mm_storeu_ps(out[2], c);
  if constexpr (kOut == 4) _mm_storeu_ps(out[3], d);
}

// Pixels of three channels that follow each other are moved four floats at a time. The fourth
// belongs to the next pixel, so the last pixel is never among them.
void TransposeNarrow(ConstRows in, Rows out, int64_t rows, int64_t columns) {
  int64_t row = 0;
  int64_t column = 0;
  if (columns == 3 && in.pitch == 3) {
    for (; row + 4 < rows; row += 4) Transpose4x4<4, 3>(in.From(row), out.From(0, row));
  } else if (rows == 3 && out.pitch == 3) {
    for (; column + 4 < columns; column += 4) Transpose4x4<3>(in.From(0, column), out.From(column));
  }
  for (; row < rows; ++row) {
    for (int64_t c = column; c < columns; ++c) out[c][row] = in[row][c];
  }
}

}  // namespace

void Transpose(ConstRows in, Rows out, int64_t rows, int64_t columns) {
  if (rows < 4 || columns < 4) return TransposeNarrow(in, out, rows, columns);
  // Rows that lie a power of two apart push each other out of the cache, so a strip writes whole
  // cache lines at once. The last block of each side overlaps the one before.
  constexpr int64_t kStrip = 64;
  for (int64_t first = 0; first < rows; first += kStrip) {
    const int64_t end = std::min(rows, first + kStrip);
    for (int64_t c = 0; c < columns; c += 4) {
      const int64_t column = std::min(c, columns - 4);
      for (int64_t r = first; r < end; r += 4) {
        const int64_t row = std::min(r, rows - 4);
        Transpose4x4(in.From(row, column), out.From(column, row));
      }
    }
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
