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

constexpr int kStrandTile = 4;
constexpr int64_t kMostStrandTiles = 192;
// For TileGuard, in float32 and in 16 bits.
constexpr float kMostStrandSpread = 50;
constexpr float kMostHalfStrandSpread = 12;

// `tiles` tiles along a row of `size` pixels, whose entries are `dilation` apart from `first`.
struct Strand {
  int64_t first;
  int64_t dilation;
  int64_t size;
  int64_t tiles;
  int64_t channels;
};

// The rows of `points` are the points of a tile; along them, tiles follow each other.
template <int kTaps>
[[gnu::noinline, gnu::flatten]] void TransformStrandInput(const Strand strand, const ConstRows in,
                                                          Rows points) {
  constexpr int kSize = kStrandTile + kTaps - 1;
  const int64_t step = strand.dilation * in.pitch;
  int64_t x = strand.first;
  for (int64_t t = 0; t < strand.tiles; ++t, x += kStrandTile * strand.dilation) {
    const auto transform = [&](const auto& load) {
      for (int64_t next = 0; next < strand.channels; next += kLanes) {
        const int64_t c = Overlapped(next, strand.channels);
        Vec d[kSize];
        Vec v[kSize];
        Unroll<kSize>([&](auto i) { d[i] = load(i, c); });
        WinogradTransform<kStrandTile, kTaps>::Input(d, v);
        Unroll<kSize>([&](auto i) { Store(points[i] + c, v[i]); });
      }
    };
    if (x >= 0 && x + (kSize - 1) * strand.dilation < strand.size) {
      transform([&, from = in[x]](int i, int64_t c) { return Load(from + i * step + c); });
    } else {
      transform([&](int i, int64_t c) {
        const int64_t at = x + i * strand.dilation;
        return at >= 0 && at < strand.size ? Load(in[at] + c) : Splat(0);
      });
    }
    points.data += strand.channels;
  }
}

// The first pair of points holds every input that reaches more than one output.
inline Vec SizeOfStrandProducts(Vec plus, Vec minus) { return Abs(plus) + Abs(minus); }

template <int kTaps>
[[gnu::noinline, gnu::flatten]] bool IsStrandTileTrusted(ConstRows points, int64_t filters,
                                                         int64_t outputs, float most_spread) {
  constexpr int kSize = kStrandTile + kTaps - 1;
  TileGuard<1, kStrandTile> guard(filters, 1, outputs, most_spread, [&](int64_t c) {
    return SizeOfStrandProducts(Load(points[0] + c), Load(points[1] + c));
  });
  for (int64_t next = 0; next < filters && !guard.trusted(); next += kLanes) {
    Vec m[kSize];
    Vec y[kStrandTile];
    Unroll<kSize>([&](auto i) { m[i] = Load(points[i] + Overlapped(next, filters)); });
    WinogradTransform<kStrandTile, kTaps>::Output(m, y);
    guard.Note(next, 0, y);
    guard.Judge(next);
  }
  return guard.trusted();
}

