#pragma once

// Convolution of 8-bit, channels-last images, with exact 32-bit sums. A matrix product is one
// without spatial axes.

#include <cstddef>
#include <cstdint>

#include "backends/simd/integer_weights.h"
#include "backends/simd/quantize.h"
#include "lite/core/workers.h"

namespace lite::simd::inline LITE_ISA {

// The real scale and shift of a filter's sum.
struct FilterScaling {
  double scale;
  double shift;
};
using ScalingReader = FunctionRef<FilterScaling(int64_t filter)>;

int64_t IntegerConvScratch(DotKind kind, const IntegerConvShape& shape, int threads);

void IntegerConv(const IntegerConvShape& shape, const QuantizedIn& x, const IntegerWeights& weights,
                 ScalingReader scaling, const QuantizedOut& out, std::byte* scratch,
                 Workers& workers);

}  // namespace lite::simd::inline LITE_ISA
