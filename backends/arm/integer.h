#pragma once

// 8-bit data and integer products on Arm. See backends/simd/integer.h for the contract.

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "backends/simd/vec.h"

namespace lite::simd::inline LITE_ISA {

template <class Byte>
Vec LoadBytes(const Byte* from) {
  uint32_t word = 0;
  std::memcpy(&word, from, sizeof(word));
  const uint8x8_t bytes = vreinterpret_u8_u32(vdup_n_u32(word));
  const int16x8_t shorts = std::is_signed_v<Byte> ? vmovl_s8(vreinterpret_s8_u8(bytes))
                                                  : vreinterpretq_s16_u16(vmovl_u8(bytes));
  return {vcvtq_f32_s32(vmovl_s16(vget_low_s16(shorts)))};
}

inline ShortVec LoadShorts(const uint8_t* from, uint8_t flip) {
  const uint8x8_t bytes = veor_u8(vld1_u8(from), vdup_n_u8(flip));
  return reinterpret_cast<ShortVec>(vmovl_s8(vreinterpret_s8_u8(bytes)));
}

inline ByteVec PackBytes(Vec a, Vec b, Vec c, Vec d) {
  const auto narrow = [](Vec x) {
#ifdef __aarch64__
    return vmovn_u32(vcvtnq_u32_f32(x.v));
#else
    // Beside 1.5 * 2^23 a float has no fraction, and its last bits are those of the integer.
    return vmovn_u32(vreinterpretq_u32_f32((Max(Splat(0), x) + Splat(0x1.8p23F)).v));
#endif
  };
  return reinterpret_cast<ByteVec>(vcombine_u8(vmovn_u16(vcombine_u16(narrow(a), narrow(b))),
                                               vmovn_u16(vcombine_u16(narrow(c), narrow(d)))));
}

// A step takes eight bytes of a row, and two registers of weights.
struct EightBytesPerStep {
  static constexpr int kStepBytes = 8;
#ifdef __aarch64__
  static constexpr int kRows = 8;
#else
  static constexpr int kRows = 4;
#endif
  static constexpr bool kPairsRows = false;

  struct Weights {
    int16x8_t first;
    int16x8_t second;
  };
  static int16x4_t LoadRow(const uint8_t* at) { return vreinterpret_s16_u8(vld1_u8(at)); }
};

struct WideDot : EightBytesPerStep {
  using Operand = int16_t;
  static constexpr int kLaneBytes = 2;

  static void Add(IntVec& sum, int16x4_t row, const Weights& w) {
    auto lanes = reinterpret_cast<int32x4_t>(sum);
    lanes = vmlal_lane_s16(lanes, vget_low_s16(w.first), row, 0);
    lanes = vmlal_lane_s16(lanes, vget_high_s16(w.first), row, 1);
    lanes = vmlal_lane_s16(lanes, vget_low_s16(w.second), row, 2);
    lanes = vmlal_lane_s16(lanes, vget_high_s16(w.second), row, 3);
    sum = reinterpret_cast<IntVec>(lanes);
  }
};

#ifdef __aarch64__

// These two are in assembly, since a tile that used the intrinsics would need a target of its own.

struct ByteDot : EightBytesPerStep {
  using Operand = int8_t;
  static constexpr int kLaneBytes = 4;

  static void Add(IntVec& sum, int16x4_t row, const Weights& w) {
    IntVec result = sum;  // An operand that is an array's element would be kept in memory.
    asm(".arch armv8.2-a+dotprod+i8mm\n"
        "sdot %0.4s, %2.16b, %1.4b[0]\n"
        "sdot %0.4s, %3.16b, %1.4b[1]"
        : "+&w"(result)
        : "w"(row), "w"(w.first), "w"(w.second));
    sum = result;
  }
};

// Each sum holds two columns of two rows, until Untangle.
struct MatrixDot : EightBytesPerStep {
  using Operand = int8_t;
  static constexpr int kLaneBytes = 8;
  static constexpr bool kPairsRows = true;

  static void Add(IntVec& left, IntVec& right, int16x4_t upper, int16x4_t lower, const Weights& w) {
    IntVec first = left;  // As in ByteDot.
    IntVec second = right;
    asm(".arch armv8.2-a+dotprod+i8mm\n"
        "smmla %0.4s, %2.16b, %3.16b\n"
        "smmla %1.4s, %2.16b, %4.16b"
        : "+&w"(first), "+&w"(second)
        : "w"(vcombine_s16(upper, lower)), "w"(w.first), "w"(w.second));
    left = first;
    right = second;
  }
  static void Untangle(IntVec& left, IntVec& right) {
    const IntVec upper = __builtin_shufflevector(left, right, 0, 1, 4, 5);
    right = __builtin_shufflevector(left, right, 2, 3, 6, 7);
    left = upper;
  }
};

#endif

}  // namespace lite::simd::inline LITE_ISA
