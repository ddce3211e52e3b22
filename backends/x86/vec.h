#pragma once

// Vec for SSE2, AVX2 and AVX-512. See backends/simd/vec.h for the contract.

#include "backends/simd/isa.h"

// LITE_MM names an intrinsic at the width being built, here and in integer.h.
#if LITE_ISA_LANES == 4
#include <emmintrin.h>
#define LITE_MM(name) _mm_##name
#elif LITE_ISA_LANES == 8
#include <immintrin.h>
#define LITE_MM(name) _mm256_##name
#elif defined(OARLOCK_ISA_AVX512_EMULATED)
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/max.h>
#include <simde/x86/avx512/min.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/sqrt.h>
#define LITE_MM(name) simde_mm512_##name
#else
// GCC 12 warns of the undefined vectors inside its own intrinsics.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#define LITE_MM(name) _mm512_##name
#endif

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// The GEMM tile that is n vectors wide has kTileRows[n] rows; a panel is kPanelVectors wide.
#if LITE_ISA_LANES == 16
inline constexpr int kTileRows[] = {0, 8, 8, 8, 6};
inline constexpr int kPanelVectors = 4;
#else
inline constexpr int kTileRows[] = {0, 8, 6, 4};
inline constexpr int kPanelVectors = 2;
#endif

struct Vec {
  float v __attribute__((vector_size(4 * kLanes)));
};

inline Vec Splat(float x) { return {LITE_MM(set1_ps)(x)}; }
inline Vec operator+(Vec a, Vec b) { return {a.v + b.v}; }
inline Vec operator-(Vec a, Vec b) { return {a.v - b.v}; }
inline Vec operator*(Vec a, Vec b) { return {a.v * b.v}; }
inline Vec operator/(Vec a, Vec b) { return {a.v / b.v}; }
inline Vec Sqrt(Vec a) { return {LITE_MM(sqrt_ps)(a.v)}; }
inline Vec Min(Vec a, Vec b) { return {LITE_MM(min_ps)(a.v, b.v)}; }
inline Vec Max(Vec a, Vec b) { return {LITE_MM(max_ps)(a.v, b.v)}; }
inline Vec MaxSkippingNan(Vec a, Vec b) { return Max(a, b); }
inline Vec MaxKeepingNan(Vec a, Vec b) {
  const auto is_nan = a.v != a.v;  // NOLINT(misc-redundant-expression): all ones, which is a NaN.
  return {
      reinterpret_cast<decltype(a.v)>(reinterpret_cast<decltype(a.v < b.v)>(Max(a, b).v) | is_nan)};
}
inline Vec IfLess(Vec a, Vec b, Vec yes, Vec no) { return {a.v < b.v ? yes.v : no.v}; }

inline Vec Fma(Vec a, Vec b, Vec c) {
#if LITE_ISA_LANES == 4
  return a * b + c;
#else
  return {LITE_MM(fmadd_ps)(a.v, b.v, c.v)};
#endif
}

// sum += a * b. Left to itself, GCC moves a tile's sums from register to register.
inline void Accumulate(Vec& sum, Vec a, Vec b) {
#if defined(LITE_ISA_EXTENSIONS) && !defined(__clang__)
  auto result = sum.v;  // An operand that is a member would be kept in memory.
  const auto x = a.v;
  const auto y = b.v;
  asm("vfmadd231ps %2, %1, %0" : "+v"(result) : "v"(x), "v"(y));
  sum.v = result;
#else
  sum = Fma(a, b, sum);
#endif
}

// Four neighbouring floats, each of which multiplies whole vectors.
struct Quad {
  const float* at;
};
inline Quad LoadQuad(const float* at) { return {at}; }
template <int kLane>
void AccumulateLane(Vec& sum, Quad a, Vec b) {
  Accumulate(sum, Splat(a.at[kLane]), b);
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
