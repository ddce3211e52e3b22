#pragma once

// Reductions and running sums along one axis, in several element types. A tensor is seen as
// [outer, size, inner], and no count is 0.

#include <cstdint>

#include "backends/simd/isa.h"
#include "lite/core/place.h"

namespace lite::simd::inline LITE_ISA {

using AxisFunction = void (*)(const void* in, int64_t outer, int64_t size, int64_t inner,
                              void* out);

enum class Folding : uint8_t { kSum, kMagnitudes, kSquares, kProduct, kMax, kMin };

// Gives [outer, inner] elements of type `result`. Floats are summed and multiplied in double.
struct AxisFold {
  AxisFunction run = nullptr;
  PrecisionType result = PRECISION(kAny);
};
// Every folding of float32; kSum and kProduct of float64; kSum, kMax and kMin of int32 and int64;
// and kMax and kMin of int8, uint8 and bool. Else `run` is null.
AxisFold AxisFoldOf(Folding folding, PrecisionType type);

struct RunningSum {
  int64_t size;
  int64_t inner;
  bool exclusive;
  bool reverse;
};
// Of float32, float64, int32 or int64. Floats are summed in double.
void SumAlongAxis(const RunningSum& sum, PrecisionType type, const void* in, int64_t outer,
                  void* out);

}  // namespace lite::simd::inline LITE_ISA
