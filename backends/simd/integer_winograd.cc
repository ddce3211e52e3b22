#include "backends/simd/integer_winograd.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "backends/simd/integer_tile.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// F(kTile, 3) along one axis. Along two, Output gives the result times an odd number and 2^kShift.
template <int kTile>
struct WholeTransform;

template <>
struct WholeTransform<2> {
  static constexpr int kShift = 2;
  static constexpr uint32_t kInverseOfOdd = 1;

  static void Weights(const int (&g)[3], int (&u)[4]) {
    u[0] = 2 * g[0];
    u[1] = g[0] + g[1] + g[2];
    u[2] = g[0] - g[1] + g[2];
    u[3] = 2 * g[2];
  }
  static void Input(const ShortVec (&d)[4], ShortVec (&v)[4]) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }
  static void Output(const WordVec (&m)[4], WordVec (&y)[2]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

// At the points 0, 1, -1, 2, -2 and infinity, times 24.
template <>
struct WholeTransform<4> {
  static constexpr int kShift = 6;
  static constexpr uint32_t kInverseOfOdd = 0x38E38E39;
  static_assert(kInverseOfOdd * (24 * 24 >> kShift) == 1);
  // The transform of the weights multiplies by up to 12 along each axis.
  static constexpr int kMaxWeight = INT16_MAX / (12 * 12);

  static void Weights(const int (&g)[3], int (&u)[6]) {
    u[0] = 6 * g[0];
    u[1] = -4 * (g[0] + g[1] + g[2]);
    u[2] = -4 * (g[0] - g[1] + g[2]);
    u[3] = g[0] + 2 * g[1] + 4 * g[2];
    u[4] = g[0] - 2 * g[1] + 4 * g[2];
    u[5] = 3 * g[2];
  }
  static void Input(const ShortVec (&d)[6], ShortVec (&v)[6]) {
    const ShortVec even = d[4] - d[2];
    const ShortVec odd = d[3] - d[1];
    const ShortVec steep_even = d[4] - 4 * d[2];
    const ShortVec steep_odd = d[3] - 4 * d[1];
    v[0] = 4 * (d[0] - d[2]) + even;
    v[1] = steep_even + steep_odd;
    v[2] = steep_even - steep_odd;
    v[3] = even + 2 * odd;
    v[4] = even - 2 * odd;
    v[5] = d[5] - d[3] - 4 * odd;
  }
  static void Output(const WordVec (&m)[6], WordVec (&y)[4]) {
    y[0] = m[0] + (m[1] + m[2]) + (m[3] + m[4]);
    y[1] = (m[1] - m[2]) + 2 * (m[3] - m[4]);
    y[2] = (m[1] + m[2]) + 4 * (m[3] + m[4]);
    y[3] = (m[1] - m[2]) + 8 * (m[3] - m[4] + m[5]);
  }
};

// Applies a transform of kIn values to kOut along both axes of read(y, x), for write(y, x, value).
template <class T, int kIn, int kOut, auto kTransform, class Read, class Write>
void AlongBothAxes(const Read& read, const Write& write) {
  T across[kIn][kOut];
  for (int y = 0; y < kIn; ++y) {
    T line[kIn];
    Unroll<kIn>([&](auto x) { line[x] = read(y, x); });
    kTransform(line, across[y]);
  }
  for (int x = 0; x < kOut; ++x) {
    T column[kIn];
    T result[kOut];
    Unroll<kIn>([&](auto y) { column[y] = across[y][x]; });
    kTransform(column, result);
    Unroll<kOut>([&](auto y) { write(y, x, result[y]); });
  }
}

constexpr int64_t kMaxBlockTiles = 48;

// A block of tiles is transformed once, and then meets each panel of filters at each point.
struct TilePlan {
  TilePlan(int tile, const IntegerConvShape& shape, int threads)
      : points((tile + 2) * (tile + 2)),
        down(CeilDiv(shape.window.output[0], tile)),
        across(CeilDiv(shape.window.output[1], tile)),
        tiles(shape.batch * down * across),
        row_bytes(2 * RoundUp(shape.channels, TilesOf(DotKind::kWide).step)) {
    constexpr int64_t kCachedBytes = 160 << 10;
    const int64_t most =
        std::clamp<int64_t>(kCachedBytes / (points * row_bytes), 30, kMaxBlockTiles);
    const int rows = TilesOf(DotKind::kWide).rows;
    block_tiles = RoundUp(CeilDiv(tiles, CeilDiv(tiles, most)), rows);
    blocks = CeilDiv(tiles, block_tiles);
    share_blocks = blocks % threads != 0 && blocks < 4 * threads;
    // Not block_tiles, since a smaller input must not need more scratch.
    const int64_t room = std::min(tiles, RoundUp(most, rows));
    // The extra line keeps the points of a tile from falling into one set of the cache.
    operand_step = RoundUp(room * row_bytes, 128) + 64;
    sum_step = RoundUp(room * kPairLanes * 4, 128) + 64;
    vector_bytes = RoundUp(shape.filters * 4, 128);
    padding_at = 3 * vector_bytes;
    workers_at = padding_at + RoundUp(shape.channels, 64);
    worker_bytes = points * (operand_step + sum_step);
  }

  int64_t points;
  int64_t down;
  int64_t across;
  int64_t tiles;
  int64_t row_bytes;
  int64_t block_tiles;
  int64_t blocks;
  bool share_blocks;     // All threads work on one block at a time.
  int64_t operand_step;  // From one point to the next, in bytes.
  int64_t sum_step;
  int64_t vector_bytes;
  int64_t padding_at;
  int64_t workers_at;
  int64_t worker_bytes;
};

// Inputs are taken as int8, which halves the largest sum. What that adds is put back at the end.
template <int kTile>
class IntegerWinogradRun {
 public:
  IntegerWinogradRun(const IntegerConvShape& shape, const QuantizedIn& x,
                     const IntegerWeights& weights, const QuantizedOut& out, std::byte* scratch,
                     int threads)
      : shape_(shape),
        plan_(kTile, shape, threads),
        x_(x),
        weights_(weights),
        requantizer_(out),
        scratch_(reinterpret_cast<uint8_t*>(scratch)),
        scales_(reinterpret_cast<float*>(scratch)),
        shifts_(reinterpret_cast<float*>(scratch + plan_.vector_bytes)),
        offsets_(reinterpret_cast<int32_t*>(scratch + 2 * plan_.vector_bytes)) {}

  void Run(ScalingReader scaling, Workers& workers) const {
    std::memset(scratch_, 0, plan_.padding_at);
    std::memset(scratch_ + plan_.padding_at, x_.coding.zero, shape_.channels);
    for (int64_t filter = 0; filter < shape_.filters; ++filter) {
      const FilterScaling real = scaling(filter);
      scales_[filter] = requantizer_.Scale(real.scale);
      shifts_[filter] = requantizer_.Shift(real.shift);
      offsets_[filter] = (128 - x_.coding.flip() - x_.coding.zero) * weights_.totals[filter];
    }
    if (plan_.share_blocks) {
      for (int64_t block = 0; block < plan_.blocks; ++block) RunBlock(block, 0, workers);
      return;
    }
    workers.For(plan_.blocks,
                [&](int64_t block, int worker) { RunBlock(block, worker, Workers::Inline()); });
  }

 private:
  using Transform = WholeTransform<kTile>;
  static constexpr int kSize = kTile + 2;

  struct Corner {
    int64_t sample;
    int64_t y;
    int64_t x;
  };

  uint8_t* OperandsOf(int worker) const {
    return scratch_ + plan_.workers_at + worker * plan_.worker_bytes;
  }

  void RunBlock(int64_t block, int owner, Workers& workers) const {
    const int64_t first = block * plan_.block_tiles;
    const int64_t count = std::min(plan_.block_tiles, plan_.tiles - first);
    Corner corners[kMaxBlockTiles];
    const uint8_t* rows[kMaxBlockTiles];
    for (int64_t i = 0; i < count; ++i) {
      const int64_t line = (first + i) / plan_.across;
      corners[i] = {line / plan_.down, line % plan_.down * kTile,
                    (first + i) % plan_.across * kTile};
      rows[i] = OperandsOf(owner) + i * plan_.row_bytes;
    }
    workers.ForRanges(count, plan_.points * shape_.channels, [&](int64_t i, int64_t end, int) {
      for (; i < end; ++i) TransformInput(corners[i], OperandsOf(owner) + i * plan_.row_bytes);
    });
    const int64_t panels = CeilDiv(shape_.filters, kPairLanes);
    const int64_t parts = std::min<int64_t>(panels, 2 * workers.size());
    workers.For(parts, [&](int64_t part, int worker) {
      uint8_t* sums = OperandsOf(owner + worker) + plan_.points * plan_.operand_step;
      for (int64_t panel = panels * part / parts; panel < panels * (part + 1) / parts; ++panel) {
        Multiply(panel * kPairLanes, rows, count, sums);
        for (int64_t i = 0; i < count; ++i) {
          const uint8_t* own = sums + i * kPairLanes * 4;
          requantizer_.wants_whole() ? TransformOutput<true>(corners[i], panel * kPairLanes, own)
                                     : TransformOutput<false>(corners[i], panel * kPairLanes, own);
        }
      }
    });
  }

  [[gnu::noinline, gnu::flatten]] void TransformInput(const Corner& corner, uint8_t* to) const {
    const Window& window = shape_.window;
    const int64_t channels = shape_.channels;
    const int64_t height = window.input[0];
    const int64_t width = window.input[1];
    const uint8_t* pixels[kSize][kSize];
    for (int64_t i = 0, y = corner.y - window.pad_begin[0]; i < kSize; ++i, ++y) {
      for (int64_t j = 0, x = corner.x - window.pad_begin[1]; j < kSize; ++j, ++x) {
        pixels[i][j] = y >= 0 && y < height && x >= 0 && x < width
                           ? x_.data + ((corner.sample * height + y) * width + x) * channels
                           : scratch_ + plan_.padding_at;
      }
    }
    const auto flip = static_cast<uint8_t>(128 - x_.coding.flip());
    const int64_t step = plan_.operand_step;
    for (int64_t start = 0; start < channels; start += kPairLanes) {
      const int64_t c = std::min(start, channels - kPairLanes);
      AlongBothAxes<ShortVec, kSize, kSize, Transform::Input>(
          [&](int y, int x) { return LoadShorts(pixels[y][x] + c, flip); },
          [&](int y, int x, ShortVec v) {
            std::memcpy(to + (y * kSize + x) * step + 2 * c, &v, sizeof(v));
          });
    }
  }

  void Multiply(int64_t column, const uint8_t* const* rows, int64_t count, uint8_t* sums) const {
    const DotTiles& dot = TilesOf(DotKind::kWide);
    const IntVec zeros[2] = {};
    ptrdiff_t tap = 0;
    IntegerStrip strip{};
    strip.taps = &tap;
    strip.taps_end = &tap + 1;
    strip.run = static_cast<ptrdiff_t>(plan_.row_bytes);
    strip.narrow = shape_.filters - column <= kLanes;
    strip.starts = zeros;
    strip.panel = weights_.BytesOf(column / kPairLanes);
    strip.prefetch_step = PrefetchStep(dot, count);
    for (int64_t point = 0; point < plan_.points; ++point) {
      const uint8_t* next = strip.panel + (strip.narrow ? kLanes : kPairLanes) * plan_.row_bytes;
      tap = static_cast<ptrdiff_t>(point * plan_.operand_step);
      strip.prefetch = next;
      strip.Aim(nullptr, sums + point * plan_.sum_step, kPairLanes * 4);
      dot.tiles(strip, rows, count);
      strip.panel = next;
    }
  }

  template <bool kWhole>
  [[gnu::noinline, gnu::flatten]] void TransformOutput(const Corner& corner, int64_t column,
                                                       const uint8_t* sums) const {
    const int64_t step = plan_.sum_step;
    alignas(64) float reals[kTile][kTile * kPairLanes];
    for (int half = 0; half < kPairLanes; half += kLanes) {
      const IntVec offset = *reinterpret_cast<const IntVec*>(offsets_ + column + half);
      AlongBothAxes<WordVec, kSize, kTile, Transform::Output>(
          [&](int y, int x) {
            return *reinterpret_cast<const WordVec*>(sums + (y * kSize + x) * step + 4 * half);
          },
          [&](int y, int x, WordVec scaled) {
            const auto even = reinterpret_cast<IntVec>(scaled * Transform::kInverseOfOdd);
            const IntVec sum = (even >> Transform::kShift) + offset;
            Store(reals[y] + x * kPairLanes + half, kWhole ? FromBits(sum) : ToFloats(sum));
          });
    }
    const DDim& output = shape_.window.output;
    const auto pitch = static_cast<ptrdiff_t>(shape_.filters);
    const int64_t width = std::min<int64_t>(kPairLanes, shape_.filters - column);
    const int64_t pixels = std::min<int64_t>(kTile, output[1] - corner.x);
    const int64_t lines = std::min<int64_t>(kTile, output[0] - corner.y);
    const PairWriter writer(scales_ + column, shifts_ + column, requantizer_.range());
    int64_t at = ((corner.sample * output[0] + corner.y) * output[1] + corner.x) * pitch + column;
    for (int64_t y = 0; y < lines; ++y, at += output[1] * pitch) {
      if constexpr (kWhole) {
        requantizer_.WriteWhole(reals[y], pixels, width, at, pitch);
      } else if (uint8_t* out = requantizer_.Direct(at, width); out != nullptr && pixels == kTile) {
        writer.WriteRows<kTile>([&](int x, int v) { return Load(reals[y] + (2 * x + v) * kLanes); },
                                out, pitch);
      } else {
        requantizer_.Write(reals[y], pixels, width, scales_ + column, shifts_ + column, at, pitch);
      }
    }
  }

  const IntegerConvShape& shape_;
  const TilePlan plan_;
  const QuantizedIn x_;
  const IntegerWeights& weights_;
  const Requantizer requantizer_;
  uint8_t* scratch_;
  float* scales_;
  float* shifts_;
  int32_t* offsets_;
};

template <int kTile>
[[gnu::flatten]] void TransformFilter(const int16_t* from, int64_t channels, int16_t* to) {
  constexpr int kSize = kTile + 2;
  for (int64_t c = 0; c < channels; ++c, from += 9, to += kSize * kSize) {
    AlongBothAxes<int, 3, kSize, WholeTransform<kTile>::Weights>(
        [&](int y, int x) { return from[3 * y + x]; },
        [&](int y, int x, int u) { to[y * kSize + x] = static_cast<int16_t>(u); });
  }
}

}  // namespace

