// 8-bit convolution, matrix products and pooling.

#include <algorithm>
#include <memory>
#include <type_traits>
#include <vector>

#include "backends/simd/integer_conv.h"
#include "backends/simd/quantized_window.h"
#include "kernels/simd/quantized.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::QuantizedConvParam;
using operators::QuantizedMatMulParam;
using operators::QuantizedPoolParam;
using operators::QuantizedProduct;

// A filter's weights less their zero point. `columns`: the filters are the columns of W.
void ReadFilter(const QuantizedProduct& p, bool columns, int64_t filter, int16_t* to) {
  // Flipping the top bit makes an int8 the uint8 that is 128 more.
  const int flip = p.W->precision() == PRECISION(kInt8) ? 128 : 0;
  const int zero = p.w.zero(filter) + flip;
  const int64_t step = columns ? p.filters : 1;
  const auto* from =
      static_cast<const uint8_t*>(p.W->raw_data()) + filter * (columns ? 1 : p.depth);
  for (int64_t k = 0; k < p.depth; ++k)
    to[k] = static_cast<int16_t>((from[k * step] ^ flip) - zero);
}

auto ScalingOf(const QuantizedProduct& p) {
  const bool each = p.w.Scale != nullptr && p.w.Scale->numel() > 1;
  return
      [x = double{p.x.scale()}, w = p.w.scale(), each = each ? p.w.Scale->data<float>() : nullptr,
       bias = p.Bias != nullptr ? p.Bias->data<float>() : nullptr](int64_t filter) {
        return FilterScaling{x * (each != nullptr ? each[filter] : w),
                             bias != nullptr ? bias[filter] : 0};
      };
}

template <class P>
bool HasPackableWeights(const P& p) {
  return p.W->is_constant() && (p.w.Zero == nullptr || p.w.Zero->is_constant()) &&
         p.W->numel() > 0 && p.depth <= kMaxIntegerDepth;
}

template <class P>
bool HasSymmetricWeights(const P& p) {
  const int middle = p.W->precision() == PRECISION(kInt8) ? 0 : 128;
  for (int64_t i = 0; HasPackableWeights(p) && i < p.filters; ++i) {
    if (p.w.zero(i) != middle) return false;
  }
  return true;
}

// Whether a padded copy of the input is not many times the work.
bool IsCompact(const Window& window) {
  double padded = 1;
  double used = 1;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    padded *= static_cast<double>(window.input[axis]) +
              static_cast<double>(window.pad_begin[axis]) +
              static_cast<double>(window.pad_end[axis]) + static_cast<double>(window.stride[axis]);
    used *= static_cast<double>(window.input[axis] + window.output[axis]);
  }
  return padded <= 16 * used + (1 << 16);
}

IntegerConvShape ShapeOf(const QuantizedConvParam& p) {
  return {p.X->dims()[0], p.group, p.W->dims()[1], p.filters / p.group, p.window};
}

IntegerConvShape ShapeOf(const QuantizedMatMulParam& p) {
  return {p.X->numel() / p.depth, 1, p.depth, p.filters, {}};
}

template <class P, DataLayoutType kLayout, DotKind kKind>
class IntegerProduct : public Int8Kernel<kLayout> {
 public:
  void PrepareForRun() override {
    const P& p = this->template Param<P>();
    bool columns = false;
    if constexpr (std::is_same_v<P, QuantizedMatMulParam>) columns = !p.transpose_y;
    weights_ = this->Share([&] {
      return PackIntegerWeights(kKind, ShapeOf(p), [&](int64_t filter, int16_t* to) {
        ReadFilter(p, columns, filter, to);
      });
    });
  }

  void ReInitWhenNeeded() override {
    shape_ = ShapeOf(this->template Param<P>());
    this->RequestScratch(IntegerConvScratch(kKind, shape_, this->workers().size()));
  }

  void Run() override {
    const P& p = this->template Param<P>();
    IntegerConv(shape_, InOf(*p.X, p.x), *weights_, ScalingOf(p), OutOf(*p.Out, p.out, p.act),
                this->template scratch<std::byte>(), this->workers());
  }

