#include "backends/simd/axis_filter.h"

#include <algorithm>

#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// Rows of whole vectors, at least one.
inline void FilterWideRow(const FilterTap* first, const FilterTap* last, const float* in,
                          int64_t width, float* out) {
  for (int64_t start = 0; start < width; start += kLanes) {
    const int64_t column = Overlapped(start, width);
    Vec sum = Splat(0);
    for (const FilterTap* tap = first; tap != last; ++tap)
      sum = Fma(Load(in + tap->index * width + column), Splat(tap->weight), sum);
    Store(out + column, sum);
  }
}

// kCount sums that share their taps. Their inputs are `in_step` apart, and they `out_step`.
template <int kCount>
void FilterSingles(const FilterTap* first, const FilterTap* last, const float* in, int64_t width,
                   int64_t in_step, float* out, int64_t out_step) {
  float sums[kCount] = {};
  for (const FilterTap* tap = first; tap != last; ++tap)
    Unroll<kCount>([&](auto k) { sums[k] += in[tap->index * width + k * in_step] * tap->weight; });
  Unroll<kCount>([&](auto k) { out[k * out_step] = sums[k]; });
}

}  // namespace

[[gnu::flatten]] void FilterAxis(const AxisFilter& filter, const float* in, int64_t begin,
                                 int64_t end, float* out) {
  constexpr int kTogether = 4;
  const auto [input, output, inner, taps, starts] = filter;
  while (begin < end) {
    const int64_t from = begin % output;
    const int64_t to = std::min(output, from + end - begin);
    const bool together = inner < kLanes && from == 0 && end - begin >= kTogether * output;
    const float* x = in + begin / output * input * inner;
    float* y = out + begin * inner;
    for (int64_t o = from; o < to; ++o, y += inner) {
      const FilterTap* first = taps + starts[o];
      const FilterTap* last = taps + starts[o + 1];
      if (inner >= kLanes) {
        FilterWideRow(first, last, x, inner, y);
        continue;
      }
      for (int64_t c = 0; c < inner; ++c) {
        if (together) {
          FilterSingles<kTogether>(first, last, x + c, inner, input * inner, y + c, output * inner);
        } else {
          FilterSingles<1>(first, last, x + c, inner, 0, y + c, 0);
        }
      }
    }
    begin += together ? kTogether * output : to - from;
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
