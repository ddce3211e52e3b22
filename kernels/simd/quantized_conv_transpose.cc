// 8-bit transposed convolution. Outputs that lie whole strides apart form a phase, which is a plain
// convolution of the input with some of the taps. So all phases are worked out as the filters of
// one convolution, and then put in their places.

#include <algorithm>
#include <cstring>
#include <memory>

#include "kernels/simd/quantized_product.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using Transposed = operators::QuantizedConvTransposeParam;

// Along each axis, output o is phase (o + pad) % stride of step (o + pad) / stride.
struct Phases {
  Phases() = default;
  explicit Phases(const Transposed& p) : count(p.window.stride.production()) {
    const Window& w = p.window;
    shape = {p.X->dims()[0], p.group, p.W->dims()[0] / p.group, CheckedMul(p.W->dims()[1], count),
             w};
    Window& plain = shape.window;
    plain.input = w.output;
    for (size_t axis = 0; axis < w.rank(); ++axis) {
      const int64_t stride = w.stride[axis];
      const int64_t pad = w.pad_begin[axis];
      plain.stride[axis] = 1;
      plain.dilation[axis] = w.dilation[axis] % stride == 0 ? w.dilation[axis] / stride : 1;
      plain.kernel[axis] = (w.Extent(axis) - 1) / stride / plain.dilation[axis] + 1;
      // The convolution starts at or before the step of the first output.
      const int64_t first =
          std::min(pad < 0 ? -CeilDiv(-pad, stride) : pad / stride, plain.Extent(axis) - 1);
      offset.push_back(pad - first * stride);
      plain.output[axis] = CeilDiv(w.input[axis] + offset[axis], stride);
      plain.pad_begin[axis] = plain.Extent(axis) - 1 - first;
      plain.pad_end[axis] = first + plain.output[axis] - plain.input[axis];
    }
  }

  int64_t count = 1;
  IntegerConvShape shape;  // The filters of a group go phase by phase.
  DDim offset;             // Of the first output, among those that the convolution gives.
};

// The filter of the transposed convolution that one of `phases` belongs to.
int64_t FilterOf(const Phases& phases, int64_t filter) {
  const int64_t per_group = phases.shape.filters / phases.count;
  return filter / phases.shape.filters * per_group + filter % per_group;
}

void ReadPhase(const Transposed& p, const Phases& phases, int64_t filter, int16_t* to) {
  const Window& w = p.window;
  const Window& plain = phases.shape.window;
  const int64_t per_group = p.W->dims()[1];
  const int64_t channels = phases.shape.channels;
  const int64_t plain_taps = plain.kernel.production();
  const int64_t taps = w.kernel.production();
  const int64_t first = (filter / phases.shape.filters * channels * per_group + filter % per_group);
  std::fill_n(to, channels * plain_taps, 0);
  DDim k = DDim::Filled(w.rank(), 0);
  for (int64_t tap = 0; tap < taps; ++tap, NextIndex(k, w.kernel)) {
    int64_t phase = 0;
    int64_t place = 0;
    for (size_t axis = 0; axis < w.rank(); ++axis) {
      const int64_t reach = k[axis] * w.dilation[axis];
      phase = phase * w.stride[axis] + reach % w.stride[axis];
      place = (place + 1) * plain.kernel[axis] - 1 - reach / w.stride[axis] / plain.dilation[axis];
    }
    for (int64_t c = 0; phase == filter % phases.shape.filters / per_group && c < channels; ++c) {
      ReadWeights(p, filter % per_group, (first + c * per_group) * taps + tap, 1, 1,
                  to + c * plain_taps + place);
    }
  }
}