  static void Configure(KernelBuilder& builder) {
    builder.Packs("W").When("constant weights, at most 32768 to a sum", HasPackableWeights<P>);
    if (kKind != DotKind::kWide) builder.When("symmetric weights", HasSymmetricWeights<P>);
    if constexpr (std::is_same_v<P, QuantizedConvParam>) {
      builder.When("moderate padding", [](const P& p) { return IsCompact(p.window); });
    }
    builder.Cost([](const P& p) {
      const int64_t filters = std::max<int64_t>(ShapeOf(p).filters, 1);
      const double waste =
          static_cast<double>(RoundUp(filters, kLanes)) / static_cast<double>(filters);
      return p.Flops() * waste / (kLanes * (8 << static_cast<int>(kKind)));
    });
  }

 private:
  std::shared_ptr<const IntegerWeights> weights_;
  IntegerConvShape shape_;
};

template <DotKind kKind>
using IntegerConvKernel = IntegerProduct<QuantizedConvParam, DATALAYOUT(kNHWC), kKind>;
template <DotKind kKind>
using IntegerMatMulKernel = IntegerProduct<QuantizedMatMulParam, DATALAYOUT(kNCHW), kKind>;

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
        ReadFilter(p, false, filter, taps);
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
    Slide(InOf(*p.X, p.x), ScalingOf(p), OutOf(*p.Out, p.out, p.act));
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

}  // namespace

#define LITE_INTEGER_PRODUCTS(name, kind, features)                                              \
  REGISTER_SIMD_KERNEL(quantized_conv, kInt8, kNHWC, IntegerConvKernel<DotKind::kind>, name)     \
      .With(IntegerConvKernel<DotKind::kind>::Configure)                                         \
      .Requires(features)                                                                        \
      .Finalize();                                                                               \
  REGISTER_SIMD_KERNEL(quantized_matmul, kInt8, kNCHW, IntegerMatMulKernel<DotKind::kind>, name) \
      .With(IntegerMatMulKernel<DotKind::kind>::Configure)                                       \
      .Requires(features)                                                                        \
      .Finalize()

LITE_INTEGER_PRODUCTS(wide, kWide, 0U);
#ifdef LITE_HAS_BYTE_DOT
LITE_INTEGER_PRODUCTS(dot, kByte, LITE_HAS_BYTE_DOT);
#endif
#ifdef LITE_HAS_MATRIX_DOT
LITE_INTEGER_PRODUCTS(i8mm, kMatrix, LITE_HAS_MATRIX_DOT);
#endif

REGISTER_SIMD_KERNEL(quantized_conv, kInt8, kNHWC, QuantizedDepthwise, depthwise)
    .Packs("W")
    .When("constant weights", HasPackableWeights<QuantizedConvParam>)
    .When("one filter of at most 256 taps for each channel, and one or two spatial axes",
          [](const QuantizedConvParam& p) {
            return p.group == p.filters && p.W->dims()[1] == 1 && p.depth <= kMaxExactTaps &&
                   p.window.rank() <= 2 && IsCompact(p.window);
          })
    .Cost([](const QuantizedConvParam& p) { return p.Flops() / (kLanes * 16); })
    .Finalize();
REGISTER_SIMD_KERNEL(quantized_pool, kInt8, kNHWC, QuantizedPool, bytes)
    .BindInput("X", {Place{TARGET(LITE_ISA_TARGET), PRECISION(kAny), DATALAYOUT(kNHWC)}})
    .BindOutput("Out", {Place{TARGET(LITE_ISA_TARGET), PRECISION(kAny), DATALAYOUT(kNHWC)}})
    .When("windows of one size, over one or two spatial axes", HasEvenWindows)
    .Cost([](const QuantizedPoolParam& p) { return p.Flops() / kLanes; })
    .Finalize();

}  // namespace lite::simd::inline LITE_ISA