IntegerWinogradWeights PackIntegerWinograd(int tile, const IntegerConvShape& shape,
                                           FilterReader read) {
  using Large = WholeTransform<4>;
  std::vector<int16_t> taps(9 * shape.channels);
  std::vector<int32_t> totals(shape.filters);
  for (int64_t filter = 0; filter < shape.filters; ++filter) {
    read(filter, taps.data());
    int32_t reach = 0;
    int largest = 0;
    for (const int w : taps) {
      totals[filter] += w;
      reach += 128 * std::abs(w);
      largest = std::max(largest, std::abs(w));
    }
    if (reach > INT32_MAX >> Large::kShift || largest > Large::kMaxWeight) tile = 2;
  }
  // Each point is packed as a tap of its own.
  IntegerConvShape points = shape;
  points.window.kernel = {int64_t{tile + 2} * (tile + 2), 1};
  IntegerWeights packed = PackIntegerWeights(DotKind::kWide, points, [&](int64_t f, int16_t* to) {
    read(f, taps.data());
    (tile == 2 ? TransformFilter<2> : TransformFilter<4>)(taps.data(), shape.channels, to);
  });
  packed.totals = std::move(totals);
  return {tile, std::move(packed)};
}

int64_t IntegerWinogradScratch(int tile, const IntegerConvShape& shape, int threads) {
  const TilePlan plan(tile, shape, threads);
  return plan.workers_at + threads * plan.worker_bytes;
}

