#pragma once

#include <cstdint>

#include "operators/epilogue.h"
#include "operators/window.h"

namespace lite::operators {

// The window of a convolution. Shapes that do not fit each other or the attributes are an error.
Window ConvWindow(const Tensor& x, const Tensor& w, const WindowAttrs& attrs, int64_t group);
// The same for its transpose.
Window TransposedWindow(const Tensor& x, const Tensor& w, const WindowAttrs& attrs, int64_t group,
                        const Ints& output_padding, const Ints& output_shape);

// Inputs, by position: X [N, C, spatial...], W [M, C / group, kernel...], Bias, Residual.
struct ConvParam : Epilogue {
  void Describe(Fields& f);
  void InferShape();
  double Flops() const;

  const Tensor* X = nullptr;
  const Tensor* W = nullptr;
  WindowAttrs attrs;
  int64_t group = 1;

  Window window;  // Set by shape inference.
};

// Inputs, by position: X [N, C, spatial...], W [C, M / group, kernel...], Bias, Residual.
struct ConvTransposeParam : Epilogue {
  void Describe(Fields& f);
  void InferShape();
  double Flops() const;

  const Tensor* X = nullptr;
  const Tensor* W = nullptr;
  WindowAttrs attrs;
  int64_t group = 1;
  Ints output_padding;
  Ints output_shape;  // Spatial sizes, with or without N and M before them. Overrides the pads.

  // Set by shape inference. It runs backwards: tap k of X's position i adds to Out's At(i, k).
  Window window;
};

}  // namespace lite::operators
