#include "backends/simd/depthwise.h"

#include <algorithm>
#include <array>
#include <span>

#include "backends/simd/activation.h"
#include "backends/simd/transpose.h"
#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// A tile is this many neighbouring outputs of one vector of channels. Each weight is loaded once
// for all of them, and each input once for all the taps that meet it.
constexpr int kTilePixels = 8;

// A row of the kernel that meets the input. Distances are in floats.
struct KernelRow {
  ptrdiff_t input;
  ptrdiff_t weights;
};

// A few neighbouring taps of a kernel row.
struct TapRun {
  ptrdiff_t input;
  ptrdiff_t weights;
  int taps;
  bool whole;
  uint32_t columns;  // Bit i: the run's input i is inside the image, and some output needs it.
};

struct DepthwiseJob {
  const float* input;
  ptrdiff_t column_step;
  const float* weights;
  ptrdiff_t weights_step;  // From one vector of channels to the next.
  std::span<const KernelRow> rows;
  std::span<const TapRun> runs;
  ptrdiff_t channels;
  int pixels;
  const float* bias;
  ConstRows residual;
  Rows out;
  TileActivation act;
  // The next tile's inputs on the rows that no earlier output row has read.
  std::array<uintptr_t, 2> ahead;
};

constexpr int RunColumns(int taps, int stride, int pixels) {
  return taps == 1 ? pixels : (pixels - 1) * stride + taps;
}

// Addresses are integers here, since those of skipped columns lie outside the image.
template <int kTaps, int kStride, bool kWhole>
void AddRun(Vec (&sum)[kTilePixels], uintptr_t address, uintptr_t step, const float* weights,
            uint32_t columns) {
  Vec w[kTaps];
  Unroll<kTaps>([&](auto k) { w[k] = Load(weights + k * kLanes); });
  Unroll<RunColumns(kTaps, kStride, kTilePixels)>([&](auto i) {
    if (kWhole || __builtin_expect((columns >> i & 1U) != 0, 1)) {
      const Vec x = Load(reinterpret_cast<const float*>(address));  // NOLINT(*-no-int-to-ptr)
      Unroll<kTaps>([&](auto k) {
        constexpr int kStep = kTaps == 1 ? 1 : kStride;
        constexpr int kDistance = decltype(i)::value - decltype(k)::value;
        if constexpr (kDistance >= 0 && kDistance % kStep == 0 && kDistance / kStep < kTilePixels) {
          Accumulate(sum[kDistance / kStep], x, w[k]);
        }
      });
    }
    address += step;
    asm("" : "+r"(address));  // Or the compiler keeps every multiple of the step in memory.
  });
}

// kTaps is the width of every run, or 0 if they differ.
template <int kTaps, int kStride>
[[gnu::noinline, gnu::flatten]] void DepthwiseTile(const DepthwiseJob& job) {
  const uintptr_t step = job.column_step * sizeof(float);
  const float* weights = job.weights;
  const TapRun only = job.runs[0];
  for (ptrdiff_t next = 0; next < job.channels; next += kLanes, weights += job.weights_step) {
    const ptrdiff_t c = std::min<ptrdiff_t>(next, job.channels - kLanes);
    // The tile walks down its pixels' channels, which the CPU does not see as a stream.
    Unroll<kStride>([&](auto row) {
      constexpr int kBytes = kTilePixels * kStride * sizeof(Vec);
      const uintptr_t at = job.ahead[row] + next / kLanes * kBytes;
      Unroll<kBytes / 64>([&](auto line) {
        __builtin_prefetch(reinterpret_cast<void*>(at + 64 * line), 0, 2);  // NOLINT(*-int-to-ptr)
      });
    });
    Vec sum[kTilePixels];
    const Vec bias = job.bias != nullptr ? Load(job.bias + c) : Splat(0);
    Unroll<kTilePixels>([&](auto i) { sum[i] = bias; });

    const auto add = [&]<int kWidth>(const KernelRow& row, const TapRun& run) {
      const uintptr_t address =
          reinterpret_cast<uintptr_t>(job.input) + (c + row.input + run.input) * sizeof(float);
      const uintptr_t each = kWidth == 1 ? step * kStride : step;
      const float* w = weights + row.weights + run.weights;
      if (run.whole) {
        AddRun<kWidth, kStride, true>(sum, address, each, w, 0);
      } else {
        AddRun<kWidth, kStride, false>(sum, address, each, w, run.columns);
      }
    };
    for (const KernelRow& row : job.rows) {
      if constexpr (kTaps != 0) {
        add.template operator()<kTaps>(row, only);
      } else {
        for (const TapRun& run : job.runs) {
          if (run.taps == 5) {
            add.template operator()<5>(row, run);
          } else if (run.taps == 3) {
            add.template operator()<3>(row, run);
          } else {
            add.template operator()<1>(row, run);
          }
        }
      }
    }

    const auto each_pixel = [&, pixels = job.pixels](auto* at, ptrdiff_t pitch, const auto& body) {
      Unroll<kTilePixels>([&](auto i) {
        if (__builtin_expect(i < pixels, 1)) body(sum[i], at + i * pitch);
      });
    };
    if (job.residual.data != nullptr) {
      each_pixel(job.residual.data + c, job.residual.pitch,
                 [](Vec& x, const float* at) { x = x + Load(at); });
    }
    if (job.act.clamps) {
      const Vec low = Splat(job.act.low);
      const Vec high = Splat(job.act.high);
      Unroll<kTilePixels>([&](auto i) { sum[i] = Clamp(sum[i], low, high); });
    }
    each_pixel(job.out.data + c, job.out.pitch, [](Vec& x, float* at) { Store(at, x); });
  }
}

