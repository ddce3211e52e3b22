#pragma once

#include <algorithm>
#include <cstddef>

#include "backends/simd/gemm_panels.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// What all the tiles over one panel share. Pointers are at the panel's first column.
struct Strip {
  const ptrdiff_t* taps;
  const ptrdiff_t* taps_end;
  ptrdiff_t run;
  const float* panel;
  // Where the last vector starts, as by Overlapped. Below 0, the row is that short of one vector.
  ptrdiff_t last;
  const float* bias;  // Whole vectors, laid out like a row of the panel.
  ConstRows residual;
  Rows out;
  bool clamps;
  float low;
  float high;
  // The tiles take turns to fetch the next panel, so many bytes for every four steps in depth.
  const char* prefetch;
  ptrdiff_t prefetch_step;
};

// Points a strip at the panel's columns of the sink. `bias` is the room that strip.bias points to.
inline void AimAt(const Panel& panel, const Sink& sink, float* bias, Strip& strip) {
  strip.last = panel.width - kLanes;
  strip.out = sink.out.From(0, panel.column);
  if (sink.residual.data != nullptr) strip.residual = sink.residual.From(0, panel.column);
  if (sink.bias != nullptr) SpreadOverVectors(sink.bias + panel.column, panel, bias);
}

// FinishTile for a matrix that is narrower than a vector.
[[gnu::noinline]] inline void FinishNarrowRows(const Strip& strip, const GemmRow* rows, int count,
                                               float* sums) {
  const ConstRows residual = strip.residual;
  const Rows out = strip.out;
  for (ptrdiff_t c = 0; c < kLanes + strip.last; ++c) {
    for (int r = 0; r < count && residual.data != nullptr; ++r) {
      sums[r * kLanes + c] += residual[rows[r].index][c];
    }
    for (int r = 0; r < count; ++r) {
      const float sum = sums[r * kLanes + c];
      out[rows[r].index][c] = strip.clamps ? std::min(std::max(sum, strip.low), strip.high) : sum;
    }
  }
}

// All of the residual is read before anything is written, since it may be the output.
template <int kRows, int kVectors>
void FinishTile(const Strip& strip, const GemmRow* rows, Vec (&sum)[kRows][kVectors]) {
  if constexpr (kVectors == 1) {
    if (strip.last < 0) {
      float narrow[kRows * kLanes];
      Unroll<kRows>([&](auto r) { Store(narrow + r * kLanes, sum[r][0]); });
      return FinishNarrowRows(strip, rows, kRows, narrow);
    }
  }
  const ptrdiff_t last = kVectors > 1 ? strip.last : 0;
  const auto column = [&](int v) { return v == kVectors - 1 ? last : v * kLanes; };
  const auto each = [&](const auto& body) {
    Unroll<kRows>([&](auto r) { Unroll<kVectors>([&](auto v) { body(r, v); }); });
  };
  if (const ConstRows residual = strip.residual; residual.data != nullptr) {
    each(
        [&](auto r, auto v) { sum[r][v] = sum[r][v] + Load(residual[rows[r].index] + column(v)); });
  }
  if (strip.clamps) {
    const Vec low = Splat(strip.low);
    const Vec high = Splat(strip.high);
    each([&](auto r, auto v) { sum[r][v] = Clamp(sum[r][v], low, high); });
  }
  const Rows out = strip.out;
  each([&](auto r, auto v) { Store(out[rows[r].index] + column(v), sum[r][v]); });
}

// `tiles` tiles of kRows rows by kVectors vectors, one below the other.
template <int kRows, int kVectors>
[[gnu::noinline, gnu::flatten]] void GemmTile(Strip& strip, const GemmRow* rows, int64_t tiles) {
  const char* prefetch = strip.prefetch;
  const ptrdiff_t prefetch_step = strip.prefetch_step;
  for (; tiles > 0; --tiles, rows += kRows) {
    Vec sum[kRows][kVectors];
    const float* a[kRows];
    Unroll<kVectors>([&](auto v) {
      const Vec bias = Load(strip.bias + v * kLanes);
      Unroll<kRows>([&](auto r) { sum[r][v] = bias; });
    });
    Unroll<kRows>([&](auto r) { a[r] = rows[r].a; });

    // A single row has too few sums to keep the multipliers busy, so it keeps a second set.
    [[maybe_unused]] Vec odd[kVectors];
    Unroll<kVectors>([&](auto v) { odd[v] = Splat(0); });

    const float* b = strip.panel;
    const auto add_one = [&](ptrdiff_t k) {
      Vec w[kVectors];
      Unroll<kVectors>([&](auto v) { w[v] = Load(b + v * kLanes); });
      Unroll<kRows>([&](auto r) {
        const Vec x = Splat(a[r][k]);
        Unroll<kVectors>([&](auto v) { Accumulate(sum[r][v], x, w[v]); });
      });
      b += kVectors * kLanes;
    };
    const ptrdiff_t* tap = strip.taps;
    if (strip.run == 1) {
      for (; tap != strip.taps_end; ++tap) add_one(*tap);
    }
    for (; tap != strip.taps_end; ++tap) {
      ptrdiff_t k = *tap;
      for (const ptrdiff_t end = k + (strip.run & ~3); k != end; k += 4) {
        __builtin_prefetch(prefetch, 0, 2);
        prefetch += prefetch_step;
        Quad x[kRows];
        Unroll<kRows>([&](auto r) { x[r] = LoadQuad(a[r] + k); });
        Unroll<4>([&](auto lane) {
          Vec w[kVectors];
          Unroll<kVectors>([&](auto v) { w[v] = Load(b + (lane * kVectors + v) * kLanes); });
          Unroll<kRows>([&](auto r) {
            Unroll<kVectors>([&](auto v) {
              constexpr int kLane = decltype(lane)::value;
              AccumulateLane<kLane>(kRows == 1 && kLane % 2 == 1 ? odd[v] : sum[r][v], x[r], w[v]);
            });
          });
        });
        b += 4 * kVectors * kLanes;
      }
      for (const ptrdiff_t end = k + (strip.run & 3); k != end; ++k) add_one(k);
    }

    if constexpr (kRows == 1) Unroll<kVectors>([&](auto v) { sum[0][v] = sum[0][v] + odd[v]; });

    FinishTile(strip, rows, sum);
  }
  strip.prefetch = prefetch;
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
