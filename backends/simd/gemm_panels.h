#pragma once

// How a product is cut into panels of columns and tiles of rows, in float32 and in 16 bits alike.

#include <cstdint>
#include <iterator>
#include <span>

#include "backends/simd/activation.h"
#include "backends/simd/gemm.h"
#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

inline constexpr int kWidestPanel = std::size(kTileRows) - 1;

struct Panel {
  int64_t column;
  int64_t width;  // In columns. Its last vector may overlap the one before.
  int vectors;
};

// Columns that are left over widen the last panel where a tile is that wide, and else form a panel
// of their own. That has two vectors at least, so that an overlap never crosses panels.
struct PanelPlan {
  explicit PanelPlan(int64_t columns) : columns(columns) {
    const int64_t vectors = CeilDiv(columns, kLanes);
    const int64_t spare = vectors % kPanelVectors;
    count = CeilDiv(vectors, kPanelVectors);
    last_start = (count - 1) * kPanelVectors;
    if (count < 2 || spare == 0) return;
    if (kPanelVectors + spare <= kWidestPanel) {
      --count;
      last_start -= kPanelVectors;
    } else if (spare == 1) {
      --last_start;
    }
  }

  Panel operator[](int64_t i) const {
    const auto start = [&](int64_t j) {
      return j == count ? columns : (j == count - 1 ? last_start : j * kPanelVectors) * kLanes;
    };
    const int64_t width = start(i + 1) - start(i);
    return {start(i), width, static_cast<int>(CeilDiv(width, kLanes))};
  }

  // With `first` and `end` round one of so many shares.
  PanelPlan Part(int64_t part, int64_t parts) const {
    PanelPlan share = *this;
    share.first = parts == 1 ? 0 : count * part / parts;
    share.end = parts == 1 ? count : count * (part + 1) / parts;
    return share;
  }

  int64_t columns;
  int64_t count;
  int64_t last_start;  // In vectors.
  int64_t first = 0;
  int64_t end = 0;
};

// Rows shared out evenly among tiles, since a tile of one or two rows waits on its own sums. The
// first `taller` tiles have one row more than `height`.
struct EvenTiles {
  EvenTiles() = default;
  EvenTiles(int64_t rows, int tallest) {
    const auto count = static_cast<uint32_t>(rows);
    tiles = (count + tallest - 1) / tallest;
    height = count / tiles;
    taller = count % tiles;
  }

  uint32_t tiles = 0;
  uint32_t height = 0;
  uint32_t taller = 0;
};

// One row of `panel`'s columns, as whole vectors.
inline void SpreadOverVectors(const float* from, const Panel& panel, float* to) {
  if (panel.width < kLanes) return Store(to, LoadPartial(from, panel.width));
  for (int v = 0; v < panel.vectors; ++v) {
    Store(to + v * kLanes, Load(from + Overlapped(v * kLanes, panel.width)));
  }
}

// The rest of the activation, on each stretch of rows that are evenly spaced in the sink.
inline void ActivateGemmRows(const Sink& sink, std::span<const GemmRow> rows,
                             const PanelPlan& part) {
  const int64_t column = part[part.first].column;
  const int64_t width = part[part.end - 1].column + part[part.end - 1].width - column;
  for (size_t first = 0, end = 0; first < rows.size(); first = end) {
    end = first + 1;
    const ptrdiff_t step = end < rows.size() ? rows[end].index - rows[first].index : 1;
    while (end < rows.size() && rows[end].index - rows[end - 1].index == step) ++end;
    Activate(sink.act, {sink.out[rows[first].index] + column, sink.out.pitch * step},
             static_cast<int64_t>(end - first), width);
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