// Taps can share their inputs when they are next to each other and the stride is small.
bool TapsShareInputs(const Window& window) {
  return window.dilation[2] == 1 && window.stride[2] <= 2;
}

auto* DepthwiseTileFor(const Window& window) {
  const bool doubled = TapsShareInputs(window) && window.stride[2] == 2;
  const int64_t taps = TapsShareInputs(window) ? window.kernel[2] : 0;
  if (taps == 3) return doubled ? &DepthwiseTile<3, 2> : &DepthwiseTile<3, 1>;
  if (taps == 5) return doubled ? &DepthwiseTile<5, 2> : &DepthwiseTile<5, 1>;
  return doubled ? &DepthwiseTile<0, 2> : &DepthwiseTile<0, 1>;
}

size_t ListKernelRows(const Window& window, int64_t row, int64_t pitch, int64_t ring_rows,
                      KernelRow* rows) {
  const int64_t slice = row / window.output[1];
  const int64_t image = slice / window.output[0];
  size_t count = 0;
  for (int64_t kz = 0; kz < window.kernel[0]; ++kz) {
    const int64_t z = window.At(0, slice % window.output[0], kz);
    for (int64_t ky = 0; ky < window.kernel[1]; ++ky) {
      const int64_t y = window.At(1, row % window.output[1], ky);
      if (z < 0 || z >= window.input[0] || y < 0 || y >= window.input[1]) continue;
      const int64_t line = (image * window.input[0] + z) * window.input[1] + y;
      const int64_t pixel = (ring_rows == 0 ? line : line % ring_rows) * window.input[2];
      const int64_t tap = (kz * window.kernel[1] + ky) * window.kernel[2];
      rows[count++] = {static_cast<ptrdiff_t>(pixel * pitch), static_cast<ptrdiff_t>(tap * kLanes)};
    }
  }
  return count;
}

size_t ListTapRuns(const Window& window, int64_t x, int pixels, int64_t pitch, TapRun* runs) {
  const int64_t widest = TapsShareInputs(window) ? 5 : 1;
  const int64_t stride = window.stride[2];
  size_t count = 0;
  for (int64_t k = 0; k < window.kernel[2];) {
    const int64_t left = std::min(widest, window.kernel[2] - k);
    const int taps = left == 5 ? 5 : (left >= 3 ? 3 : 1);
    const int64_t first = window.At(2, x, k);
    const int64_t step = taps == 1 ? stride : 1;
    const int needed = RunColumns(taps, static_cast<int>(stride), pixels);
    uint32_t columns = (1U << needed) - 1;
    for (int i = 0; i < needed && first + i * step < 0; ++i) columns &= ~(1U << i);
    for (int i = needed - 1; i >= 0 && first + i * step >= window.input[2]; --i) {
      columns &= ~(1U << i);
    }
    runs[count++] = {static_cast<ptrdiff_t>(first * pitch), static_cast<ptrdiff_t>(k * kLanes),
                     taps, pixels == kTilePixels && columns == (1U << needed) - 1, columns};
    k += taps;
  }
  return count;
}

}  // namespace

int64_t DepthwiseConv::packed_floats() const { return RoundUp(width(), kLanes) * shape_.taps(); }

void DepthwiseConv::Pack(const float* weights, float* packed) const {
  const int64_t taps = shape_.taps();
  for (int64_t c = 0; c < width(); c += kLanes) {
    Transpose({weights + Overlapped(c, width()) * taps, taps}, {packed + c * taps, kLanes}, kLanes,
              taps);
  }
}

int64_t DepthwiseConv::Plan(const ConvShape& shape, int /*threads*/) {
  shape_ = shape;
  return shape.filters == 1 ? 0
                            : CheckedMul(shape.batch * shape.window.input.production(), width());
}

