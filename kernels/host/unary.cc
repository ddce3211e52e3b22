#include "operators/unary.h"

#include <cmath>
#include <type_traits>

#include "kernels/host/arithmetic.h"
#include "kernels/host/elements.h"
#include "lite/core/op_registry.h"
#include "lite/core/visit_type.h"

namespace lite::kernels::host {
namespace {

using operators::UnaryParam;

constexpr PrecisionSet kInvertibleTypes = kIntegerTypes | SetOf(PRECISION(kBool));

template <class T>
T Negated(T x) {
  if constexpr (std::is_integral_v<T>) return kMinus(T{}, x);
  return static_cast<T>(-x);
}

template <class T>
T Magnitude(T x) {
  if constexpr (std::is_floating_point_v<T>) return std::fabs(x);
  return IsNegative(x) ? Negated(x) : x;
}

template <class T>
T Inverted(T x) {
  if constexpr (std::is_same_v<T, bool>) {
    return !x;
  } else {
    return static_cast<T>(~x);
  }
}

template <class T>
T SignOf(T x) {
  return x > 0 ? T{1} : IsNegative(x) ? static_cast<T>(-1) : x;
}

// This form cannot overflow.
template <class T>
T Softplus(T x) {
  return kGreatest(x, T{}) + std::log1p(std::exp(-std::fabs(x)));
}

// Only the loop is compiled for each operator and type.
class ElementwiseKernel : public AnyTypeKernel {
 protected:
  using Loop = void (*)(void* out, const void* x, int64_t count, float alpha, float beta);

  [[gnu::noinline]] void RunLoop(Loop loop) {
    constexpr int64_t kCostOfACall = 8;
    const auto& p = Param<UnaryParam>();
    const Destination out = MutableElementsOf(*p.Out);
    const Source x = ElementsOf(*p.X);
    workers().ForRanges(p.X->numel(), kCostOfACall, [&](int64_t begin, int64_t end, int) {
      loop((out + begin).data, (x + begin).data, end - begin, p.alpha, p.beta);
    });
  }
};

template <const auto& kFunction, PrecisionSet kTypes>
class HostUnary : public ElementwiseKernel {
 public:
  void Run() override {
    Loop loop = nullptr;
    VisitType<kTypes>(Param<UnaryParam>().X->precision(), [&]<class T>() { loop = Apply<T>; });
    RunLoop(loop);
  }

 private:
  template <class T>
  static void Apply(void* out, const void* x, int64_t count, float alpha, float beta) {
    using Result =
        std::conditional_t<std::is_same_v<decltype(kFunction(T{}, 0, 0)), bool>, bool, T>;
    for (int64_t i = 0; i < count; ++i) {
      static_cast<Result*>(out)[i] =
          static_cast<Result>(kFunction(static_cast<const T*>(x)[i], alpha, beta));
    }
  }
};

// `formula` is an expression in x, alpha and beta.
#define LITE_HOST_UNARY(op, types, formula)                                         \
  constexpr auto kUnary_##op = [](auto x, [[maybe_unused]] float alpha,             \
                                  [[maybe_unused]] float beta) { return formula; }; \
  using HostUnary_##op = HostUnary<kUnary_##op, types>;                             \
  REGISTER_LITE_KERNEL(op, kHost, kAny, kNCHW, HostUnary_##op, def)                 \
      .Precisions(types)                                                            \
      .InPlace()                                                                    \
      .Finalize()

LITE_HOST_UNARY(abs, kNumberTypes, Magnitude(x));
LITE_HOST_UNARY(neg, kNumberTypes, Negated(x));
LITE_HOST_UNARY(sign, kNumberTypes, SignOf(x));
LITE_HOST_UNARY(bit_not, kInvertibleTypes, Inverted(x));
LITE_HOST_UNARY(ceil, kFloatTypes, std::ceil(x));
LITE_HOST_UNARY(floor, kFloatTypes, std::floor(x));
LITE_HOST_UNARY(round, kFloatTypes, std::rint(x));
LITE_HOST_UNARY(reciprocal, kFloatTypes, 1 / x);
LITE_HOST_UNARY(sqrt, kFloatTypes, std::sqrt(x));
LITE_HOST_UNARY(exp, kFloatTypes, std::exp(x));
LITE_HOST_UNARY(log, kFloatTypes, std::log(x));
LITE_HOST_UNARY(expm1, kFloatTypes, std::expm1(x));
LITE_HOST_UNARY(log1p, kFloatTypes, std::log1p(x));
LITE_HOST_UNARY(erf, kFloatTypes, std::erf(x));
LITE_HOST_UNARY(sin, kFloatTypes, std::sin(x));
LITE_HOST_UNARY(cos, kFloatTypes, std::cos(x));
LITE_HOST_UNARY(tan, kFloatTypes, std::tan(x));
LITE_HOST_UNARY(asin, kFloatTypes, std::asin(x));
LITE_HOST_UNARY(acos, kFloatTypes, std::acos(x));
LITE_HOST_UNARY(atan, kFloatTypes, std::atan(x));
LITE_HOST_UNARY(sinh, kFloatTypes, std::sinh(x));
LITE_HOST_UNARY(cosh, kFloatTypes, std::cosh(x));
LITE_HOST_UNARY(asinh, kFloatTypes, std::asinh(x));
LITE_HOST_UNARY(acosh, kFloatTypes, std::acosh(x));
LITE_HOST_UNARY(atanh, kFloatTypes, std::atanh(x));
LITE_HOST_UNARY(softplus, kFloatTypes, Softplus(x));
LITE_HOST_UNARY(softsign, kFloatTypes, x / (1 + std::fabs(x)));
LITE_HOST_UNARY(mish, kFloatTypes, (x * std::tanh(Softplus(x))));
LITE_HOST_UNARY(elu, kFloatTypes, (beta * (x < 0 ? alpha * std::expm1(x) : x)));
LITE_HOST_UNARY(celu, kFloatTypes, x < 0 ? alpha * std::expm1(x / alpha) : x);
LITE_HOST_UNARY(thresholded_relu, kFloatTypes, x > alpha ? x : 0);
LITE_HOST_UNARY(shrink, kFloatTypes, x<-alpha ? x + beta : x> alpha ? x - beta : 0);
LITE_HOST_UNARY(is_nan, kFloatTypes, std::isnan(x));
LITE_HOST_UNARY(is_inf, kFloatTypes, std::isinf(x) && (x > 0 ? alpha : beta) != 0);

}  // namespace
}  // namespace lite::kernels::host
