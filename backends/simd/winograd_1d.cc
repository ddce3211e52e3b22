#include <algorithm>
#include <array>
#include <vector>

#include "backends/simd/activation.h"
#include "backends/simd/gemm.h"
#include "backends/simd/winograd.h"
#include "backends/simd/winograd_transform.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

constexpr int kStrandTile = 4;
constexpr int64_t kMostStrandTiles = 192;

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

template <int kTaps>
[[gnu::noinline, gnu::flatten]] void TransformStrandOutput(const Strand strand, ConstRows points,
                                                           const Sink sink) {
  constexpr int kSize = kStrandTile + kTaps - 1;
  const TileActivation act(sink.act);
  const Vec low = Splat(act.low);
  const Vec high = Splat(act.high);
  int64_t x = strand.first;
  for (int64_t t = 0; t < strand.tiles; ++t, x += kStrandTile * strand.dilation) {
    for (int64_t next = 0; next < strand.channels; next += kLanes) {
      const int64_t c = Overlapped(next, strand.channels);
      Vec m[kSize];
      Vec y[kStrandTile];
      Unroll<kSize>([&](auto i) { m[i] = Load(points[i] + c); });
      WinogradTransform<kStrandTile, kTaps>::Output(m, y);
      const Vec bias = sink.bias != nullptr ? Load(sink.bias + c) : Splat(0);
      Unroll<kStrandTile>([&](auto i) {
        const int64_t at = x + i * strand.dilation;
        if (at >= strand.size) return;
        Vec value = y[i] + bias;
        if (sink.residual.data != nullptr) value = value + Load(sink.residual[at] + c);
        Store(sink.out[at] + c, act.clamps ? Clamp(value, low, high) : value);
      });
    }
    points.data += strand.channels;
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

template <int kTaps>
int64_t Winograd1d<kTaps>::packed_floats() const {
  return (kStrandTile + kTaps - 1) * PackedFloats(pieces() * shape_.channels, shape_.filters);
}

template <int kTaps>
void Winograd1d<kTaps>::Pack(const float* weights, float* packed) const {
  const int64_t taps = shape_.window.kernel[2];
  const int64_t channels = shape_.channels;
  const int64_t depth = pieces() * channels;
  const Rows matrices{packed, PackedFloats(depth, shape_.filters)};
  std::vector<float> matrix(shape_.filters * depth);
  for (int k = 0; k < kTaps; ++k) {
    auto to = matrix.begin();
    for (int64_t filter = 0; filter < shape_.filters; ++filter) {
      for (int64_t tap = k; tap < pieces() * kTaps; tap += kTaps) {
        for (int64_t c = 0; c < channels; ++c) {
          *to++ = tap < taps ? weights[(filter * channels + c) * taps + tap] : 0;
        }
      }
    }
    simd::Pack({matrix.data(), depth, shape_.filters, 1, depth}, matrices[k]);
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
  for (int64_t point = 0; point < kSize; ++point) {
    const auto tap = static_cast<ptrdiff_t>(point * input_step_);
    GemmRows({std::span(rows).first(count), {&tap, 1}, depth},
             {data.packed + point * PackedFloats(depth, filters), depth, filters},
             {{products[point], filters}});
  }

  const Sink sink = data.sink.From(image * width);
  for (int64_t s = 0; s < strands; ++s) {
    TransformStrandOutput<kTaps>({first + s, dilation, width, tiles, filters},
                                 {products.data + s * tiles * filters, product_step_}, sink);
  }
  if (!TileActivation(sink.act).follows) return;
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
  return (kStrandTile + kTaps - 1) * (2 * tiles * static_cast<double>(vectors) +
                                      1.05 * GemmCycles(tiles, depth, shape.filters));
}

template class Winograd1d<3>;
template class Winograd1d<4>;

}  // namespace lite::simd::inline LITE_ISA
