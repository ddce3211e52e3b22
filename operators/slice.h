#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"
#include "operators/view.h"

namespace lite::operators {

// Python's X[start:end:step] on each of Axes.
struct SliceParam : StridedView {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  const Tensor* Starts = nullptr;
  const Tensor* Ends = nullptr;
  const Tensor* Axes = nullptr;   // Optional: by default the first ones.
  const Tensor* Steps = nullptr;  // Optional.
};

// X, broadcast together with Shape.
struct ExpandParam : StridedView {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  const Tensor* Shape = nullptr;
};

// NumPy's tile: the shorter of X's shape and Repeats gets ones in front.
struct TileParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  const Tensor* X = nullptr;
  const Tensor* Repeats = nullptr;
  Tensor* Out = nullptr;

  DDim x_dims;  // Set by shape inference: at the rank of Out.
};

}  // namespace lite::operators
