#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "backends/simd/integer.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// What all the tiles over one panel of weights share. Distances are in bytes.
struct IntegerStrip {
  // A row is pieced together from runs of `run`, at each of these offsets from its pointer.
  const ptrdiff_t* taps;
  const ptrdiff_t* taps_end;
  ptrdiff_t run;
  const uint8_t* panel;
  bool narrow;            // The panel is one vector wide, not two.
  const int32_t* starts;  // What each column's sum starts from.
  // The tiles take turns to fetch the next panel, so far at each step.
  const uint8_t* prefetch;
  ptrdiff_t prefetch_step;
};

// Writes the sums of kRows rows, each as kPairLanes floats.
template <class Dot, int kRows, int kVectors>
[[gnu::noinline, gnu::flatten]] void IntegerTile(IntegerStrip& strip, const uint8_t* const* rows,
                                                 float* sums) {
  using Weights = typename Dot::Weights;
  IntVec sum[kRows][kVectors];
  const uint8_t* a[kRows];
  Unroll<kRows>([&](auto r) {
    a[r] = rows[r];
    Unroll<kVectors>([&](auto v) { sum[r][v] = IntVec{}; });
  });
  const auto* b = reinterpret_cast<const Weights*>(strip.panel);
  const uint8_t* prefetch = strip.prefetch;
  const ptrdiff_t prefetch_step = strip.prefetch_step;
  const ptrdiff_t* tap = strip.taps;
  do {
    ptrdiff_t k = *tap;
    const ptrdiff_t end = k + strip.run;
    do {
      __builtin_prefetch(prefetch, 0, 2);
      prefetch += prefetch_step;
      Weights w[kVectors];
      Unroll<kVectors>([&](auto v) { w[v] = *b++; });
      Unroll<kRows>([&](auto r) {
        const auto x = Dot::LoadRow(a[r] + k);
        Unroll<kVectors>([&](auto v) {
          if constexpr (!Dot::kPairsRows) {
            Dot::Add(sum[r][v], x, w[v]);
          } else if constexpr (decltype(r)::value % 2 == 0) {
            Dot::Add(sum[r][v], sum[r + 1][v], x, Dot::LoadRow(a[r + 1] + k), w[v]);
          }
        });
      });
      k += Dot::kStepBytes;
    } while (k != end);
  } while (++tap != strip.taps_end);
  strip.prefetch = prefetch;

  const auto* starts = reinterpret_cast<const IntVec*>(strip.starts);
  Unroll<kRows>([&](auto r) {
    Unroll<kVectors>([&](auto v) {
      if constexpr (Dot::kPairsRows) {
        if constexpr (decltype(r)::value % 2 == 0) Dot::Untangle(sum[r][v], sum[r + 1][v]);
      }
      if constexpr (sizeof(typename Dot::Operand) == 1) sum[r][v] += starts[v];
      Store(sums + (r * 2 + v) * kLanes, {__builtin_convertvector(sum[r][v], NativeVec)});
    });
    if constexpr (kVectors == 1) Store(sums + (r * 2 + 1) * kLanes, Splat(0));
  });
}

// The sums of an even number of rows.
template <class Dot>
void IntegerTiles(IntegerStrip& strip, const uint8_t* const* rows, int64_t count, float* sums) {
  int64_t r = 0;
  const auto tall =
      strip.narrow ? IntegerTile<Dot, Dot::kRows, 1> : IntegerTile<Dot, Dot::kRows, 2>;
  const auto low = strip.narrow ? IntegerTile<Dot, 2, 1> : IntegerTile<Dot, 2, 2>;
  for (; r + Dot::kRows <= count; r += Dot::kRows) tall(strip, rows + r, sums + r * kPairLanes);
  for (; r < count; r += 2) low(strip, rows + r, sums + r * kPairLanes);
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
