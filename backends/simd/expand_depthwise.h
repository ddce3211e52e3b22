#pragma once

#include <cstdint>

#include "backends/simd/depthwise.h"
#include "backends/simd/direct_conv.h"

namespace lite::simd::inline LITE_ISA {

// A pointwise convolution and a 2-D depthwise one, row by row. Each thread expands the rows under
// the depthwise window into a ring that stays in its cache.
class ExpandDepthwise {
 public:
  ExpandDepthwise(const ConvShape& expand, const ConvShape& depthwise)
      : shape_(depthwise),
        channels_(expand.channels),
        multiplier_(expand.multiplier),
        expand_(expand),
        depthwise_(depthwise) {}

  int64_t packed_floats() const { return expand_.packed_floats() + depthwise_.packed_floats(); }
  void Pack(const float* expand_weights, const float* weights, float* packed) const;
  int64_t scratch_floats(int threads) const { return CheckedMul(RingFloats(), threads); }
  // `between` gives the bias and activation of the pointwise convolution.
  void Run(const ConvData& data, const Sink& between, Workers& workers) const;

 private:
  int64_t RingFloats() const;

  ConvShape shape_;
  int64_t channels_;
  const Multiplier* multiplier_;
  PointwiseConv expand_;
  DepthwiseConv depthwise_;
};

}  // namespace lite::simd::inline LITE_ISA
