#include "backends/simd/quantized_window.h"

#include <algorithm>
#include <limits>

#include "backends/simd/integer.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

using WindowKind = ChannelWindow::Kind;

constexpr int kWindowPixels = 4;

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

// A thread's scratch holds a ring of the padded lines that one line of the output needs, a line of
// padding, the sums of one line, and where each tap of its first window is.
struct WindowPlan {
  explicit WindowPlan(const Window& window)
      : down(window.rank() == 2 ? WindowAxis(window, 0) : WindowAxis()),
        across(window, window.rank() - 1),
        line_floats(CheckedMul((across.output - 1) * across.stride + across.extent, kPairLanes)),
        ring_floats(CheckedMul(line_floats, down.extent + 1)),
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

// One line of the output, for kPairLanes channels.
struct LineJob {
  Vec start[2];
  // Each run is a few neighbouring taps.
  const float* const* runs;
  const float* const* runs_end;
  ptrdiff_t step;  // From one output's window to the next, in floats.
  int64_t count;
  const float* weights;
  // With a writer, finished pixels go to `out`. Without, their sums go to `sums`.
  const PairWriter* writer;
  uint8_t* out;
  ptrdiff_t pitch;
  float* sums;
};

// kStride is 0 if only the job knows it.
template <WindowKind kKind, int kRun, int kStride, int kPixels>
void WindowTile(const LineJob& job, int64_t first) {
  const ptrdiff_t step = kStride != 0 ? kStride * kPairLanes : job.step;
  Vec sum[kPixels][2];
  Unroll<kPixels>([&](auto p) { Unroll<2>([&](auto v) { sum[p][v] = job.start[v]; }); });
  const float* weights = job.weights;
  const float* const* run = job.runs;
  do {
    const float* in = *run + first * step;
    Unroll<2 * kRun>([&](auto i) {
      Vec w{};
      if constexpr (kKind == WindowKind::kWeighted) w = Load(weights + i * kLanes);
      Unroll<kPixels>([&](auto p) {
        const Vec x = Load(in + p * step + i * kLanes);
        Vec& s = sum[p][i % 2];
        s = kKind == WindowKind::kWeighted ? Fma(x, w, s)
            : kKind == WindowKind::kSum    ? s + x
                                           : Max(s, x);
      });
    });
    if constexpr (kKind == WindowKind::kWeighted) weights += kRun * kPairLanes;
  } while (++run != job.runs_end);
  if (job.writer != nullptr) {
    job.writer->WriteRows<kPixels>([&](int p, int v) { return sum[p][v]; },
                                   job.out + first * job.pitch, job.pitch);
    return;
  }
  Unroll<kPixels>([&](auto p) {
    Unroll<2>([&](auto v) { Store(job.sums + (first + p) * kPairLanes + v * kLanes, sum[p][v]); });
  });
}

template <WindowKind kKind, int kRun = 1, int kStride = 0>
[[gnu::flatten]] void WindowLine(const LineJob& job) {
  const int64_t count = job.count;
  if constexpr (kRun == 1) {
    for (int64_t i = 0; count < kWindowPixels && i < count; ++i) WindowTile<kKind, 1, 0, 1>(job, i);
  }
  for (int64_t i = 0; count >= kWindowPixels && i < count; i += kWindowPixels) {
    WindowTile<kKind, kRun, kStride, kWindowPixels>(job, std::min(i, count - kWindowPixels));
  }
}

struct LineRoutine {
  void (*run)(const LineJob&);
  int64_t run_taps = 1;
};

LineRoutine RoutineFor(WindowKind kind, const WindowAxis& across) {
  using enum WindowKind;
  if (kind != kWeighted) return {kind == kSum ? WindowLine<kSum> : WindowLine<kMax>};
  if (across.dilation == 1 && across.stride <= 2 && across.output >= kWindowPixels) {
    const bool dense = across.stride == 1;
    if (across.kernel == 3)
      return {dense ? WindowLine<kWeighted, 3, 1> : WindowLine<kWeighted, 3, 2>, 3};
    if (across.kernel == 5)
      return {dense ? WindowLine<kWeighted, 5, 1> : WindowLine<kWeighted, 5, 2>, 5};
  }
  return {WindowLine<kWeighted>};
}

// `pixels` pixels, `pitch` apart, of which `width` channels are there to read.
[[gnu::flatten]] void LoadLine(const QuantizedIn& x, int64_t pixels, ptrdiff_t pitch, int64_t width,
                               float* to) {
  WithType(x, [&](const auto* from) {
    const auto load = [&](int64_t i, int64_t count) {
      Vec a;
      Vec b;
      LoadPair(from + i * pitch, count, a, b);
      Store(to + i * kPairLanes, a);
      Store(to + i * kPairLanes + kLanes, b);
    };
    int64_t i = 0;
    for (; width == kPairLanes && i + 2 <= pixels; i += 2) {
      Unroll<2>([&](auto k) { load(i + k, kPairLanes); });
    }
    for (; i < pixels; ++i) load(i, width);
  });
}

// Slides the window over one sample, for some lines of the output and some channels at a time.
class WindowSlider {
 public:
  WindowSlider(const ChannelWindow& job, const WindowPlan& plan, const QuantizedIn& x,
               const Requantizer& requantizer, float* scratch)
      : job_(job),
        plan_(plan),
        x_(x),
        requantizer_(requantizer),
        routine_(RoutineFor(job.kind, plan.across)),
        ring_(scratch),
        padding_line_(scratch + plan.ring_floats - plan.line_floats),
        runs_(reinterpret_cast<const float**>(scratch + plan.ring_floats + plan.sum_floats)),
        before_(std::min(plan.across.pad, plan.line_floats / kPairLanes)),
        inside_(std::min(plan.across.input, plan.line_floats / kPairLanes - before_)) {
    // Lines are loaded with their zero point, and never reach the padding beside them.
    const Vec padding = Splat(job.kind == WindowKind::kMax ? -kInfinity : zero());
    for (int64_t i = 0; i < plan.ring_floats; i += kLanes) Store(ring_ + i, padding);
  }

