#pragma once

#include <cstdint>

#include "lite/core/attribute.h"
#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// slice_update: X after Python's X[start:end:step] = Value, on each of Axes. The bounds shape
// nothing, so a loop can move them without any planning.
struct SliceUpdateParam {
  // Where the slice lies in X, and how Value is read to fill it.
  struct Region {
    DDim dims;
    DDim strides;
    DDim value_strides;
    int64_t offset = 0;
  };

  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;
  // For kernels, since it reads the bounds. A Value that does not broadcast to the slice is an
  // error.
  Region Locate() const;

  const Tensor* X = nullptr;
  const Tensor* Value = nullptr;
  const Tensor* Starts = nullptr;
  const Tensor* Ends = nullptr;
  const Tensor* Axes = nullptr;   // Optional: by default the first ones.
  const Tensor* Steps = nullptr;  // Optional.
  Tensor* Out = nullptr;
  // The slice as Value sees it lacks these axes of X, as after X[:, i]. And it has an axis of size
  // 1 in front of each of those, as after X[:, None].
  Ints dropped_axes;
  Ints new_axes;
};

}  // namespace lite::operators
