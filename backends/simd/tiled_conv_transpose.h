#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/simd/convolution.h"

namespace lite::simd::inline LITE_ISA {

// A transposed convolution whose windows tile the output: each input pixel becomes one box of
// outputs. A single GEMM gives all of a box, which fills the vectors where one phase's few filters
// would not; the results are then scattered.
class TiledConvTranspose {
 public:
  explicit TiledConvTranspose(const ConvShape& shape) : shape_(shape) {}

  int64_t packed_floats() const;
  void Pack(const float* weights, float* packed) const;
  int64_t Plan(const ConvShape& shape, int threads);
  void Run(const ConvData& data, Workers& workers) const;
  static double Cycles(const ConvShape& shape);

 private:
  // A matrix narrower than a vector is packed with zeros after it, and is quicker used whole.
  int64_t columns() const { return std::max<int64_t>(shape_.filters * shape_.taps(), kLanes); }
  void RunRow(const ConvData& data, int64_t row, float* boxes) const;

  ConvShape shape_;
};

}  // namespace lite::simd::inline LITE_ISA
