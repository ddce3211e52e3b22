#include "backends/simd/quantized_window.h"

#include <algorithm>
#include <limits>

#include "backends/simd/integer.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

using WindowKind = ChannelWindow::Kind;

constexpr int kTilePixels = 4;

// One spatial axis. A window with only one has a trivial other.
struct WindowAxis {
  WindowAxis() = default;
  WindowAxis(const Window& w, size_t axis)
      : input(w.input[axis]),
        output(w.output[axis]),
        kernel(w.kernel[axis]),
        stride(w.stride[axis]),
        dilation(w.dilation[axis]),
        pad(w.pad_begin[axis]),
        extent(w.Extent(axis)) {}

  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;
  int64_t extent = 1;
};

// A thread's scratch holds a ring of the padded lines that one line of the output needs, that
// line's sums, and the offset of each tap.
struct WindowPlan {
  explicit WindowPlan(const Window& window)
      : down(window.rank() == 2 ? WindowAxis(window, 0) : WindowAxis()),
        across(window, window.rank() - 1),
        line_floats(CheckedMul((across.output - 1) * across.stride + across.extent, kPairLanes)),
        ring_floats(CheckedMul(line_floats, down.extent)),
        sum_floats(across.output * kPairLanes),
        taps(down.kernel * across.kernel),
        bytes(RoundUp(CheckedAdd(CheckedMul(ring_floats + sum_floats, 4), taps * 8), 64)) {}

  WindowAxis down;
  WindowAxis across;
  int64_t line_floats;
  int64_t ring_floats;
  int64_t sum_floats;
  int64_t taps;
  int64_t bytes;
};

struct LineJob {
  const ptrdiff_t* taps;
  const ptrdiff_t* taps_end;
  ptrdiff_t step;  // From one output's window to the next, in floats.
  const float* weights;
  float start;
};

template <WindowKind kKind, int kPixels>
void WindowTile(const LineJob& job, const float* in, float* sums) {
  Vec sum[kPixels][2];
  const float* at[kPixels];
  Unroll<kPixels>([&](auto p) {
    at[p] = in + p * job.step;
    sum[p][0] = sum[p][1] = Splat(job.start);
  });
  const float* weights = job.weights;
  for (const ptrdiff_t* tap = job.taps; tap != job.taps_end; ++tap) {
    Unroll<2>([&](auto v) {
      Vec w{};
      if constexpr (kKind == WindowKind::kWeighted) w = Load(weights + v * kLanes);
      Unroll<kPixels>([&](auto p) {
        const Vec x = Load(at[p] + *tap + v * kLanes);
        Vec& s = sum[p][v];
        s = kKind == WindowKind::kWeighted ? Fma(x, w, s)
            : kKind == WindowKind::kSum    ? s + x
                                           : Max(s, x);
      });
    });
    if constexpr (kKind == WindowKind::kWeighted) weights += kPairLanes;
  }
  Unroll<kPixels>([&](auto p) {
    Unroll<2>([&](auto v) { Store(sums + p * kPairLanes + v * kLanes, sum[p][v]); });
  });
}

template <WindowKind kKind>
[[gnu::flatten]] void WindowLine(const LineJob& given, const float* in, int64_t count,
                                 float* sums) {
  const LineJob job = given;
  for (int64_t i = 0; count < kTilePixels && i < count; ++i) {
    WindowTile<kKind, 1>(job, in + i * job.step, sums + i * kPairLanes);
  }
  for (int64_t i = 0; count >= kTilePixels && i < count; i += kTilePixels) {
    const int64_t first = std::min(i, count - kTilePixels);
    WindowTile<kKind, kTilePixels>(job, in + first * job.step, sums + first * kPairLanes);
  }
}

// `pixels` pixels, `pitch` apart, of which `width` channels are there to read.
[[gnu::flatten]] void LoadLine(const QuantizedIn& x, int64_t pixels, int64_t pitch, int64_t width,
                               float* to) {
  const Vec zero = Splat(static_cast<float>(x.coding.zero));
  WithType(x, [&](const auto* from) {
    const auto load = [&](int64_t count) {
      for (int64_t i = 0; i < pixels; ++i, to += kPairLanes) {
        Vec a;
        Vec b;
        LoadPair(from + i * pitch, count, a, b);
        Store(to, a - zero);
        Store(to + kLanes, b - zero);
      }
    };
    width == kPairLanes ? load(kPairLanes) : load(width);
  });
}

void FillPixels(float* to, const float* end, float value) {
  for (; to != end; to += kLanes) Store(to, Splat(value));
}

// Output lines [begin, end) of one sample, for the channels from `channel` on.
struct WindowTask {
  int64_t sample;
  int64_t channel;
  int64_t begin;
  int64_t end;
};

