#pragma once

// What each target provides for 8-bit data:
//
//   LoadBytes(from)        kLanes of int8_t or uint8_t, as floats
//   StoreBytes(to, a, b)   2 * kLanes floats within [-128, 255], rounded to the nearest, as bytes
//   WideDot, and where there are such instructions ByteDot and MatrixDot
//
// A Dot adds the exact products of kStepBytes of a row's Operands and as many of each of kLanes
// columns to the lanes of a sum. In its Weights, kLaneBytes of each column take turns.

#include "backends/simd/quantize.h"

#if defined(__x86_64__)
#include "backends/x86/integer.h"
#else
#include "backends/arm/integer.h"
#endif

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// The first `count` of kPairLanes bytes. Slow unless that is all of them.
template <class Byte>
inline void LoadPair(const Byte* from, int64_t count, Vec& a, Vec& b) {
  Byte few[kPairLanes];
  if (count < kPairLanes) [[unlikely]] {
    std::memset(few, 0, sizeof(few));
    from = static_cast<const Byte*>(std::memcpy(few, from, count));
  }
  a = LoadBytes(from);
  b = LoadBytes(from + kLanes);
}

inline void StorePair(uint8_t* to, int64_t count, Vec a, Vec b) {
  if (count >= kPairLanes) [[likely]] {
    StoreBytes(to, a, b);
    return;
  }
  uint8_t few[kPairLanes];
  StoreBytes(few, a, b);
  std::memcpy(to, few, count);
}

// Calls body(bytes) with a pointer of the type that they have.
template <class Body>
inline void WithType(const QuantizedIn& x, const Body& body) {
  if (x.coding.is_signed) {
    body(reinterpret_cast<const int8_t*>(x.data));
  } else {
    body(x.data);
  }
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
