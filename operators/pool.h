#pragma once

#include <cstdint>

#include "lite/core/shapes.h"
#include "operators/window.h"

namespace lite::operators {

struct PoolParam {
  enum class Kind : uint8_t { kMax, kAverage, kLp };  // "max", "average", "lp"

  void Describe(Fields& f);
  void InferShape(Shapes& shapes);
  double Flops() const;

  WindowSpan SpanOf(size_t axis, int64_t o) const;

  const Tensor* X = nullptr;  // [N, C, spatial...]
  Tensor* Out = nullptr;
  Tensor* Indices = nullptr;  // Optional: where in the flattened X each maximum is.
  Kind kind = Kind::kMax;
  WindowAttrs attrs;
  bool global = false;    // The window is the whole input.
  bool adaptive = false;  // kernel_shape is the output's size, and the windows tile the input.
  bool ceil_mode = false;
  // As in Paddle, an axis that is short of the window by less than a stride still gives one output.
  bool may_overhang = false;
  // Treats the far edge as Paddle does. ceil_mode keeps a last window that starts past the input.
  // count_include_pad counts only as much end padding as there is at the beginning. An average
  // whose divisor comes to 0 is NaN.
  bool paddle_edges = false;
  bool count_include_pad = false;
  bool column_major_indices = false;  // Of the spatial axes: ONNX's storage_order.
  float p = 2;

  // Set by shape inference. If `uneven`, adaptive windows differ in size: ask SpanOf.
  Window window;
  bool uneven = false;
};

}  // namespace lite::operators
