#pragma once

#include <cstdint>

#include "backends/simd/convolution.h"
#include "backends/simd/patch.h"

namespace lite::simd::inline LITE_ISA {

// Depthwise convolution of channels-first tensors, with vectors along the width. It serves where
// the neighbours are channels-first too, as converting would take longer than it does.
class PlanarDepthwiseConv {
 public:
  explicit PlanarDepthwiseConv(const ConvShape& shape) : shape_(shape) {}

  int64_t packed_floats() const { return shape_.groups * shape_.filters * shape_.taps(); }
  void Pack(const float* weights, float* packed) const;
  int64_t Plan(const ConvShape& shape, int threads);
  void Run(const ConvData& data, Workers& workers) const;
  static double Cycles(const ConvShape& shape);

 private:
  void RunBlocks(const ConvData& data, int64_t begin, int64_t end, float* scratch) const;

  ConvShape shape_;
  Blocking blocking_;
  int64_t table_floats_ = 0;
  int64_t worker_floats_ = 0;
};

}  // namespace lite::simd::inline LITE_ISA
