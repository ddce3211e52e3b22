#pragma once

// What the importers, the passes, the runtime and the quantiser agree on about 8-bit weights.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "lite/core/attribute.h"
#include "lite/core/tensor.h"

namespace lite {

// The axis of weights along which their scales go, for a float operator or its 8-bit form.
inline int FilterAxis(std::string_view op, const Attributes& attributes, int rank = 2) {
  if (op.ends_with("matmul")) return rank - (attributes.GetInt("transpose_y", 0) != 0 ? 2 : 1);
  return op.ends_with("conv_transpose") ? 1 : 0;
}

// Whether the tensor is float32, and int8 would hold each of its values exactly.
inline bool HoldsWholeSteps(const Tensor& weights) {
  return weights.precision() == PRECISION(kFloat) &&
         std::ranges::all_of(weights.values<float>(), [](float w) {
           return w >= INT8_MIN && w <= INT8_MAX && w == std::rint(w);
         });
}

}  // namespace lite
