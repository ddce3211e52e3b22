#include "backends/simd/half_gemm.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "backends/simd/gemm_tile.h"
#include "backends/simd/half_rows.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// What the tiles over one panel of one slice share, beside the Strip that finishes them.
struct HalfStrip : Strip {
  const uint16_t* weights;
  ptrdiff_t depth;
  const float* scales;  // Whole vectors, like the bias.
};

// `tiles` tiles of kRows rows by kVectors vectors, one below the other.
template <class Format, int kRows, int kVectors>
[[gnu::noinline, gnu::flatten]] void HalfTile(HalfStrip& strip, const HalfRows<Format>& left,
                                              int first, int tiles) {
  for (; tiles > 0; --tiles, first += kRows) {
    // Between the tiles, since the inner loop has no instruction to spare.
    for (const char* end = strip.prefetch + strip.prefetch_step; strip.prefetch != end;
         strip.prefetch += 64) {
      __builtin_prefetch(strip.prefetch, 0, 2);
    }
    Vec sum[kRows][kVectors];
    Format::template Multiply<kRows, kVectors>(left.values(first), strip.weights, strip.depth, sum);
    Unroll<kRows>([&](auto r) {
      const Vec row_scale = Splat(left.scales()[first + r]);
      Unroll<kVectors>([&](auto v) {
        sum[r][v] = Fma(sum[r][v] * Load(strip.scales + v * kLanes), row_scale,
                        Load(strip.bias + v * kLanes));
      });
    });
    FinishTile(strip, left.rows() + first, sum);
  }
}

template <class Format>
class HalfProduct final : public Multiplier {
 public:
  bool Suits(ConstRows weights, int64_t rows) const override { return SuitsHalf(weights, rows); }

  int64_t PackedFloats(int64_t depth, int64_t columns) const override {
    return HalfLayout(depth, columns, Format::kDepthUnit).floats();
  }

  void Pack(const MatrixView& matrix, float* packed) const override {
    const HalfLayout layout(matrix.depth, matrix.columns, Format::kDepthUnit);
    for (int64_t slice = 0; slice < layout.slices(); ++slice) {
      SlicePacker<Format>(matrix, layout, slice, packed).Run();
    }
  }

  void MultiplyRows(const GemmLeft& left, const PackedMatrix& b, const Sink& sink, int64_t part,
                    int64_t parts) const override {
    if (left.rows.empty() || b.columns == 0) return;
    const PanelPlan panels = PanelPlan(b.columns).Part(part, parts);
    if (panels.first == panels.end) return;
    // A left operand without taps adds nothing to the bias and the residual.
    if (left.taps.empty() || b.depth == 0) {
      return GemmRows({left.rows, {}, 0}, {b.data, 0, b.columns}, sink, part, parts);
    }
    const HalfLayout layout(b.depth, b.columns, Format::kDepthUnit);
    const TileActivation act(sink.act);
    const auto count = static_cast<uint32_t>(left.rows.size());
    const bool fetches_rows = count > kMostHalfRows && layout.slices() == 1 &&
                              left.rows[1].a == left.rows[0].a + b.depth && left.taps.size() == 1 &&
                              layout.floats() * 4 <= ThisCpu().l2_bytes / 4;
    const uint32_t blocks = (count + kMostHalfRows - 1) / kMostHalfRows;
    const auto height = static_cast<size_t>(RoundUp((count + blocks - 1) / blocks, kTallest));
    for (std::span<const GemmRow> rest = left.rows; !rest.empty();) {
      const auto rows = rest.first(std::min(height, rest.size()));
      rest = rest.subspan(rows.size());
      HalfStrip strip{};
      strip.low = act.low;
      strip.high = act.high;
      for (int64_t slice = 0; slice < layout.slices(); ++slice) {
        strip.clamps = act.clamps && slice == layout.slices() - 1;
        const Sink to = slice == 0 ? Sink{sink.out, sink.bias, sink.residual}
                                   : Sink{sink.out, nullptr, {sink.out.data, sink.out.pitch}};
        AddSlice({rows, left.taps, left.run}, {b.data, layout, slice, panels, fetches_rows}, to,
                 strip);
      }
      if (act.follows) ActivateGemmRows(sink, rows, panels);
    }
  }

