#pragma once

// Float rows times LowBitWeights.

#include <cstdint>

#include "backends/simd/integer_weights.h"
#include "backends/simd/low_bit_weights.h"
#include "backends/simd/rows.h"
#include "lite/core/workers.h"

namespace lite::simd::inline LITE_ISA {

// sink = x times the weights, for `rows` rows of weights.depth floats.
struct LowBitProduct {
  const LowBitWeights& weights;
  int64_t rows;
  const float* x;
  Sink sink;
};

// In float32, on weights in the default DigitOrder.
int64_t ExactScratchBytes(const LowBitWeights& weights, int64_t rows, int threads);
void MultiplyExactly(const LowBitProduct& product, void* scratch, Workers& workers);

// In integers, after each `span` values of a row are rounded to steps of 1/127 of their largest.
// The span is a multiple of the chunks' depth. kPaired stands for what every CPU can do.
DigitOrder DigitOrderOf(DotKind kind);
int64_t RoundedScratchBytes(const LowBitWeights& weights, int64_t rows);
void MultiplyRounded(DotKind kind, const LowBitProduct& product, int64_t span, void* scratch,
                     Workers& workers);

// A span whose values are all smaller is rounded to zero, since 127 over them would overflow.
inline constexpr float kLeastRoundedSpan = 1e-35F;

}  // namespace lite::simd::inline LITE_ISA