double IntegerWinogradCycles(int tile, const IntegerConvShape& shape) {
  const auto points = static_cast<double>((tile + 2) * (tile + 2));
  const double tiles =
      static_cast<double>(shape.batch) * static_cast<double>(CeilDiv(shape.window.output[0], tile) *
                                                             CeilDiv(shape.window.output[1], tile));
  const auto filters = static_cast<double>(RoundUp(shape.filters, kLanes));
  const auto channels = static_cast<double>(shape.channels);
  // With few tiles, the time goes on fetching the weights: some five bytes in a cycle.
  const double product = std::max(tiles / ProductsPerCycle(DotKind::kWide), 2 / 5.0);
  return points * (channels * filters * product + tiles * (1.5 * channels + 4 * filters) / kLanes);
}

void IntegerWinograd(const IntegerConvShape& shape, const QuantizedIn& x,
                     const IntegerWinogradWeights& weights, ScalingReader scaling,
                     const QuantizedOut& out, std::byte* scratch, Workers& workers) {
  if (weights.tile == 2) {
    IntegerWinogradRun<2>(shape, x, weights.points, out, scratch, workers.size())
        .Run(scaling, workers);
  } else {
    IntegerWinogradRun<4>(shape, x, weights.points, out, scratch, workers.size())
        .Run(scaling, workers);
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
