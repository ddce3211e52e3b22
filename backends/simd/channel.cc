#include "backends/simd/channel.h"

#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

void ScaleColumns(ConstRows in, const float* scale, const float* shift, Rows out, int64_t rows,
                  int64_t width) {
  for (int64_t r = 0; r < rows; ++r) {
    Map(width, out[r], [](Vec x, Vec a, Vec b) { return Fma(x, a, b); }, in[r], scale, shift);
  }
}

void InterleaveColumns(ConstRows a, ConstRows b, Rows out, int64_t rows, int64_t width) {
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < width && width < kLanes; ++c) {
      out[r][2 * c] = a[r][c];
      out[r][2 * c + 1] = b[r][c];
    }
    for (int64_t next = 0; next < width && width >= kLanes; next += kLanes) {
      const int64_t c = Overlapped(next, width);
      const Vec x = Load(a[r] + c);
      const Vec y = Load(b[r] + c);
      Store(out[r] + 2 * c, Zip<0>(x, y));
      Store(out[r] + 2 * c + kLanes, Zip<1>(x, y));
    }
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
