#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// clip: min(max(X, Min), Max). For bounds known ahead, `clamp` can be fused.
struct ClipParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  const Tensor* X = nullptr;
  const Tensor* Min = nullptr;  // Optional, and of one element; so is Max.
  const Tensor* Max = nullptr;
  Tensor* Out = nullptr;
};

// where: Condition ? X : Y, with NumPy's broadcasting.
struct WhereParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  const Tensor* Condition = nullptr;
  const Tensor* X = nullptr;
  const Tensor* Y = nullptr;
  Tensor* Out = nullptr;
};

// trilu: the upper or lower triangle of the last two axes, and zeros elsewhere.
struct TriluParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  const Tensor* X = nullptr;
  const Tensor* K = nullptr;  // Optional: how far above the main diagonal the boundary is.
  Tensor* Out = nullptr;
  bool upper = true;
};

}  // namespace lite::operators
