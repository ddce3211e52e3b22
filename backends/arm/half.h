#pragma once

// 16-bit products on AArch64. See backends/simd/half_format.h for the contract. The instructions
// are in assembly, since a tile that used the intrinsics would need a target of its own.

#include <algorithm>
#include <cstdint>

#include "backends/simd/integer.h"

namespace lite::simd::inline LITE_ISA {

// Armv8.2. A register holds the sums of two vectors of columns, in float16.
struct Float16Format {
  static constexpr int kStep = 1;
  static constexpr int kDepthUnit = 8;
  static constexpr int kRowsTogether = 1;
  static constexpr int kHeights[] = {0, 8, 8, 8, 8};
  static constexpr double kCyclesPerTerm = 0.30;
  static constexpr HalfRange kRange = kFloat16Range;
  // After so many terms the sums move into float32. That takes 9% of the time, and keeps their
  // error near that of rounding the operands to bfloat16.
  static constexpr ptrdiff_t kTermsPerSum = 64;

  static ShortVec Narrow(Vec a, Vec b) {
    return reinterpret_cast<ShortVec>(vcvt_high_f16_f32(vcvt_f16_f32(a.v), b.v));
  }

  template <int kRows, int kVectors>
  static void Multiply(const uint16_t* rows, const uint16_t* panel, ptrdiff_t depth,
                       Vec (&sums)[kRows][kVectors]) {
    Unroll<kRows>([&](auto r) { Unroll<kVectors>([&](auto v) { sums[r][v] = Splat(0); }); });
    for (ptrdiff_t k = 0; k < depth; k += kTermsPerSum) {
      AddTerms(rows + k, panel + k * kVectors * kLanes, std::min(kTermsPerSum, depth - k), sums);
    }
  }

 private:
  // Not inlined, so that the wide sums stay in memory and leave the registers to the narrow ones.
  template <int kRows, int kVectors>
  [[gnu::noinline, gnu::flatten]] static void AddTerms(const uint16_t* rows, const uint16_t* panel,
                                                       ptrdiff_t terms,
                                                       Vec (&sums)[kRows][kVectors]) {
    constexpr int kWidth = (kVectors + 1) / 2;
    uint16x8_t sum[kRows][kWidth];
    Unroll<kRows>([&](auto r) { Unroll<kWidth>([&](auto i) { sum[r][i] = vdupq_n_u16(0); }); });
    const uint16_t* const end = rows + terms;
    do {
      uint16x8_t x[kRows];
      Unroll<kRows>([&](auto r) { x[r] = vld1q_u16(rows + r * kHalfRowPitch); });
      Unroll<kDepthUnit>([&](auto lane) {
        uint16x8_t weights[kWidth];
        Unroll<kWidth>([&](auto i) {
          const uint16_t* at = panel + (lane * kVectors + 2 * i) * kLanes;
          weights[i] =
              2 * i + 1 < kVectors ? vld1q_u16(at) : vcombine_u16(vld1_u16(at), vdup_n_u16(0));
        });
        Unroll<kRows>([&](auto r) {
          Unroll<kWidth>([&](auto i) { Add<decltype(lane)::value>(sum[r][i], x[r], weights[i]); });
        });
      });
      panel += kDepthUnit * kVectors * kLanes;
      rows += kDepthUnit;
    } while (rows != end);
    Unroll<kRows>([&](auto r) {
      Unroll<kVectors>([&](auto v) {
        const float16x8_t both = vreinterpretq_f16_u16(sum[r][v / 2]);
        sums[r][v] = sums[r][v] +
                     Vec{v % 2 == 0 ? vcvt_f32_f16(vget_low_f16(both)) : vcvt_high_f32_f16(both)};
      });
    });
  }

  // The register whose lane multiplies must be one of the first sixteen.
  template <int kLane>
  static void Add(uint16x8_t& sum, uint16x8_t row, uint16x8_t weights) {
    uint16x8_t result = sum;  // An operand that is an array's element would be kept in memory.
    asm(".arch armv8.2-a+fp16\n"
        "fmla %0.8h, %1.8h, %2.h[%3]"
        : "+w"(result)
        : "w"(weights), "x"(row), "i"(kLane));
    sum = result;
  }
};

// Armv8.6. A register holds the float32 sums of two rows and two columns.
struct BFloat16Format {
  static constexpr int kStep = 4;
  static constexpr int kDepthUnit = 4;
  static constexpr int kRowsTogether = 2;
  static constexpr int kHeights[] = {0, 8, 8, 8, 6};
  // Large cores do sixteen products in the time of float16's eight; small ones gain nothing.
  static constexpr double kCyclesPerTerm = 0.18;
  static constexpr HalfRange kRange = kUnscaled;

  static ShortVec Narrow(Vec a, Vec b) {
    ShortVec narrow;
    asm(".arch armv8.2-a+bf16\n"
        "bfcvtn %0.4h, %1.4s\n"
        "bfcvtn2 %0.8h, %2.4s"
        : "=&w"(narrow)
        : "w"(a.v), "w"(b.v));
    return narrow;
  }

  template <int kRows, int kVectors>
  static void Multiply(const uint16_t* rows, const uint16_t* panel, ptrdiff_t depth,
                       Vec (&sums)[kRows][kVectors]) {
    constexpr int kPairs = kRows / 2;
    float32x4_t sum[kPairs][2 * kVectors];
    Unroll<kPairs>([&](auto r) { Unroll<2 * kVectors>([&](auto i) { sum[r][i] = Splat(0).v; }); });
    const uint16_t* const end = rows + 2 * depth;
    do {
      uint16x8_t x[kPairs];
      Unroll<kPairs>([&](auto r) { x[r] = vld1q_u16(rows + 2 * r * kHalfRowPitch); });
      Unroll<2 * kVectors>([&](auto i) {
        const uint16x8_t weights = vld1q_u16(panel + i * 2 * kStep);
        Unroll<kPairs>([&](auto r) { Add(sum[r][i], x[r], weights); });
      });
      panel += kStep * kVectors * kLanes;
      rows += 2 * kStep;
    } while (rows != end);
    Unroll<kPairs>([&](auto r) {
      Unroll<kVectors>([&](auto v) {
        const float32x4_t left = sum[r][2 * v];
        const float32x4_t right = sum[r][2 * v + 1];
        sums[2 * r][v] = {__builtin_shufflevector(left, right, 0, 1, 4, 5)};
        sums[2 * r + 1][v] = {__builtin_shufflevector(left, right, 2, 3, 6, 7)};
      });
    });
  }

 private:
  static void Add(float32x4_t& sum, uint16x8_t rows, uint16x8_t weights) {
    float32x4_t result = sum;
    asm(".arch armv8.2-a+bf16\n"
        "bfmmla %0.4s, %1.8h, %2.8h"
        : "+w"(result)
        : "w"(rows), "w"(weights));
    sum = result;
  }
};

}  // namespace lite::simd::inline LITE_ISA
