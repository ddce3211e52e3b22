// Both ways to multiply go through the weights a panel at a time. One row meets the digits as they
// come from memory. More rows share a part of the panel that is first unpacked into the cache.

#include "backends/simd/low_bit_product.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <type_traits>

#include "backends/simd/activation.h"
#include "backends/simd/gemm.h"
#include "backends/simd/low_bit_tile.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// Rows that pass over the panels together. A multiple of every tile's height.
constexpr int64_t kLowBitBandRows = 4096 / kLowBitColumns;
constexpr int kLowBitTileRows = 4;

int64_t WidthOfPanel(const LowBitWeights& weights, int64_t panel) {
  return std::min<int64_t>(kLowBitColumns, weights.columns - panel * kLowBitColumns);
}

void StartTotals(const Sink& sink, int64_t rows, int64_t width, Vec* totals) {
  const auto load = [&](const float* from, int64_t i) {
    if (from == nullptr || i >= width) return Splat(0);
    return i + kLanes <= width ? Load(from + i) : LoadPartial(from + i, width - i);
  };
  Vec bias[kPanelVectors];
  for (int64_t v = 0; v < kPanelVectors; ++v) bias[v] = load(sink.bias, v * kLanes);
  for (int64_t row = 0; row < rows; ++row) {
    const bool adds = sink.residual.data != nullptr;
    for (int64_t v = 0; v < kPanelVectors; ++v) {
      *totals++ = adds ? bias[v] + load(sink.residual[row], v * kLanes) : bias[v];
    }
  }
}

void WriteTotals(const Sink& sink, int64_t rows, int64_t width, float* totals) {
  const Rows from = {totals, kLowBitColumns};
  if (!sink.act.IsIdentity())
    Activate(sink.act, {totals, kLowBitColumns}, from, rows, kLowBitColumns);
  for (int64_t row = 0; row < rows; ++row) {
    if (width < kLowBitColumns) {
      std::copy_n(from[row], width, sink.out[row]);
    } else {
      Unroll<kPanelVectors>(
          [&](auto v) { Store(sink.out[row] + v * kLanes, Load(from[row] + v * kLanes)); });
    }
  }
}

// Adds the products of a panel and some rows to `totals`, which has kPanelVectors for each row.
using PanelTask =
    FunctionRef<void(int64_t panel, int64_t first_row, int64_t rows, float* totals, int worker)>;

void ForEachLowBitPanel(const LowBitProduct& p, Workers& workers, PanelTask add_products) {
  const int64_t panels = CeilDiv(p.weights.columns, kLowBitColumns);
  const int64_t bands = CeilDiv(p.rows, kLowBitBandRows);
  const int64_t band_rows = RoundUp(CeilDiv(p.rows, bands), kLowBitTileRows);
  const int64_t cost = p.weights.panel_bytes * (band_rows / kLowBitTileRows);
  workers.ForRanges(bands * panels, cost, [&](int64_t begin, int64_t end, int worker) {
    alignas(64) float totals[kLowBitBandRows * kLowBitColumns];
    int64_t row = begin / panels * band_rows;
    for (int64_t i = begin, panel = begin % panels; i < end && row < p.rows; ++i) {
      const int64_t rows = std::min(band_rows, p.rows - row);
      const int64_t column = panel * kLowBitColumns;
      const int64_t width = WidthOfPanel(p.weights, panel);
      const Sink sink = p.sink.From(row, column);
      StartTotals(sink, rows, width, reinterpret_cast<Vec*>(totals));
      std::fill(totals + rows * kLowBitColumns,
                totals + RoundUp(rows, kLowBitTileRows) * kLowBitColumns, 0.0F);
      add_products(panel, row, rows, totals, worker);
      WriteTotals(sink, rows, width, totals);
      if (++panel == panels) {
        panel = 0;
        row += band_rows;
      }
    }
  });
}

