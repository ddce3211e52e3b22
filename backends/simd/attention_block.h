#pragma once

// What the two ways to attend share: attention.cc for many queries, and attention_few.cc.

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "backends/simd/attention.h"
#include "backends/simd/rows.h"
#include "backends/simd/vec_math.h"
#include "lite/core/dims.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// The peak of a query that has seen no key. It is finite, so that a hidden score less it is not
// NaN.
inline constexpr float kNoPeak = -FLT_MAX;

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

// kLanes keys' or values' elements, as floats.
inline Vec LoadWidened(const float* from) { return Load(from); }

using SixteenBitLanes [[gnu::aligned(2), gnu::may_alias]] =
    uint16_t __attribute__((vector_size(2 * kLanes)));

inline Vec LoadWidened(const BFloat16* from) {
#ifdef LITE_ISA_EXTENSIONS
  NativeVec wide;  // GCC widens a vector in two halves.
  asm("vpmovzxwd %1, %0" : "=v"(wide) : "m"(*reinterpret_cast<const SixteenBitLanes*>(from)));
  return FromBits(Bits({wide}) << 16);
#else
  return FromBits(__builtin_convertvector(*reinterpret_cast<const SixteenBitLanes*>(from), IntVec)
                  << 16);
#endif
}

inline Vec LoadWidened(const Float16* from) {
#if defined(LITE_ISA_EXTENSIONS)
  NativeVec wide;  // Every CPU with AVX2 has this instruction.
  asm("vcvtph2ps %1, %0" : "=v"(wide) : "m"(*reinterpret_cast<const SixteenBitLanes*>(from)));
  return {wide};
#elif defined(__aarch64__)
  return {vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(&from->bits)))};
#else
  const auto bits =
      __builtin_convertvector(*reinterpret_cast<const SixteenBitLanes*>(from), IntVec);
  const IntVec magnitude = bits & 0x7fff;
  const IntVec normal = ((magnitude << 13) + (112 << 23)) | ((magnitude >= 0x7c00) & 0x7f800000);
  const Vec whole = {__builtin_convertvector(magnitude, NativeVec)};
  const Vec value = IfLess(whole, Splat(0x400), whole * Splat(0x1p-24F), FromBits(normal));
  return FromBits(Bits(value) | ((bits > 0x7fff) & INT32_MIN));
#endif
}

template <class T>
HeadMatrices<const T> Typed(const HeadMatrices<const void>& matrix) {
  return {static_cast<const T*>(matrix.data), matrix.row_stride, matrix.column_stride};
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
