// Elementwise operators that give or take other types than float, and a few rarer ones on floats.

#include "backends/simd/element_rows.h"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "backends/host/strided.h"
#include "kernels/simd/any_type.h"
#include "operators/binary.h"
#include "operators/cast.h"
#include "operators/select.h"
#include "operators/unary.h"

namespace lite::simd::inline LITE_ISA {
namespace {

using backends::host::StridedLoop;

// The loop's operands are `out` and then the inputs, whose elements have `bytes` each. An input
// that is broadcast along a row is repeated in a buffer, so one row function serves every form.
void RunElementRows(ElementRow function, const StridedLoop& loop, Tensor& out,
                    std::initializer_list<const void*> inputs, int64_t bytes, Workers& workers) {
  const int64_t cost = function == PowRow ? 16 : 1;
  constexpr int kMostInputs = StridedLoop::kMaxOperands - 1;
  std::byte* const to = MutableElementAt(out);
  const int64_t out_bytes = ElementBytes(out);
  workers.ForRanges(loop.count(), cost, [&](int64_t begin, int64_t end, int) {
    alignas(64) std::byte repeated[kMostInputs][kLongestElementRow * sizeof(int64_t)];
    for (StridedLoop::Rows row(loop, begin, end); row.Next();) {
      for (int64_t done = 0; done < row.size(); done += kLongestElementRow) {
        const int64_t count = std::min(kLongestElementRow, row.size() - done);
        std::array<const void*, kMostInputs> in{};
        for (int k = 0; k < std::ssize(inputs); ++k) {
          const auto* first =
              static_cast<const std::byte*>(inputs.begin()[k]) + row.offset(k + 1) * bytes;
          const bool broadcast = loop.step(k + 1) == 0;
          if (broadcast && done == 0)
            backends::host::CopyRow(repeated[k], 1, first, 0, count, bytes);
          in[k] = broadcast ? repeated[k] : first + done * bytes;
        }
        function(to + (row.offset(0) + done) * out_bytes, in.data(), count);
      }
    }
  });
}

// Out = function(X, scalars...)
void RunOverX(ElementRow function, const Tensor& x, Tensor& out, Workers& workers,
              const void* second = nullptr, const void* third = nullptr) {
  StridedLoop loop;
  loop.AddAxis(x.numel(), {1, 1});
  const void* data = x.raw_data();
  if (third != nullptr)
    return RunElementRows(function, loop, out, {data, second, third}, ElementBytes(x), workers);
  if (second != nullptr)
    return RunElementRows(function, loop, out, {data, second}, ElementBytes(x), workers);
  RunElementRows(function, loop, out, {data}, ElementBytes(x), workers);
}

class RowCast final : public AnyTypeSimdKernel {
 public:
  static ElementRow RowFor(const operators::CastParam& p) {
    return CastRowOf(p.X->precision(), p.Out->precision());
  }

  void Run() override {
    const auto& p = Param<operators::CastParam>();
    RunOverX(RowFor(p), *p.X, *p.Out, workers());
  }
};

class RowClip final : public AnyTypeSimdKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::ClipParam>();
    const ElementFunction function = p.Max == nullptr   ? ElementFunction::kMax
                                     : p.Min == nullptr ? ElementFunction::kMin
                                                        : ElementFunction::kClip;
    const bool both = function == ElementFunction::kClip;
    RunOverX(ElementRowOf(function, p.X->precision()), *p.X, *p.Out, workers(),
             (p.Min != nullptr ? p.Min : p.Max)->raw_data(), both ? p.Max->raw_data() : nullptr);
  }
};

template <ElementFunction kFunction>
class RowUnary final : public AnyTypeSimdKernel {
 public:
  void Run() override {
    const auto& p = Param<operators::UnaryParam>();
    RunOverX(ElementRowOf(kFunction, p.X->precision()), *p.X, *p.Out, workers(),
             kFunction == ElementFunction::kKeepAbove ? &p.alpha : nullptr);
  }
};

void RunBinaryRows(ElementFunction function, const operators::BinaryParam& p, Workers& workers) {
  using enum operators::BinaryParam::Kind;
  if (p.kind == kPow && p.Y->numel() == 1) {
    if (*p.Y->data<float>() == 2) function = ElementFunction::kSquare;
    if (*p.Y->data<float>() == 3) function = ElementFunction::kCube;
  }
  if (p.kind == kDiv) {
    const auto divisors = p.Y->values<int32_t>();
    LITE_ENSURE(std::ranges::find(divisors, 0) == divisors.end(), "an integer is divided by zero");
  }
  // x > y is y < x.
  const bool swaps = p.kind == kGreater || p.kind == kGreaterEqual;
  const StridedLoop loop(p.Out->dims(), {p.Out->strides(), swaps ? p.y_strides : p.x_strides,
                                         swaps ? p.x_strides : p.y_strides});
  RunElementRows(ElementRowOf(function, p.X->precision()), loop, *p.Out,
                 {(swaps ? p.Y : p.X)->raw_data(), (swaps ? p.X : p.Y)->raw_data()},
                 ElementBytes(*p.X), workers);
}

