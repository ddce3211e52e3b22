// quantize and dequantize with a scale and zero point for each channel of a row-major tensor.

#include "kernels/simd/any_type.h"
#include "kernels/simd/quantized.h"
#include "operators/quantize.h"

namespace lite::simd::inline LITE_ISA {
namespace {

class ChannelQuantize final : public AnyTypeSimdKernel {
  using P = operators::QuantizeParam;

 public:
  static void Configure(KernelBuilder& kernel) {
    kernel.When("float32, 8 bits, and a list of scales for an axis", [](const P& p) {
      const PrecisionType bytes = (p.inverse ? p.X : p.Out)->precision();
      return (bytes == PRECISION(kInt8) || bytes == PRECISION(kUInt8)) &&
             (p.inverse ? p.Out : p.X)->precision() == PRECISION(kFloat) && p.block_axis < 0 &&
             p.Scale != nullptr && p.Scale->precision() == PRECISION(kFloat) && AxisOf(p) >= 0 &&
             (p.Zero == nullptr ||
              (p.Zero->precision() == bytes && p.zero_strides == p.scale_strides));
    });
  }

  void Run() override {
    const P& p = Param<P>();
    const int64_t run = p.X->dims().count(AxisOf(p) + 1);
    const bool is_signed = (p.inverse ? p.X : p.Out)->precision() == PRECISION(kInt8);
    workers().ForRanges(p.X->numel() / run, run, [&](int64_t row, int64_t end, int) {
      for (; row < end; ++row) {
        const int64_t channel = row % p.Scale->numel();
        const Coding coding{p.Scale->data<float>()[channel],
                            p.Zero != nullptr ? static_cast<int>(p.Zero->IntAt(channel)) : 0,
                            is_signed};
        if (p.inverse) {
          Dequantize({static_cast<const uint8_t*>(p.X->raw_data()) + row * run, coding}, run,
                     p.Out->mutable_data<float>() + row * run);
        } else {
          Quantize(p.X->data<float>() + row * run, run, coding,
                   static_cast<uint8_t*>(p.Out->mutable_raw_data()) + row * run);
        }
      }
    });
  }

 private:
  // The only axis along which the scale changes, or -1. The last axis would leave runs of one.
  static int AxisOf(const P& p) {
    for (int axis = 0; axis + 1 < p.X->rank(); ++axis) {
      if (p.scale_strides[axis] != 0 && p.Scale->numel() > 1 &&
          p.X->dims()[axis] == p.Scale->numel())
        return axis;
    }
    return -1;
  }
};

REGISTER_SIMD_KERNEL(quantize, kAny, kNCHW, ChannelQuantize, channels)
    .With(ChannelQuantize::Configure)
    .Finalize();
REGISTER_SIMD_KERNEL(dequantize, kAny, kNCHW, ChannelQuantize, channels)
    .With(ChannelQuantize::Configure)
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
