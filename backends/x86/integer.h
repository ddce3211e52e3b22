#pragma once

// 8-bit data and integer products on x86. See backends/simd/integer.h for the contract.

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "backends/simd/vec.h"

#ifdef OARLOCK_ISA_AVX512_EMULATED
#include <simde/x86/avx512/broadcast.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/madd.h>
#include <simde/x86/avx512/maddubs.h>
#include <simde/x86/avx512/packs.h>
#include <simde/x86/avx512/packus.h>
#include <simde/x86/avx512/shuffle.h>
#endif

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// What the intrinsics take.
#ifdef OARLOCK_ISA_AVX512_EMULATED
using NativeInts = simde__m512i;
#else
using NativeInts = long long __attribute__((vector_size(4 * kLanes)));  // NOLINT(*-runtime-int)
#endif

#if LITE_ISA_LANES == 4

template <class Byte>
Vec LoadBytes(const Byte* from) {
  const __m128i bytes = _mm_loadu_si32(from);
  const __m128i pairs = _mm_unpacklo_epi8(bytes, bytes);
  const __m128i quads = _mm_unpacklo_epi16(pairs, pairs);
  return {_mm_cvtepi32_ps(std::is_signed_v<Byte> ? _mm_srai_epi32(quads, 24)
                                                 : _mm_srli_epi32(quads, 24))};
}

#elif LITE_ISA_LANES == 8

template <class Byte>
Vec LoadBytes(const Byte* from) {
  const __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(from));
  return {_mm256_cvtepi32_ps(std::is_signed_v<Byte> ? _mm256_cvtepi8_epi32(bytes)
                                                    : _mm256_cvtepu8_epi32(bytes))};
}

#else

template <class Byte>
Vec LoadBytes(const Byte* from) {
#ifdef OARLOCK_ISA_AVX512_EMULATED
  Vec floats;
  for (int i = 0; i < kLanes; ++i) floats.v[i] = from[i];
  return floats;
#else
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  return {_mm512_cvtepi32_ps(std::is_signed_v<Byte> ? _mm512_cvtepi8_epi32(bytes)
                                                    : _mm512_cvtepu8_epi32(bytes))};
#endif
}

#endif

inline ShortVec LoadShorts(const uint8_t* from, uint8_t flip) {
  using Half [[gnu::aligned(1)]] = uint8_t __attribute__((vector_size(2 * kLanes)));
  using SignedHalf = int8_t __attribute__((vector_size(2 * kLanes)));
  const auto bytes = reinterpret_cast<SignedHalf>(*reinterpret_cast<const Half*>(from) ^ flip);
#if LITE_ISA_LANES == 8  // One instruction, where GCC finds four.
  return reinterpret_cast<ShortVec>(_mm256_cvtepi8_epi16(reinterpret_cast<__m128i>(bytes)));
#else
  return __builtin_convertvector(bytes, ShortVec);
#endif
}

inline NativeInts RoundToInts(Vec a) {
#ifdef OARLOCK_ISA_AVX512_EMULATED
  IntVec ints;
  for (int i = 0; i < kLanes; ++i) {
    ints[i] = __builtin_fabsf(a.v[i]) < 0x1p31F ? static_cast<int32_t>(__builtin_rintf(a.v[i]))
                                                : INT32_MIN;
  }
  return reinterpret_cast<NativeInts>(ints);
#else
  return LITE_MM(cvtps_epi32)(a.v);
#endif
}

// Packing works on each 16 bytes by themselves, which leaves a word from each vector in turn.
constexpr int PackedWord(int i) { return i % (kLanes / 4) * 4 + i / (kLanes / 4); }

inline ByteVec PackBytes(Vec a, Vec b, Vec c, Vec d) {
  const Vec words = {reinterpret_cast<NativeVec>(
      LITE_MM(packus_epi16)(LITE_MM(packs_epi32)(RoundToInts(a), RoundToInts(b)),
                            LITE_MM(packs_epi32)(RoundToInts(c), RoundToInts(d))))};
  return reinterpret_cast<ByteVec>(Shuffle<PackedWord>(words, words).v);
}

