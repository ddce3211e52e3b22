#pragma once

// What the importers and the passes agree on about 8-bit weights.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "lite/core/tensor.h"

namespace lite {

// Whether the tensor is float32, and int8 would hold each of its values exactly.
inline bool HoldsWholeSteps(const Tensor& weights) {
  return weights.precision() == PRECISION(kFloat) &&
         std::ranges::all_of(weights.values<float>(), [](float w) {
           return w >= INT8_MIN && w <= INT8_MAX && w == std::rint(w);
         });
}

}  // namespace lite
