#include <algorithm>
#include <array>

#include "backends/simd/activation.h"
#include "backends/simd/gemm.h"
#include "backends/simd/tap_mixer.h"
#include "backends/simd/winograd.h"
#include "backends/simd/winograd_guard.h"
#include "backends/simd/winograd_transform.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

constexpr int64_t kMostBlockTiles = 96;

// Floats from one point of a transformed tile to the next. A multiple of many cache lines would
// put all the points in the same few sets of the cache.
int64_t PointStep(int64_t channels) {
  return RoundUp(channels, kLanes) + (channels % 64 == 0 ? 16 : 0);
}

template <int kTile>
int64_t TileCount(const ConvShape& shape) {
  const DDim& output = shape.window.output;
  return shape.batch * CeilDiv(output[1], kTile) * CeilDiv(output[2], kTile);
}

// As many tiles as the second-level cache holds; but enough to be worth fetching the weights for.
template <int kTile>
int64_t BlockTiles(const ConvShape& shape) {
  constexpr int64_t kPointBytes = (kTile + 2) * (kTile + 2) * sizeof(float);
  const int64_t cache = ThisCpu().l2_bytes;
  const int64_t weights = kPointBytes * shape.MatrixFloats(shape.channels);
  const int64_t fitting = cache / 2 / (kPointBytes * (shape.channels + shape.filters));
  const int64_t least = weights <= cache / 2 ? 12 : (weights <= 2 * cache ? 24 : 64);
  return std::clamp(fitting / 6 * 6, least, kMostBlockTiles);
}

// The packed weights are a matrix for each point, and then one for each tap that is not a corner of
// the kernel. The transform leaves the corners as they are, in four of the points.
constexpr int kExtraMatrices = 5;

template <int kTile>
constexpr int MatrixOfTap(int64_t tap) {
  constexpr int kSide = kTile + 2;
  constexpr int kEnd = kSide * kSide;
  constexpr int kMatrices[] = {kEnd - 1, kEnd,     kEnd - kSide - 1, kEnd + 1,        kEnd + 2,
                               kEnd + 3, kEnd - 2, kEnd + 4,         kEnd - kSide - 2};
  return kMatrices[tap];
}

// The tiles of one block, between the input and the sink.
template <int kTile>
class WinogradBlock {
 public:
  using Transform = WinogradTransform<kTile, 3>;
  static constexpr int kSide = kTile + 2;
  static constexpr int kPoints = kSide * kSide;
  // For TileGuard: measured to keep the error within about 1e-4 of a pixel's largest output.
  static constexpr float kMostSpread = kTile == 6 ? 160 : (kTile == 4 ? 250 : 500);
  // The same within about 1e-2, in 16 bits. Ordinary data reaches about half of it.
  static constexpr float kMostHalfSpread = 40;

  // From one transformed tile to the next: an odd number of cache lines.
  static int64_t TileStep(int64_t channels) {
    return RoundUp(kPoints * PointStep(channels), 32) + 16;
  }

  WinogradBlock(const ConvShape& shape, const ConvData& data, int64_t first, int64_t count,
                float* scratch)
      : shape_(shape),
        data_(data),
        first_(first),
        count_(count),
        inputs_{scratch, TileStep(shape.channels)},
        products_{inputs_[count], TileStep(shape.filters)} {}

  void Run(Workers& workers) const {
    workers.ForRanges(count_, kPoints * shape_.channels, [&](int64_t begin, int64_t end, int) {
      ForTiles(begin, end, [&](const Tile& tile) { TransformInput(tile); });
    });
    workers.ForRanges(kPoints, count_ * shape_.channels * shape_.filters / 16,
                      [&](int64_t begin, int64_t end, int) { Multiply(begin, end); });
    workers.ForRanges(count_, kPoints * shape_.filters,
                      [&](int64_t begin, int64_t end, int) { Finish(begin, end); });
  }

 private:
  struct Tile {
    int64_t index;  // In the block.
    int64_t image;
    int64_t y;  // Of its first output.
    int64_t x;
  };