  double Cycles(double rows, int64_t depth, int64_t columns, int64_t runs) const override {
    const auto vectors = static_cast<double>(CeilDiv(columns, kLanes));
    const auto slices = static_cast<double>(std::max<int64_t>(CeilDiv(depth, kMostHalfDepth), 1));
    const auto terms = static_cast<double>(RoundUp(depth, Format::kDepthUnit));
    const double finishing = columns < kLanes ? 6 + 3 * static_cast<double>(columns) : 4;
    const double gathering =
        runs > 1 || depth % kLanes != 0 ? 2 * static_cast<double>(runs) + terms / kLanes + 4 : 0;
    const double narrowing =
        kIsScaled<Format> ? 3.2 * terms / kLanes + 12 * slices : 1.2 * terms / kLanes + 4 * slices;
    const double arithmetic =
        rows *
        (vectors * (Format::kCyclesPerTerm * terms + finishing * slices) + gathering + narrowing);
    const double streaming = terms * static_cast<double>(columns) * 0.4;
    return std::max(arithmetic, streaming) + 0.2 * std::min(arithmetic, streaming) + 200;
  }

 private:
  static constexpr int kTallest = Format::kHeights[kPanelVectors];
  static constexpr int kTogether = Format::kRowsTogether;
  static constexpr int kMostHeights = Format::kHeights[1] / kTogether;
  using Tile = void (*)(HalfStrip&, const HalfRows<Format>&, int, int);

  struct Slice {
    const float* packed;
    const HalfLayout& layout;
    int64_t index;
    const PanelPlan& panels;
    bool fetches_rows;

    const float* balance() const { return packed + layout.balance(index); }
    const float* scales() const { return packed + layout.scales(index); }
    const uint16_t* weights() const {
      return reinterpret_cast<const uint16_t*>(packed + layout.panels(index));
    }
  };

  template <int kRows, int kVectors>
  static constexpr Tile TileIfItFits() {
    if constexpr (kRows <= Format::kHeights[kVectors]) return &HalfTile<Format, kRows, kVectors>;
    return nullptr;
  }

  template <int... kIndex>
  static constexpr auto ListTiles(std::integer_sequence<int, kIndex...> /*indices*/) {
    return std::array{
        TileIfItFits<(kIndex % kMostHeights + 1) * kTogether, kIndex / kMostHeights + 1>()...};
  }

