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
  // Rows that lie far apart are walked along, four at a time, so that the CPU sees streams. The
  // other side is visited over and over, so it is taken in pieces that stay in the cache. The last
  // block of each side overlaps the one before.
  constexpr int64_t kPiece = 128;
  const auto sweep = [](int64_t along, int64_t across, const auto& block) {
    for (int64_t first = 0; first < along; first += kPiece) {
      const int64_t end = std::min(along, first + kPiece);
      for (int64_t i = 0; i < across; i += 4) {
        for (int64_t j = first; j < end; j += 4)
          block(std::min(i, across - 4), std::min(j, along - 4));
      }
    }
  };
  if (out.pitch >= in.pitch) {
    sweep(rows, columns,
          [=](int64_t c, int64_t r) { Transpose4x4(in.From(r, c), out.From(c, r)); });
  } else {
    sweep(columns, rows,
          [=](int64_t r, int64_t c) { Transpose4x4(in.From(r, c), out.From(c, r)); });
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
