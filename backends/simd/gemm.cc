#include "backends/simd/gemm.h"

#include <algorithm>
#include <array>

#include "backends/simd/activation.h"
#include "backends/simd/gemm_tile.h"
#include "backends/simd/long_sums.h"
#include "backends/simd/transpose.h"
#include "lite/core/stop.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

constexpr int kMostTileRows = kTileRows[1];
// Rows whose pointers Gemm lays out at a time. A multiple of every tile's height.
constexpr int64_t kMostBlockRows = 240;

using TileFunction = void (*)(Strip&, const GemmRow*, int64_t);

template <int kRows, int kVectors>
constexpr TileFunction TileIfItFits() {
  if constexpr (kRows <= kTileRows[kVectors]) return &GemmTile<kRows, kVectors>;
  return nullptr;
}

template <int... kIndex>
constexpr auto MakeTileTable(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{TileIfItFits<kIndex % kMostTileRows + 1, kIndex / kMostTileRows + 1>()...};
}

constexpr auto kTileTable =
    MakeTileTable(std::make_integer_sequence<int, kMostTileRows * kWidestPanel>());

struct RowSplit : EvenTiles {
  RowSplit() = default;
  RowSplit(int64_t rows, int vectors) : EvenTiles(rows, kTileRows[vectors]), vectors(vectors) {}

  void Run(Strip& strip, const GemmRow* rows) const {
    const TileFunction* tile = &kTileTable[(vectors - 1) * kMostTileRows + height - 1];
    if (taller != 0) tile[1](strip, rows, taller);
    tile[0](strip, rows + taller * (height + 1), tiles - taller);
  }

  int vectors = 0;
};

// RowSplit::Run for a depth that is too long for one sum. The tiles take it a block at a time, and
// add each block's sums to a few rows of totals.
[[gnu::noinline]] void RunInBlocks(Strip& strip, std::span<const GemmRow> rows, int vectors) {
  constexpr ptrdiff_t kRowsTogether = 24;
  alignas(64) static constexpr float kZeros[kWidestPanel * kLanes] = {};
  alignas(64) float totals[kRowsTogether * kWidestPanel * kLanes];
  const ptrdiff_t width = vectors * kLanes;
  const auto terms =
      static_cast<ptrdiff_t>(TermsPerBlock((strip.taps_end - strip.taps) * strip.run, 512));
  const ptrdiff_t taps_together = std::max<ptrdiff_t>(terms / strip.run, 1);
  for (ptrdiff_t first = 0; first < std::ssize(rows); first += kRowsTogether) {
    const ptrdiff_t count = std::min(kRowsTogether, std::ssize(rows) - first);
    const RowSplit split(count, vectors);
    GemmRow moved[kRowsTogether];
    Strip block = strip;
    block.last = width - kLanes;
    block.out = {totals, width};
    block.residual = {};
    block.clamps = false;
    for (; block.taps != strip.taps_end; block.taps = block.taps_end) {
      block.taps_end = block.taps + std::min(taps_together, strip.taps_end - block.taps);
      for (ptrdiff_t k = 0; k < strip.run; k += terms) {
        for (ptrdiff_t i = 0; i < count; ++i) moved[i] = {rows[first + i].a + k, i};
        block.run = std::min(terms, strip.run - k);
        split.Run(block, moved);
        block.panel += (block.taps_end - block.taps) * block.run * width;
        block.bias = kZeros;
        block.residual = {totals, width};
      }
    }
    strip.prefetch = block.prefetch;
    // A tile without taps, whose bias is a row's totals, finishes that row.
    block = strip;
    block.taps = block.taps_end;
    for (ptrdiff_t i = 0; i < count; ++i) {
      block.bias = totals + i * width;
      kTileTable[(vectors - 1) * kMostTileRows](block, &rows[first + i], 1);
    }
  }
}

