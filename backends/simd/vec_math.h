#pragma once

// Elementary functions of a Vec. The errors are against the exact result, for results that are
// normal floats; tests/backends/vec_math_test.cc holds them. NaN gives NaN. The polynomials are
// weighted minimax fits over the ranges named.

#include <limits>

#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// The highest power comes first.
template <class... Rest>
inline Vec Polynomial(Vec x, float first, Rest... rest) {
  Vec sum = Splat(first);
  ((sum = Fma(sum, x, Splat(rest))), ...);
  return sum;
}

// Adding this rounds a float to an integer, and leaves that, plus 127, in its lowest bits.
inline constexpr float kExponentMagic = 0x1.8p23F + 127;

inline constexpr float kLog2OfE = 0x1.715476p0F;

// e^r, where x = r + n ln 2.
inline Vec ExpOfRemainder(Vec x, Vec n) {
  // ln 2 in two parts, of which the first is short enough to multiply exactly.
  const Vec r = Fma(n, Splat(-0x1.7f7d1cp-20F), Fma(n, Splat(-0x1.62e4p-1F), x));
  return Polynomial(r, 0.00138146023F, 0.00836871564F, 0.041668389F, 0.166665211F, 0.49999994F,
                    1.0F, 1.0F);  // |r| <= ln 2 / 2
}

// e^x for x <= 70, within 2 ULP.
inline Vec ExpBounded(Vec x) {
  // 2^n is built 2^24 times too large, so that the result can be denormal. At the lower bound it is
  // built as 0, so that a masked score of minus infinity costs no slow underflow.
  constexpr float kMagic = kExponentMagic + 24;
  x = Max(Splat(-104.7F), x);
  const Vec rounded = Fma(x, Splat(kLog2OfE), Splat(kMagic));
  return ExpOfRemainder(x, rounded - Splat(kMagic)) * FromBits(Bits(rounded) << 23) *
         Splat(0x1p-24F);
}

// Within 2 ULP.
inline Vec Exp(Vec x) {
  x = Clamp(x, Splat(-104), Splat(89));
  const Vec rounded = Fma(x, Splat(kLog2OfE), Splat(kExponentMagic));
  // 2^n in two factors, since it may itself be out of range.
  const IntVec n = (Bits(rounded) & 0x7fffff) - (0x400000 + 127);
  const IntVec half = n >> 1;
  return ExpOfRemainder(x, rounded - Splat(kExponentMagic)) * FromBits((half + 127) << 23) *
         FromBits((n - half + 127) << 23);
}

// Within 3 ULP.
inline Vec Log(Vec x) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  // The bits of a denormal number, read as an integer, are 2^149 times its value.
  const IntVec magnitude = Bits(Abs(x));
  const IntVec denormal = magnitude < 0x800000;
  const IntVec bits =
      (denormal & Bits({__builtin_convertvector(magnitude, NativeVec)})) | (~denormal & magnitude);
  // x = m 2^n with m in [sqrt(1/2), sqrt(2)), and log m = 2 atanh((m - 1) / (m + 1)).
  const IntVec n = (bits - 0x3f3504f3) >> 23;
  const Vec m = FromBits(bits - n * (1 << 23));
  const Vec s = (m - Splat(1)) / (m + Splat(1));
  const Vec series = Polynomial(s * s, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3);
  const Vec exponent = {__builtin_convertvector(n - (denormal & 149), NativeVec)};
  Vec y = Fma(exponent, Splat(0x1.62e43p-1F), Fma(s * s * s, series, s + s));
  y = IfLess(x, Splat(kInfinity), y, x);
  y = IfLess(FromBits(bits), Splat(std::numeric_limits<float>::min()), Splat(-kInfinity), y);
  return IfLess(x, Splat(0), Splat(std::numeric_limits<float>::quiet_NaN()), y);
}

// 2^x for x in [-127, 128], where it is 0 and infinity, with a relative error below 3e-7.
inline Vec Exp2Bounded(Vec x) {
  const Vec rounded = x + Splat(kExponentMagic);
  const Vec r = x - (rounded - Splat(kExponentMagic));
  return FromBits(Bits(rounded) << 23) * Polynomial(r, 0.00132764713F, 0.00967554096F,
                                                    0.0555071309F, 0.240221202F, 0.693146944F,
                                                    1.00000012F);  // |r| <= 1/2
}

// x * sigmoid(gate * gate_scale), within 4e-7 times |x|.
inline Vec Gated(Vec x, Vec gate, float gate_scale) {
  const Vec exponent = gate * Splat(gate_scale * -kLog2OfE);
  return x / (Splat(1) + Exp2Bounded(Clamp(exponent, Splat(-127), Splat(128))));
}

// Within 4 ULP.
inline Vec Sigmoid(Vec x) {
  const Vec e = ExpBounded(-Abs(x));
  return IfLess(x, Splat(0), e, Splat(1)) / (Splat(1) + e);
}

// Within 3 ULP.
inline Vec Tanh(Vec x) {
  const Vec a = Abs(x);
  const Vec square = a * a;
  const Vec small = Fma(a * square,
                        Polynomial(square, -0.0057170447F, 0.0206505861F, -0.0537434965F,
                                   0.133314908F, -0.333332837F),
                        a);
  const Vec e = ExpBounded(a * Splat(-2));
  return WithSign(IfLess(a, Splat(0.625F), small, (Splat(1) - e) / (Splat(1) + e)), x);
}

// Within 3 ULP; on ARMv7, which flushes a product to zero, from |x| = 1e-37 up.
inline Vec Erf(Vec x) {
  const Vec a = Min(Splat(4), Abs(x));
  const Vec small = Fma(a,
                        Polynomial(a * a, 7.88912294e-05F, -0.000802084222F, 0.00518953567F,
                                   -0.0268544443F, 0.112836003F, -0.37612626F, 0.128379166F),
                        a);
  const Vec log_erfc = Polynomial(a, 0.00018557407F, -0.00293960795F, 0.0218053199F, -0.103037372F,
                                  -0.638225675F, -1.12704003F, -0.000353718759F);  // 1 <= a <= 4
  return WithSign(IfLess(a, Splat(1), small, Splat(1) - ExpBounded(log_erfc)), x);
}

// Within 4e-7 times the larger of 1 and |x|.
inline Vec Gelu(Vec x) {
  // GELU is max(x, 0) - |x| Q(|x|), where Q is the tail of the normal distribution.
  const Vec a = Min(Splat(6.5F), Abs(x));
  const Vec log2_tail = Polynomial(a, 2.50348548e-05F, -0.000699172262F, 0.00785383396F,
                                   -0.0530703701F, -0.459014028F, -1.15112889F, -0.999999523F);
  return Fma(-a, Exp2Bounded(log2_tail), Max(Splat(0), x));
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
