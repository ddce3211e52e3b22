#pragma once

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"
#include "operators/activation_function.h"

namespace lite::operators {

// What conv, conv_transpose and matmul do with their product, after their first two inputs:
//
//   Out = act(product + Bias + Residual)
//
// Bias has one value for each output channel. Residual is added with NumPy's broadcasting, so a
// pass may fuse any add without knowing the shapes.
struct Epilogue {
  // Lists Bias, Residual, Out and the activation.
  void DescribeEpilogue(Fields& f);
  void InferEpilogue(Shapes& shapes, const SymbolicShape& product, SymbolicSize channels);

  // The usual case, in which the add needs no broadcasting.
  bool ResidualFits() const { return Residual == nullptr || Residual->dims() == product_dims; }

  const Tensor* Bias = nullptr;
  const Tensor* Residual = nullptr;
  Tensor* Out = nullptr;
  Activation act;

  DDim product_dims;  // Set by shape inference.
};

}  // namespace lite::operators
