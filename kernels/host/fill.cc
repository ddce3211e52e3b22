#include "operators/fill.h"

#include "kernels/host/arithmetic.h"
#include "kernels/host/elements.h"
#include "lite/core/op_registry.h"

namespace lite::kernels::host {
namespace {

class HostConstantOfShape : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::ConstantOfShapeParam>();
    FillElements(MutableElementsOf(*p.Out), ElementsOf(p.value), p.Out->numel());
  }
};

class HostRange : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::RangeParam>();
    if ((SetOf(p.Out->precision()) & kIntegerTypes) != 0) {
      Count(p.Start->IntAt(0), p.Delta->IntAt(0), *p.Out);
    } else {
      Count(p.Start->RealAt(0), p.Delta->RealAt(0), *p.Out);
    }
  }

 private:
  template <class Wide>
  static void Count(Wide start, Wide delta, Tensor& tensor) {
    const Destination out = MutableElementsOf(tensor);
    for (int64_t i = 0; i < tensor.numel(); ++i) {
      const Wide value = kPlus(start, kTimes(static_cast<Wide>(i), delta));
      CastElements((out + i).data, tensor.precision(), &value, kPrecisionOf<Wide>, 1);
    }
  }
};

class HostOneHot : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::OneHotParam>();
    const Destination out = MutableElementsOf(*p.Out);
    const Source off = ElementsOf(*p.Values);
    const int64_t depth = p.Out->dims()[p.dim];
    const int64_t inner = p.Out->dims().count(p.dim + 1);
    FillElements(out, off, p.Out->numel());
    for (int64_t i = 0; i < p.Indices->numel(); ++i) {
      const int64_t index = p.Indices->IntAt(i);
      if (index < -depth || index >= depth) continue;
      const int64_t position = index < 0 ? index + depth : index;
      CopyElements(out + ((i / inner * depth + position) * inner + i % inner), off + 1, 1);
    }
  }
};

REGISTER_LITE_KERNEL(constant_of_shape, kHost, kAny, kNCHW, HostConstantOfShape, def).Finalize();
REGISTER_LITE_KERNEL(range, kHost, kAny, kNCHW, HostRange, def)
    .Precisions(kAllTypes | SetOf(PRECISION(kBF16)))
    .Finalize();
REGISTER_LITE_KERNEL(one_hot, kHost, kAny, kNCHW, HostOneHot, def).Finalize();

}  // namespace
}  // namespace lite::kernels::host