void PackPanel(const MatrixView& matrix, const Panel& panel, float* packed) {
  const Rows out{packed, panel.vectors * kLanes};
  const float* in = matrix.data + panel.column * matrix.column_stride;
  const auto for_each_row = [&](const auto& visit) {
    const int64_t runs = std::max<int64_t>(std::ssize(matrix.depth_offsets), 1);
    const int64_t length = matrix.depth / runs;
    for (int64_t run = 0; run < runs; ++run) {
      const int64_t start = matrix.depth_offsets.empty() ? 0 : matrix.depth_offsets[run];
      for (int64_t k = 0; k < length; ++k)
        visit(start + k * matrix.depth_stride, out[run * length + k]);
    }
  };
  if (matrix.column_stride == 1) {
    for_each_row([&](int64_t row, float* to) { SpreadOverVectors(in + row, panel, to); });
    return;
  }
  const int64_t lanes = std::min<int64_t>(kLanes, panel.width);
  if (lanes < kLanes) std::fill_n(packed, matrix.depth * kLanes, 0.0F);
  for (int v = 0; v < panel.vectors; ++v) {
    const int64_t first = lanes < kLanes ? 0 : Overlapped(v * kLanes, panel.width);
    const ConstRows columns{in + first * matrix.column_stride, matrix.column_stride};
    if (matrix.depth_stride == 1 && matrix.depth_offsets.empty()) {
      Transpose(columns, out.From(0, v * kLanes), lanes, matrix.depth);
      continue;
    }
    for_each_row([&](int64_t row, float* to) {
      for (int64_t lane = 0; lane < lanes; ++lane) to[v * kLanes + lane] = columns[lane][row];
    });
  }
}

// How many rows pass over all the panels together.
int64_t BlockRows(int64_t depth, int64_t columns) {
  static const int64_t l2_floats = ThisCpu().l2_bytes / int64_t{sizeof(float)};
  // With the panels in the second-level cache, a short block keeps its rows and sums in the first.
  if (depth * columns <= l2_floats / 2) return 48;
  return std::clamp<int64_t>(l2_floats / 2 / depth / 24 * 24, 72, kMostBlockRows);
}

class FloatProduct final : public Multiplier {
 public:
  int64_t PackedFloats(int64_t depth, int64_t columns) const override {
    return simd::PackedFloats(depth, columns);
  }
  void Pack(const MatrixView& matrix, float* packed) const override { simd::Pack(matrix, packed); }
  void MultiplyRows(const GemmLeft& left, const PackedMatrix& b, const Sink& sink, int64_t part,
                    int64_t parts) const override {
    GemmRows(left, b, sink, part, parts);
  }
  double Cycles(double rows, int64_t depth, int64_t columns, int64_t runs) const override {
    // Each run of a tile's inner loop has a cost of its own, which tells on short ones.
    const double overhead =
        runs > 1 ? 0.4 * static_cast<double>(runs) / static_cast<double>(depth) : 0;
    return (1 + overhead) * GemmCycles(rows, depth, columns);
  }
};

constinit const FloatProduct kFloatProduct;

}  // namespace

const Multiplier& FloatMultiplier() { return kFloatProduct; }

int64_t PanelCount(int64_t columns) { return PanelPlan(columns).count; }

PackedMatrix Pack(const MatrixView& matrix, float* packed) {
  const PanelPlan panels(matrix.columns);
  for (int64_t i = 0; i < panels.count; ++i) {
    if (OARLOCK_LISTS("api serving") && i % 4 == 3) StopIfAsked();
    PackPanel(matrix, panels[i], packed + panels[i].column * matrix.depth);
  }
  if (matrix.scale != 1) {
    Activate({.scale = matrix.scale}, {packed, 0}, 1, PackedFloats(matrix.depth, matrix.columns));
  }
  return {packed, matrix.depth, matrix.columns};
}

void CopyIntoDepth(const PackedMatrix& part, int64_t first, int64_t depth, float* packed) {
  const PanelPlan panels(part.columns);
  for (int64_t i = 0; i < panels.count; ++i) {
    const Panel panel = panels[i];
    const int64_t row_floats = panel.vectors * kLanes;
    float* to = packed + panel.column * depth + first * row_floats;
    if (part.data == nullptr) {
      std::fill_n(to, part.depth * row_floats, 0.0F);
    } else {
      std::copy_n(part.data + panel.column * part.depth, part.depth * row_floats, to);
    }
  }
}

