#include "backends/simd/planar.h"

#include <algorithm>
#include <span>

#include "backends/simd/activation.h"
#include "backends/simd/pool_reducer.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

int64_t SweepTableFloats(const Window& window) {
  return RoundUp(CheckedMul(2, window.kernel.production()), 16);
}

[[gnu::noinline]] void StoreNarrowRow(float* to, Vec row, int64_t width) {
  StorePartial(to, row, width);
}

// A block whose patch is filled, and where in the plane its outputs go.
struct PlaneBlock {
  Block block;
  const float* patch;
  int64_t row_step;
  std::span<const ptrdiff_t> taps;
  int64_t first_output;
  int64_t output_width;
};

// Calls visit(block) for every block, with plane `block.image / repeats` of `in` in its patch.
void ForPlaneBlocks(const Blocking& blocking, const float* in, int64_t repeats, float padding,
                    Rows scratch, Workers& workers, FunctionRef<void(const PlaneBlock&)> visit) {
  const Window& window = blocking.window();
  const int64_t row = blocking.axis(2).size();
  workers.ForRanges(
      blocking.count(), blocking.patch_pixels(), [&](int64_t i, int64_t end, int worker) {
        auto* taps = reinterpret_cast<ptrdiff_t*>(scratch[worker]);
        float* patch = scratch[worker] + SweepTableFloats(window);
        size_t count = 0;
        DDim k = {0, 0, 0};
        do {
          const int64_t y =
              blocking.axis(0).Tap(k[0]) * blocking.axis(1).size() + blocking.axis(1).Tap(k[1]);
          taps[count++] = y * row + blocking.axis(2).Tap(k[2]);
        } while (NextIndex(k, window.kernel));
        // A row that is shorter than a vector is read beyond its end.
        Store(patch + blocking.patch_pixels(), Splat(0));

        const DDim& output = window.output;
        const int64_t plane = window.input.production();
        for (; i < end; ++i) {
          const Block block = blocking[i];
          blocking.Fill(block, {{in + block.image / repeats * plane, 1}, 1}, padding, patch);
          visit({block,
                 patch,
                 blocking.axis(1).advance * row,
                 {taps, count},
                 (block.first[0] * output[1] + block.first[1]) * output[2] + block.first[2],
                 output[2]});
        }
      });
}

// Folds the taps of eight vectors of outputs at a time, taken from as many rows as need be.
// `step(tap)` gives the function (sum, x) for that tap.
template <class Step>
[[gnu::noinline, gnu::flatten]] void SweepBlock(const PlaneBlock& b, float initial, const Step step,
                                                float* plane) {
  constexpr int kVectors = 8;
  const int64_t height = b.block.count[1];
  const int64_t width = b.block.count[2];
  const int64_t last = std::max<int64_t>(width - kLanes, 0);
  const int64_t row_step = b.row_step;
  const int64_t output_width = b.output_width;
  const float* in_row = b.patch;
  float* out_row = plane + b.first_output;
  for (int64_t y = 0, x = 0; y < height;) {
    const float* from[kVectors];
    float* to[kVectors];
    Vec sum[kVectors];
    Unroll<kVectors>([&](auto v) {
      // Past the end, the last vector is done again.
      from[v] = in_row + std::min(x, last);
      to[v] = out_row + std::min(x, last);
      sum[v] = Splat(initial);
      if ((x += kLanes) < width || ++y >= height) return;
      x = 0;
      in_row += row_step;
      out_row += output_width;
    });
    for (size_t tap = 0; tap < b.taps.size(); ++tap) {
      const auto add = step(tap);
      const ptrdiff_t offset = b.taps[tap];
      Unroll<kVectors>([&](auto v) { sum[v] = add(sum[v], Load(from[v] + offset)); });
    }
    if (width >= kLanes) {
      Unroll<kVectors>([&](auto v) { Store(to[v], sum[v]); });
    } else {
      Unroll<kVectors>([&](auto v) { StoreNarrowRow(to[v], sum[v], width); });
    }
  }
}

}  // namespace