// For one or two rows. add_products(panels, row, totals) has kPanelVectors totals for each panel.
void ForEachPanelStream(const LowBitProduct& p, Workers& workers,
                        FunctionRef<void(const PanelStreams&, int64_t, Vec*)> add_products) {
  constexpr int64_t kStreams = 4;
  // A stream takes a while to reach its speed, so threads get few and long ones.
  constexpr int64_t kLeastBytesOfTask = 16 << 10;
  constexpr int64_t kUsualBytesOfTask = 1 << 20;
  const int64_t panels = CeilDiv(p.weights.columns, kLowBitColumns);
  const int64_t share = panels * p.weights.panel_bytes / workers.size();
  const int64_t tasks =
      share < kLeastBytesOfTask ? 1 : workers.size() * CeilDiv(share, kUsualBytesOfTask);
  const int64_t length = CeilDiv(panels, tasks * kStreams);
  workers.For(tasks, [&](int64_t task, int /*worker*/) {
    alignas(64) float floats[kStreams * kLowBitColumns];
    auto* totals = reinterpret_cast<Vec*>(floats);
    const int64_t begin = panels * task / tasks;
    const int64_t end = panels * (task + 1) / tasks;
    for (int64_t first = begin; first < std::min(begin + length, end); ++first) {
      const PanelStreams streams = {first, length, CeilDiv(end - first, length)};
      for (int64_t row = 0; row < p.rows; ++row) {
        for (int64_t i = 0, panel = first; i < streams.count; ++i, panel += length) {
          StartTotals(p.sink.From(row, panel * kLowBitColumns), 1, WidthOfPanel(p.weights, panel),
                      totals + i * kPanelVectors);
        }
        add_products(streams, row, totals);
        for (int64_t i = 0, panel = first; i < streams.count; ++i, panel += length) {
          WriteTotals(p.sink.From(row, panel * kLowBitColumns), 1, WidthOfPanel(p.weights, panel),
                      floats + i * kLowBitColumns);
        }
      }
    }
  });
}

template <int kBits>
LITE_UNROLLED_STEP Vec CentredDigits(const ByteVec& packed, int shift, const Vec& zero) {
  const WordVec digits = reinterpret_cast<WordVec>(packed) >> shift & ((1U << kBits) - 1);
  return ToFloats(reinterpret_cast<IntVec>(digits)) - zero;
}

// Calls visit(k, v, digit - zero point) for the digits of a chunk in the default order.
template <int kBits, int kDepth, class Visit>
void ForEachCentredDigit(const ByteVec* chunk, const BlockScaling& scaling, const Visit& visit) {
  constexpr int kFields = 8 / kBits;
  for (int first = 0; first < kDepth; first += 4 * kFields, chunk += kPanelVectors) {
    Unroll<4 * kFields>([&](auto k) {
      Unroll<kPanelVectors>([&](auto v) {
        visit(first + k, v,
              CentredDigits<kBits>(chunk[v], k % 4 * 8 + k / 4 * kBits, scaling.zero[v]));
      });
    });
  }
}

// `x` is padded with zeros to whole chunks.
template <int kBits, int kDepth>
[[gnu::flatten]] void AddExactRow(const LowBitWeights& weights, int64_t panel, const float* x,
                                  Vec* totals) {
  ChunkReader<kBits, kDepth> reader(weights, panel);
  for (int64_t i = 0; i < weights.chunks; ++i, x += kDepth) {
    reader.Prefetch(kLowBitPrefetchBytes);
    const ByteVec* chunk = reader.Next();
    const BlockScaling scaling = reader.Scaling(weights.has_zeros);
    Vec sums[kPanelVectors] = {};
    ForEachCentredDigit<kBits, kDepth>(chunk, scaling, [&](int k, int v, Vec digits) {
      Accumulate(sums[v], digits, Splat(x[k]));
    });
    Unroll<kPanelVectors>([&](auto v) { totals[v] = Fma(sums[v], scaling.scale[v], totals[v]); });
  }
}

// Writes the panel as the float GEMM packs one.
template <int kBits, int kDepth>
[[gnu::flatten]] void PanelAsFloats(const LowBitWeights& weights, int64_t panel, float* to) {
  ChunkReader<kBits, kDepth> reader(weights, panel);
  for (int64_t i = 0; i < weights.chunks; ++i, to += kDepth * kLowBitColumns) {
    reader.Prefetch(kLowBitPrefetchBytes);
    const ByteVec* chunk = reader.Next();
    const BlockScaling scaling = reader.Scaling(weights.has_zeros);
    ForEachCentredDigit<kBits, kDepth>(chunk, scaling, [&](ptrdiff_t k, ptrdiff_t v, Vec digits) {
      Store(to + k * kLowBitColumns + v * kLanes, digits * scaling.scale[v]);
    });
  }
}

// The largest size among `count` floats, a multiple of kLanes; NaN if any is not finite.
inline float LargestSize(const float* x, int64_t count) {
  IntVec most = {};  // As integers, sizes order as they do as floats, with NaN above all.
  for (int64_t i = 0; i < count; i += kLanes) {
    const IntVec size = Bits(Abs(Load(x + i)));
    most = size > most ? size : most;
  }
  const IntVec infinity = Bits(Splat(std::numeric_limits<float>::infinity()));
  const float largest = ReduceMax(FromBits(most > infinity ? infinity : most));
  return largest + largest * 0;
}

