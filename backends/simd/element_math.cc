// The rows of element_rows.h that are made of polynomials.

#include <cmath>
#include <cstring>
#include <numbers>

#include "backends/simd/element_loop.h"
#include "backends/simd/element_rows.h"
#include "backends/simd/vec_math.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

constexpr float kQuarterTurn = std::numbers::pi_v<float> / 2;

// The angle of the point (x, y), where neither is negative.
inline Vec AngleInQuadrant(Vec x, Vec y) {
  const Vec low = IfLess(x, y, x, y);
  const Vec high = IfLess(x, y, y, x);
  // Above a tangent of 1/2, the angle is measured from the diagonal.
  const Vec half = high * Splat(0.5F);
  const Vec t = IfLess(half, low, low - high, low) / IfLess(half, low, low + high, high);
  const Vec series = Polynomial(t * t, 1.0F / 21, -1.0F / 19, 1.0F / 17, -1.0F / 15, 1.0F / 13,
                                -1.0F / 11, 1.0F / 9, -1.0F / 7, 1.0F / 5, -1.0F / 3);
  const Vec angle =
      Fma(t * t * t, series, t) + IfLess(half, low, Splat(kQuarterTurn / 2), Splat(0));
  return IfLess(x, y, Splat(kQuarterTurn) - angle, angle);
}

inline Vec OtherLeg(Vec x) { return Sqrt((Splat(1) - x) * (Splat(1) + x)); }

template <class Function>
[[gnu::flatten]] void MapFloatRow(void* out, const void* const* in, int64_t count, Function f) {
  Map(count, static_cast<float*>(out), f, static_cast<const float*>(in[0]));
}

// The natural logarithm of a positive normal number, within 1e-11 of itself.
inline double WideLog(float x) {
  const auto bits = __builtin_bit_cast(uint32_t, x);
  const int32_t n = static_cast<int32_t>(bits - 0x3f3504f3) >> 23;
  const double m = __builtin_bit_cast(float, bits - (static_cast<uint32_t>(n) << 23));
  const double s = (m - 1) / (m + 1);
  const double q = s * s;
  const double tail = 2.0 / 7 + q * (2.0 / 9 + q * (2.0 / 11 + q * (2.0 / 13)));
  return n * std::numbers::ln2 + s * (2 + q * (2.0 / 3 + q * (2.0 / 5 + q * tail)));
}

// e^x for |x| < 700, within 1e-11 of itself.
inline double WideExp(double x) {
  constexpr double kMagic = 0x1.8p52 + 1023;
  const double rounded = x * std::numbers::log2e + kMagic;
  const double r = x - (rounded - kMagic) * std::numbers::ln2;
  const double q = r * r;
  const double even = 1 + q * (1.0 / 2 + q * (1.0 / 24 + q * (1.0 / 720 + q * (1.0 / 40320))));
  const double odd = 1 + q * (1.0 / 6 + q * (1.0 / 120 + q * (1.0 / 5040 + q * (1.0 / 362880))));
  return (even + r * odd) * __builtin_bit_cast(double, __builtin_bit_cast(uint64_t, rounded) << 52);
}

}  // namespace

void AsinRow(void* out, const void* const* in, int64_t count) {
  MapFloatRow(out, in, count,
              [](Vec x) { return WithSign(Abs(AngleInQuadrant(OtherLeg(x), Abs(x))), x); });
}

void AcosRow(void* out, const void* const* in, int64_t count) {
  MapFloatRow(out, in, count, [](Vec x) {
    const Vec angle = AngleInQuadrant(Abs(x), OtherLeg(x));
    return IfLess(x, Splat(0), Splat(2 * kQuarterTurn) - angle, angle);
  });
}

void AtanRow(void* out, const void* const* in, int64_t count) {
  MapFloatRow(out, in, count,
              [](Vec x) { return WithSign(Abs(AngleInQuadrant(Splat(1), Abs(x))), x); });
}

// In floats, the error of the logarithm would grow with the exponent.
[[gnu::flatten]] void PowRow(void* out, const void* const* in, int64_t count) {
  const auto* x = static_cast<const float*>(in[0]);
  const auto* y = static_cast<const float*>(in[1]);
  double logarithms[kLongestElementRow];
  float powers[kLongestElementRow];
  ForEachElement(count, [&](int64_t i) { logarithms[i] = y[i] * WideLog(x[i]); });
  ForEachElement(count, [&](int64_t i) { powers[i] = static_cast<float>(WideExp(logarithms[i])); });
  for (int64_t i = 0; i < count; ++i) {
    const bool positive_normal = __builtin_bit_cast(uint32_t, x[i]) - 0x800000 < 0x7f000000;
    if (!positive_normal || !(__builtin_fabs(logarithms[i]) < 87)) powers[i] = std::pow(x[i], y[i]);
  }
  std::memcpy(out, powers, count * sizeof(float));
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