void RunWindowTask(const ChannelWindow& job, const WindowPlan& plan, const WindowTask& task,
                   const QuantizedIn& x, ScalingReader scaling, const Requantizer& requantizer,
                   float* ring) {
  const WindowAxis& down = plan.down;
  const WindowAxis& across = plan.across;
  const int64_t width = std::min<int64_t>(kPairLanes, job.channels - task.channel);
  float scale[kPairLanes] = {};
  float shift[kPairLanes] = {};
  for (int64_t i = 0; i < width; ++i) {
    const FilterScaling real = scaling(task.channel + i);
    scale[i] = requantizer.Scale(real.scale);
    shift[i] = requantizer.Shift(real.shift);
  }
  float* sums = ring + plan.ring_floats;
  auto* taps = reinterpret_cast<ptrdiff_t*>(sums + plan.sum_floats);
  const float padding = job.kind == WindowKind::kMax ? -std::numeric_limits<float>::infinity() : 0;
  const LineJob line = {taps, taps + plan.taps, static_cast<ptrdiff_t>(across.stride * kPairLanes),
                        job.weights ? job.weights + task.channel * plan.taps : nullptr, padding};
  const auto compute = job.kind == WindowKind::kWeighted ? WindowLine<WindowKind::kWeighted>
                       : job.kind == WindowKind::kSum    ? WindowLine<WindowKind::kSum>
                                                         : WindowLine<WindowKind::kMax>;
  const int64_t before = std::min(across.pad, plan.line_floats / kPairLanes);
  const int64_t inside = std::min(across.input, plan.line_floats / kPairLanes - before);

  int64_t next = 0;  // The first padded line that has not been loaded.
  for (int64_t o = task.begin; o < task.end; ++o) {
    const int64_t top = o * down.stride;
    for (next = std::max(next, top); next < top + down.extent; ++next) {
      float* to = ring + next % down.extent * plan.line_floats;
      const int64_t y = next - down.pad;
      const int64_t count = y >= 0 && y < down.input ? inside : 0;
      FillPixels(to, to + before * kPairLanes, padding);
      FillPixels(to + (before + count) * kPairLanes, to + plan.line_floats, padding);
      if (count == 0) continue;
      LoadLine(x.From((task.sample * down.input + y) * across.input * job.channels + task.channel),
               count, job.channels, width, to + before * kPairLanes);
    }
    for (int64_t ky = 0, tap = 0; ky < down.kernel; ++ky) {
      const int64_t start = (top + ky * down.dilation) % down.extent * plan.line_floats;
      for (int64_t kx = 0; kx < across.kernel; ++kx) {
        taps[tap++] = static_cast<ptrdiff_t>(start + kx * across.dilation * kPairLanes);
      }
    }
    compute(line, ring, across.output, sums);
    requantizer.Write(sums, across.output, width, scale, shift,
                      (task.sample * down.output + o) * across.output * job.channels + task.channel,
                      static_cast<ptrdiff_t>(job.channels));
  }
}

}  // namespace

int64_t QuantizedWindowScratch(const ChannelWindow& job, int threads) {
  return CheckedMul(WindowPlan(job.window).bytes, threads);
}

void QuantizedWindow(const ChannelWindow& job, const QuantizedIn& x, ScalingReader scaling,
                     const QuantizedOut& out, std::byte* scratch, Workers& workers) {
  const WindowPlan plan(job.window);
  const Requantizer requantizer(out);
  // A band of the input stays in the cache while its channels take turns. Threads take different
  // bands where they can, since neighbouring channels share cache lines.
  constexpr int64_t kBandBytes = 128 << 10;
  const int64_t lines = plan.down.output;
  const int64_t wanted = CeilDiv(plan.down.input * plan.across.input * job.channels, kBandBytes);
  const int64_t bands = std::clamp<int64_t>(RoundUp(wanted, workers.size()), 1, CeilDiv(lines, 6));
  const int64_t pairs = CeilDiv(job.channels, kPairLanes);
  const int64_t parts = std::min(pairs, CeilDiv(workers.size(), job.batch * bands));
  workers.For(job.batch * bands * parts, [&](int64_t index, int worker) {
    const int64_t part = index % parts;
    const int64_t band = index / parts % bands;
    for (int64_t pair = pairs * part / parts; pair < pairs * (part + 1) / parts; ++pair) {
      const WindowTask task = {index / parts / bands, pair * kPairLanes, lines * band / bands,
                               lines * (band + 1) / bands};
      RunWindowTask(job, plan, task, x, scaling, requantizer,
                    reinterpret_cast<float*>(scratch + worker * plan.bytes));
    }
  });
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
