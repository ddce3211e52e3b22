#pragma once

// Depthwise convolution and pooling of 8-bit, channels-last images with one or two spatial axes.
// Each line of the input is turned into floats once. They hold these short sums exactly, and
// multiply as fast as integers that must first be widened and paired.

#include <cstddef>
#include <cstdint>

#include "backends/simd/integer_conv.h"

namespace lite::simd::inline LITE_ISA {

// The most products, and the most bytes, whose sum a float is sure to hold exactly.
inline constexpr int64_t kMaxExactTaps = 256;
inline constexpr int64_t kMaxExactTerms = 1 << 16;

struct ChannelWindow {
  enum class Kind : uint8_t { kWeighted, kSum, kMax };

  Kind kind = Kind::kWeighted;
  int64_t batch = 0;
  int64_t channels = 0;
  Window window;
  // For each kPairLanes channels, for each tap, their weights less the zero point.
  const float* weights = nullptr;
};

int64_t QuantizedWindowScratch(const ChannelWindow& job, int threads);

void QuantizedWindow(const ChannelWindow& job, const QuantizedIn& x, ScalingReader scaling,
                     const QuantizedOut& out, std::byte* scratch, Workers& workers);

}  // namespace lite::simd::inline LITE_ISA
