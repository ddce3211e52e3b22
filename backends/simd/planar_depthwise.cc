#include "backends/simd/planar_depthwise.h"

#include <algorithm>
#include <span>

#include "backends/simd/activation.h"
#include "backends/simd/long_sums.h"
#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

struct PlaneJob {
  ConstRows patch;  // From one output row to the next.
  std::span<const ptrdiff_t> taps;
  const float* weights;
  float bias;
  Rows out;
  int64_t width;
  // The input that the next block will copy, fetched in step with this block's arithmetic.
  const float* ahead;
  int64_t ahead_lines;  // For each column of vectors.
};

// A column of one vector by kRows rows at a time.
template <int kRows>
[[gnu::noinline, gnu::flatten]] void SweepRows(PlaneJob& job, int64_t y) {
  const ConstRows patch = job.patch.From(y);
  const Rows out = job.out.From(y);
  const int64_t width = job.width;
  constexpr size_t kBlockTaps = kLongestPlainSum / 4;
  const size_t first_taps = job.taps.size() % kBlockTaps;
  for (int64_t next = 0; next < width; next += kLanes) {
    const int64_t x = width < kLanes ? 0 : Overlapped(next, width);
    for (int64_t i = 0; i < job.ahead_lines; ++i) __builtin_prefetch(job.ahead + 16 * i, 0, 2);
    job.ahead += 16 * job.ahead_lines;
    Vec sum[kRows];
    Unroll<kRows>([&](auto r) { sum[r] = Splat(job.bias); });
    const float* weight = job.weights;
    const auto add = [&](std::span<const ptrdiff_t> taps, Vec(&to)[kRows]) {
      for (const ptrdiff_t tap : taps) {
        const Vec w = Splat(*weight++);
        const float* at = patch.data + x + tap;
        Unroll<kRows>([&](auto r) { to[r] = Fma(Load(at + r * patch.pitch), w, to[r]); });
      }
    };
    add(job.taps.first(first_taps), sum);
    for (size_t k = first_taps; k < job.taps.size(); k += kBlockTaps) {
      Vec block[kRows];
      Unroll<kRows>([&](auto r) { block[r] = Splat(0); });
      add(job.taps.subspan(k, kBlockTaps), block);
      Unroll<kRows>([&](auto r) { sum[r] = sum[r] + block[r]; });
    }
    if (width >= kLanes) {
      Unroll<kRows>([&](auto r) { Store(out[r] + x, sum[r]); });
    } else {
      Unroll<kRows>([&](auto r) { StorePartial(out[r], sum[r], width); });
    }
  }
}

constexpr int64_t kSweepRows = 7;

void SweepBlock(PlaneJob job, int64_t height) {
  if (height >= kSweepRows) {
    for (int64_t y = 0; y < height; y += kSweepRows) {
      SweepRows<kSweepRows>(job, std::min(y, height - kSweepRows));
    }
    return;
  }
  for (int64_t y = 0; y < height; ++y) {
    // A long row is cut into overlapping pieces that stand in for rows.
    const int64_t step = job.width / kSweepRows;
    if (step < kLanes) {
      SweepRows<1>(job, y);
      continue;
    }
    PlaneJob row = job;
    row.width = job.width - (kSweepRows - 1) * step;
    row.patch = {job.patch[y], step};
    row.out = {job.out[y], step};
    SweepRows<kSweepRows>(row, 0);
  }
}

}  // namespace

void PlanarDepthwiseConv::RunBlocks(const ConvData& data, int64_t begin, int64_t end,
                                    float* scratch) const {
  const Window& window = shape_.window;
  const int64_t row = blocking_.axis(2).size();
  auto* taps = reinterpret_cast<ptrdiff_t*>(scratch);
  size_t count = 0;
  DDim k = {0, 0, 0};
  do {
    const int64_t y = k[0] * blocking_.axis(1).size() + blocking_.axis(1).Tap(k[1]);
    taps[count++] = y * row + blocking_.axis(2).Tap(k[2]);
  } while (NextIndex(k, window.kernel));
  float* patch = scratch + table_floats_;
  Store(patch + blocking_.patch_pixels(), Splat(0));  // A narrow row is read beyond its end.

  const DDim& output = window.output;
  const Sink& sink = data.sink;
  const TileActivation act(sink.act);
  for (int64_t i = begin; i < end; ++i) {
    const Block block = blocking_[i];
    const auto [depth, height, width] = block.count;
    const int64_t channel = block.image % (shape_.groups * shape_.filters);
    const float* plane = data.input[block.image / shape_.filters];
    blocking_.Fill(block, {{plane, 1}, 1}, patch);

    const int64_t first =
        (block.first[0] * output[1] + block.first[1]) * output[2] + block.first[2];
    const Rows out{sink.out[block.image] + first, output[2]};
    const int64_t rows_read = std::clamp<int64_t>(
        window.At(1, block.first[1] + height, window.kernel[1] - 1), 0, window.input[1]);
    // Far more than is ever prefetched, and small enough that `lines` cannot overflow.
    const int64_t spread = std::min<int64_t>(window.stride[1] * window.stride[2], 1024);
    const int64_t lines = CeilDiv(kSweepRows * kLanes * spread, 16);
    SweepBlock({{patch, blocking_.axis(1).advance * row},
                {taps, count},
                data.packed + channel * shape_.taps(),
                sink.bias != nullptr ? sink.bias[channel] : 0,
                out,
                width,
                plane + rows_read * window.input[2],
                window.input[0] == 1 && lines <= 32 ? lines : 0},
               height);
    for (int64_t y = 0; y < height && sink.residual.data != nullptr; ++y) {
      const float* residual = sink.residual[block.image] + first + y * out.pitch;
      Map(width, out[y], [](Vec sum, Vec x) { return sum + x; }, out[y], residual);
    }
    if (act.clamps || act.follows) Activate(sink.act, out, height, width);
  }
}

void PlanarDepthwiseConv::Run(const ConvData& data, Workers& workers) const {
  workers.ForRanges(blocking_.count(), blocking_.patch_pixels(),
                    [&](int64_t begin, int64_t end, int worker) {
                      RunBlocks(data, begin, end, data.scratch + worker * worker_floats_);
                    });
}

void PlanarDepthwiseConv::Pack(const float* weights, float* packed) const {
  std::copy_n(weights, packed_floats(), packed);
}

int64_t PlanarDepthwiseConv::Plan(const ConvShape& shape, int threads) {
  shape_ = shape;
  blocking_ = Blocking(
      shape.window, shape.batch * shape.groups * shape.filters,
      {.cache_floats = ThisCpu().l1_bytes / 8, .least_outputs = 8 * kLanes, .unit_advance = true});
  table_floats_ = RoundUp(2 * shape.taps(), 16);
  worker_floats_ = table_floats_ + RoundUp(blocking_.room_floats() + kLanes, 16);
  return CheckedMul(worker_floats_, threads);
}

double PlanarDepthwiseConv::Cycles(const ConvShape& shape) {
  const auto vectors = [](const DDim& sizes) {
    return static_cast<double>(sizes[0] * sizes[1] * (CeilDiv(sizes[2], kLanes) + 1));
  };
  const double each = 0.8 * static_cast<double>(shape.taps()) + 3;
  return static_cast<double>(shape.batch * shape.groups * shape.filters) *
         (200 + 3 * vectors(shape.window.input) +
          each * std::max(8.0, vectors(shape.window.output)));
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