// sum += the products of two pairs of 16-bit numbers in each lane. Left to themselves, compilers
// multiply far ahead, run out of registers, and move the sums from one to another.
inline void AddPairs(IntVec& sum, NativeInts a, NativeInts b) {
#ifdef OARLOCK_ISA_AVX512_EMULATED
  sum = reinterpret_cast<IntVec>(reinterpret_cast<WordVec>(sum) +
                                 reinterpret_cast<WordVec>(LITE_MM(madd_epi16)(a, b)));
#else
  IntVec result = sum;  // An operand that is an array's element would be kept in memory.
  NativeInts products;
#if LITE_ISA_LANES == 4
  asm volatile("pmaddwd %3, %1\n\tpaddd %1, %0" : "+x"(result), "=x"(products) : "1"(a), "x"(b));
#else
  asm volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
               : "+v"(result), "=v"(products)
               : "v"(a), "v"(b));
#endif
  sum = result;
#endif
}

// Each lane multiplies four bytes of a row by its own four.
struct FourBytesPerLane {
  static constexpr int kStepBytes = 4;
  static constexpr int kLaneBytes = 4;
  static constexpr int kRows = kLanes == 16 ? 8 : 6;
  static constexpr bool kPairsRows = false;

  using Weights = NativeInts;
  static NativeInts LoadRow(const uint8_t* at) {
    int32_t word = 0;
    std::memcpy(&word, at, sizeof(word));
    return reinterpret_cast<NativeInts>(IntVec{} + word);
  }
};

struct WideDot : FourBytesPerLane {
  using Operand = int16_t;

  static void Add(IntVec& sum, NativeInts row, NativeInts weights) { AddPairs(sum, row, weights); }
};

#ifdef LITE_HAS_PAIRED_DOT
// This adds each two products in 16 bits, so the weights must be paired such that none saturates.
struct PairedDot : FourBytesPerLane {
  using Operand = uint8_t;
  static constexpr int kRows = kLanes == 16 ? 8 : 5;

  // Each lane gets four of the 16 bytes at `at`: those that the bytes of `order` name.
  static NativeInts PickFromRow(const uint8_t* at, uint32_t order) {
    const auto picks = reinterpret_cast<NativeInts>(WordVec{} + order);
#if LITE_ISA_LANES == 8
    return _mm256_shuffle_epi8(
        _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(at))), picks);
#else
    __m128i bytes;
    std::memcpy(&bytes, at, sizeof(bytes));
    return LITE_MM(shuffle_epi8)(LITE_MM(broadcast_i32x4)(bytes), picks);
#endif
  }

  static void Add(IntVec& sum, NativeInts row, NativeInts weights) {
    AddPairs(sum, LITE_MM(maddubs_epi16)(row, weights),
             reinterpret_cast<NativeInts>(IntVec{} + 0x10001));
  }
};
#endif

#ifdef LITE_HAS_BYTE_DOT
// VNNI. In assembly, since a tile that used the intrinsic would need a target of its own.
struct ByteDot : FourBytesPerLane {
  using Operand = uint8_t;

  static void Add(IntVec& sum, NativeInts row, NativeInts weights) {
#ifdef OARLOCK_ISA_AVX512_EMULATED
    sum = reinterpret_cast<IntVec>(
        LITE_MM(dpbusd_epi32)(reinterpret_cast<NativeInts>(sum), row, weights));
#else
    IntVec result = sum;  // As in AddPairs.
#if LITE_ISA_LANES == 8
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(result) : "x"(row), "x"(weights));
#else
    asm("vpdpbusd %2, %1, %0" : "+v"(result) : "v"(row), "v"(weights));
#endif
    sum = result;
#endif
  }
};
#endif

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
