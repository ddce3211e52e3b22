#pragma once

// A vector of doubles, and a * b + c on it. ARMv7 works on its lanes one by one.

#include "backends/simd/vec.h"

namespace lite::simd::inline LITE_ISA {

using DoubleVec = double __attribute__((vector_size(16)));

inline DoubleVec FmaOfDoubles(DoubleVec a, DoubleVec b, DoubleVec c) {
#ifdef __aarch64__
  return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

}  // namespace lite::simd::inline LITE_ISA
