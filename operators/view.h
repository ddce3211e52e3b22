#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// An operator whose output, in row-major order, is its input read through other strides.
struct StridedView {
  const Tensor* X = nullptr;
  Tensor* Out = nullptr;

  // Set by shape inference: for each index of `dims`, element offset + index . strides of the
  // row-major X.
  DDim dims{};
  DDim strides{};
  int64_t offset = 0;
};

}  // namespace lite::operators
