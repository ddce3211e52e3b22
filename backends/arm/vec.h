#pragma once

// Vec for NEON, on AArch64 and ARMv7. See backends/simd/vec.h for the contract.

#include <arm_neon.h>

#include "backends/simd/isa.h"

namespace lite::simd::inline LITE_ISA {

// The GEMM tile that is n vectors wide has kTileRows[n] rows; a panel is kPanelVectors wide.
#ifdef __aarch64__
inline constexpr int kTileRows[] = {0, 8, 8, 6, 5};
inline constexpr int kPanelVectors = 4;
#else
inline constexpr int kTileRows[] = {0, 4, 4, 3};
inline constexpr int kPanelVectors = 2;
#endif

struct Vec {
  float32x4_t v;
};

inline Vec Splat(float x) { return {vdupq_n_f32(x)}; }
inline Vec operator+(Vec a, Vec b) { return {vaddq_f32(a.v, b.v)}; }
inline Vec operator-(Vec a, Vec b) { return {vsubq_f32(a.v, b.v)}; }
inline Vec operator*(Vec a, Vec b) { return {vmulq_f32(a.v, b.v)}; }
inline Vec Min(Vec a, Vec b) { return {vminq_f32(a.v, b.v)}; }
inline Vec Max(Vec a, Vec b) { return {vmaxq_f32(a.v, b.v)}; }
inline Vec MaxKeepingNan(Vec a, Vec b) { return Max(a, b); }
inline Vec IfLess(Vec a, Vec b, Vec yes, Vec no) {
  return {vbslq_f32(vcltq_f32(a.v, b.v), yes.v, no.v)};
}

// Four neighbouring floats, each of which multiplies whole vectors.
using Quad = Vec;
inline Quad LoadQuad(const float* at) { return {vld1q_f32(at)}; }

#ifdef __aarch64__

inline Vec operator/(Vec a, Vec b) { return {vdivq_f32(a.v, b.v)}; }
inline Vec Sqrt(Vec a) { return {vsqrtq_f32(a.v)}; }
inline Vec MaxSkippingNan(Vec a, Vec b) { return {vmaxnmq_f32(a.v, b.v)}; }
inline Vec Fma(Vec a, Vec b, Vec c) { return {vfmaq_f32(c.v, a.v, b.v)}; }
// Given the intrinsic, GCC moves some of a tile's sums from register to register, and an in-order
// core waits for the multiply-add before each move.
template <int kLane>
void AccumulateLane(Vec& sum, Quad a, Vec b) {
  float32x4_t result = sum.v;
  asm("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(result) : "w"(b.v), "w"(a.v), "i"(kLane));
  sum.v = result;
}

#else

// ARMv7's NEON only estimates quotients and roots, so these go lane by lane through VFP.
inline Vec operator/(Vec a, Vec b) { return {a.v / b.v}; }
inline Vec Sqrt(Vec a) {
  for (int i = 0; i < kLanes; ++i) a.v[i] = __builtin_sqrtf(a.v[i]);
  return a;
}
inline Vec MaxSkippingNan(Vec a, Vec b) { return IfLess(b, a, a, b); }
inline Vec Fma(Vec a, Vec b, Vec c) { return {vmlaq_f32(c.v, a.v, b.v)}; }
template <int kLane>
void AccumulateLane(Vec& sum, Quad a, Vec b) {
  sum.v = vmlaq_lane_f32(sum.v, b.v, kLane < 2 ? vget_low_f32(a.v) : vget_high_f32(a.v), kLane % 2);
}

#endif

inline void Accumulate(Vec& sum, Vec a, Vec b) { sum = Fma(a, b, sum); }

}  // namespace lite::simd::inline LITE_ISA
