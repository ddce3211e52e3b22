#pragma once

// The Dots for low-bit weights on x86. See backends/simd/low_bit_tile.h for the contract.

#include <cstdint>

#include "backends/simd/low_bit_panel.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

struct NibbleDot : FourBytesPerLane {
  using Operand = uint8_t;
  static constexpr int kRows = 4;

  static ShortVec Products(NativeInts row, NativeInts weights) {
#ifdef LITE_HAS_PAIRED_DOT
    return reinterpret_cast<ShortVec>(LITE_MM(maddubs_epi16)(weights, row));
#else
    const auto x = reinterpret_cast<ShortVec>(row);
    const auto w = reinterpret_cast<ShortVec>(weights);
    const auto even = reinterpret_cast<ShortVec>(_mm_slli_epi16(row, 8)) >> 8;
    return even * (w & 0xff) + (x >> 8) * (w >> 8);
#endif
  }

  LITE_UNROLLED_STEP static void Start(IntVec& sum, NativeInts row, NativeInts weights) {
    sum = reinterpret_cast<IntVec>(Products(row, weights));
  }

  LITE_UNROLLED_STEP static void Add(IntVec& sum, NativeInts row, NativeInts weights) {
#if defined(LITE_HAS_PAIRED_DOT) && !defined(OARLOCK_ISA_AVX512_EMULATED)
    IntVec result = sum;  // As in AddPairs.
    NativeInts products;
    asm volatile("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
                 : "+v"(result), "=v"(products)
                 : "v"(weights), "v"(row));
    sum = result;
#else
    sum = reinterpret_cast<IntVec>(reinterpret_cast<ShortVec>(sum) + Products(row, weights));
#endif
  }

  LITE_UNROLLED_STEP static IntVec Widen(IntVec sum) {
    return reinterpret_cast<IntVec>(LITE_MM(madd_epi16)(
        reinterpret_cast<NativeInts>(sum), reinterpret_cast<NativeInts>(IntVec{} + 0x10001)));
  }
};

#ifdef LITE_HAS_BYTE_DOT
// VNNI has one unsigned operand, which here is the weights.
struct LowBitByteDot : ByteDot {
  static constexpr int kRows = 4;

  LITE_UNROLLED_STEP static void Add(IntVec& sum, NativeInts signed_bytes,
                                     NativeInts unsigned_bytes) {
    ByteDot::Add(sum, unsigned_bytes, signed_bytes);
  }
};
#endif

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
