// The elementwise operators on 8-bit tensors, in either layout.

#include "operators/quantize.h"

#include "kernels/simd/quantized.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using operators::QuantizedAddParam;
using operators::QuantizeParam;

bool IsPerTensorBytes(const QuantizeParam& p) {
  const Tensor& bytes = p.inverse ? *p.X : *p.Out;
  return SizeOf(bytes.precision()) == 1 &&
         (p.inverse ? p.Out : p.X)->precision() == PRECISION(kFloat) &&
         (p.Scale == nullptr ||
          (p.Scale->numel() == 1 && p.Scale->precision() == PRECISION(kFloat))) &&
         (p.Zero == nullptr || (p.Zero->numel() == 1 && p.Zero->precision() == bytes.precision()));
}

class QuantizeKernel : public SimdKernel<DATALAYOUT(kAny), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<QuantizeParam>();
    const operators::Quantization coding = {p.Scale, p.Zero};
    void* out = p.Out->mutable_raw_data();
    workers().ForRanges(p.X->numel(), 1, [&](int64_t begin, int64_t end, int /*worker*/) {
      if (p.inverse) {
        Dequantize(InOf(*p.X, coding).From(begin), end - begin, static_cast<float*>(out) + begin);
      } else {
        Quantize(p.X->data<float>() + begin, end - begin, CodingOf(*p.Out, coding),
                 static_cast<uint8_t*>(out) + begin);
      }
    });
  }
};

class QuantizedAddKernel : public Int8Kernel<DATALAYOUT(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<QuantizedAddParam>();
    const QuantizedIn x = InOf(*p.X, p.x);
    const QuantizedIn y = p.adds ? InOf(*p.Y, p.y) : QuantizedIn();
    const QuantizedOut out = OutOf(*p.Out, p.out, p.act);
    workers().ForRanges(p.Out->numel(), 1, [&](int64_t begin, int64_t end, int /*worker*/) {
      QuantizedAdd(x, y, out, begin, end);
    });
  }
};

template <class P>
double ByteCycles(const P& p) {
  return 3.0 * static_cast<double>(p.Out->numel()) / kLanes;
}

void PerTensor(KernelBuilder& builder) {
  builder.When("float32, 8 bits, and one scale and zero point", IsPerTensorBytes)
      .Cost(ByteCycles<QuantizeParam>);
}

}  // namespace

REGISTER_SIMD_KERNEL(quantize, kAny, kAny, QuantizeKernel, bytes).With(PerTensor).Finalize();
REGISTER_SIMD_KERNEL(dequantize, kAny, kAny, QuantizeKernel, bytes).With(PerTensor).Finalize();
REGISTER_SIMD_KERNEL(quantized_add, kInt8, kAny, QuantizedAddKernel, bytes)
    .When("operands of one shape",
          [](const QuantizedAddParam& p) { return p.X->dims() == p.Y->dims(); })
    .Cost(ByteCycles<QuantizedAddParam>)
    .Finalize();
REGISTER_SIMD_KERNEL(requantize, kInt8, kAny, QuantizedAddKernel, bytes)
    .Cost(ByteCycles<QuantizedAddParam>)
    .Finalize();

}  // namespace lite::simd::inline LITE_ISA
