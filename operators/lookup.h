#pragma once

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// lookup: Out = Table[X]. Each of them is int8 or uint8, and X's bits count from 0 to 255.
struct LookupParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  const Tensor* X = nullptr;
  const Tensor* Table = nullptr;
  Tensor* Out = nullptr;
};

}  // namespace lite::operators
