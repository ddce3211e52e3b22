#pragma once

// Loops over elements of any type, which the compiler turns into vector code. Vec serves floats.

#include <cstdint>
#include <type_traits>

#include "backends/simd/isa.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

// As many elements as a vector has bytes, so a whole number of vectors in every type.
inline constexpr int64_t kElementBlock = int64_t{4} * kLanes;

// Calls body(i) for i in [0, count). No call may read what another writes. At -O2, GCC vectorises
// only a loop of known length that needs no test for overlap.
template <class Body>
[[gnu::always_inline]] inline void ForEachElement(int64_t count, const Body& body) {
  int64_t first = 0;
  for (; first + kElementBlock <= count; first += kElementBlock) {
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int64_t i = 0; i < kElementBlock; ++i) body(first + i);
  }
  for (; first < count; ++first) body(first);
}

// The type in which sums and products of T wrap round instead of overflowing.
template <class T>
using Modular = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                            std::type_identity<T>>::type;

// NaN wins either way.
template <bool kLargest, class T>
T ExtremeOf(T x, T y) {
  const T best = (kLargest ? x < y : y < x) ? y : x;
  if constexpr (std::is_floating_point_v<T>) return __builtin_isnan(y) ? y : best;
  return best;
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
