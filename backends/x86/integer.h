#pragma once

// 8-bit data and integer products on x86. See backends/simd/integer.h for the contract.

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

#if LITE_ISA_LANES == 4

template <class Byte>
Vec LoadBytes(const Byte* from) {
  const __m128i bytes = _mm_loadu_si32(from);
  const __m128i pairs = _mm_unpacklo_epi8(bytes, bytes);
  const __m128i quads = _mm_unpacklo_epi16(pairs, pairs);
  return {_mm_cvtepi32_ps(std::is_signed_v<Byte> ? _mm_srai_epi32(quads, 24)
                                                 : _mm_srli_epi32(quads, 24))};
}

inline void StoreBytes(uint8_t* to, Vec a, Vec b) {
  const __m128i shorts = _mm_packs_epi32(_mm_cvtps_epi32(a.v), _mm_cvtps_epi32(b.v));
  const __m128i low = _mm_and_si128(shorts, _mm_set1_epi16(0xFF));
  _mm_storeu_si64(to, _mm_packus_epi16(low, low));
}

inline IntVec MultiplyPairs(IntVec a, IntVec b) {
  return reinterpret_cast<IntVec>(
      _mm_madd_epi16(reinterpret_cast<__m128i>(a), reinterpret_cast<__m128i>(b)));
}

#elif LITE_ISA_LANES == 8

template <class Byte>
Vec LoadBytes(const Byte* from) {
  const __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(from));
  return {_mm256_cvtepi32_ps(std::is_signed_v<Byte> ? _mm256_cvtepi8_epi32(bytes)
                                                    : _mm256_cvtepu8_epi32(bytes))};
}

inline void StoreBytes(uint8_t* to, Vec a, Vec b) {
  const __m256i shorts = _mm256_packs_epi32(_mm256_cvtps_epi32(a.v), _mm256_cvtps_epi32(b.v));
  const __m256i bytes = _mm256_shuffle_epi8(shorts, _mm256_set1_epi64x(0x0E0C0A0806040200));
  _mm_storeu_si128(
      reinterpret_cast<__m128i*>(to),
      _mm_unpacklo_epi32(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1)));
}

inline IntVec MultiplyPairs(IntVec a, IntVec b) {
  return reinterpret_cast<IntVec>(
      _mm256_madd_epi16(reinterpret_cast<__m256i>(a), reinterpret_cast<__m256i>(b)));
}

#else

#ifdef OARLOCK_EMULATE_AVX512
#define LITE_MM(name) simde_mm512_##name
using NativeInts = simde__m512i;
#else
#define LITE_MM(name) _mm512_##name
using NativeInts = __m512i;
#endif

template <class Byte>
Vec LoadBytes(const Byte* from) {
  using Bytes = int8_t __attribute__((vector_size(kLanes), aligned(1), may_alias));
  using Shorts = int16_t __attribute__((vector_size(2 * kLanes)));
  const Shorts shorts = __builtin_convertvector(*reinterpret_cast<const Bytes*>(from), Shorts);
  const IntVec ints = __builtin_convertvector(shorts, IntVec);
  return {__builtin_convertvector(std::is_signed_v<Byte> ? ints : ints & 0xFF, NativeVec)};
}

inline void StoreBytes(uint8_t* to, Vec a, Vec b) {
  using Bytes = uint8_t __attribute__((vector_size(kLanes), aligned(1)));
  // Beside 1.5 * 2^23 a float has no fraction, and its last bits are those of the integer.
  const Vec shift = Splat(0x1.8p23F);
  *reinterpret_cast<Bytes*>(to) = __builtin_convertvector(Bits(a + shift), Bytes);
  *reinterpret_cast<Bytes*>(to + kLanes) = __builtin_convertvector(Bits(b + shift), Bytes);
}

inline IntVec MultiplyPairs(IntVec a, IntVec b) {
  return reinterpret_cast<IntVec>(
      LITE_MM(madd_epi16)(reinterpret_cast<NativeInts>(a), reinterpret_cast<NativeInts>(b)));
}

#undef LITE_MM
#endif

// Each lane multiplies four bytes of a row by its own four.
struct FourBytesPerLane {
  static constexpr int kStepBytes = 4;
  static constexpr int kLaneBytes = 4;
  static constexpr int kRows = kLanes == 16 ? 8 : 6;
  static constexpr bool kPairsRows = false;

  using Weights = IntVec;
  static IntVec LoadRow(const uint8_t* at) {
    int32_t word = 0;
    std::memcpy(&word, at, sizeof(word));
    return IntVec{} + word;
  }
};

// 16-bit operands, since the 8-bit multiplication of SSSE3 and AVX2 saturates.
struct WideDot : FourBytesPerLane {
  using Operand = int16_t;

  static void Add(IntVec& sum, IntVec row, IntVec weights) {
    sum += MultiplyPairs(row, weights);
#if !(LITE_ISA_LANES == 16 && defined(OARLOCK_EMULATE_AVX512))
    asm("" : "+v"(sum));  // Else compilers multiply far ahead, and run out of registers.
#endif
  }
};

#ifdef LITE_HAS_BYTE_DOT
// VNNI. In assembly, since a tile that used the intrinsic would need a target of its own.
struct ByteDot : FourBytesPerLane {
  using Operand = uint8_t;

  static void Add(IntVec& sum, IntVec row, IntVec weights) {
#if LITE_ISA_LANES == 8
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(row), "x"(weights));
#else
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(row), "v"(weights));
#endif
  }
};
#endif

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