// Moves one line of Out from `results`, whose elements are as large as Out's.
void PlaceLine(const Transposed& p, const Phases& phases, const std::byte* results, int64_t line,
               std::byte* out) {
  const Window& w = p.window;
  const DDim& steps = phases.shape.window.output;
  int64_t pixel = 0;
  int64_t phase = 0;
  int64_t rest = line;
  int64_t pixel_step = steps.back();
  int64_t phase_step = w.stride.back();
  for (size_t axis = w.rank() - 1; axis-- > 0; rest /= w.input[axis]) {
    const int64_t at = rest % w.input[axis] + phases.offset[axis];
    pixel += at / w.stride[axis] * pixel_step;
    phase += at % w.stride[axis] * phase_step;
    pixel_step *= steps[axis];
    phase_step *= w.stride[axis];
  }
  pixel += rest * pixel_step;

  const int64_t bytes = p.W->dims()[1] * static_cast<int64_t>(SizeOf(p.Out->precision()));
  const int64_t stride = w.stride.back();
  out += line * w.input.back() * p.group * bytes;
  pixel += phases.offset.back() / stride;
  for (int64_t x = 0, at = phases.offset.back() % stride; x < w.input.back();) {
    // With one group, the phases of a step lie as they will in Out.
    const int64_t together = p.group == 1 ? std::min(stride - at, w.input.back() - x) : 1;
    for (int64_t group = 0; group < p.group; ++group, out += together * bytes) {
      std::memcpy(out, results + ((pixel * p.group + group) * phases.count + phase + at) * bytes,
                  together * bytes);
    }
    x += together;
    at += together;
    pixel += at / stride;
    at %= stride;
  }
}

// Whether the phases, with the zeros among their taps, are of a sensible size.
bool HasCompactPhases(const Transposed& p) {
  double places = 1;
  for (size_t axis = 0; axis < p.window.rank(); ++axis) {
    places *=
        static_cast<double>(p.window.Extent(axis)) + static_cast<double>(p.window.stride[axis]);
  }
  if (places > 1 << 20) return false;
  const Phases phases(p);
  const int64_t taps = phases.shape.window.kernel.production();
  return phases.count * taps <= 64 * p.window.kernel.production() &&
         phases.shape.channels * taps <= kMaxIntegerDepth && IsCompact(phases.shape.window);
}

template <DotKind kKind>
class IntegerConvTranspose : public Int8Kernel<DATALAYOUT(kNHWC)> {
 public:
  void PrepareForRun() override {
    const auto& p = Param<Transposed>();
    weights_ = Share([&] {
      const Phases phases(p);
      return PackIntegerWeights(kKind, phases.shape, [&](int64_t filter, int16_t* to) {
        ReadPhase(p, phases, filter, to);
      });
    });
  }

  void ReInitWhenNeeded() override {
    const auto& p = Param<Transposed>();
    phases_ = Phases(p);
    const IntegerConvShape& shape = phases_.shape;
    const DDim results = {shape.batch, shape.groups, shape.filters,
                          static_cast<int64_t>(SizeOf(p.Out->precision())),
                          shape.window.output.production()};
    results_at_ = IntegerConvScratch(weights_->kind, shape, workers().size());
    RequestScratch(CheckedAdd(results_at_, results.production()));
  }

  void Run() override {
    const auto& p = Param<Transposed>();
    std::byte* results = scratch<std::byte>() + results_at_;
    QuantizedOut to = ResultOf(p);
    if (to.bytes != nullptr) to.bytes = reinterpret_cast<uint8_t*>(results);
    if (to.floats != nullptr) to.floats = reinterpret_cast<float*>(results);
    const auto scaling = ScalingOf(p);
    IntegerConv(
        phases_.shape, InOf(*p.X, p.x), *weights_,
        [&](int64_t filter) { return scaling(FilterOf(phases_, filter)); }, to,
        scratch<std::byte>(), workers());
    auto* out = static_cast<std::byte*>(p.Out->mutable_raw_data());
    const int64_t elements = p.window.input.back() * p.filters;
    workers().ForRanges(p.Out->numel() / elements, elements, [&](int64_t line, int64_t end, int) {
      for (; line < end; ++line) PlaceLine(p, phases_, results, line, out);
    });
  }

  static void Configure(KernelBuilder& builder) {
    NeedsPackableWeights<kKind, Transposed>(builder);
    builder.When("moderate strides, dilation and padding", HasCompactPhases)
        .Cost([](const Transposed& p) {
          const int64_t copies = p.Out->numel() / p.W->dims()[1];
          return IntegerCycles(kKind, Phases(p).shape) + 8.0 * static_cast<double>(copies);
        });
  }

 private:
  std::shared_ptr<const IntegerWeights> weights_;
  Phases phases_;
  int64_t results_at_ = 0;
};

}  // namespace

REGISTER_INTEGER_PRODUCTS(quantized_conv_transpose, kNHWC, IntegerConvTranspose);

}  // namespace lite::simd::inline LITE_ISA
