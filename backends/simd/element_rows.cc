#include "backends/simd/element_rows.h"

#include "backends/simd/element_loop.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

using Elementwise = ElementFunction;

template <Elementwise kFunction, class T>
T OfOneElement(T x) {
  if constexpr (kFunction == Elementwise::kSquare) {
    return x * x;
  } else if constexpr (kFunction == Elementwise::kCube) {
    return x * (x * x);
  } else if constexpr (kFunction == Elementwise::kBitNot) {
    return static_cast<T>(sizeof(T) == 1 ? x ^ 1 : ~x);  // A byte stands for a bool.
  } else if constexpr (kFunction == Elementwise::kSign) {
    const T positive = x > 0 ? 1 : x;
    return x < 0 ? -1 : positive;
  } else {
    return kFunction == Elementwise::kNeg || x < 0 ? static_cast<T>(0 - static_cast<Modular<T>>(x))
                                                   : x;
  }
}

// A comparison gives a byte.
template <Elementwise kFunction, class T>
auto OfTwoElements(T x, T y) {
  using enum ElementFunction;
  using M = Modular<T>;
  if constexpr (kFunction == kAdd) return static_cast<T>(static_cast<M>(x) + static_cast<M>(y));
  if constexpr (kFunction == kSub) return static_cast<T>(static_cast<M>(x) - static_cast<M>(y));
  if constexpr (kFunction == kMul) return static_cast<T>(static_cast<M>(x) * static_cast<M>(y));
  if constexpr (kFunction == kMax || kFunction == kMin)
    return ExtremeOf < kFunction == kMax > (x, y);
  if constexpr (kFunction == kBitAnd) return static_cast<T>(x & y);
  if constexpr (kFunction == kBitOr) return static_cast<T>(x | y);
  if constexpr (kFunction == kBitXor) return static_cast<T>(x ^ y);
  if constexpr (kFunction == kEqual) return static_cast<uint8_t>(x == y);
  if constexpr (kFunction == kLess) return static_cast<uint8_t>(x < y);
  if constexpr (kFunction == kLessEqual) return static_cast<uint8_t>(x <= y);
  if constexpr (kFunction == kKeepAbove) return x > y ? x : T{0};
}

template <Elementwise kFunction, class T>
[[gnu::flatten]] void RowOfElements(void* out, const void* const* in, int64_t count) {
  const T* x = static_cast<const T*>(in[0]);
  if constexpr (kFunction < Elementwise::kAdd) {
    T* to = static_cast<T*>(out);
    ForEachElement(count, [=](int64_t i) { to[i] = OfOneElement<kFunction>(x[i]); });
  } else if constexpr (kFunction < Elementwise::kClip) {
    const T* y = static_cast<const T*>(in[1]);
    auto* to = static_cast<decltype(OfTwoElements<kFunction>(*x, *y))*>(out);
    ForEachElement(count, [=](int64_t i) { to[i] = OfTwoElements<kFunction>(x[i], y[i]); });
  } else {
    const T* low = static_cast<const T*>(in[1]);
    const T* high = static_cast<const T*>(in[2]);
    T* to = static_cast<T*>(out);
    ForEachElement(count, [=](int64_t i) {
      to[i] = ExtremeOf<false>(ExtremeOf<true>(x[i], low[i]), high[i]);
    });
  }
}

// A double has the digits to round every quotient of 32-bit integers the right way.
[[gnu::flatten]] void QuotientRow(void* out, const void* const* in, int64_t count) {
  const auto* x = static_cast<const int32_t*>(in[0]);
  const auto* y = static_cast<const int32_t*>(in[1]);
  auto* to = static_cast<int32_t*>(out);
  ForEachElement(count, [=](int64_t i) {
    // The lowest value over -1 would overflow, so that is a division by 1 and a negation.
    const int32_t negates = y[i] == -1 ? -1 : 0;
    const auto quotient = static_cast<int32_t>(static_cast<double>(x[i]) / (y[i] - 2 * negates));
    to[i] = static_cast<int32_t>(static_cast<uint32_t>(quotient ^ negates) - negates);
  });
}

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

namespace lite::simd::inline LITE_ISA {
namespace {

template <Elementwise kFunction, class... Types>
ElementRow RowAmong(PrecisionType type) {
  ElementRow row = nullptr;
  ((row = type == kPrecisionOf<Types> ? RowOfElements<kFunction, Types> : row), ...);
  return row;
}

}  // namespace

ElementRow ElementRowOf(ElementFunction function, PrecisionType type) {
  const bool is_float = type == PRECISION(kFloat);
  const PrecisionType bits = type == PRECISION(kBool) ? PRECISION(kUInt8) : type;
  switch (function) {
    using enum ElementFunction;
    case kAbs:
      return RowAmong<kAbs, int32_t, int64_t>(type);
    case kNeg:
      return RowAmong<kNeg, int32_t, int64_t>(type);
    case kSign:
      return RowAmong<kSign, float, int32_t, int64_t>(type);
    case kBitNot:
      return type == PRECISION(kUInt8) ? nullptr : RowAmong<kBitNot, uint8_t, int32_t>(bits);
    case kSquare:
      return RowAmong<kSquare, float>(type);
    case kCube:
      return RowAmong<kCube, float>(type);
    case kAsin:
      return is_float ? AsinRow : nullptr;
    case kAcos:
      return is_float ? AcosRow : nullptr;
    case kAtan:
      return is_float ? AtanRow : nullptr;
    case kAdd:
      return RowAmong<kAdd, uint8_t, int32_t, int64_t, double>(type);
    case kSub:
      return RowAmong<kSub, uint8_t, int32_t, int64_t, double>(type);
    case kMul:
      return RowAmong<kMul, uint8_t, int32_t, int64_t, double>(type);
    case kDiv:
      return type == PRECISION(kInt32) ? QuotientRow : nullptr;
    case kMax:
      return RowAmong<kMax, float, uint8_t, int32_t, int64_t>(type);
    case kMin:
      return RowAmong<kMin, float, uint8_t, int32_t, int64_t>(type);
    case kPow:
      return is_float ? PowRow : nullptr;
    case kBitAnd:
      return RowAmong<kBitAnd, uint8_t, int32_t, int64_t>(bits);
    case kBitOr:
      return RowAmong<kBitOr, uint8_t, int32_t, int64_t>(bits);
    case kBitXor:
      return RowAmong<kBitXor, uint8_t, int32_t, int64_t>(bits);
    case kEqual:
      return RowAmong<kEqual, float, uint8_t, int32_t, int64_t>(bits);
    case kLess:
      return RowAmong<kLess, float, uint8_t, int32_t, int64_t>(type);
    case kLessEqual:
      return RowAmong<kLessEqual, float, uint8_t, int32_t, int64_t>(type);
    case kKeepAbove:
      return RowAmong<kKeepAbove, float>(type);
    case kClip:
      return RowAmong<kClip, float, uint8_t, int32_t, int64_t>(type);
  }
  return nullptr;
}

}  // namespace lite::simd::inline LITE_ISA