void PlaneSweep::Pool(const PoolShape& shape, const PoolTables& tables, const float* in, float* out,
                      float* scratch, Workers& workers) const {
  const int64_t plane_size = shape.window.output.production();
  WithPoolReducer(shape, [&](const auto& reducer) {
    const auto pool_block = [&](const PlaneBlock& b) {
      const Block& block = b.block;
      float* plane = out + block.image * plane_size;
      SweepBlock(b, reducer.identity, [add = reducer.add](size_t /*tap*/) { return add; }, plane);
      if (shape.kind == PoolKind::kMax) return;
      for (int64_t y = 0; y < block.count[1]; ++y) {
        const Vec factor =
            Splat(tables.factors[0][block.first[0]] * tables.factors[1][block.first[1] + y]);
        float* row = plane + b.first_output + y * b.output_width;
        Map(
            block.count[2], row, [&](Vec sum, Vec x) { return reducer.finish(sum, x * factor); },
            row, tables.factors[2] + block.first[2]);
      }
    };
    ForPlaneBlocks(blocking_, in, 1, reducer.identity, {scratch, worker_floats_}, workers,
                   pool_block);
  });
}

void PlaneSweep::Convolve(const ConvShape& shape, const ConvData& data, Workers& workers) const {
  const Sink& sink = data.sink;
  const auto convolve_block = [&](const PlaneBlock& b) {
    const Block& block = b.block;
    const int64_t channel = block.image % (shape.groups * shape.filters);
    const float* weights = data.packed + channel * std::ssize(b.taps);
    const auto step = [weights](size_t tap) {
      return [w = Splat(weights[tap])](Vec sum, Vec x) { return Fma(x, w, sum); };
    };
    SweepBlock(b, sink.bias != nullptr ? sink.bias[channel] : 0, step, sink.out[block.image]);
    const Rows out{sink.out[block.image] + b.first_output, b.output_width};
    for (int64_t y = 0; y < block.count[1] && sink.residual.data != nullptr; ++y) {
      const float* residual = sink.residual[block.image] + b.first_output + y * out.pitch;
      Map(block.count[2], out[y], [](Vec sum, Vec x) { return sum + x; }, out[y], residual);
    }
    if (!sink.act.IsIdentity()) Activate(sink.act, out, block.count[1], block.count[2]);
  };
  ForPlaneBlocks(blocking_, data.input.data, shape.filters, 0, {data.scratch, worker_floats_},
                 workers, convolve_block);
}

int64_t PlaneSweep::Plan(const Window& window, int64_t planes, int threads) {
  blocking_ = Blocking(
      window, planes,
      {.cache_floats = ThisCpu().l1_bytes / 8, .least_outputs = 8 * kLanes, .unit_advance = true});
  worker_floats_ = SweepTableFloats(window) + RoundUp(blocking_.room_floats() + kLanes, 16);
  return CheckedMul(worker_floats_, threads);
}

double PlaneSweep::Cycles(const Window& window, int64_t planes) {
  const auto vectors = [](const DDim& sizes) {
    return static_cast<double>(sizes[0] * sizes[1] * (CeilDiv(sizes[2], kLanes) + 1));
  };
  const auto taps = static_cast<double>(window.kernel.production());
  return static_cast<double>(planes) * (200 + 3 * vectors(window.input) +
                                        std::max(8.0, vectors(window.output)) * (0.8 * taps + 3));
}

void PlanarDepthwiseConv::Pack(const float* weights, float* packed) const {
  std::copy_n(weights, packed_floats(), packed);
}

int64_t PlanarDepthwiseConv::Plan(const ConvShape& shape, int threads) {
  shape_ = shape;
  return sweep_.Plan(shape.window, shape.batch * shape.groups * shape.filters, threads);
}

double PlanarDepthwiseConv::Cycles(const ConvShape& shape) {
  return PlaneSweep::Cycles(shape.window, shape.batch * shape.groups * shape.filters);
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