void GemmRows(const GemmLeft& left, const PackedMatrix& b, const Sink& sink, int64_t part,
              int64_t parts) {
  if (left.rows.empty() || b.columns == 0) return;
  const PanelPlan panels = PanelPlan(b.columns).Part(part, parts);
  if (panels.first == panels.end) return;
  const TileActivation act(sink.act);
  alignas(64) float bias[kWidestPanel * kLanes] = {};
  Strip strip{};
  strip.taps = left.taps.data();
  strip.taps_end = strip.taps + left.taps.size();
  strip.run = left.run;
  strip.bias = bias;
  strip.clamps = act.clamps;
  strip.low = act.low;
  strip.high = act.high;

  const int64_t block_rows = BlockRows(b.depth, b.columns);
  for (std::span<const GemmRow> rest = left.rows; !rest.empty();) {
    // A short remainder joins the block before it.
    const auto rows = std::ssize(rest) < block_rows * 3 / 2 ? rest : rest.first(block_rows);
    rest = rest.subspan(rows.size());
    RowSplit split;
    for (int64_t i = panels.first; i < panels.end; ++i) {
      const Panel panel = panels[i];
      const int64_t row_floats = panel.vectors * kLanes;
      if (split.vectors != panel.vectors) {
        split = RowSplit(std::ssize(rows), panel.vectors);
        const auto bytes = static_cast<uint32_t>(4 * row_floats * sizeof(float));
        strip.prefetch_step = std::min(64U, (bytes + split.tiles - 1) / split.tiles);
      }
      strip.panel = b.data + panel.column * b.depth;
      strip.prefetch = reinterpret_cast<const char*>(strip.panel + row_floats * b.depth);
      AimAt(panel, sink, bias, strip);
      if (std::ssize(left.taps) * left.run <= kLongestPlainSum) {
        split.Run(strip, rows.data());
      } else {
        RunInBlocks(strip, rows, panel.vectors);
      }
    }
    if (act.follows) ActivateGemmRows(sink, rows, panels);
  }
}

void Multiplier::Multiply(int64_t rows, ConstRows a, const PackedMatrix& b, const Sink& sink,
                          Workers& workers) const {
  if (rows == 0 || b.columns == 0) return;
  // Threads split the larger operand, so that each reads only its share of it.
  constexpr double kCyclesPerTask = 6000;
  const int64_t threads = workers.size();
  // A run can be stopped only between two tasks, so none is longer than so many of the shortest.
  constexpr double kLongestTask = 10000;
  const double worth = Cycles(rows, b.depth, b.columns, 1) / kCyclesPerTask / threads;
  const double usual = threads == 1 ? 1 : std::clamp<double>(worth, 1, 4);
  const int64_t tasks = worth * threads < 2
                            ? 1
                            : threads * static_cast<int64_t>(std::max(usual, worth / kLongestTask));
  const int64_t parts = b.columns > 2 * rows ? std::min(tasks, PanelCount(b.columns)) : 1;
  const int64_t bands =
      parts > 1 ? 1 : std::clamp<int64_t>(rows / 48, std::min(tasks, threads), tasks);

  workers.For(parts * bands, [&](int64_t task, int /*worker*/) {
    constexpr ptrdiff_t kOneTap = 0;
    const int64_t band = parts > 1 ? 0 : task;
    const int64_t end = rows * (band + 1) / bands;
    std::array<GemmRow, kMostBlockRows * 3 / 2> block;
    for (int64_t row = rows * band / bands; row < end;) {
      const int64_t count = end - row <= std::ssize(block) ? end - row : kMostBlockRows;
      for (int64_t i = 0; i < count; ++i, ++row) block[i] = {a[row], static_cast<ptrdiff_t>(row)};
      MultiplyRows({std::span(block).first(count), {&kOneTap, 1}, b.depth}, b, sink, task - band,
                   parts);
    }
  });
}

double GemmCycles(double rows, int64_t depth, int64_t columns) {
  // Two multiply-adds a cycle at about 90%, the tile's own overhead, and the weights from memory.
  const auto vectors = static_cast<double>(CeilDiv(columns, kLanes));
  const double finishing = columns < kLanes ? 4 + 3 * static_cast<double>(columns) : 2;
  const double arithmetic = rows * vectors * (0.55 * static_cast<double>(depth) + finishing);
  const double streaming = static_cast<double>(depth) * static_cast<double>(columns) * 0.8;
  return std::max(arithmetic, streaming) + 0.2 * std::min(arithmetic, streaming) + 100;
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
