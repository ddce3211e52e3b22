#pragma once

// A vector of doubles, and a * b + c on it, fused where the CPU can.

#include "backends/simd/vec.h"

LITE_VECTOR_CODE_BEGIN
namespace lite::simd::inline LITE_ISA {

using DoubleVec = double __attribute__((vector_size(4 * kLanes)));

inline DoubleVec FmaOfDoubles(DoubleVec a, DoubleVec b, DoubleVec c) {
#ifdef LITE_ISA_EXTENSIONS
  return LITE_MM(fmadd_pd)(a, b, c);
#else
  return a * b + c;
#endif
}

}  // namespace lite::simd::inline LITE_ISA
LITE_VECTOR_CODE_END
