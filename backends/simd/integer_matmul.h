#pragma once

// The product of two 8-bit matrices of which neither is known ahead. The right one is packed a
// panel at a time, for the tiles of the 8-bit convolutions.

#include <cstddef>
#include <cstdint>

#include "backends/simd/integer_conv.h"

namespace lite::simd::inline LITE_ISA {

// Dense rows of `x` times some columns of `w`. The rows of `w` and of the result are `pitch` apart.
struct IntegerMatrices {
  QuantizedIn x;
  QuantizedIn w;  // Its coding tells only whether it is signed.
  FunctionRef<int(int64_t column)> w_zero;
  ScalingReader scaling;
  int64_t rows;
  int64_t depth;  // From 1 to kMaxIntegerDepth.
  int64_t columns;
  int64_t pitch;
};

// `kind` is not kPaired. The size is a multiple of 64.
int64_t IntegerMatMulScratch(DotKind kind, int64_t rows, int64_t depth);

// The result starts at element `first` of the requantiser's output.
void IntegerMatMul(DotKind kind, const IntegerMatrices& job, const Requantizer& requantizer,
                   int64_t first, std::byte* scratch);

}  // namespace lite::simd::inline LITE_ISA
