#pragma once

// Winograd's minimal filtering F(m, r) gives m outputs of an r-tap filter with n = m + r - 1
// products. It is Toom-Cook multiplication, transposed: evaluate at n points, multiply, and
// interpolate. Here the points are, in this order: pairs +p and -p, infinity, and 0 if n is even.

#include <array>

#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

template <int kOutputs, int kTaps>
struct WinogradTransform {
  static constexpr int kSize = kOutputs + kTaps - 1;
  static constexpr int kPairs = (kSize - 1) / 2;
  static constexpr int kInfinity = 2 * kPairs;
  static constexpr int kHasZero = kSize - 1 - kInfinity;

  // Points close to 1 on either side lose the fewest digits.
  static constexpr double Point(int pair) {
    if (kPairs == 2) return pair == 0 ? 0.625 : 1.5;
    return pair == 0 ? 1 : (pair == 1 ? 0.5 : 2);
  }

  // The coefficient of y^power in the product of (y - p^2) over all pairs but `skipped`.
  static constexpr double Coefficient(int skipped, int power) {
    std::array<double, kPairs + 1> product{1};
    for (int pair = 0; pair < kPairs; ++pair) {
      if (pair == skipped) continue;
      for (int i = kPairs; i >= 0; --i) {
        product[i] = (i > 0 ? product[i - 1] : 0) - Point(pair) * Point(pair) * product[i];
      }
    }
    return product[power];
  }

  static constexpr double Power(double x, int exponent) {
    return exponent == 0 ? 1 : x * Power(x, exponent - 1);
  }

  // The value at +p of the polynomial that vanishes at every other finite point.
  static constexpr double Norm(int pair) {
    const double p = Point(pair);
    double value = 0;
    for (int i = 0; i < kPairs; ++i) value += Coefficient(pair, i) * Power(p, 2 * i + kHasZero);
    return 2 * p * value;
  }

  // That product as a filter over every other entry from d[kFirst].
  template <int kSkipped, int kFirst>
  static Vec Vanishing(const Vec (&d)[kSize]) {
    constexpr int kDegree = kSkipped < 0 ? kPairs : kPairs - 1;
    Vec sum = d[kFirst + 2 * kDegree];
    Unroll<kDegree>([&](auto i) {
      constexpr auto kFactor = static_cast<float>(Coefficient(kSkipped, decltype(i)::value));
      sum = Fma(Splat(kFactor), d[kFirst + 2 * i], sum);
    });
    return sum;
  }

  static void Input(const Vec (&d)[kSize], Vec (&v)[kSize]) {
    Unroll<kPairs>([&](auto pair) {
      constexpr int kPair = decltype(pair)::value;
      constexpr auto kPoint = static_cast<float>(Point(kPair));
      const Vec high = Vanishing<kPair, kHasZero + 1>(d);
      const Vec low = Vanishing<kPair, kHasZero>(d);
      v[2 * kPair] = Fma(Splat(kPoint), low, high);
      v[2 * kPair + 1] = Fma(Splat(-kPoint), low, high);
    });
    v[kInfinity] = Vanishing<-1, kHasZero>(d);
    if constexpr (kHasZero != 0) v[kSize - 1] = Vanishing<-1, 0>(d);
  }

  // The first and last taps come through as they are, at 0 and infinity.
  static void Filter(const Vec (&g)[kTaps], Vec (&u)[kSize]) {
    Unroll<2 * kPairs>([&](auto row) {
      constexpr int kPair = decltype(row)::value / 2;
      constexpr double kSign = decltype(row)::value % 2 == 0 ? 1 : -1;
      // At -p the polynomial has the opposite sign, unless the factor for 0 restores it.
      constexpr double kNorm = Norm(kPair) * (kHasZero != 0 ? 1 : kSign);
      u[row] = Splat(0);
      Unroll<kTaps>([&](auto k) {
        constexpr double kFactor = Power(kSign * Point(kPair), decltype(k)::value) / kNorm;
        u[row] = Fma(Splat(static_cast<float>(kFactor)), g[k], u[row]);
      });
    });
    u[kInfinity] = g[kTaps - 1];
    if constexpr (kHasZero != 0) u[kSize - 1] = g[0];
  }

  static void Output(const Vec (&m)[kSize], Vec (&y)[kOutputs]) {
    constexpr auto kAtZero = static_cast<float>(1 / Coefficient(-1, 0));
    y[kOutputs - 1] = m[kInfinity];
    Unroll<kPairs>([&](auto pair) {
      const Vec parts[] = {m[2 * pair] + m[2 * pair + 1], m[2 * pair] - m[2 * pair + 1]};
      Unroll<kOutputs>([&](auto o) {
        constexpr int kOutput = decltype(o)::value;
        constexpr auto kFactor = static_cast<float>(Power(Point(decltype(pair)::value), kOutput));
        constexpr bool kFirstTerm = decltype(pair)::value == 0 && kOutput != kOutputs - 1;
        const Vec part = parts[kOutput % 2];
        if constexpr (kFirstTerm && kOutput == 0 && kHasZero != 0) {
          y[o] = kAtZero == -1 ? part - m[kSize - 1] : Fma(Splat(kAtZero), m[kSize - 1], part);
        } else if constexpr (kFirstTerm) {
          y[o] = kFactor == 1 ? part : part * Splat(kFactor);
        } else {
          y[o] = kFactor == 1 ? y[o] + part : Fma(Splat(kFactor), part, y[o]);
        }
      });
    });
  }
};

// What tap k adds to point p of the transformed filter, at [p][k].
template <int kOutputs, int kTaps>
auto FilterFactors() {
  constexpr int kSize = kOutputs + kTaps - 1;
  std::array<std::array<float, kTaps>, kSize> factors;
  for (int k = 0; k < kTaps; ++k) {
    Vec g[kTaps] = {};
    Vec u[kSize];
    g[k] = Splat(1);
    WinogradTransform<kOutputs, kTaps>::Filter(g, u);
    for (int p = 0; p < kSize; ++p) factors[p][k] = u[p].v[0];
  }
  return factors;
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
