#pragma once

#include <cstdint>
#include <memory>

#include "backends/simd/gemm.h"
#include "kernels/simd/kernel.h"
#include "operators/epilogue.h"

namespace lite::simd::inline LITE_ISA {

struct PackedWeights {
  Tensor floats;
  const Multiplier* multiplier;
};

// `wanted`, unless the weights need float32. They are a matrix whose rows end before `axis`.
inline const Multiplier* MultiplierFor(const Multiplier* wanted, const Tensor& weights,
                                       size_t axis) {
  const ConstRows matrix{weights.data<float>(), weights.dims().count(axis)};
  return wanted->Suits(matrix, weights.dims().count(0, axis)) ? wanted : &FloatMultiplier();
}

// What convolutions and matmul share: weights are packed once if they are constant and else on
// every run, and the epilogue is handed over as a Sink.
class ProductKernel : public KernelBase {
 public:
  void PrepareForRun() final;
  void ReInitWhenNeeded() final;
  void Run() final;

 protected:
  explicit ProductKernel(const Multiplier& wanted) : multiplier_(&wanted) {}

  const Multiplier& multiplier() const { return *multiplier_; }
  // The first axis of the weights that belongs to a row of their matrix.
  virtual size_t RowAxis() const { return 1; }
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

  const Multiplier* multiplier_;
  std::shared_ptr<const PackedWeights> packed_;
  DDim weight_dims_;
  int64_t packed_floats_ = 0;
  // In scratch, after the algorithm's own.
  int64_t packed_offset_ = 0;
  int64_t product_offset_ = 0;
  Tensor product_;  // Used only where the residual broadcasts.
};

}  // namespace lite::simd::inline LITE_ISA