ConstRows DepthwiseConv::RepeatChannels(const ConvData& data, Workers& workers) const {
  const int64_t pixels = shape_.batch * shape_.window.input.production();
  workers.ForRanges(pixels, width(), [&](int64_t begin, int64_t end, int /*worker*/) {
    float* to = data.scratch + begin * width();
    for (int64_t pixel = begin; pixel < end; ++pixel) {
      for (int64_t c = 0; c < shape_.groups; ++c) {
        to = std::fill_n(to, shape_.filters, data.input[pixel][c]);
      }
    }
  });
  return {data.scratch, width()};
}

void DepthwiseConv::RunTiles(const ConvData& data, ConstRows input, const Tiles& tiles,
                             int64_t ring_rows) const {
  const Window& window = shape_.window;
  const Sink& sink = data.sink;
  const int64_t row_width = window.output[2];
  const auto [left, row_tiles, begin, end] = tiles;
  auto* const run_tile = DepthwiseTileFor(window);
  std::array<KernelRow, kMostKernelRows> rows;
  std::array<TapRun, kMostKernelWidth> runs;
  const int64_t column_step = input.pitch * (TapsShareInputs(window) ? 1 : window.stride[2]);
  DepthwiseJob job{.input = input.data,
                   .column_step = static_cast<ptrdiff_t>(column_step),
                   .weights = data.packed,
                   .weights_step = static_cast<ptrdiff_t>(shape_.taps() * kLanes),
                   .rows = {},
                   .runs = {},
                   .channels = static_cast<ptrdiff_t>(width()),
                   .pixels = 0,
                   .bias = sink.bias,
                   .residual = {},
                   .out = {},
                   .act = TileActivation(sink.act),
                   .ahead = {}};
  for (int64_t row = begin / row_tiles; row * row_tiles < end; ++row) {
    job.rows = {rows.data(), ListKernelRows(window, row, input.pitch, ring_rows, rows.data())};
    const int64_t last = left + std::min(row_tiles, end - row * row_tiles);
    for (int64_t x = (left + std::max<int64_t>(0, begin - row * row_tiles)) * kTilePixels;
         x < last * kTilePixels; x += kTilePixels) {
      job.pixels = static_cast<int>(std::min<int64_t>(kTilePixels, row_width - x));
      job.runs = {runs.data(), ListTapRuns(window, x, job.pixels, input.pitch, runs.data())};
      job.out = sink.out.From(row * row_width + x);
      if (sink.residual.data != nullptr) job.residual = sink.residual.From(row * row_width + x);
      for (size_t i = 0; i < std::min(job.ahead.size(), job.rows.size()); ++i) {
        const int64_t column = window.At(2, x + kTilePixels, window.kernel[2] - 1);
        job.ahead[i] =
            reinterpret_cast<uintptr_t>(input.data) +
            (job.rows[job.rows.size() - 1 - i].input + column * input.pitch) * sizeof(float);
      }
      run_tile(job);
      if (job.act.follows) Activate(sink.act, job.out, job.pixels, job.channels);
    }
  }
}

void DepthwiseConv::RunRow(const ConvData& data, int64_t row, int64_t ring_rows) const {
  const int64_t tiles = CeilDiv(shape_.window.output[2], kTilePixels);
  RunTiles(data, data.input, {0, tiles, row * tiles, (row + 1) * tiles}, ring_rows);
}

void DepthwiseConv::Run(const ConvData& data, Workers& workers) const {
  const ConstRows input = shape_.filters == 1 ? data.input : RepeatChannels(data, workers);
  const DDim& output = shape_.window.output;
  const int64_t row_tiles = CeilDiv(output[2], kTilePixels);
  // A wide image is done in strips, whose input rows stay in the cache until they are used up.
  const int64_t tile_bytes = (shape_.window.kernel[1] + 1) * kTilePixels * width() * sizeof(float);
  const int64_t strip =
      output[1] == 1 ? row_tiles : std::max<int64_t>(ThisCpu().l2_bytes * 3 / 4 / tile_bytes, 8);
  for (int64_t left = 0; left < row_tiles; left += strip) {
    const int64_t across = std::min(strip, row_tiles - left);
    workers.ForRanges(shape_.batch * output[0] * output[1] * across, width() * shape_.taps() * 2,
                      [&](int64_t begin, int64_t end, int /*worker*/) {
                        RunTiles(data, input, {left, across, begin, end});
                      });
  }
}

double DepthwiseConv::Cycles(const ConvShape& shape) {
  const int64_t vectors = shape.output_pixels() * CeilDiv(shape.groups * shape.filters, kLanes);
  // A channel multiplier repeats every input pixel, however few outputs the stride leaves.
  const double inputs = static_cast<double>(shape.batch * shape.window.input.production());
  const double repeating =
      shape.filters == 1 ? 0 : inputs * static_cast<double>(shape.groups * shape.filters);
  return static_cast<double>(vectors) * (0.65 * static_cast<double>(shape.taps()) + 3) + repeating;
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
