#pragma once

// Convolution of 8-bit, channels-last images, with exact 32-bit sums. A matrix product is one
// without spatial axes.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "backends/simd/quantize.h"
#include "lite/core/function_ref.h"
#include "lite/core/window.h"
#include "lite/core/workers.h"

namespace lite::simd::inline LITE_ISA {

// Which instructions multiply. All but the first need weights within [-128, 127].
enum class DotKind : uint8_t { kWide, kByte, kMatrix };

// The most products whose sum is sure to fit 32 bits.
inline constexpr int64_t kMaxIntegerDepth = 1 << 15;

struct IntegerConvShape {
  int64_t batch = 0;
  int64_t groups = 1;
  int64_t channels = 0;  // Of a group; so are the filters.
  int64_t filters = 0;
  Window window;
};

// Weights, packed. They do not depend on the size of the input.
struct IntegerWeights {
  DotKind kind = DotKind::kWide;
  std::shared_ptr<void> panels;
  std::vector<int32_t> totals;  // The sum of each filter's weights.
};

// Writes a filter's weights less their zero point, channel by channel and within that tap by tap.
using FilterReader = FunctionRef<void(int64_t filter, int16_t* weights)>;

IntegerWeights PackIntegerWeights(DotKind kind, const IntegerConvShape& shape, FilterReader read);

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
