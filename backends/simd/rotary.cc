#include "backends/simd/rotary.h"

#include <algorithm>

#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

void RotatePairs(const float* in, int64_t size, const float* cos, const float* sin, int64_t pairs,
                 bool interleaved, float* out) {
  int64_t i = 0;
  for (; i + kLanes <= pairs; i += kLanes) {
    const int64_t first = interleaved ? 2 * i : i;
    const int64_t second = first + (interleaved ? kLanes : pairs);
    const Vec x = Load(in + first);
    const Vec y = Load(in + second);
    const Vec a = interleaved ? Unzip<0>(x, y) : x;
    const Vec b = interleaved ? Unzip<1>(x, y) : y;
    const Vec turned_a = Load(cos + i) * a - Load(sin + i) * b;
    const Vec turned_b = Load(sin + i) * a + Load(cos + i) * b;
    Store(out + first, interleaved ? Zip<0>(turned_a, turned_b) : turned_a);
    Store(out + second, interleaved ? Zip<1>(turned_a, turned_b) : turned_b);
  }
  for (; i < pairs; ++i) {
    const int64_t a = interleaved ? 2 * i : i;
    const int64_t b = a + (interleaved ? 1 : pairs);
    out[a] = cos[i] * in[a] - sin[i] * in[b];
    out[b] = sin[i] * in[a] + cos[i] * in[b];
  }
  std::copy(in + 2 * pairs, in + size, out + 2 * pairs);
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
