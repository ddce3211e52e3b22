#pragma once

#include <cstdint>

#include "backends/simd/convolution.h"

namespace lite::simd::inline LITE_ISA {

// A convolution of one group as a GEMM for each tap, over just the outputs for which that tap meets
// the input. Its sums pass through memory once for each tap, so it pays where many taps lie in the
// padding: under a large dilation, or on a small map.
class ClippedConv {
 public:
  explicit ClippedConv(const ConvShape& shape) : shape_(shape) {}

  int64_t packed_floats() const { return shape_.taps() * shape_.MatrixFloats(shape_.channels); }
  void Pack(const float* weights, float* packed) const;
  int64_t Plan(const ConvShape& shape, int threads);
  void Run(const ConvData& data, Workers& workers) const;
  static double Cycles(const ConvShape& shape);

 private:
  // Outputs [begin, end) of all the images, and one part of the filters.
  void RunBlock(const ConvData& data, int64_t begin, int64_t end, int64_t part) const;

  ConvShape shape_;
  int64_t blocks_ = 0;
  int64_t parts_ = 1;
};

}  // namespace lite::simd::inline LITE_ISA
