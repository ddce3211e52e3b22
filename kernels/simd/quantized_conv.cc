// 8-bit convolution and matrix products.

#include <memory>
#include <type_traits>

#include "backends/simd/integer_winograd.h"
#include "kernels/simd/quantized_product.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::QuantizedConvParam;
using operators::QuantizedMatMulParam;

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
        ReadWeights(p, filter, columns ? filter : filter * p.depth, columns ? p.filters : 1,
                    p.depth, to);
      });
    });
  }

  void ReInitWhenNeeded() override {
    shape_ = ShapeOf(this->template Param<P>());
    this->RequestScratch(IntegerConvScratch(weights_->kind, shape_, this->workers().size()));
  }

  void Run() override {
    const P& p = this->template Param<P>();
    IntegerConv(shape_, InOf(*p.X, p.x), *weights_, ScalingOf(p), ResultOf(p),
                this->template scratch<std::byte>(), this->workers());
  }

  static void Configure(KernelBuilder& builder) {
    NeedsPackableWeights<kKind, P>(builder);
    if constexpr (std::is_same_v<P, QuantizedConvParam>) {
      builder.When("moderate padding", [](const P& p) { return IsCompact(p.window); });
    }
    builder.Cost([](const P& p) { return IntegerCycles(kKind, ShapeOf(p)); });
  }

 private:
  std::shared_ptr<const IntegerWeights> weights_;
  IntegerConvShape shape_;
};

template <DotKind kKind>
using IntegerConvKernel = IntegerProduct<QuantizedConvParam, DATALAYOUT(kNHWC), kKind>;
template <DotKind kKind>
using IntegerMatMulKernel = IntegerProduct<QuantizedMatMulParam, DATALAYOUT(kNCHW), kKind>;

template <int kTile>
class IntegerWinogradKernel : public Int8Kernel<DATALAYOUT(kNHWC)> {
 public:
  using P = QuantizedConvParam;

  void PrepareForRun() override {
    const P& p = Param<P>();
    weights_ = Share([&] {
      return PackIntegerWinograd(kTile, ShapeOf(p),
                                 [&](int64_t filter, int16_t* to) { ReadFilter(p, filter, to); });
    });
  }

  void ReInitWhenNeeded() override {
    shape_ = ShapeOf(Param<P>());
    RequestScratch(IntegerWinogradScratch(weights_->tile, shape_, workers().size()));
  }

  void Run() override {
    const P& p = Param<P>();
    IntegerWinograd(shape_, InOf(*p.X, p.x), *weights_, ScalingOf(p), ResultOf(p),
                    scratch<std::byte>(), workers());
  }

  static void Configure(KernelBuilder& builder) {
    NeedsPackableWeights<DotKind::kWide, P>(builder);
    builder
        .When("a 3x3 window of stride 1, without dilation",
              [](const P& p) {
                const Window& w = p.window;
                return w.kernel == DDim{3, 3} && w.stride == DDim{1, 1} && w.dilation == DDim{1, 1};
              })
        .When("one group, of two vectors of channels or more, and at most 1827",
              [](const P& p) {
                const int64_t channels = p.W->dims()[1];
                return p.group == 1 && channels >= kPairLanes && channels <= kMaxWinogradChannels;
              })
        .Cost([](const P& p) { return IntegerWinogradCycles(kTile, ShapeOf(p)); });
  }

 private:
  std::shared_ptr<const IntegerWinogradWeights> weights_;
  IntegerConvShape shape_;
};

}  // namespace

REGISTER_INTEGER_PRODUCTS(quantized_conv, kNHWC, IntegerConvKernel);
REGISTER_INTEGER_PRODUCTS(quantized_matmul, kNCHW, IntegerMatMulKernel);
REGISTER_SIMD_KERNEL(quantized_conv, kInt8, kNHWC, IntegerWinogradKernel<2>, winograd2)
    .With(IntegerWinogradKernel<2>::Configure)
    .Finalize();
REGISTER_SIMD_KERNEL(quantized_conv, kInt8, kNHWC, IntegerWinogradKernel<4>, winograd4)
    .With(IntegerWinogradKernel<4>::Configure)
    .Finalize();

REGISTER_INTEGER_PRODUCTS(integer_conv, kNHWC, IntegerConvKernel);
REGISTER_INTEGER_PRODUCTS(integer_matmul, kNCHW, IntegerMatMulKernel);
REGISTER_SIMD_KERNEL(integer_conv, kInt8, kNHWC, IntegerWinogradKernel<2>, winograd2)
    .With(IntegerWinogradKernel<2>::Configure)
    .Finalize();
REGISTER_SIMD_KERNEL(integer_conv, kInt8, kNHWC, IntegerWinogradKernel<4>, winograd4)
    .With(IntegerWinogradKernel<4>::Configure)
    .Finalize();

}  // namespace lite::simd::inline LITE_ISA