// Calls redo(x) for each output that cannot be trusted. These tiles are so small that waiting for
// each one's TileGuard would take longer than its transform. So each only leaves the margins by
// which one vector of filters would pass, and those that fall short are judged afterwards.
template <int kTaps>
[[gnu::noinline, gnu::flatten]] void TransformStrandOutput(const Strand strand,
                                                           const ConstRows points, const Sink sink,
                                                           float most_spread,
                                                           FunctionRef<void(int64_t)> redo) {
  constexpr int kSize = kStrandTile + kTaps - 1;
  const TileActivation act(sink.act);
  const Vec low = Splat(act.low);
  const Vec high = Splat(act.high);
  const int64_t filters = strand.channels;
  const int64_t outputs =
      std::min(strand.tiles * kStrandTile,
               CeilDiv(std::max<int64_t>(strand.size - strand.first, 0), strand.dilation));
  const int64_t out_step = strand.dilation * sink.out.pitch;
  const int64_t residual_step = strand.dilation * sink.residual.pitch;
  const float least_share = 0x1p-32F / most_spread;
  float margins[kMostStrandTiles * kStrandTile + kLanes];
  const auto transform = [&](int64_t first, auto count) {
    const float* from = points.data + first / kStrandTile * filters;
    const int64_t x = strand.first + first * strand.dilation;
    Vec peak = Splat(0);
    Vec y[kStrandTile] = {};
    for (int64_t next = 0; next < filters; next += kLanes) {
      const int64_t c = Overlapped(next, filters);
      Vec m[kSize];
      Unroll<kSize>([&](auto i) { m[i] = Load(from + c + i * points.pitch); });
      peak = MaxKeepingNan(SizeOfStrandProducts(m[0], m[1]), peak);
      WinogradTransform<kStrandTile, kTaps>::Output(m, y);
      const auto each = [&](const auto& body) {
        Unroll<kStrandTile>([&](auto i) {
          if (i < count) body(i);
        });
      };
      const Vec bias = sink.bias != nullptr ? Load(sink.bias + c) : Splat(0);
      Vec value[kStrandTile];
      Unroll<kStrandTile>([&](auto i) { value[i] = y[i] + bias; });
      if (sink.residual.data != nullptr) {
        each([&](auto i) { value[i] = value[i] + Load(sink.residual[x] + c + i * residual_step); });
      }
      if (act.clamps) each([&](auto i) { value[i] = Clamp(value[i], low, high); });
      each([&](auto i) { Store(sink.out[x] + c + i * out_step, value[i]); });
    }
    // The detour overflows for products that are close to overflowing.
    const Vec needed = peak * Splat(0x1p32F) * Splat(least_share);
    Unroll<kStrandTile>([&](auto i) { y[i] = Abs(y[i]) - needed; });
    const Vec four = SumsOfFour(y);
    Store(margins + first, Fma(four, Splat(0), four));  // NaN unless it is finite.
  };
  int64_t done = 0;
  for (; done + kStrandTile <= outputs; done += kStrandTile)
    transform(done, std::integral_constant<int, kStrandTile>());
  if (done < outputs) transform(done, outputs - done);

  // This is 0 if no margin is negative or NaN.
  Store(margins + outputs, Splat(0));
  Vec shortfall = Splat(0);
  for (int64_t i = 0; i < outputs; i += kLanes)
    shortfall = shortfall + Min(Splat(0), Load(margins + i));
  if (ReduceSum(shortfall) == 0) return;
  for (int64_t first = 0; first < outputs; first += kStrandTile) {
    const int64_t end = std::min(outputs, first + kStrandTile);
    if (std::all_of(margins + first, margins + end, [](float margin) { return margin >= 0; }) ||
        IsStrandTileTrusted<kTaps>(points.From(0, first / kStrandTile * filters), filters,
                                   end - first, most_spread)) {
      continue;
    }
    for (int64_t i = first; i < end; ++i) redo(strand.first + i * strand.dilation);
  }
}

// In place, from a packed matrix for each tap to one for each point.
template <int kTaps>
[[gnu::flatten]] void TransformFilters1d(Rows matrices) {
  constexpr int kSize = kStrandTile + kTaps - 1;
  for (int64_t at = 0; at < matrices.pitch; at += kLanes) {
    Vec g[kTaps];
    Vec u[kSize];
    Unroll<kTaps>([&](auto k) { g[k] = Load(matrices[k] + at); });
    WinogradTransform<kStrandTile, kTaps>::Filter(g, u);
    Unroll<kSize>([&](auto i) { Store(matrices[i] + at, u[i]); });
  }
}

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

