#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// cast: the values of X in the type `to`, or in that of Like. Real numbers become integers by
// rounding towards zero, and NaN becomes 0. bit_cast: the bits of X, as a type of the same size.
struct CastParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  bool keeps_bits = false;
  const Tensor* X = nullptr;
  const Tensor* Like = nullptr;  // Optional.
  Tensor* Out = nullptr;
  PrecisionType to = PRECISION(kFloat);
};

}  // namespace lite::operators
