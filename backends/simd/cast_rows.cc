// The conversions of element_rows.h. They choose with masks, since the compiler will not vectorise
// a branch that holds floating-point arithmetic.

#include <algorithm>
#include <limits>

#include "backends/simd/element_loop.h"
#include "backends/simd/element_rows.h"
#include "backends/simd/sixteen_bits.h"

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

// The last few elements go through a whole vector's room.
template <class From, class To>
[[gnu::flatten]] void HalfCastRow(void* out, const void* const* in, int64_t count) {
  const auto convert = [](To* to, const From* from) {
    if constexpr (std::is_same_v<To, float>) {
      Store(to, LoadWidened(from));
    } else {
      StoreNarrowed(to, Load(from));
    }
  };
  const auto* x = static_cast<const From*>(in[0]);
  auto* to = static_cast<To*>(out);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) convert(to + i, x + i);
  if (i == count) return;
  From last[kLanes] = {};
  To converted[kLanes];
  std::copy(x + i, x + count, last);
  convert(converted, last);
  std::copy_n(converted, count - i, to + i);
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

// Vectors convert only to 32 bits, which is enough for nearly every row.
[[gnu::flatten]] void Int64CastRow(void* out, const void* const* in, int64_t count) {
  const auto* x = static_cast<const float*>(in[0]);
  auto* to = static_cast<int64_t*>(out);
  int32_t beyond = 0;
  ForEachElement(count, [&](int64_t i) {
    beyond |= ByMask((BitsOfFloat(x[i]) & INT32_MAX) >= BitsOfFloat(0x1p31F), 1, 0);
  });
  if (beyond == 0)
    return ForEachElement(count, [=](int64_t i) { to[i] = static_cast<int32_t>(x[i]); });
  for (int64_t i = 0; i < count; ++i) to[i] = SaturatedInteger<int64_t>(x[i]);
}

template <class From, class To>
[[gnu::flatten]] void CastRow(void* out, const void* const* in, int64_t count) {
  const auto* x = static_cast<const From*>(in[0]);
  auto* to = static_cast<std::conditional_t<std::is_same_v<To, bool>, uint8_t, To>*>(out);
  ForEachElement(count, [=](int64_t i) {
    if constexpr (std::is_same_v<To, bool>) {
      to[i] = x[i] != 0 ? 1 : 0;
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
      if (to == PRECISION(kFP16)) return HalfCastRow<float, Float16>;
      if (to == PRECISION(kUInt8)) return NarrowingCastRow<uint8_t>;
      if (to == PRECISION(kInt8)) return NarrowingCastRow<int8_t>;
      if (to == PRECISION(kInt16)) return NarrowingCastRow<int16_t>;
      if (to == PRECISION(kInt64)) return Int64CastRow;
      return CastAmong<float, bool, int32_t, double>(to);
    case PRECISION(kFP16):
      return to == PRECISION(kFloat) ? HalfCastRow<Float16, float> : nullptr;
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
