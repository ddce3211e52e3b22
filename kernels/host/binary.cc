#include "operators/binary.h"

#include <cmath>
#include <type_traits>

#include "kernels/host/arithmetic.h"
#include "kernels/host/elements.h"
#include "kernels/host/epilogue.h"
#include "lite/core/op_registry.h"
#include "lite/core/visit_type.h"

namespace lite::kernels::host {
namespace {

using operators::BinaryParam;

constexpr PrecisionSet kBitTypes = kIntegerTypes | SetOf(PRECISION(kBool));
constexpr PrecisionSet kEqualityTypes = kNumberTypes | SetOf(PRECISION(kBool));

// Whether integer division needs care: the lowest value divided by -1 overflows.
template <class T>
bool DividesByMinusOne(T y) {
  LITE_ENSURE(y != 0, "an integer is divided by zero");
  return IsNegative(y) && y == static_cast<T>(-1);
}

constexpr auto kQuotient = []<class T>(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    if (DividesByMinusOne(y)) return kMinus(T{}, x);
  }
  return static_cast<T>(x / y);
};
constexpr auto kRemainder = []<class T>(T x, T y) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(DividesByMinusOne(y) ? 0 : x % y);
  } else {
    return std::fmod(x, y);
  }
};
constexpr auto kModulo = []<class T>(T x, T y) {
  const T rest = kRemainder(x, y);
  if constexpr (std::is_floating_point_v<T>) {
    if (rest == 0) return std::copysign(rest, y);
  }
  return rest != 0 && IsNegative(rest) != IsNegative(y) ? kPlus(rest, y) : rest;
};
constexpr auto kSloped = []<class T>(T x, T slope) { return IsNegative(x) ? kTimes(x, slope) : x; };
constexpr auto kBothBits = []<class T>(T x, T y) { return static_cast<T>(x & y); };
constexpr auto kEitherBits = []<class T>(T x, T y) { return static_cast<T>(x | y); };
constexpr auto kDifferentBits = []<class T>(T x, T y) { return static_cast<T>(x ^ y); };
// A shift that is negative, or as wide as the type, leaves only what fills the vacated bits.
constexpr auto kShiftedLeft = []<class T>(T x, T y) {
  return static_cast<T>(static_cast<uint64_t>(y) < 8 * sizeof(T) ? static_cast<uint64_t>(x) << y
                                                                 : 0);
};
constexpr auto kShiftedRight = []<class T>(T x, T y) {
  if (static_cast<uint64_t>(y) < 8 * sizeof(T)) return static_cast<T>(x >> y);
  return static_cast<T>(IsNegative(x) ? -1 : 0);
};
constexpr auto kIsEqual = [](auto x, auto y) { return x == y; };
constexpr auto kIsLess = [](auto x, auto y) { return x < y; };
constexpr auto kIsAtMost = [](auto x, auto y) { return x <= y; };
constexpr auto kIsGreater = [](auto x, auto y) { return x > y; };
constexpr auto kIsAtLeast = [](auto x, auto y) { return x >= y; };

// Walks Out, X and Y together. Only the loop over one row is compiled for each operator and type.
class BroadcastKernel : public AnyTypeKernel {
 public:
  void ReInitWhenNeeded() override {
    const auto& p = Param<BinaryParam>();
    loop_ = StridedLoop(p.Out->dims(), {p.Out->strides(), p.x_strides, p.y_strides});
  }

 protected:
  using RowFunction = void (*)(void* out, const void* x, int64_t x_step, const void* y,
                               int64_t y_step, int64_t count);

  template <const auto& kFunction, class X, class Y = X>
  static void Row(void* out, const void* x, int64_t x_step, const void* y, int64_t y_step,
                  int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      const auto result =
          kFunction(static_cast<const X*>(x)[i * x_step], static_cast<const Y*>(y)[i * y_step]);
      static_cast<std::remove_const_t<decltype(result)>*>(out)[i] = result;
    }
  }

  [[gnu::noinline]] void RunRows(RowFunction function, Source y) {
    const auto& p = Param<BinaryParam>();
    const Destination out = MutableElementsOf(*p.Out);
    const Source x = ElementsOf(*p.X);
    workers().ForRanges(loop_.count(), 1, [&](int64_t begin, int64_t end, int) {
      for (StridedLoop::Rows row(loop_, begin, end); row.Next();) {
        function((out + row.offset(0)).data, (x + row.offset(1)).data, loop_.step(1),
                 (y + row.offset(2)).data, loop_.step(2), row.size());
      }
    });
  }

 private:
  StridedLoop loop_;
};

