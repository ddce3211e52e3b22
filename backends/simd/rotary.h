#pragma once

#include <cstdint>

#include "backends/simd/isa.h"

namespace lite::simd::inline LITE_ISA {

// Turns the first `pairs` pairs of a head's `size` values, and copies the rest. A pair is two
// neighbours if `interleaved`, and else lies `pairs` apart. `out` is not `in`.
void RotatePairs(const float* in, int64_t size, const float* cos, const float* sin, int64_t pairs,
                 bool interleaved, float* out);

}  // namespace lite::simd::inline LITE_ISA
