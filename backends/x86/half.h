#pragma once

// 16-bit products on x86. See backends/simd/half_format.h for the contract.

#include <bit>
#include <cstdint>
#include <cstring>

#include "backends/simd/integer.h"

#ifdef OARLOCK_ISA_AVX512_EMULATED
#include <simde/x86/avx512/dpbf16.h>
#include <simde/x86/avx512/dpwssd.h>
#endif

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// Each lane multiplies two numbers of a row by its own two, with Format::Add.
template <class Format>
struct TwoPerLane {  // NOLINT(*-crtp-constructor-accessibility): it is never constructed.
  static constexpr int kStep = 2;
  static constexpr int kDepthUnit = 4;
  static constexpr int kRowsTogether = 1;
  static constexpr const auto& kHeights = kTileRows;

  template <int kVectors>
  static void AddRow(IntVec (&sum)[kVectors], NativeInts row,
                     const NativeInts (&weights)[kVectors]) {
    Unroll<kVectors>([&](auto v) { Format::Add(sum[v], row, weights[v]); });
  }

  template <int kRows, int kVectors>
  static void Multiply(const uint16_t* rows, const uint16_t* panel, ptrdiff_t depth,
                       Vec (&sums)[kRows][kVectors]) {
    IntVec sum[kRows][kVectors];
    Unroll<kRows>([&](auto r) { Unroll<kVectors>([&](auto v) { sum[r][v] = IntVec{}; }); });
    const uint16_t* const end = rows + depth;
    do {
      Unroll<kDepthUnit / kStep>([&](auto step) {
        NativeInts weights[kVectors];
        Unroll<kVectors>([&](auto v) {
          std::memcpy(&weights[v], panel + (step * kVectors + v) * kStep * kLanes, sizeof(Vec));
        });
        Unroll<kRows>([&](auto r) {
          float pair = 0;  // A float is broadcast by the load alone.
          std::memcpy(&pair, rows + r * kHalfRowPitch + step * kStep, sizeof(pair));
          const auto x = reinterpret_cast<NativeInts>(Splat(pair).v);
          Format::AddRow(sum[r], x, weights);
        });
      });
      panel += kDepthUnit * kVectors * kLanes;
      rows += kDepthUnit;
    } while (rows != end);
    Unroll<kRows>(
        [&](auto r) { Unroll<kVectors>([&](auto v) { sums[r][v] = Format::Widen(sum[r][v]); }); });
  }
};

// Packing works on each 16 bytes by themselves, which leaves two words from each vector in turn.
constexpr int PackedPair(int i) { return i % (kLanes / 2) / 2 * 4 + i / (kLanes / 2) * 2 + i % 2; }

template <class Format>
struct WholeNumbers : TwoPerLane<Format> {  // NOLINT(*-crtp-constructor-accessibility)
  static constexpr HalfRange kRange = kInt16Range;

  static ShortVec Narrow(Vec a, Vec b) {
    const auto packed = LITE_MM(packs_epi32)(RoundToInts(a), RoundToInts(b));
#if LITE_ISA_LANES == 8  // Quicker than moving single words.
    return reinterpret_cast<ShortVec>(_mm256_permute4x64_epi64(packed, 0b11011000));
#else
    const Vec words = {reinterpret_cast<NativeVec>(packed)};
    return reinterpret_cast<ShortVec>(Shuffle<PackedPair>(words, words).v);
#endif
  }
  static Vec Widen(IntVec sum) { return ToFloats(sum); }
};

#ifdef LITE_HAS_INT16
struct Int16Format : WholeNumbers<Int16Format> {
  static constexpr double kCyclesPerTerm = 0.35;

  static void Add(IntVec& sum, NativeInts row, NativeInts weights) { AddPairs(sum, row, weights); }

#if LITE_ISA_LANES == 8
  // The main tile has no register to spare, so the second product takes the row's.
  using WholeNumbers::AddRow;
  static void AddRow(IntVec (&sum)[2], NativeInts row, const NativeInts (&weights)[2]) {
    IntVec first = sum[0];  // As in AddPairs.
    IntVec second = sum[1];
    NativeInts products;
    asm volatile(
        "vpmaddwd %4, %2, %3\n\tvpmaddwd %5, %2, %2\n\tvpaddd %3, %0, %0\n\tvpaddd %2, %1, %1"
        : "+x"(first), "+x"(second), "+x"(row), "=&x"(products)
        : "x"(weights[0]), "x"(weights[1]));
    sum[0] = first;
    sum[1] = second;
  }
#endif
};
#endif

// The next two are in assembly, since a tile that used the intrinsics would need a target of its
// own.

#ifdef LITE_HAS_FUSED_INT16
// VNNI.
struct FusedInt16Format : WholeNumbers<FusedInt16Format> {
  static constexpr double kCyclesPerTerm = 0.28;

  static void Add(IntVec& sum, NativeInts row, NativeInts weights) {
#ifdef OARLOCK_ISA_AVX512_EMULATED
    sum = reinterpret_cast<IntVec>(
        LITE_MM(dpwssd_epi32)(reinterpret_cast<NativeInts>(sum), row, weights));
#else
    IntVec result = sum;  // As in AddPairs.
#if LITE_ISA_LANES == 8
    asm volatile("%{vex%} vpdpwssd %2, %1, %0" : "+x"(result) : "x"(row), "x"(weights));
#else
    asm volatile("vpdpwssd %2, %1, %0" : "+v"(result) : "v"(row), "v"(weights));
#endif
    sum = result;
#endif
  }
};
#endif

#ifdef LITE_HAS_BFLOAT16
struct BFloat16Format : TwoPerLane<BFloat16Format> {
  static constexpr HalfRange kRange = kUnscaled;
  // As fast as VNNI on AMD's cores, where a tie should go to the integers, which carry more bits.
  static constexpr double kCyclesPerTerm = 0.30;

  static ShortVec Narrow(Vec a, Vec b) {
    ShortVec narrow;
#ifdef OARLOCK_ISA_AVX512_EMULATED
    for (int i = 0; i < 2 * kLanes; ++i) {
      const float x = i < kLanes ? a.v[i] : b.v[i - kLanes];
      const auto bits = std::bit_cast<uint32_t>(x);
      const uint32_t rounded = x != x ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
      narrow[i] = static_cast<int16_t>(rounded >> 16);
    }
#else
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(narrow) : "v"(a.v), "v"(b.v));
#endif
    return narrow;
  }

  static void Add(IntVec& sum, NativeInts row, NativeInts weights) {
#ifdef OARLOCK_ISA_AVX512_EMULATED
    sum = reinterpret_cast<IntVec>(LITE_MM(dpbf16_ps)(reinterpret_cast<simde__m512>(sum),
                                                      reinterpret_cast<simde__m512bh>(row),
                                                      reinterpret_cast<simde__m512bh>(weights)));
#else
    IntVec result = sum;
    asm volatile("vdpbf16ps %2, %1, %0" : "+v"(result) : "v"(row), "v"(weights));
    sum = result;
#endif
  }
  static Vec Widen(IntVec sum) { return FromBits(sum); }
};
#endif

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
