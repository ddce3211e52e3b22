#pragma once

// The integer products of low-bit weights and rows that are rounded by block.
//
// Each target provides NibbleDot, and where there are such instructions LowBitByteDot and
// LowBitMatrixDot. They are Dots as in integer.h, whose rows are signed bytes and whose weights are
// Operands. NibbleDot takes weights below 16. A whole chunk's products then fit two 16-bit sums in
// each lane (16 * 15 * 127 = 30480), so it has Start for a chunk's first step and Widen for its
// end.

#include <algorithm>
#include <cstdint>

#include "backends/simd/low_bit_panel.h"

#if defined(__x86_64__)
#include "backends/x86/low_bit.h"
#else
#include "backends/arm/low_bit.h"
#endif

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

template <class Dot>
constexpr bool kSumsInShorts = requires { Dot::Widen(IntVec{}); };

// A row's values along one chunk, as scale * steps.
template <int kDepth>
struct RoundedChunk {
  uint8_t steps[kDepth];  // Signed.
  float scale;
  // What the zero point adds to a column's product: -scale * sum(steps), times the zero point if
  // all blocks have the same.
  float offset;
};

template <class Dot, int kBits, int kStep>
typename Dot::Weights WeightsOfStep(const ByteVec* chunk, int v) {
  if constexpr (Dot::kStepBytes == 4) {
    return reinterpret_cast<typename Dot::Weights>(DigitsOfStep<kBits, kStep>(chunk, v));
  } else {
    using Half = decltype(Dot::Weights::first);
    return {reinterpret_cast<Half>(DigitsOfStep<kBits, 2 * kStep>(chunk, v)),
            reinterpret_cast<Half>(DigitsOfStep<kBits, 2 * kStep + 1>(chunk, v))};
  }
}

// Multiplies step kStep of row kRow. A Dot that pairs rows takes the next one with each even one.
template <class Dot, int kStep, int kRow, int kRows, int kDepth>
void AddStepOfRow(IntVec (*sum)[kPanelVectors], const RoundedChunk<kDepth>* x,
                  const typename Dot::Weights* w) {
  const auto load = [&](int r) { return Dot::LoadRow(x[r].steps + kStep * Dot::kStepBytes); };
  const auto row = load(kRow);
  if constexpr (kSumsInShorts<Dot> && kStep == 0) {
    Unroll<kPanelVectors>([&](auto v) { Dot::Start(sum[kRow][v], row, w[v]); });
  } else if constexpr (!Dot::kPairsRows) {
    Unroll<kPanelVectors>([&](auto v) { Dot::Add(sum[kRow][v], row, w[v]); });
  } else if constexpr (kRow % 2 == 0) {
    const auto next = load(std::min(kRow + 1, kRows - 1));
    Unroll<kPanelVectors>(
        [&](auto v) { Dot::Add(sum[kRow][v], sum[kRow + 1][v], row, next, w[v]); });
  }
}

// The products of a row with vector `v` of the columns. Rows must be asked for in order.
template <class Dot, int kRow>
Vec FinishedSum(IntVec (*sum)[kPanelVectors], int v) {
  if constexpr (kSumsInShorts<Dot>) sum[kRow][v] = Dot::Widen(sum[kRow][v]);
  if constexpr (Dot::kPairsRows && kRow % 2 == 0) Dot::Untangle(sum[kRow][v], sum[kRow + 1][v]);
  return ToFloats(sum[kRow][v]);
}

// Adds one chunk's products with kRows rows to their totals, which are kPanelVectors for each.
template <class Dot, int kRows, int kBits, int kDepth>
void AddChunkProducts(const ByteVec* chunk, const BlockScaling& scaling, bool has_zeros,
                      const RoundedChunk<kDepth>* x, Vec* totals) {
  IntVec sum[Dot::kPairsRows ? kRows + kRows % 2 : kRows][kPanelVectors] = {};
  Unroll<kDepth / Dot::kStepBytes>([&](auto step) {
    constexpr int kStep = decltype(step)::value;
    typename Dot::Weights w[kPanelVectors];
    Unroll<kPanelVectors>([&](auto v) { w[v] = WeightsOfStep<Dot, kBits, kStep>(chunk, v); });
    Unroll<kRows>([&](auto r) { AddStepOfRow<Dot, kStep, decltype(r)::value, kRows>(sum, x, w); });
  });
  Unroll<kRows>([&](auto r) {
    constexpr int kRow = decltype(r)::value;
    const Vec scale = Splat(x[kRow].scale);
    const Vec offset = Splat(x[kRow].offset);
    Unroll<kPanelVectors>([&](auto v) {
      const Vec product =
          Fma(FinishedSum<Dot, kRow>(sum, v), scale, has_zeros ? offset * scaling.zero[v] : offset);
      Vec& total = totals[kRow * kPanelVectors + v];
      total = Fma(product, scaling.scale[v], total);
    });
  });
}

// Panels that are evenly spaced.
struct PanelStreams {
  int64_t first;
  int64_t spacing;
  int64_t count;
};

// For a single row, whose time is that of reading the weights. They are unpacked in registers. It
// reads several panels in turns, since a Zen 3 core fetches four streams half as fast again as one.
template <class Dot, int kBits, int kDepth, bool kHasZeros>
[[gnu::noinline, gnu::flatten]] void LowBitRowTile(const LowBitWeights& weights,
                                                   const PanelStreams& panels,
                                                   const RoundedChunk<kDepth>* x, Vec* totals) {
  ChunkReader<kBits, kDepth> reader(weights, panels.first);
  const auto spacing = static_cast<ptrdiff_t>(panels.spacing * PanelVectors(weights));
  const Vec* totals_end = totals + panels.count * kPanelVectors;
  for (const auto* end = x + weights.chunks; x != end; ++x) {
    const ByteVec* chunk = reader.Next();
    ptrdiff_t offset = 0;
    for (Vec* sums = totals; sums != totals_end; sums += kPanelVectors, offset += spacing) {
      reader.Prefetch(offset * ptrdiff_t{sizeof(ByteVec)} + kLowBitPrefetchBytes);
      AddChunkProducts<Dot, 1, kBits>(chunk + offset, reader.Scaling(kHasZeros, offset), kHasZeros,
                                      x, sums);
    }
  }
}

// A chunk with a byte for each digit.
template <int kDepth>
struct UnpackedChunk {
  ByteVec digits[ChunkVectors(8, kDepth)];
  BlockScaling scaling;
};

// For many rows, which share the unpacking. The totals stay in the first-level cache, since the
// integer sums fill the registers. Each chunk also fetches `prefetch_step` bytes of later weights.
template <class Dot, int kDepth, bool kHasZeros>
[[gnu::noinline, gnu::flatten]] void LowBitTile(const UnpackedChunk<kDepth>* chunk, int64_t count,
                                                const RoundedChunk<kDepth>* x, Vec* totals,
                                                const char* prefetch, ptrdiff_t prefetch_step) {
  Vec sums[Dot::kRows * kPanelVectors];
  Unroll<Dot::kRows * kPanelVectors>([&](auto i) { sums[i] = totals[i]; });
  for (const auto* end = chunk + count; chunk != end; ++chunk, x += Dot::kRows) {
    __builtin_prefetch(prefetch, 0, 2);
    prefetch += prefetch_step;
    AddChunkProducts<Dot, Dot::kRows, 8>(chunk->digits, chunk->scaling, kHasZeros, x, sums);
  }
  Unroll<Dot::kRows * kPanelVectors>([&](auto i) { totals[i] = sums[i]; });
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
