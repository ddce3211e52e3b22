// 8-bit depthwise convolution and pooling.

#include "backends/simd/quantized_window.h"

#include <memory>
#include <vector>

#include "kernels/simd/quantized_product.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::QuantizedConvParam;
using operators::QuantizedPoolParam;

class ChannelWindowKernel : public Int8Kernel<DATALAYOUT(kNHWC)> {
 protected:
  void Plan(ChannelWindow::Kind kind, const Tensor& x, const Window& window, const float* weights) {
    job_ = {kind, x.dims()[0], x.dims()[1], window, weights};
    RequestScratch(QuantizedWindowScratch(job_, workers().size()));
  }
  void Slide(const QuantizedIn& x, ScalingReader scaling, const QuantizedOut& out) {
    QuantizedWindow(job_, x, scaling, out, scratch<std::byte>(), workers());
  }

 private:
  ChannelWindow job_;
};

class QuantizedDepthwise : public ChannelWindowKernel {
 public:
  void PrepareForRun() override {
    const auto& p = Param<QuantizedConvParam>();
    weights_ = Share([&] {
      std::vector<float> packed(RoundUp(p.filters, kPairLanes) * p.depth);
      int16_t taps[kMaxExactTaps];
      for (int64_t filter = 0; filter < p.filters; ++filter) {
        ReadFilter(p, filter, taps);
        const int64_t lane = filter % kPairLanes;
        for (int64_t tap = 0; tap < p.depth; ++tap) {
          packed[(filter - lane) * p.depth + tap * kPairLanes + lane] = taps[tap];
        }
      }
      return packed;
    });
  }

  void ReInitWhenNeeded() override {
    const auto& p = Param<QuantizedConvParam>();
    Plan(ChannelWindow::Kind::kWeighted, *p.X, p.window, weights_->data());
  }

  void Run() override {
    const auto& p = Param<QuantizedConvParam>();
    Slide(InOf(*p.X, p.x), ScalingOf(p), ResultOf(p));
  }

 private:
  std::shared_ptr<const std::vector<float>> weights_;
};

bool IsMaxPool(const QuantizedPoolParam& p) { return p.kind == QuantizedPoolParam::Kind::kMax; }

class QuantizedPool : public ChannelWindowKernel {
 public:
  void ReInitWhenNeeded() override {
    const auto& p = Param<QuantizedPoolParam>();
    Plan(IsMaxPool(p) ? ChannelWindow::Kind::kMax : ChannelWindow::Kind::kSum, *p.X, p.window,
         nullptr);
  }

  void Run() override {
    const auto& p = Param<QuantizedPoolParam>();
    const int64_t divisor = IsMaxPool(p) ? 1 : p.window.kernel.production();
    const FilterScaling scaling = {p.x.scale() / static_cast<double>(divisor), 0};
    Slide(InOf(*p.X, p.x), [&](int64_t) { return scaling; }, OutOf(*p.Out, p.out));
  }
};

bool HasEvenWindows(const QuantizedPoolParam& p) {
  if (p.window.rank() > 2 || p.uneven || !IsCompact(p.window)) return false;
  if (IsMaxPool(p)) return p.x.Scale == nullptr || (p.x.Scale->is_constant() && p.x.scale() > 0);
  for (size_t axis = 0; axis < p.window.rank(); ++axis) {
    for (const int64_t o : {int64_t{0}, p.window.output[axis] - 1}) {
      if (p.SpanOf(axis, o).divisor != p.window.kernel[axis]) return false;
    }
  }
  return p.window.kernel.production() <= kMaxExactTerms;
}

void OnlyByteDepthwise(KernelBuilder& builder) {
  builder.Packs("W")
      .When("constant weights", HasPackableWeights<QuantizedConvParam>)
      .When("one filter of at most 256 taps for each channel, and one or two spatial axes",
            [](const QuantizedConvParam& p) {
              return p.group == p.filters && p.W->dims()[1] == 1 && p.depth <= kMaxExactTaps &&
                     p.window.rank() <= 2 && IsCompact(p.window);
            })
      .Cost([](const QuantizedConvParam& p) { return p.Flops() / (kLanes * 2.5); });
}

}  // namespace

REGISTER_SIMD_KERNEL(quantized_conv, kInt8, kNHWC, QuantizedDepthwise, depthwise)
    .With(OnlyByteDepthwise)
    .Finalize();
REGISTER_SIMD_KERNEL(integer_conv, kInt8, kNHWC, QuantizedDepthwise, depthwise)
    .With(OnlyByteDepthwise)
    .Finalize();
REGISTER_SIMD_KERNEL(quantized_pool, kInt8, kNHWC, QuantizedPool, bytes)
    .BindInput("X", {Place{TARGET(LITE_ISA_TARGET), PRECISION(kAny), DATALAYOUT(kNHWC)}})
    .BindOutput("Out", {Place{TARGET(LITE_ISA_TARGET), PRECISION(kAny), DATALAYOUT(kNHWC)}})
    .When("windows of one size, over one or two spatial axes", HasEvenWindows)
    .Cost([](const QuantizedPoolParam& p) { return p.Flops() / kLanes; })
    .Finalize();

}  // namespace lite::simd::inline LITE_ISA
