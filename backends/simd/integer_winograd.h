#pragma once

// Exact 8-bit convolution with a 3 x 3 window of stride 1, in fewer multiplications. Winograd's
// transforms are scaled to whole numbers, which fit 16 bits. Their sums may wrap round 32 bits,
// which does no harm so long as the true result, times that scale, would not.

#include <cstddef>
#include <cstdint>

#include "backends/simd/integer_conv.h"

namespace lite::simd::inline LITE_ISA {

// The most channels for which tiles of 2 x 2 are exact, whatever the weights.
inline constexpr int64_t kMaxWinogradChannels = (1 << 22) / (9 * 255);

struct IntegerWinogradWeights {
  int tile = 2;  // Outputs along each side.
  IntegerWeights points;
};

// `tile` is 2 or 4; it is 2 in the result unless the weights prove 4 exact. The shape has one group
// and at least kPairLanes channels.
IntegerWinogradWeights PackIntegerWinograd(int tile, const IntegerConvShape& shape,
                                           FilterReader read);

int64_t IntegerWinogradScratch(int tile, const IntegerConvShape& shape, int threads);

double IntegerWinogradCycles(int tile, const IntegerConvShape& shape);

void IntegerWinograd(const IntegerConvShape& shape, const QuantizedIn& x,
                     const IntegerWinogradWeights& weights, ScalingReader scaling,
                     const QuantizedOut& out, std::byte* scratch, Workers& workers);

}  // namespace lite::simd::inline LITE_ISA
