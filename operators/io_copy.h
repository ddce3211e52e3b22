#pragma once

#include "lite/core/fields.h"
#include "lite/core/shapes.h"

namespace lite::operators {

// Out is X, in the memory of Out's own target.
struct IoCopyParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
};

}  // namespace lite::operators