template <ElementFunction kFunction>
class RowBinary final : public AnyTypeSimdKernel {
 public:
  void Run() override { RunBinaryRows(kFunction, Param<operators::BinaryParam>(), workers()); }
};

constexpr PrecisionSet kRowFloats = SetOf(PRECISION(kFloat));
constexpr PrecisionSet kRowSigned = SetOf(PRECISION(kInt32), PRECISION(kInt64));
constexpr PrecisionSet kRowIntegers = kRowSigned | SetOf(PRECISION(kUInt8));
constexpr PrecisionSet kRowNumbers = kRowIntegers | SetOf(PRECISION(kFP64));
constexpr PrecisionSet kRowBits = kRowIntegers | SetOf(PRECISION(kBool));

REGISTER_SIMD_KERNEL(cast, kAny, kNCHW, RowCast, elements)
    .When("a common pair of types",
          [](const operators::CastParam& p) { return RowCast::RowFor(p) != nullptr; })
    .Finalize();
REGISTER_SIMD_KERNEL(clip, kAny, kNCHW, RowClip, elements)
    .Precisions(kRowFloats | kRowIntegers)
    .When("a bound",
          [](const operators::ClipParam& p) { return p.Min != nullptr || p.Max != nullptr; })
    .InPlace()
    .Finalize();

#define LITE_ELEMENT_ROWS(op, Kernel, function, types)                               \
  REGISTER_SIMD_KERNEL(op, kAny, kNCHW, Kernel<ElementFunction::function>, elements) \
      .Precisions(types)                                                             \
      .InPlace()                                                                     \
      .Finalize()
LITE_ELEMENT_ROWS(abs, RowUnary, kAbs, kRowSigned);
LITE_ELEMENT_ROWS(neg, RowUnary, kNeg, kRowSigned);
LITE_ELEMENT_ROWS(sign, RowUnary, kSign, kRowFloats | kRowSigned);
LITE_ELEMENT_ROWS(bit_not, RowUnary, kBitNot, SetOf(PRECISION(kBool), PRECISION(kInt32)));
LITE_ELEMENT_ROWS(asin, RowUnary, kAsin, kRowFloats);
LITE_ELEMENT_ROWS(acos, RowUnary, kAcos, kRowFloats);
LITE_ELEMENT_ROWS(atan, RowUnary, kAtan, kRowFloats);
LITE_ELEMENT_ROWS(thresholded_relu, RowUnary, kKeepAbove, kRowFloats);
LITE_ELEMENT_ROWS(add, RowBinary, kAdd, kRowNumbers);
LITE_ELEMENT_ROWS(sub, RowBinary, kSub, kRowNumbers);
LITE_ELEMENT_ROWS(mul, RowBinary, kMul, kRowNumbers);
LITE_ELEMENT_ROWS(div, RowBinary, kDiv, SetOf(PRECISION(kInt32)));
LITE_ELEMENT_ROWS(max, RowBinary, kMax, kRowIntegers);
LITE_ELEMENT_ROWS(min, RowBinary, kMin, kRowIntegers);
LITE_ELEMENT_ROWS(bit_and, RowBinary, kBitAnd, kRowBits);
LITE_ELEMENT_ROWS(bit_or, RowBinary, kBitOr, kRowBits);
LITE_ELEMENT_ROWS(bit_xor, RowBinary, kBitXor, kRowBits);
LITE_ELEMENT_ROWS(equal, RowBinary, kEqual, kRowFloats | kRowBits);
LITE_ELEMENT_ROWS(less, RowBinary, kLess, kRowFloats | kRowIntegers);
LITE_ELEMENT_ROWS(less_equal, RowBinary, kLessEqual, kRowFloats | kRowIntegers);
LITE_ELEMENT_ROWS(greater, RowBinary, kLess, kRowFloats | kRowIntegers);
LITE_ELEMENT_ROWS(greater_equal, RowBinary, kLessEqual, kRowFloats | kRowIntegers);
#undef LITE_ELEMENT_ROWS

REGISTER_SIMD_KERNEL(pow, kAny, kNCHW, RowBinary<ElementFunction::kPow>, elements)
    .Precisions(kRowFloats)
    .When("float exponents",
          [](const operators::BinaryParam& p) { return p.Y->precision() == PRECISION(kFloat); })
    .InPlace()
    .Finalize();

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
