// The conversions of element_rows.h. They choose with masks, since the compiler will not vectorise
// a branch that holds floating-point arithmetic.

#include <algorithm>
#include <limits>

#include "backends/simd/element_loop.h"
#include "backends/simd/element_rows.h"
#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {
namespace {

inline int32_t BitsOfFloat(float x) { return __builtin_bit_cast(int32_t, x); }
inline float FloatOfBits(int32_t bits) { return __builtin_bit_cast(float, bits); }
inline int32_t ByMask(bool condition, int32_t yes, int32_t no) {
  const int32_t mask = -static_cast<int32_t>(condition);
  return (yes & mask) | (no & ~mask);
}

constexpr int32_t kInfinityBits = 0x7f800000;
constexpr int32_t kHalfBiasGap = (127 - 15) << 23;

inline float WidenedHalf(uint16_t half) {
  const int32_t magnitude = half & 0x7fff;
  const int32_t normal =
      (magnitude << 13) + ByMask(magnitude >= 0x7c00, 2 * kHalfBiasGap, kHalfBiasGap);
  const int32_t denormal = BitsOfFloat(static_cast<float>(magnitude) * 0x1p-24F);
  return FloatOfBits(ByMask(magnitude < 0x400, denormal, normal) | ((half & 0x8000) << 16));
}

// Ties go to the even number.
inline uint16_t NarrowedToHalf(float x) {
  const int32_t magnitude = BitsOfFloat(x) & INT32_MAX;
  const int32_t normal = (magnitude - kHalfBiasGap + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  // The last bit of a float near 1/2 is worth as much as that of a denormal half.
  const int32_t denormal = BitsOfFloat(FloatOfBits(magnitude) + 0.5F) - BitsOfFloat(0.5F);
  int32_t half =
      ByMask(magnitude < BitsOfFloat(0x1p-14F), denormal, normal < 0x7c00 ? normal : 0x7c00);
  half = ByMask(magnitude > kInfinityBits, 0x7e00, half);
  return static_cast<uint16_t>(half | ((BitsOfFloat(x) >> 16) & 0x8000));
}

// To 32 or 64 bits. Rounds towards zero and saturates. NaN gives 0.
template <class To>
To SaturatedInteger(float x) {
  using Range = std::numeric_limits<To>;
  const int32_t bits = BitsOfFloat(x);
  const int32_t magnitude = bits & INT32_MAX;
  if constexpr (sizeof(To) == 8) {
    if (magnitude < BitsOfFloat(0x1p63F)) return static_cast<To>(x);
    return magnitude > kInfinityBits ? 0 : bits < 0 ? Range::min() : Range::max();
  } else {
    const bool fits = magnitude < BitsOfFloat(0x1p31F);
    const int32_t beyond = ByMask(magnitude > kInfinityBits, 0, (bits >> 31) ^ INT32_MAX);
    return ByMask(fits, static_cast<int32_t>(FloatOfBits(ByMask(fits, bits, 0))), beyond);
  }
}

// The same for a type whose every value is a float.
template <class To>
[[gnu::flatten]] void NarrowingCastRow(void* out, const void* const* in, int64_t count) {
  const Vec low = Splat(std::numeric_limits<To>::min());
  const Vec high = Splat(std::numeric_limits<To>::max());
  float clamped[kLongestElementRow];
  for (int64_t first = 0; first < count; first += kLongestElementRow) {
    const int64_t piece = std::min(kLongestElementRow, count - first);
    const auto clamp = [&](Vec x) {
      return Clamp(FromBits(Bits(x) & (Bits(Abs(x)) <= kInfinityBits)), low, high);
    };
    Map(piece, clamped, clamp, static_cast<const float*>(in[0]) + first);
    To* to = static_cast<To*>(out) + first;
    ForEachElement(piece,
                   [&](int64_t i) { to[i] = static_cast<To>(static_cast<int32_t>(clamped[i])); });
  }
}

// A uint16_t stands for a float16.
template <class From, class To>
[[gnu::flatten]] void CastRow(void* out, const void* const* in, int64_t count) {
  const auto* x = static_cast<const From*>(in[0]);
  auto* to = static_cast<std::conditional_t<std::is_same_v<To, bool>, uint8_t, To>*>(out);
  ForEachElement(count, [=](int64_t i) {
    if constexpr (std::is_same_v<To, bool>) {
      to[i] = x[i] != 0 ? 1 : 0;
    } else if constexpr (std::is_same_v<From, uint16_t>) {
      to[i] = WidenedHalf(x[i]);
    } else if constexpr (std::is_same_v<To, uint16_t>) {
      to[i] = NarrowedToHalf(x[i]);
    } else if constexpr (std::is_same_v<From, float> && std::is_integral_v<To>) {
      to[i] = SaturatedInteger<To>(x[i]);
    } else {
      to[i] = static_cast<To>(x[i]);
    }
  });
}

}  // namespace
}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END

namespace lite::simd::inline LITE_ISA {
namespace {

template <class From, class... Targets>
ElementRow CastAmong(PrecisionType to) {
  ElementRow row = nullptr;
  ((row = to == kPrecisionOf<Targets> ? CastRow<From, Targets> : row), ...);
  return row;
}

}  // namespace

ElementRow CastRowOf(PrecisionType from, PrecisionType to) {
  switch (from) {
    case PRECISION(kFloat):
      if (to == PRECISION(kFP16)) return CastRow<float, uint16_t>;
      if (to == PRECISION(kUInt8)) return NarrowingCastRow<uint8_t>;
      if (to == PRECISION(kInt8)) return NarrowingCastRow<int8_t>;
      if (to == PRECISION(kInt16)) return NarrowingCastRow<int16_t>;
      return CastAmong<float, bool, int32_t, int64_t, double>(to);
    case PRECISION(kFP16):
      return CastAmong<uint16_t, float>(to);
    case PRECISION(kFP64):
      return CastAmong<double, float>(to);
    case PRECISION(kBool):
    case PRECISION(kUInt8):
      return CastAmong<uint8_t, float, bool, int32_t, int64_t>(to);
    case PRECISION(kInt8):
      return CastAmong<int8_t, float, int32_t>(to);
    case PRECISION(kInt16):
      return CastAmong<int16_t, float>(to);
    case PRECISION(kInt32):
      return CastAmong<int32_t, float, bool, uint8_t, int64_t>(to);
    case PRECISION(kInt64):
      return CastAmong<int64_t, float, bool, uint8_t, int32_t>(to);
    default:
      return nullptr;
  }
}

}  // namespace lite::simd::inline LITE_ISA