  template <class Visit>
  void ForTiles(int64_t begin, int64_t end, const Visit& visit) const {
    const DDim& output = shape_.window.output;
    const int64_t across = CeilDiv(output[2], kTile);
    const int64_t down = CeilDiv(output[1], kTile);
    const int64_t start = first_ + begin;
    Tile tile{begin, start / across / down, start / across % down * kTile, start % across * kTile};
    for (; tile.index < end; ++tile.index) {
      visit(tile);
      tile.x += kTile;
      if (tile.x < output[2]) continue;
      tile.x = 0;
      tile.y += kTile;
      if (tile.y < output[1]) continue;
      tile.y = 0;
      ++tile.image;
    }
  }

  [[gnu::noinline, gnu::flatten]] void TransformInput(const Tile& tile) const {
    const Window& window = shape_.window;
    const int64_t channels = shape_.channels;
    const int64_t top = window.At(1, tile.y, 0);
    const int64_t left = window.At(2, tile.x, 0);
    const int64_t corner = (tile.image * window.input[1] + top) * window.input[2] + left;
    const Rows out{inputs_[tile.index], PointStep(channels)};
    ConstRows pixels{out.data, out.pitch};
    int64_t row_step = kSide * out.pitch;
    if (top >= 0 && left >= 0 && top + kSide <= window.input[1] &&
        left + kSide <= window.input[2]) {
      pixels = data_.input.From(corner);
      row_step = window.input[2] * pixels.pitch;
    } else {
      // A tile on the edge is gathered with its padding, and transformed in place.
      for (int i = 0; i < kSide; ++i) {
        const bool row_inside = top + i >= 0 && top + i < window.input[1];
        for (int j = 0; j < kSide; ++j) {
          float* to = out[i * kSide + j];
          const bool inside = row_inside && left + j >= 0 && left + j < window.input[2];
          const float* from = inside ? data_.input[corner + i * window.input[2] + j] : nullptr;
          for (int64_t next = 0; next < channels; next += kLanes) {
            const int64_t c = Overlapped(next, channels);
            Store(to + c, inside ? Load(from + c) : Splat(0));
          }
        }
      }
    }
    // In place the overlapping vector would be transformed twice; there it has room to run over.
    const int64_t limit = pixels.data == out.data ? RoundUp(channels, kLanes) : channels;
    for (int64_t next = 0; next < channels; next += kLanes) {
      const int64_t c = Overlapped(next, limit);
      Vec half[kSide][kSide];
      const float* row = pixels.data + c;
      for (int i = 0; i < kSide; ++i, row += row_step) {
        Vec d[kSide];
        Unroll<kSide>([&](auto j) { d[j] = Load(row + j * pixels.pitch); });
        Transform::Input(d, half[i]);
      }
      float* to = out.data + c;
      for (int j = 0; j < kSide; ++j, to += kSide * out.pitch) {
        Vec d[kSide];
        Vec v[kSide];
        Unroll<kSide>([&](auto i) { d[i] = half[i][j]; });
        Transform::Input(d, v);
        Unroll<kSide>([&](auto i) { Store(to + i * out.pitch, v[i]); });
      }
    }
  }

  // Points are numbered column by column.
  void Multiply(int64_t begin, int64_t end) const {
    std::array<GemmRow, kMostBlockTiles> rows;
    for (ptrdiff_t i = 0; i < count_; ++i) rows[i] = {inputs_[i], i};
    const int64_t channels = shape_.channels;
    const int64_t filters = shape_.filters;
    for (int64_t point = begin; point < end; ++point) {
      const auto tap = static_cast<ptrdiff_t>(point * PointStep(channels));
      shape_.multiplier->MultiplyRows(
          {std::span(rows).first(count_), {&tap, 1}, channels},
          {data_.packed + point * shape_.MatrixFloats(channels), channels, filters},
          {products_.From(0, point * PointStep(filters))}, 0, 1);
    }
  }

