#pragma once

#include <cstdint>

#include "lite/core/shapes.h"
#include "operators/epilogue.h"

namespace lite::operators {

// NumPy's matmul times alpha, then the epilogue. Inputs, by position: X, Y, Bias, Residual.
struct MatMulParam : Epilogue {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);
  double Flops() const;
  int WeightAxis(int rank) const { return rank - (transpose_y ? 2 : 1); }

  const Tensor* X = nullptr;
  const Tensor* Y = nullptr;
  bool transpose_x = false;  // Of the last two axes. A vector is not transposed.
  bool transpose_y = false;
  float alpha = 1;

  // Set by shape inference: for each index of `batch`, [m, k] times [k, n].
  DDim batch;
  DDim x_batch_strides;  // In elements; 0 where the operand is broadcast.
  DDim y_batch_strides;
  int64_t m = 0;
  int64_t k = 0;
  int64_t n = 0;
};

}  // namespace lite::operators
