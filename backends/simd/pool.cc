#include "backends/simd/pool.h"

#include <algorithm>
#include <limits>

#include "backends/simd/long_sums.h"
#include "backends/simd/vec_math.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

// Out of line, since the loops that call it are unrolled.
[[gnu::noinline]] inline Vec PoolPower(Vec x, float p) { return Exp(Log(x) * Splat(p)); }

// How a pool folds its window, whichever way the data lies. Padding counts as `identity`.
template <class Add, class Finish>
struct PoolReducer {
  float identity;
  Add add;        // (sum, x)
  Finish finish;  // (sum, the factor of an average)
};

template <class Add, class Finish>
PoolReducer<Add, Finish> ReducerOf(float identity, Add add, Finish finish) {
  return {identity, add, finish};
}

// Calls visit(whole, first, second). `whole` folds a window at once; or `first` folds parts of it,
// and `second` folds their results. Without kNorms the kind must not be kLp.
template <bool kNorms, class Visit>
void WithPoolReducers(const PoolShape& shape, const Visit& visit) {
  const auto unchanged = [](Vec sum, Vec /*factor*/) { return sum; };
  const auto plus = [](Vec sum, Vec x) { return sum + x; };
  const auto summing = [&](auto add, auto finish) {
    visit(ReducerOf(0, add, finish), ReducerOf(0, add, unchanged), ReducerOf(0, plus, finish));
  };
  if (shape.kind == PoolKind::kMax) {
    const auto max = ReducerOf(
        -std::numeric_limits<float>::infinity(),
        [](Vec most, Vec x) { return MaxKeepingNan(x, most); }, unchanged);
    visit(max, max, max);
  } else if (shape.kind == PoolKind::kAverage) {
    summing(plus, [](Vec sum, Vec factor) { return sum * factor; });
  } else if constexpr (kNorms) {
    const float p = shape.p;
    if (p == 2) {
      summing([](Vec sum, Vec x) { return Fma(x, x, sum); },
              [](Vec sum, Vec /*factor*/) { return Sqrt(sum); });
    } else {
      summing([p](Vec sum, Vec x) { return sum + (p == 1 ? Abs(x) : PoolPower(Abs(x), p)); },
              [p](Vec sum, Vec /*factor*/) { return p == 1 ? sum : PoolPower(sum, 1 / p); });
    }
  }
}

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
[[gnu::noinline, gnu::flatten]] void FoldChannels(const Reducer reducer, const PixelBox& box,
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

// FoldChannels for each reducer of WithPoolReducers, so that the code around it exists only once.
struct PixelFolds {
  using Fold = FunctionRef<void(const PixelBox& box, float* out)>;
  Fold whole;
  Fold first;
  Fold second;
};

// Folds a large box in pieces that are short enough to sum, and few enough too. The result is left
// for the second fold in `sum`, which has room for two pixels.
[[gnu::noinline]] void FoldPieces(const PixelFolds& folds, const PoolShape& shape,
                                  const PixelBox& box, float* sum) {
  const Triple& counts = box.counts;
  const int64_t most = TermsPerBlock(counts[0] * counts[1] * counts[2], 64);
  const int64_t height = std::max<int64_t>(most / std::max<int64_t>(counts[2], 1), 1);
  const int64_t depth = std::max<int64_t>(height / std::max<int64_t>(counts[1], 1), 1);
  const bool is_max = shape.kind == PoolKind::kMax;
  const auto join = [is_max](Vec a, Vec b) { return is_max ? MaxKeepingNan(a, b) : a + b; };
  float* piece = sum + shape.channels;
  folds.first({}, sum);  // An empty box gives the identity.
  for (int64_t z = 0; z < counts[0]; z += depth) {
    for (int64_t y = 0; y < counts[1]; y += height) {
      for (int64_t x = 0; x < counts[2]; x += most) {
        folds.first({box.corner + z * box.steps[0] + y * box.steps[1] + x * box.steps[2],
                     {std::min(depth, counts[0] - z), std::min(height, counts[1] - y),
                      std::min(most, counts[2] - x)},
                     box.steps,
                     1},
                    piece);
        Map(shape.channels, sum, join, sum, piece);
      }
    }
  }
}

// One window over each whole image. Threads fold stretches of pixels, in the order of memory and
// where the operator before left them in cache, and the partial results are folded in turn.
void PoolWholeImages(const PixelFolds& folds, const PoolShape& shape, float factor, ConstRows in,
                     Rows out, float* scratch, Workers& workers) {
  const int64_t pixels = shape.window.input.production();
  const int64_t channels = shape.channels;
  const Rows partial{scratch, PoolScratchFloats(channels, 1)};
  for (int64_t image = 0; image < shape.batch; ++image) {
    const int64_t parts = pixels * channels < 16384 ? 1 : workers.size();
    workers.For(parts, [&](int64_t part, int /*worker*/) {
      const int64_t begin = pixels * part / parts;
      const int64_t count = pixels * (part + 1) / parts - begin;
      FoldPieces(folds, shape, {in[image * pixels + begin], {1, 1, count}, {0, 0, in.pitch}, 1},
                 partial[part]);
    });
    folds.second({scratch, {1, 1, parts}, {0, 0, partial.pitch}, factor}, out[image]);
  }
}

// Floats between taps along each axis. A dilation beyond the input leaves at most one tap in it.
Triple TapSteps(const Window& window, int64_t pitch) {
  Triple steps{};
  for (int axis = 2; axis >= 0; --axis) {
    steps[axis] = std::min(window.dilation[axis], window.input[axis]) * pitch;
    pitch *= window.input[axis];
  }
  return steps;
}

void PoolWindows(const PixelFolds& folds, const PoolShape& shape, const PoolTables& tables,
                 ConstRows in, Rows out, float* scratch, Workers& workers) {
  const Window& window = shape.window;
  const DDim& input = window.input;
  const DDim& output = window.output;
  const Triple steps = TapSteps(window, in.pitch);
  const int64_t cost = shape.channels * std::min<int64_t>(window.kernel.production(), 1024);
  workers.ForRanges(
      shape.batch * output.production(), cost, [&](int64_t i, int64_t end, int worker) {
        float* sum = scratch + worker * PoolScratchFloats(shape.channels, 1);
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
            const PixelBox box{in[start + x.first],
                               {z.count, y.count, x.count},
                               steps,
                               factor * tables.factors[2][ox]};
            if (z.count * y.count * x.count <= kLongestPlainSum) {
              folds.whole(box, out[i]);
            } else {
              FoldPieces(folds, shape, box, sum);
              folds.second({sum, {1, 1, 1}, {}, box.factor}, out[i]);
            }
          }
        }
      });
}

