#pragma once

#include <cstdint>
#include <memory>

#include "backends/simd/gemm.h"
#include "kernels/simd/kernel.h"
#include "operators/epilogue.h"

namespace lite::simd::inline LITE_ISA {

// What it costs, beyond a copy, to pack weights that are not constant in every run.
template <auto kMultiplier>
double PackingCycles(const Tensor& weights) {
  if constexpr (kMultiplier == &FloatMultiplier) return 0;
  return weights.is_constant() ? 0 : static_cast<double>(weights.numel()) * 24 / kLanes;
}

// What convolutions and matmul share: weights are packed once if they are constant and else on
// every run, and the epilogue is handed over as a Sink.
class ProductKernel : public KernelBase {
 public:
  void PrepareForRun() final;
  void ReInitWhenNeeded() final;
  void Run() final;

 protected:
  virtual const operators::Epilogue& epilogue() const = 0;
  virtual const Tensor& weights() const = 0;
  // Called when the weights have a new shape. Returns the floats that they take when packed.
  virtual int64_t SetUp() = 0;
  virtual void PackWeights(float* packed) const = 0;
  // Returns the floats of scratch for the present shapes.
  virtual int64_t Plan() = 0;
  // The floats from one of the sink's rows to the next, in a tensor shaped like the product.
  virtual int64_t PitchOf(const Tensor& product) const = 0;
  virtual void Compute(const float* packed, const Sink& sink, float* scratch) const = 0;

 private:
  void AddBroadcastResidual();

  std::shared_ptr<const Tensor> packed_;
  DDim weight_dims_;
  int64_t packed_floats_ = 0;
  // In scratch, after the algorithm's own.
  int64_t packed_offset_ = 0;
  int64_t product_offset_ = 0;
  Tensor product_;  // Used only where the residual broadcasts.
};

}  // namespace lite::simd::inline LITE_ISA
