#include "backends/simd/pool.h"

#include <algorithm>

#include "backends/simd/pool_reducer.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// The input pixels under one output. Steps are in floats.
struct PixelBox {
  const float* corner;
  Triple counts;
  Triple steps;
  float factor;
};

template <int kVectors, class Reducer, class Read, class Write>
void FoldBox(const Reducer& reducer, const PixelBox& box, const Read& read, const Write& write) {
  Vec sum[kVectors];
  Unroll<kVectors>([&](auto v) { sum[v] = Splat(reducer.identity); });
  for (int64_t z = 0; z < box.counts[0]; ++z) {
    for (int64_t y = 0; y < box.counts[1]; ++y) {
      const float* pixel = box.corner + z * box.steps[0] + y * box.steps[1];
      for (int64_t x = box.counts[2]; x > 0; --x, pixel += box.steps[2]) {
        Unroll<kVectors>([&](auto v) { sum[v] = reducer.add(sum[v], read(pixel + v * kLanes)); });
      }
    }
  }
  Unroll<kVectors>([&](auto v) { write(v * kLanes, reducer.finish(sum[v], Splat(box.factor))); });
}

template <class Reducer>
[[gnu::noinline, gnu::flatten]] void FoldChannels(const Reducer reducer, const PixelBox box,
                                                  int64_t channels, float* out) {
  if (channels < kLanes) {
    FoldBox<1>(
        reducer, box, [&](const float* at) { return LoadPartial(at, channels); },
        [&](int /*offset*/, Vec y) { StorePartial(out, y, channels); });
    return;
  }
  int64_t c = 0;
  const auto read = [&](const float* at) { return Load(at + c); };
  const auto write = [&](int offset, Vec y) { Store(out + c + offset, y); };
  for (; c + 4 * kLanes <= channels; c += 4 * kLanes) FoldBox<4>(reducer, box, read, write);
  for (; c + 2 * kLanes <= channels; c += 2 * kLanes) FoldBox<2>(reducer, box, read, write);
  for (; c < channels; c += kLanes) {
    c = Overlapped(c, channels);
    FoldBox<1>(reducer, box, read, write);
  }
}

// One window over each whole image. Threads fold stretches of pixels, in the order of memory and
// where the operator before left them in cache, and the partial results are folded in turn.
template <class Reducer>
void PoolWholeImages(const Reducer& reducer, const PoolShape& shape, float factor, ConstRows in,
                     Rows out, float* scratch, Workers& workers) {
  constexpr int64_t kStretch = 64;
  const int64_t pixels = shape.window.input.production();
  const int64_t channels = shape.channels;
  const Rows partial{scratch, PoolScratchFloats(channels, 1)};
  for (int64_t image = 0; image < shape.batch; ++image) {
    const int64_t parts = pixels * channels < 16384 ? 1 : workers.size();
    workers.For(parts, [&](int64_t part, int /*worker*/) {
      float* sum = partial[part];
      float* stretch = sum + channels;
      std::fill_n(sum, channels, reducer.identity);
      const int64_t end = pixels * (part + 1) / parts;
      for (int64_t i = pixels * part / parts; i < end; i += kStretch) {
        const int64_t count = std::min(kStretch, end - i);
        FoldChannels(reducer, {in[image * pixels + i], {1, 1, count}, {0, 0, in.pitch}, 1},
                     channels, stretch);
        Map(channels, sum, reducer.add, sum, stretch);
      }
    });
    FoldChannels(reducer, {scratch, {1, 1, parts}, {0, 0, partial.pitch}, factor}, channels,
                 out[image]);
  }
}

template <class Reducer>
void PoolWindows(const Reducer& reducer, const PoolShape& shape, const PoolTables& tables,
                 ConstRows in, Rows out, Workers& workers) {
  const Window& window = shape.window;
  const DDim& input = window.input;
  const DDim& output = window.output;
  const Triple steps = {window.dilation[0] * input[1] * input[2] * in.pitch,
                        window.dilation[1] * input[2] * in.pitch, window.dilation[2] * in.pitch};
  const int64_t cost = shape.channels * std::min<int64_t>(window.kernel.production(), 1024);
  workers.ForRanges(shape.batch * output.production(), cost, [&](int64_t i, int64_t end, int) {
    while (i < end) {
      const int64_t row = i / output[2];
      const int64_t oy = row % output[1];
      const int64_t oz = row / output[1] % output[0];
      const WindowSpan& z = tables.spans[0][oz];
      const WindowSpan& y = tables.spans[1][oy];
      const int64_t start =
          ((row / output[1] / output[0] * input[0] + z.first) * input[1] + y.first) * input[2];
      const float factor = tables.factors[0][oz] * tables.factors[1][oy];
      for (int64_t ox = i % output[2]; ox < output[2] && i < end; ++ox, ++i) {
        const WindowSpan& x = tables.spans[2][ox];
        FoldChannels(reducer,
                     {in[start + x.first],
                      {z.count, y.count, x.count},
                      steps,
                      factor * tables.factors[2][ox]},
                     shape.channels, out[i]);
      }
    }
  });
}

}  // namespace

void PoolPixels(const PoolShape& shape, const PoolTables& tables, ConstRows in, Rows out,
                float* scratch, Workers& workers) {
  bool whole = shape.kind != PoolKind::kLp && shape.window.output.production() == 1;
  for (int i = 0; i < 3; ++i) whole &= tables.spans[i][0].count == shape.window.input[i];
  WithPoolReducer(shape, [&](const auto& reducer) {
    if (whole) {
      const float factor = *tables.factors[0] * *tables.factors[1] * *tables.factors[2];
      PoolWholeImages(reducer, shape, factor, in, out, scratch, workers);
    } else {
      PoolWindows(reducer, shape, tables, in, out, workers);
    }
  });
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