template <const auto& kFunction, PrecisionSet kTypes>
class HostBinary : public BroadcastKernel {
 public:
  void Run() override {
    const auto& p = Param<BinaryParam>();
    RowFunction function = nullptr;
    VisitType<kTypes>(p.X->precision(), [&]<class T>() { function = Row<kFunction, T>; });
    RunRows(function, ElementsOf(*p.Y));
  }
};

constexpr auto kPower = []<class T>(T base, double exponent) {
  if (exponent == 2) return kTimes(base, base);
  if (exponent == 3) return kTimes(base, kTimes(base, base));
  if constexpr (std::is_integral_v<T>) {
    // By squaring, since a double lacks the digits.
    if (exponent >= 0 && exponent < 0x1p63 && exponent == std::floor(exponent)) {
      T result = 1;
      for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
        if ((bits & 1) != 0) result = kTimes(result, base);
        base = kTimes(base, base);
      }
      return result;
    }
  }
  return Narrow<T>(std::pow(static_cast<double>(base), exponent));
};

// The exponents may have any type, so they are widened to double first.
class HostPow : public BroadcastKernel {
 public:
  void ReInitWhenNeeded() override {
    BroadcastKernel::ReInitWhenNeeded();
    RequestScratch(Param<BinaryParam>().Y->numel() * int64_t{sizeof(double)});
  }

  void Run() override {
    const auto& p = Param<BinaryParam>();
    CastElements(scratch<double>(), PRECISION(kFP64), p.Y->raw_data(), p.Y->precision(),
                 p.Y->numel());
    RowFunction function = nullptr;
    VisitType<kNumberTypes>(p.X->precision(),
                            [&]<class T>() { function = Row<kPower, T, double>; });
    RunRows(function, {scratch<std::byte>(), sizeof(double)});
  }
};

REGISTER_LITE_KERNEL(pow, kHost, kAny, kNCHW, HostPow, def)
    .Precisions(kNumberTypes)
    .InPlace()
    .Finalize();

#define LITE_HOST_BINARY(op, function, types)                        \
  using HostBinary_##op = HostBinary<function, types>;               \
  REGISTER_LITE_KERNEL(op, kHost, kAny, kNCHW, HostBinary_##op, def) \
      .Precisions(types)                                             \
      .InPlace()                                                     \
      .Finalize()

LITE_HOST_BINARY(add, kPlus, kNumberTypes);
LITE_HOST_BINARY(sub, kMinus, kNumberTypes);
LITE_HOST_BINARY(mul, kTimes, kNumberTypes);
LITE_HOST_BINARY(div, kQuotient, kNumberTypes);
LITE_HOST_BINARY(max, kGreatest, kNumberTypes);
LITE_HOST_BINARY(min, kLeast, kNumberTypes);
LITE_HOST_BINARY(prelu, kSloped, kNumberTypes);
LITE_HOST_BINARY(mod, kModulo, kNumberTypes);
LITE_HOST_BINARY(fmod, kRemainder, kNumberTypes);
LITE_HOST_BINARY(bit_and, kBothBits, kBitTypes);
LITE_HOST_BINARY(bit_or, kEitherBits, kBitTypes);
LITE_HOST_BINARY(bit_xor, kDifferentBits, kBitTypes);
LITE_HOST_BINARY(shift_left, kShiftedLeft, kIntegerTypes);
LITE_HOST_BINARY(shift_right, kShiftedRight, kIntegerTypes);
LITE_HOST_BINARY(equal, kIsEqual, kEqualityTypes);
LITE_HOST_BINARY(less, kIsLess, kNumberTypes);
LITE_HOST_BINARY(less_equal, kIsAtMost, kNumberTypes);
LITE_HOST_BINARY(greater, kIsGreater, kNumberTypes);
LITE_HOST_BINARY(greater_equal, kIsAtLeast, kNumberTypes);

}  // namespace
}  // namespace lite::kernels::host