// Rows that are folded down before any is folded across, so that their stores have landed.
constexpr int64_t kPlanarBand = 8;

// Room for a padded row, and for the last vectors to run over.
int64_t PlanarRowFloats(const Window& window) {
  const int64_t reach = window.output[2] * window.stride[2] + window.Extent(2);
  return RoundUp(std::max(reach, window.pad_begin[2] + window.input[2]) + 2 * kLanes, 16);
}

template <int kStride, class Reducer>
[[gnu::noinline, gnu::flatten]] void FoldAcross(const Reducer reducer, const Window& window,
                                                const float* row, const float* factors,
                                                float factor, float* out) {
  const int64_t width = window.output[2];
  const int64_t taps = window.kernel[2];
  const int64_t dilation = window.dilation[2];
  const auto fold = [&](int64_t x, Vec own_factors) {
    const auto read = [](const float* at) {
      return kStride == 1 ? Load(at) : Unzip<0>(Load(at), Load(at + kLanes));
    };
    const float* at = row + x * kStride;
    Vec sum = read(at);
    for (int64_t k = 1; k < taps; ++k) sum = reducer.add(sum, read(at += dilation));
    return reducer.finish(sum, own_factors * Splat(factor));
  };
  if (width < kLanes) return StorePartial(out, fold(0, LoadPartial(factors, width)), width);
  for (int64_t next = 0; next < width; next += kLanes) {
    const int64_t x = Overlapped(next, width);
    Store(out + x, fold(x, Load(factors + x)));
  }
}