namespace lite::simd::inline LITE_ISA {
namespace {

// Asks for rows in the second-level cache. Always inlined, as GCC drops a call that only
// prefetches.
[[gnu::always_inline]] inline void FetchRows(ConstRows rows, int64_t begin, int64_t end,
                                             int64_t width) {
  if (rows.data == nullptr || begin >= end || rows.pitch != width) return;
  for (int64_t i = begin * width; i < end * width; i += 16) __builtin_prefetch(rows.data + i, 0, 2);
}

}  // namespace

template <int kTaps>
int64_t Winograd1d<kTaps>::transformed_floats() const {
  return (kStrandTile + kTaps - 1) * shape_.MatrixFloats(pieces() * shape_.channels);
}

// A matrix for each point, and then one for each tap.
template <int kTaps>
int64_t Winograd1d<kTaps>::packed_floats() const {
  return transformed_floats() + shape_.taps() * shape_.MatrixFloats(shape_.channels);
}

template <int kTaps>
void Winograd1d<kTaps>::Pack(const float* weights, float* packed) const {
  const int64_t taps = shape_.window.kernel[2];
  const int64_t channels = shape_.channels;
  const int64_t depth = pieces() * channels;
  const Rows matrices{packed, shape_.MatrixFloats(depth)};
  const Rows of_taps{packed + transformed_floats(), shape_.MatrixFloats(channels)};
  for (int64_t tap = 0; tap < taps; ++tap) {
    shape_.multiplier->Pack({weights + tap, channels, shape_.filters, taps, taps * channels},
                            of_taps[tap]);
  }
  if (!shape_.in_float32()) {
    // Narrow weights cannot be transformed where they lie, so each matrix is made in float32 first.
    const auto factors = FilterFactors<kStrandTile, kTaps>();
    TapMixer mixer(weights, channels, shape_.filters, taps);
    for (int point = 0; point < std::ssize(factors); ++point) {
      shape_.multiplier->Pack(mixer.Mix(factors[point]), matrices[point]);
    }
    return;
  }
  for (int k = 0; k < kTaps; ++k) {
    for (int64_t piece = 0; piece < pieces(); ++piece) {
      const int64_t tap = piece * kTaps + k;
      CopyIntoDepth({tap < taps ? of_taps[tap] : nullptr, channels, shape_.filters},
                    piece * channels, depth, matrices[k]);
    }
  }
  TransformFilters1d<kTaps>(matrices);
}

template <int kTaps>
int64_t Winograd1d<kTaps>::Plan(const ConvShape& shape, int threads) {
  constexpr int64_t kSize = kStrandTile + kTaps - 1;
  constexpr int64_t kLeastTiles = 12;  // Or the tiles that pieces read ahead are most of the work.
  shape_ = shape;
  const int64_t strands = std::min(shape.window.dilation[2], shape.window.output[2]);
  strand_tiles_ = CeilDiv(shape.window.output[2], kStrandTile * shape.window.dilation[2]);

  const int64_t tile_bytes = kSize * (shape.channels + shape.filters) * int64_t{sizeof(float)};
  const int64_t most =
      std::clamp<int64_t>(ThisCpu().l1_bytes * 3 / 4 / tile_bytes, 48, kMostStrandTiles);
  const int64_t fair = CeilDiv(shape.batch * strands * strand_tiles_, threads);
  const int64_t tiles = std::min(most, std::max(fair, kLeastTiles));
  block_tiles_ = std::min(strand_tiles_, std::max(tiles / strands, kLeastTiles));
  block_strands_ = std::min(strands, tiles / block_tiles_);

  const int64_t read_ahead = (pieces() - 1) * std::min(shape.window.dilation[2], most);
  input_step_ = RoundUp((most + read_ahead) * shape.channels, 32) + 16;
  product_step_ = RoundUp(most * shape.filters, 32) + 16;
  return kSize * (input_step_ + product_step_) * threads;
}

template <int kTaps>
void Winograd1d<kTaps>::RunBlock(const ConvData& data, int64_t block, float* scratch) const {
  constexpr int64_t kSize = kStrandTile + kTaps - 1;
  const Window& window = shape_.window;
  const int64_t dilation = window.dilation[2];
  const int64_t width = window.output[2];
  const int64_t channels = shape_.channels;
  const int64_t filters = shape_.filters;
  const int64_t strand_groups = CeilDiv(std::min(dilation, width), block_strands_);
  const int64_t stretches = CeilDiv(strand_tiles_, block_tiles_);
  const int64_t image = block / strand_groups / stretches;
  const int64_t first_tile = block / strand_groups % stretches * block_tiles_;
  const int64_t first_strand = block % strand_groups * block_strands_;
  const int64_t tiles = std::min(block_tiles_, strand_tiles_ - first_tile);
  const int64_t strands = std::min(block_strands_, dilation - first_strand);
  const int64_t first = first_tile * kStrandTile * dilation + first_strand;

  const Rows inputs{scratch, input_step_};
  const Rows products{inputs[kSize], product_step_};
  const int64_t read_tiles = tiles + pieces() - 1;
  std::array<GemmRow, kMostStrandTiles> rows;
  ptrdiff_t count = 0;
  for (int64_t s = 0; s < strands; ++s) {
    const Rows points = inputs.From(0, s * read_tiles * channels);
    TransformStrandInput<kTaps>(
        {window.At(2, first + s, 0), dilation, window.input[2], read_tiles, channels},
        data.input.From(image * window.input[2]), points);
    for (int64_t t = 0; t < tiles; ++t, ++count) rows[count] = {points.data + t * channels, count};
  }

  const int64_t depth = pieces() * channels;
  const Sink sink = data.sink.From(image * width);
  // Where the tensors outgrow the cache, the products hide the wait for this block's outputs and
  // residual, and for the next block's inputs.
  const int64_t pixels = tiles * kStrandTile * dilation;
  const bool fetches =
      strands == dilation &&
      shape_.batch * width * filters * int64_t{sizeof(float)} > 2 * ThisCpu().l2_bytes;
  for (int64_t point = 0; point < kSize; ++point) {
    if (fetches) {
      const int64_t from = first + pixels * point / kSize;
      const int64_t to = first + pixels * (point + 1) / kSize;
      FetchRows({sink.out.data, sink.out.pitch}, from, std::min(to, width), filters);
      FetchRows(sink.residual, from, std::min(to, width), filters);
      FetchRows(data.input.From(image * window.input[2]), from + pixels,
                std::min(to + pixels, window.input[2]), channels);
    }
    const auto tap = static_cast<ptrdiff_t>(point * input_step_);
    shape_.multiplier->MultiplyRows(
        {std::span(rows).first(count), {&tap, 1}, depth},
        {data.packed + point * shape_.MatrixFloats(depth), depth, filters},
        {{products[point], filters}}, 0, 1);
  }

  const bool act_follows = TileActivation(sink.act).follows;
  Sink direct_sink = data.sink;
  if (act_follows) direct_sink.act = {};
  const auto weights = [&](int64_t tap) {
    return data.packed + transformed_floats() + tap * shape_.MatrixFloats(channels);
  };
  DirectOutputs direct(shape_, data.input, weights, direct_sink);
  for (int64_t s = 0; s < strands; ++s) {
    TransformStrandOutput<kTaps>({first + s, dilation, width, tiles, filters},
                                 {products.data + s * tiles * filters, product_step_}, sink,
                                 shape_.in_float32() ? kMostStrandSpread : kMostHalfStrandSpread,
                                 [&](int64_t x) { direct.Add(image, 0, x); });
  }
  direct.Flush();
  if (!act_follows) return;
  // The block's outputs are one stretch if it has every strand, and else one for each dilation.
  const int64_t stretch = strands == dilation ? tiles * kStrandTile * dilation : strands;
  const int64_t end = std::min(width, first + tiles * kStrandTile * dilation);
  for (int64_t x = first; x < end; x += std::max(stretch, dilation)) {
    Activate(sink.act, sink.out.From(x), std::min(stretch, end - x), filters);
  }
}

template <int kTaps>
void Winograd1d<kTaps>::Run(const ConvData& data, Workers& workers) const {
  const int64_t strands = std::min(shape_.window.dilation[2], shape_.window.output[2]);
  const int64_t worker_floats = (kStrandTile + kTaps - 1) * (input_step_ + product_step_);
  workers.For(
      shape_.batch * CeilDiv(strand_tiles_, block_tiles_) * CeilDiv(strands, block_strands_),
      [&](int64_t block, int worker) {
        RunBlock(data, block, data.scratch + worker * worker_floats);
      });
}

template <int kTaps>
double Winograd1d<kTaps>::Cycles(const ConvShape& shape) {
  const Window& window = shape.window;
  const auto tiles =
      static_cast<double>(shape.batch * std::min(window.dilation[2], window.output[2]) *
                          CeilDiv(window.output[2], kStrandTile * window.dilation[2]));
  const int64_t vectors = CeilDiv(shape.channels, kLanes) + CeilDiv(shape.filters, kLanes);
  const int64_t depth = CeilDiv(window.kernel[2], kTaps) * shape.channels;
  return (kStrandTile + kTaps - 1) *
         (2 * tiles * static_cast<double>(vectors) +
          1.05 * shape.multiplier->Cycles(tiles, depth, shape.filters, 1));
}

template class Winograd1d<3>;
template class Winograd1d<4>;

}  // namespace lite::simd::inline LITE_ISA