  void Finish(int64_t begin, int64_t end) const {
    const auto weights = [&](int64_t tap) {
      return data_.packed + MatrixOfTap<kTile>(tap) * shape_.MatrixFloats(shape_.channels);
    };
    DirectOutputs direct(shape_, data_.input, weights, data_.sink);
    const DDim& output = shape_.window.output;
    ForTiles(begin, end, [&](const Tile& tile) {
      if (TransformOutput(tile)) return;
      for (int64_t y = tile.y; y < std::min(tile.y + kTile, output[1]); ++y) {
        for (int64_t x = tile.x; x < std::min(tile.x + kTile, output[2]); ++x)
          direct.Add(tile.image, y, x);
      }
    });
    direct.Flush();
  }

  // Along an axis, the first pair of points holds every input but the two at the ends, which 0 and
  // infinity hold. A corner of the tile reaches only the output whose window it is in.
  Vec SizeOfProducts(ConstRows products, int64_t c) const {
    const auto size = [&](int i, int j) { return Abs(Load(products[j * kSide + i] + c)); };
    const auto with_point = [&](int p) {
      return (size(p, 0) + size(p, 1)) + (size(p, kSide - 2) + size(p, kSide - 1)) +
             (size(kSide - 2, p) + size(kSide - 1, p));
    };
    return with_point(0) + with_point(1);
  }

  // Returns whether the outputs can be trusted.
  [[gnu::noinline, gnu::flatten]] bool TransformOutput(const Tile& tile) const {
    const DDim& output = shape_.window.output;
    const int64_t filters = shape_.filters;
    const int64_t width = output[2];
    const int64_t rows = std::min<int64_t>(kTile, output[1] - tile.y);
    const int64_t columns = std::min<int64_t>(kTile, width - tile.x);
    const Sink sink = data_.sink.From((tile.image * output[1] + tile.y) * width + tile.x);
    const TileActivation act(sink.act);
    const Vec low = Splat(act.low);
    const Vec high = Splat(act.high);
    const ConstRows in{products_[tile.index], PointStep(filters)};
    TileGuard<kTile, kTile> guard(filters, rows, columns,
                                  shape_.in_float32() ? kMostSpread : kMostHalfSpread,
                                  [&](int64_t c) { return SizeOfProducts(in, c); });
    for (int64_t next = 0; next < filters; next += kLanes) {
      const int64_t c = Overlapped(next, filters);
      Vec half[kSide][kTile];
      const float* from = in.data + c;
      for (int j = 0; j < kSide; ++j, from += kSide * in.pitch) {
        Vec m[kSide];
        Unroll<kSide>([&](auto i) { m[i] = Load(from + i * in.pitch); });
        Transform::Output(m, half[j]);
      }
      const Vec bias = sink.bias != nullptr ? Load(sink.bias + c) : Splat(0);
      for (int64_t i = 0; i < rows; ++i) {
        Vec m[kSide];
        Vec y[kTile];
        Unroll<kSide>([&](auto j) { m[j] = half[j][i]; });
        Transform::Output(m, y);
        guard.Note(next, i, y);
        Unroll<kTile>([&](auto j) {
          if (j >= columns) return;
          Vec value = y[j] + bias;
          if (sink.residual.data != nullptr) value = value + Load(sink.residual[i * width + j] + c);
          Store(sink.out[i * width + j] + c, act.clamps ? Clamp(value, low, high) : value);
        });
      }
      guard.Judge(next);
    }
    for (int64_t i = 0; act.follows && i < rows; ++i) {
      Activate(sink.act, sink.out.From(i * width), columns, filters);
    }
    return guard.trusted();
  }

  const ConvShape& shape_;
  const ConvData& data_;
  int64_t first_;
  int64_t count_;
  Rows inputs_;
  Rows products_;
};

// From the matrices of the nine taps to those of the points.
template <int kTile>
[[gnu::flatten]] void TransformFilters2d(Rows matrices) {
  constexpr int kSide = kTile + 2;
  for (int64_t at = 0; at < matrices.pitch; at += kLanes) {
    Vec half[3][kSide];
    for (int y = 0; y < 3; ++y) {
      Vec g[3];
      Unroll<3>([&](auto x) { g[x] = Load(matrices[MatrixOfTap<kTile>(3 * y + x)] + at); });
      WinogradTransform<kTile, 3>::Filter(g, half[y]);
    }
    for (int j = 0; j < kSide; ++j) {
      Vec u[kSide];
      WinogradTransform<kTile, 3>::Filter({half[0][j], half[1][j], half[2][j]}, u);
      Unroll<kSide>([&](auto i) { Store(matrices[j * kSide + i] + at, u[i]); });
    }
  }
}

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

