#pragma once

// Pooling and depthwise convolution on channels-first tensors, with vectors along the width. They
// do so little for each element that converting the layout would take longer than they do.

#include <cstdint>

#include "backends/simd/convolution.h"
#include "backends/simd/patch.h"
#include "backends/simd/pool.h"

namespace lite::simd::inline LITE_ISA {

// Slides a window over each of `planes` planes.
class PlaneSweep {
 public:
  // Returns the floats of scratch.
  int64_t Plan(const Window& window, int64_t planes, int threads);
  static double Cycles(const Window& window, int64_t planes);

  void Pool(const PoolShape& shape, const PoolTables& tables, const float* in, float* out,
            float* scratch, Workers& workers) const;
  void Convolve(const ConvShape& shape, const ConvData& data, Workers& workers) const;

 private:
  Blocking blocking_;
  int64_t worker_floats_ = 0;
};

class PlanarDepthwiseConv {
 public:
  explicit PlanarDepthwiseConv(const ConvShape& shape) : shape_(shape) {}

  int64_t packed_floats() const { return shape_.groups * shape_.filters * shape_.taps(); }
  void Pack(const float* weights, float* packed) const;
  int64_t Plan(const ConvShape& shape, int threads);
  void Run(const ConvData& data, Workers& workers) const { sweep_.Convolve(shape_, data, workers); }
  static double Cycles(const ConvShape& shape);

 private:
  ConvShape shape_;
  PlaneSweep sweep_;
};

}  // namespace lite::simd::inline LITE_ISA
