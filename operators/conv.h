#pragma once

#include <cstdint>

#include "lite/core/shapes.h"
#include "operators/epilogue.h"
#include "operators/window.h"

namespace lite::operators {

// The shape of a convolution's product. It sets `window` if the spatial sizes are known. Shapes
// that do not fit each other or the attributes are an error.
SymbolicShape InferConv(const Shapes& shapes, const Tensor* X, const Tensor* W,
                        const WindowAttrs& attrs, int64_t group, Window& window);
// The same for its transpose.
SymbolicShape InferConvTranspose(const Shapes& shapes, const Tensor* X, const Tensor* W,
                                 const WindowAttrs& attrs, int64_t group,
                                 const Ints& output_padding, const Ints& output_shape,
                                 Window& window);

// Inputs, by position: X [N, C, spatial...], W [M, C / group, kernel...], Bias, Residual.
struct ConvParam : Epilogue {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);
  double Flops() const;
  static int WeightAxis(int /*rank*/) { return 0; }

  const Tensor* X = nullptr;
  const Tensor* W = nullptr;
  WindowAttrs attrs;
  int64_t group = 1;

  Window window;  // Set by shape inference.
};

// Inputs, by position: X [N, C, spatial...], W [C, M / group, kernel...], Bias, Residual.
struct ConvTransposeParam : Epilogue {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);
  double Flops() const;
  static int WeightAxis(int /*rank*/) { return 1; }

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