template <int kDepth>
void RoundChunk(const float* x, float largest, float zero, RoundedChunk<kDepth>& to) {
  constexpr int kVectors = kDepth / kLanes;
  const Vec inverse = Splat(largest >= kLeastRoundedSpan ? 127 / largest : 0);
  const Vec no_fraction = Splat(0x1.8p23F);  // Adding it rounds to a whole number.
  Vec bytes[kVectors];                       // The steps plus 128.
  Vec sum = Splat(-128.0F * kVectors);
  Unroll<kVectors>([&](auto v) {
    // Min keeps compilers from fusing the product with the sum, which would round ties otherwise.
    const Vec steps = Min(Splat(127), Load(x + v * kLanes) * inverse);
    bytes[v] = (steps + no_fraction) - (no_fraction - Splat(128));
    sum = sum + bytes[v];
  });
  Unroll<(kVectors + 3) / 4>([&](auto i) {
    const auto at = [&](int j) { return bytes[std::min(4 * i + j, kVectors - 1)]; };
    const ByteVec steps = PackBytes(at(0), at(1), at(2), at(3)) ^ 0x80;
    std::memcpy(to.steps + i * sizeof(steps), &steps, std::min<size_t>(sizeof(steps), kDepth));
  });
  to.scale = largest / 127;
  to.offset = -zero * ReduceSum(sum) * to.scale;
}

// Writes a RoundedChunk for each chunk of a panel, `pitch` apart.
template <int kDepth>
[[gnu::flatten]] void RoundRow(const float* x, const LowBitWeights& weights, int64_t span,
                               RoundedChunk<kDepth>* to, ptrdiff_t pitch) {
  constexpr int64_t kLongestSpan = 256;
  const float zero = weights.has_zeros ? 1 : weights.common_zero;
  const bool has_planes = weights.planes == 2;
  float padded[kLongestSpan];
  for (int64_t left = weights.depth; left > 0; left -= span, x += span) {
    const int64_t count = left < span ? RoundUp(left, kDepth) : span;
    const float* values = x;
    if (left < count) {
      std::fill(std::copy_n(x, left, padded), padded + count, 0.0F);
      values = padded;
    }
    const float largest = LargestSize(values, count);
    for (int64_t k = 0; k < count; k += kDepth, to += pitch) {
      RoundChunk(values + k, largest, zero, *to);
      if (!has_planes) continue;
      to[pitch] = *to;
      to += pitch;
      to->scale *= 16;
      to->offset = 0;
    }
  }
}

// `x` has the chunks of each Dot::kRows rows in turns.
template <class Dot, int kBits, int kDepth>
[[gnu::flatten]] void AddRoundedRows(const LowBitWeights& weights, int64_t panel,
                                     const RoundedChunk<kDepth>* x, int64_t rows, Vec* totals) {
  constexpr int64_t kMostChunks = (int64_t{14} << 10) / sizeof(UnpackedChunk<kDepth>);
  alignas(64) UnpackedChunk<kDepth> unpacked[kMostChunks];
  const auto tile =
      weights.has_zeros ? LowBitTile<Dot, kDepth, true> : LowBitTile<Dot, kDepth, false>;
  const int64_t tiles = CeilDiv(rows, Dot::kRows);
  const int64_t together = CeilDiv(weights.chunks, CeilDiv(weights.chunks, kMostChunks));
  // Between them, the tiles fetch as much as they have before them.
  const auto step = static_cast<ptrdiff_t>(
      std::min<int64_t>(CeilDiv(CeilDiv(weights.panel_bytes, weights.chunks), tiles), 64));
  ChunkReader<kBits, kDepth> reader(weights, panel);
  for (int64_t first = 0; first < weights.chunks; first += together) {
    const int64_t count = std::min(together, weights.chunks - first);
    for (int64_t i = 0; i < count; ++i) {
      const ByteVec* chunk = reader.Next();
      unpacked[i].scaling = reader.Scaling(weights.has_zeros);
      Unroll<kPanelVectors>([&](auto v) {
        Unroll<kDepth / 4>([&](auto s) {
          unpacked[i].digits[s * kPanelVectors + v] =
              DigitsOfStep<kBits, decltype(s)::value>(chunk, v);
        });
      });
    }
    for (int64_t t = 0; t < tiles; ++t) {
      tile(unpacked, count, x + (t * weights.chunks + first) * Dot::kRows,
           totals + t * Dot::kRows * kPanelVectors, reader.position() + t * count * step, step);
    }
  }
}