  [[gnu::noinline]] void Slide(int64_t sample, int64_t channel, int64_t begin, int64_t end,
                               ScalingReader scaling) const {
    const WindowAxis& down = plan_.down;
    const WindowAxis& across = plan_.across;
    const int64_t width = std::min<int64_t>(kPairLanes, job_.channels - channel);
    float scale[kPairLanes] = {};
    float shift[kPairLanes] = {};
    for (int64_t i = 0; i < width; ++i) {
      const FilterScaling real = scaling(channel + i);
      scale[i] = requantizer_.Scale(real.scale);
      // A maximum is less by one zero point, and the sums start from theirs.
      const double zeros = job_.kind == WindowKind::kMax ? zero() : 0;
      shift[i] = requantizer_.Shift(real.shift - zeros * real.scale);
    }
    const PairWriter writer(scale, shift, requantizer_.range());
    LineJob line = LineJobFor(channel);
    line.writer = requantizer_.Direct(0, width) != nullptr ? &writer : nullptr;

    int64_t next = begin * down.stride;  // The first padded line that has not been loaded.
    int64_t top_slot = 0;
    const auto slot_of = [&](int64_t below_top) {
      const int64_t slot = top_slot + below_top;
      return ring_ + (slot < down.extent ? slot : slot - down.extent) * plan_.line_floats;
    };
    const auto is_inside = [&](int64_t y) { return y >= down.pad && y - down.pad < down.input; };
    for (int64_t o = begin; o < end; ++o) {
      const int64_t top = o * down.stride;
      for (next = std::max(next, top); next < top + down.extent; ++next) {
        if (!is_inside(next)) continue;
        const int64_t pixel = (sample * down.input + next - down.pad) * across.input;
        LoadLine(x_.From(pixel * job_.channels + channel), inside_, line.pitch, width,
                 slot_of(next - top) + before_ * kPairLanes);
      }
      const float** run = runs_;
      for (int64_t y = 0; y < down.extent; y += down.dilation) {
        const float* taps = is_inside(top + y) ? slot_of(y) : padding_line_;
        for (int64_t k = 0; k < across.kernel; k += routine_.run_taps) {
          *run++ = taps + k * across.dilation * kPairLanes;
        }
      }
      const int64_t first = (sample * down.output + o) * across.output * job_.channels + channel;
      line.out = requantizer_.Direct(first, width);
      routine_.run(line);
      if (line.writer == nullptr) {
        requantizer_.Write(line.sums, across.output, width, scale, shift, first, line.pitch);
      }
      top_slot += std::min(down.stride, down.extent);
      if (top_slot >= down.extent) top_slot -= down.extent;
    }
  }

 private:
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  float zero() const { return static_cast<float>(x_.coding.zero); }

  LineJob LineJobFor(int64_t channel) const {
    LineJob line{};
    line.runs = runs_;
    line.runs_end = runs_ + plan_.taps / routine_.run_taps;
    line.step = static_cast<ptrdiff_t>(plan_.across.stride * kPairLanes);
    line.count = plan_.across.output;
    line.pitch = static_cast<ptrdiff_t>(job_.channels);
    line.sums = ring_ + plan_.ring_floats;
    if (job_.kind != WindowKind::kWeighted) {
      const float zeros = zero() * static_cast<float>(plan_.taps);
      line.start[0] = line.start[1] = Splat(job_.kind == WindowKind::kMax ? -kInfinity : -zeros);
      return line;
    }
    line.weights = job_.weights + channel * plan_.taps;
    for (int64_t i = 0; i < 2 * plan_.taps; ++i) {
      line.start[i % 2] = Fma(Load(line.weights + i * kLanes), Splat(-zero()), line.start[i % 2]);
    }
    return line;
  }

  const ChannelWindow& job_;
  const WindowPlan& plan_;
  const QuantizedIn x_;
  const Requantizer& requantizer_;
  const LineRoutine routine_;
  float* ring_;
  const float* padding_line_;
  const float** runs_;
  int64_t before_;  // Pixels of padding before a line.
  int64_t inside_;  // Pixels of a line that the windows reach.
};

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
    const WindowSlider slider(job, plan, x, requantizer,
                              reinterpret_cast<float*>(scratch + worker * plan.bytes));
    for (int64_t pair = pairs * part / parts; pair < pairs * (part + 1) / parts; ++pair) {
      slider.Slide(index / parts / bands, pair * kPairLanes, lines * band / bands,
                   lines * (band + 1) / bands, scaling);
    }
  });
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