  static void AddSlice(const GemmLeft& left, const Slice& slice, const Sink& sink,
                       HalfStrip& strip) {
    static constexpr auto kTiles =
        ListTiles(std::make_integer_sequence<int, kMostHeights * kWidestPanel>());
    const int64_t depth = slice.layout.depth(slice.index);
    strip.depth = slice.layout.padded_depth(slice.index);
    HalfRows<Format> rows;
    rows.Fill(left.rows, RowPieces(left, slice.layout.first(slice.index), depth), depth,
              slice.balance(), [&](const GemmRow& row, const float* x) {
                AddNotFinite(x, slice, sink.From(row.index), strip);
              });
    if (rows.count() == 0) return;

    const uint16_t* const weights = slice.weights();
    const float* const scales = slice.scales();
    alignas(64) float bias[kWidestPanel * kLanes] = {};
    strip.bias = bias;
    strip.residual = {};
    // The tiles take turns to fetch the next panel; or the next rows, if the panels stay in the
    // cache.
    const bool fetches_rows = slice.fetches_rows;
    const auto row_lines = static_cast<uint32_t>(left.rows.size() * depth / 16) /
                           static_cast<uint32_t>(slice.panels.end - slice.panels.first);
    strip.prefetch = reinterpret_cast<const char*>(left.rows.back().a + left.taps[0] + depth);
    EvenTiles split;
    for (int64_t i = slice.panels.first, vectors = 0; i < slice.panels.end; ++i) {
      const Panel panel = slice.panels[i];
      const auto numbers = static_cast<uint32_t>(strip.depth * panel.vectors * kLanes);
      if (vectors != panel.vectors) {
        vectors = panel.vectors;
        split = EvenTiles(rows.count() / kTogether, Format::kHeights[vectors] / kTogether);
        // As much as they can without waiting for it.
        const uint32_t lines = fetches_rows ? row_lines : numbers / 32;
        strip.prefetch_step = 64 * std::min((lines + split.tiles - 1) / split.tiles, 32U);
      }
      strip.weights = weights + panel.column * strip.depth;
      strip.scales = scales + panel.column;
      if (!fetches_rows) strip.prefetch = reinterpret_cast<const char*>(strip.weights + numbers);
      AimAt(panel, sink, bias, strip);
      const Tile* tile = &kTiles[(vectors - 1) * kMostHeights + split.height - 1];
      const auto taller = static_cast<int>(split.taller);
      if (taller != 0) tile[1](strip, rows, 0, taller);
      tile[0](strip, rows, taller * static_cast<int>(split.height + 1) * kTogether,
              static_cast<int>(split.tiles) - taller);
    }
  }

  // A row with an infinity or a NaN has no finite product, so only those terms count, and only the
  // signs of their weights. In every scaled format the top bit is the sign.
  [[gnu::noinline, gnu::cold]] static void AddNotFinite(const float* x, const Slice& slice,
                                                        const Sink& sink, const HalfStrip& strip) {
    constexpr int kStep = Format::kStep;
    const int64_t depth = slice.layout.depth(slice.index);
    const bool has_nan = std::any_of(x, x + depth, [](float value) { return std::isnan(value); });
    for (int64_t i = slice.panels.first; i < slice.panels.end; ++i) {
      const Panel panel = slice.panels[i];
      const int64_t width = panel.vectors * kLanes;
      for (int64_t c = 0; c < panel.width; ++c) {
        const int64_t lane = c < width - kLanes || panel.vectors == 1 ? c : c + width - panel.width;
        const uint16_t* weights = slice.weights() + panel.column * strip.depth + lane * kStep;
        const int64_t column = panel.column + c;
        float sum = has_nan ? std::numeric_limits<float>::quiet_NaN() : 0;
        for (int64_t k = 0; k < depth && !std::isnan(sum); ++k) {
          if (std::isfinite(x[k])) continue;
          const uint16_t bits = weights[(k - k % kStep) * width + k % kStep];
          sum += x[k] * ((bits & 0x7fff) == 0 ? 0.0F : (bits > 0x7fff ? -1.0F : 1.0F));
        }
        if (std::signbit(slice.scales()[panel.column + lane])) sum = -sum;
        if (sink.bias != nullptr) sum += sink.bias[column];
        if (sink.residual.data != nullptr) sum += sink.residual.data[column];
        sink.out.data[column] = strip.clamps ? std::min(std::max(sum, strip.low), strip.high) : sum;
      }
    }
  }
};

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

namespace lite::simd::inline LITE_ISA {

template <class Format>
const Multiplier& HalfMultiplier() {
  static constinit const HalfProduct<Format> multiplier;
  return multiplier;
}

#ifdef LITE_HAS_INT16
template const Multiplier& HalfMultiplier<Int16Format>();
#endif
#ifdef LITE_HAS_FUSED_INT16
template const Multiplier& HalfMultiplier<FusedInt16Format>();
#endif
#ifdef LITE_HAS_FLOAT16
template const Multiplier& HalfMultiplier<Float16Format>();
#endif
#ifdef LITE_HAS_BFLOAT16
template const Multiplier& HalfMultiplier<BFloat16Format>();
#endif

}  // namespace lite::simd::inline LITE_ISA
