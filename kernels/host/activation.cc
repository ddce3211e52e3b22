#include "operators/activation.h"

#include <algorithm>
#include <type_traits>

#include "kernels/host/epilogue.h"
#include "lite/core/op_registry.h"
#include "lite/core/visit_type.h"

namespace lite::kernels::host {
namespace {

class HostActivation : public KernelLite<TARGET(kHost), PRECISION(kAny)> {
 public:
  void Run() override {
    const auto& p = Param<operators::ActivationParam>();
    VisitType<kNumberTypes>(p.X->precision(), [&]<class T>() {
      std::ranges::transform(p.X->values<T>(), p.Out->mutable_data<T>(), [&](T x) {
        const double y = p.act(static_cast<double>(x));
        // A 64-bit integer that passes unchanged keeps the digits that a double lacks.
        return std::is_integral_v<T> && y == static_cast<double>(x) ? x : Narrow<T>(y);
      });
    });
  }
};

#define LITE_HOST_ACTIVATION(op)                                    \
  REGISTER_LITE_KERNEL(op, kHost, kAny, kNCHW, HostActivation, def) \
      .Precisions(kNumberTypes)                                     \
      .InPlace()                                                    \
      .Finalize()
LITE_FOR_EACH_ACTIVATION(LITE_HOST_ACTIVATION);

}  // namespace
}  // namespace lite::kernels::host
