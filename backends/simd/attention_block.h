#pragma once

// What the two ways to attend share: attention.cc for many queries, and attention_few.cc.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "backends/simd/attention.h"
#include "backends/simd/rows.h"
#include "backends/simd/sixteen_bits.h"
#include "backends/simd/vec_math.h"
#include "lite/core/dims.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// The peak of a query that has seen no key. It is finite, so that a hidden score less it is not
// NaN.
inline constexpr float kNoPeak = std::numeric_limits<float>::lowest();

struct KeySpan {
  int64_t begin;
  int64_t end;
};

// The keys of `within` that at least one of `count` queries from `first` on sees.
inline KeySpan KeysSeen(const Attention& a, int64_t first, int64_t count, KeySpan within) {
  const int64_t begin = std::clamp(first + a.band_begin, within.begin, within.end);
  return {begin, std::clamp(first + count - 1 + a.band_end, begin, within.end)};
}

inline Vec WeightExponent(Vec x) { return Max(Splat(-127), x * Splat(kLog2OfE)); }
// e^x for x <= 0, and exactly 0 from about -88 down.
inline Vec SoftmaxWeight(Vec x) { return Exp2Bounded(WeightExponent(x)); }

// What Q is multiplied by. The division by softcap joins the scale.
inline float QueryFactor(const Attention& a) {
  return a.softcap > 0 ? a.scale / a.softcap : a.scale;
}

// Whether a query whose weights add up to `sum` gives zeros.
inline bool GivesZeros(const Attention& a, int64_t head, int64_t query, float sum) {
  return !std::isgreater(sum, 0.0F) && a.zeroes_nan != nullptr &&
         (*a.zeroes_nan)(a.first_head + head, a.first_query + query);
}

template <class T>
HeadMatrices<const T> Typed(const HeadMatrices<const void>& matrix) {
  return {static_cast<const T*>(matrix.data), matrix.row_stride, matrix.column_stride};
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