namespace lite::simd::inline LITE_ISA {

template <int kTile>
int64_t Winograd2d<kTile>::packed_floats() const {
  return (WinogradBlock<kTile>::kPoints + kExtraMatrices) * shape_.MatrixFloats(shape_.channels);
}

template <int kTile>
void Winograd2d<kTile>::Pack(const float* weights, float* packed) const {
  const Rows matrices{packed, shape_.MatrixFloats(shape_.channels)};
  const int64_t channels = shape_.channels;
  const int64_t filters = shape_.filters;
  const auto tap_view = [&](int tap) {
    return MatrixView{weights + tap, channels, filters, 9, 9 * channels};
  };
  if (shape_.in_float32()) {
    for (int tap = 0; tap < 9; ++tap) simd::Pack(tap_view(tap), matrices[MatrixOfTap<kTile>(tap)]);
    return TransformFilters2d<kTile>(matrices);
  }
  // Narrow weights cannot be transformed where they lie, so each matrix is made in float32 first.
  constexpr int kSide = kTile + 2;
  const auto factors = FilterFactors<kTile, 3>();
  TapMixer mixer(weights, channels, filters, 9);
  for (int point = 0; point < kSide * kSide; ++point) {
    float mix[9];
    for (int tap = 0; tap < 9; ++tap) {
      mix[tap] = factors[point % kSide][tap / 3] * factors[point / kSide][tap % 3];
    }
    shape_.multiplier->Pack(mixer.Mix(mix), matrices[point]);
  }
  for (const int tap : {1, 3, 4, 5, 7}) {
    shape_.multiplier->Pack(mixer.Tap(tap), matrices[MatrixOfTap<kTile>(tap)]);
  }
}

template <int kTile>
int64_t Winograd2d<kTile>::Plan(const ConvShape& shape, int threads) {
  shape_ = shape;
  const int64_t tiles = TileCount<kTile>(shape);
  const int64_t block_tiles = std::min(tiles, BlockTiles<kTile>(shape));
  blocks_ = CeilDiv(tiles, block_tiles);
  share_blocks_ = blocks_ < threads;
  if (!share_blocks_) blocks_ = std::min(tiles, RoundUp(blocks_, threads));
  block_floats_ = block_tiles * (WinogradBlock<kTile>::TileStep(shape.channels) +
                                 WinogradBlock<kTile>::TileStep(shape.filters));
  return block_floats_ * (share_blocks_ ? 1 : threads);
}

template <int kTile>
void Winograd2d<kTile>::Run(const ConvData& data, Workers& workers) const {
  const int64_t tiles = TileCount<kTile>(shape_);
  Workers& outer = share_blocks_ ? Workers::Inline() : workers;
  outer.For(blocks_, [&](int64_t block, int worker) {
    const int64_t first = tiles * block / blocks_;
    WinogradBlock<kTile>(shape_, data, first, tiles * (block + 1) / blocks_ - first,
                         data.scratch + worker * block_floats_)
        .Run(share_blocks_ ? workers : Workers::Inline());
  });
}

template <int kTile>
double Winograd2d<kTile>::Cycles(const ConvShape& shape) {
  const auto tiles = static_cast<double>(TileCount<kTile>(shape));
  const int64_t vectors = CeilDiv(shape.channels, kLanes) + CeilDiv(shape.filters, kLanes);
  const double transforms = tiles * static_cast<double>(vectors) * (2.5 + 0.25 * kTile);
  return WinogradBlock<kTile>::kPoints *
         (transforms + 1.05 * shape.multiplier->Cycles(tiles, shape.channels, shape.filters, 1));
}

template class Winograd2d<2>;
template class Winograd2d<4>;
template class Winograd2d<6>;

}  // namespace lite::simd::inline LITE_ISA