template <class Dot, int kBits, int kDepth>
void MultiplyRoundedChunks(const LowBitProduct& p, int64_t span, RoundedChunk<kDepth>* rounded,
                           Workers& workers) {
  static_assert(kLowBitTileRows % Dot::kRows == 0);
  const LowBitWeights& w = p.weights;
  const bool is_tiled = p.rows > 2;
  const int64_t height = is_tiled ? Dot::kRows : 1;
  workers.ForRanges(CeilDiv(p.rows, height), height * w.depth,
                    [&](int64_t begin, int64_t end, int) {
                      for (int64_t row = begin * height; row < end * height; ++row) {
                        RoundRow(p.x + std::min(row, p.rows - 1) * w.depth, w, span,
                                 rounded + (row - row % height) * w.chunks + row % height, height);
                      }
                    });
  if (is_tiled) {
    ForEachLowBitPanel(p, workers,
                       [&](int64_t panel, int64_t first, int64_t rows, float* totals, int) {
                         AddRoundedRows<Dot, kBits>(w, panel, rounded + first * w.chunks, rows,
                                                    reinterpret_cast<Vec*>(totals));
                       });
    return;
  }
  const auto tile = w.has_zeros ? LowBitRowTile<Dot, kBits, kDepth, true>
                                : LowBitRowTile<Dot, kBits, kDepth, false>;
  ForEachPanelStream(p, workers, [&](const PanelStreams& panels, int64_t row, Vec* totals) {
    tile(w, panels, rounded + row * w.chunks, totals);
  });
}

// Calls body.operator()<Dot>().
template <class Body>
auto WithLowBitDot([[maybe_unused]] DotKind kind, const Body& body) {
#ifdef LITE_HAS_BYTE_DOT
  if (kind == DotKind::kByte) return body.template operator()<LowBitByteDot>();
#endif
#ifdef LITE_HAS_MATRIX_DOT
  if (kind == DotKind::kMatrix) return body.template operator()<LowBitMatrixDot>();
#endif
  return body.template operator()<NibbleDot>();
}

int64_t PaddedDepth(const LowBitWeights& weights) { return weights.chunks * weights.chunk_depth; }

}  // namespace

int64_t ExactScratchBytes(const LowBitWeights& weights, int64_t rows, int threads) {
  return CheckedMul(PaddedDepth(weights),
                    (rows == 1 ? 1 : threads * kLowBitColumns) * int64_t{sizeof(float)});
}

void MultiplyExactly(const LowBitProduct& product, void* scratch, Workers& workers) {
  const LowBitWeights& w = product.weights;
  auto* floats = static_cast<float*>(scratch);
  if (product.rows == 1)
    std::fill(std::copy_n(product.x, w.depth, floats), floats + PaddedDepth(w), 0.0F);
  ForEachLowBitPanel(
      product, workers, [&](int64_t panel, int64_t first, int64_t rows, float* totals, int worker) {
        WithChunkSizes<8>(w, [&]<int kBits, int kDepth>() {
          if (product.rows == 1) {
            return AddExactRow<kBits, kDepth>(w, panel, floats, reinterpret_cast<Vec*>(totals));
          }
          float* packed = floats + worker * PaddedDepth(w) * kLowBitColumns;
          PanelAsFloats<kBits, kDepth>(w, panel, packed);
          Gemm(rows, {product.x + first * w.depth, w.depth}, {packed, w.depth, kLowBitColumns},
               {.out = {totals, kLowBitColumns}, .residual = {totals, kLowBitColumns}});
        });
      });
}

DigitOrder DigitOrderOf(DotKind kind) {
  return WithLowBitDot(kind, []<class Dot>() {
    return DigitOrder{Dot::kLaneBytes, kSumsInShorts<Dot>, std::is_signed_v<typename Dot::Operand>};
  });
}

int64_t RoundedScratchBytes(const LowBitWeights& weights, int64_t rows) {
  const int64_t size =
      weights.chunk_depth == 32 ? sizeof(RoundedChunk<32>) : sizeof(RoundedChunk<16>);
  return CheckedMul(RoundUp(rows, kLowBitTileRows), weights.chunks * size);
}

void MultiplyRounded(DotKind kind, const LowBitProduct& product, int64_t span, void* scratch,
                     Workers& workers) {
  WithLowBitDot(kind, [&]<class Dot>() {
    WithChunkSizes<kSumsInShorts<Dot> ? 4 : 8>(product.weights, [&]<int kBits, int kDepth>() {
      MultiplyRoundedChunks<Dot, kBits>(product, span, static_cast<RoundedChunk<kDepth>*>(scratch),
                                        workers);
    });
  });
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