// A pool is separable: fold the window's rows into one, with vectors along the width, then fold
// that across.
template <class First, class Second>
void PoolRows(const First& first, const Second& second, const Window& window,
              const PoolTables& tables, const float* in, float* out, int64_t row, int64_t end,
              Rows band) {
  const DDim& input = window.input;
  const DDim& output = window.output;
  const Triple taps = TapSteps(window, 1);
  const Triple steps = {0, taps[0], taps[1]};
  std::fill_n(band.data, kPlanarBand * band.pitch, second.identity);
  while (row < end) {
    const int64_t oy = row % output[1];
    const int64_t oz = row / output[1] % output[0];
    const int64_t rows = std::min({kPlanarBand, output[1] - oy, end - row});
    const WindowSpan& z = tables.spans[0][oz];
    const int64_t slice = (row / output[1] / output[0] * input[0] + z.first) * input[1];
    for (int64_t r = 0; r < rows; ++r) {
      const WindowSpan& y = tables.spans[1][oy + r];
      FoldChannels(first, {in + (slice + y.first) * input[2], {1, z.count, y.count}, steps, 1},
                   input[2], band[r] + window.pad_begin[2]);
    }
    for (int64_t r = 0; r < rows; ++r, ++row) {
      (window.stride[2] == 1
           ? &FoldAcross<1, Second>
           : &FoldAcross<2, Second>)(second, window, band[r], tables.factors[2],
                                     tables.factors[0][oz] * tables.factors[1][oy + r],
                                     out + row * output[2]);
    }
  }
}

template <bool kNorms>
void PoolPixelsOf(const PoolShape& shape, const PoolTables& tables, ConstRows in, Rows out,
                  float* scratch, Workers& workers) {
  bool whole = shape.window.output.production() == 1;
  for (int i = 0; i < 3; ++i) whole &= tables.spans[i][0].count == shape.window.input[i];
  const auto pool = [&](const PixelFolds& folds) {
    if (!whole) return PoolWindows(folds, shape, tables, in, out, scratch, workers);
    const float factor = *tables.factors[0] * *tables.factors[1] * *tables.factors[2];
    PoolWholeImages(folds, shape, factor, in, out, scratch, workers);
  };
  WithPoolReducers<kNorms>(shape, [&](const auto&... reducers) {
    pool({[&](const PixelBox& box, float* to) {
      FoldChannels(reducers, box, shape.channels, to);
    }...});
  });
}

}  // namespace

int64_t PlanarPoolScratchFloats(const Window& window, int threads) {
  return kPlanarBand * PlanarRowFloats(window) * threads;
}

void PoolPlanes(const PoolShape& shape, const PoolTables& tables, const float* in, float* out,
                float* scratch, Workers& workers) {
  const Window& window = shape.window;
  const int64_t rows = shape.batch * shape.channels * window.output[0] * window.output[1];
  const int64_t pitch = PlanarRowFloats(window);
  WithPoolReducers<true>(shape, [&](const auto& /*whole*/, const auto& first, const auto& second) {
    workers.ForRanges(rows, 4 * pitch, [&](int64_t begin, int64_t end, int worker) {
      PoolRows(first, second, window, tables, in, out, begin, end,
               {scratch + worker * kPlanarBand * pitch, pitch});
    });
  });
}

void PoolPixels(const PoolShape& shape, const PoolTables& tables, ConstRows in, Rows out,
                float* scratch, Workers& workers) {
  PoolPixelsOf<false>(shape, tables, in, out, scratch, workers);
}

void PoolPixelNorms(const PoolShape& shape, const PoolTables& tables, ConstRows in, Rows out,
                    float* scratch, Workers& workers) {
  PoolPixelsOf<true>(shape, tables, in, out, scratch, workers);
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
