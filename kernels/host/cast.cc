#include "operators/cast.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "kernels/host/elements.h"
#include "kernels/host/epilogue.h"
#include "kernels/host/numbers.h"
#include "lite/core/op_registry.h"
#include "lite/core/visit_type.h"
#include "operators/checks.h"

namespace lite::kernels::host {
namespace {

constexpr PrecisionSet kCastTypes = kAllTypes | SetOf(PRECISION(kBF16));

template <class To, class From>
To Converted(From value) {
  if constexpr (std::is_class_v<From>) {
    return Converted<To>(static_cast<float>(value));
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && !std::is_same_v<To, bool>) {
    return Narrow<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

// ONNX's rule for 4 bits: round to the nearest, with ties to even, and drop the higher bits.
void RoundToNibbles(const Tensor& x, Tensor& out) {
  const Reader<double> from(&x);
  const Writer<int64_t> to(&out);
  for (int64_t i = 0; i < x.numel(); ++i) {
    to.Set(i, std::isfinite(from[i]) ? static_cast<int64_t>(std::fmod(std::rint(from[i]), 16)) : 0);
  }
}

class HostCast : public AnyTypeKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::CastParam>();
    if ((SetOf(p.X->precision(), p.Out->precision()) & kFourBitTypes) != 0) {
      if (operators::IsReal(p.X->precision())) return RoundToNibbles(*p.X, *p.Out);
      return VisitWide(p.X->precision(), [&]<class Wide>() {
        const Reader<Wide> from(p.X);
        const Writer<Wide> to(p.Out);
        for (int64_t i = 0; i < p.X->numel(); ++i) to.Set(i, from[i]);
      });
    }
    const Destination out = MutableElementsOf(*p.Out);
    const Source x = ElementsOf(*p.X);
    const PrecisionType from = p.keeps_bits ? p.Out->precision() : p.X->precision();
    workers().ForRanges(p.X->numel(), 1, [&](int64_t begin, int64_t end, int) {
      CastElements((out + begin).data, p.Out->precision(), (x + begin).data, from, end - begin);
    });
  }
};

REGISTER_LITE_KERNEL(cast, kHost, kAny, kNCHW, HostCast, def)
    .Precisions(kCastTypes | kFourBitTypes)
    .Finalize();
REGISTER_LITE_KERNEL(bit_cast, kHost, kAny, kNCHW, HostCast, def).Precisions(kCastTypes).Finalize();

}  // namespace

void CastElements(void* to, PrecisionType to_type, const void* from, PrecisionType from_type,
                  int64_t count) {
  if (to_type == from_type) {
    std::memcpy(to, from, count * SizeOf(to_type));
    return;
  }
  VisitType<kCastTypes>(from_type, [&]<class From>() {
    VisitType<kCastTypes & ~SetOf(kPrecisionOf<From>)>(to_type, [&]<class To>() {
      const auto* first = static_cast<const From*>(from);
      std::transform(first, first + count, static_cast<To*>(to),
                     [](From value) { return Converted<To>(value); });
    });
  });
}

}  // namespace lite::kernels::host
