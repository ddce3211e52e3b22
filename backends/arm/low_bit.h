#pragma once

// The Dots for low-bit weights on Arm. See backends/simd/low_bit_tile.h for the contract.

#include <cstdint>
#include <cstring>

#include "backends/simd/integer.h"

namespace lite::simd::inline LITE_ISA {

// Each half of the weights has two bytes of each column, and meets two bytes of the row.
struct NibbleDot {
  using Operand = int8_t;
  static constexpr int kStepBytes = 4;
  static constexpr int kLaneBytes = 2;
  static constexpr int kRows = kPanelVectors;  // As many as the registers hold.
  static constexpr bool kPairsRows = false;

  using Weights = int8x16_t;
  static int8x16_t LoadRow(const uint8_t* at) {
    uint32_t word = 0;
    std::memcpy(&word, at, sizeof(word));
    const auto pairs = reinterpret_cast<ShortVec>(vdupq_n_u32(word));
    return reinterpret_cast<int8x16_t>(
        __builtin_shufflevector(pairs, pairs, 0, 0, 0, 0, 1, 1, 1, 1));
  }

  static void Start(IntVec& sum, int8x16_t row, int8x16_t weights) {
    sum = AddHighHalf(vmull_s8(vget_low_s8(row), vget_low_s8(weights)), row, weights);
  }

  static void Add(IntVec& sum, int8x16_t row, int8x16_t weights) {
    const auto shorts = reinterpret_cast<int16x8_t>(sum);
    sum = AddHighHalf(vmlal_s8(shorts, vget_low_s8(row), vget_low_s8(weights)), row, weights);
  }

  static IntVec Widen(IntVec sum) {
    return reinterpret_cast<IntVec>(vpaddlq_s16(reinterpret_cast<int16x8_t>(sum)));
  }

 private:
  static IntVec AddHighHalf(int16x8_t sum, int8x16_t row, int8x16_t weights) {
#ifdef __aarch64__
    asm("smlal2 %0.8h, %1.16b, %2.16b" : "+w"(sum) : "w"(row), "w"(weights));  // GCC copies halves.
#else
    sum = vmlal_s8(sum, vget_high_s8(row), vget_high_s8(weights));
#endif
    return reinterpret_cast<IntVec>(sum);
  }
};

#ifdef __aarch64__

struct LowBitByteDot : ByteDot {
  static constexpr int kRows = 4;
};

struct LowBitMatrixDot : MatrixDot {
  static constexpr int kRows = 4;
};

#endif

}  // namespace lite::simd::inline LITE_ISA
