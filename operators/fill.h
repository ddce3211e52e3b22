#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

struct ConstantOfShapeParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  const Tensor* Shape = nullptr;
  Tensor* Out = nullptr;
  Tensor value = Tensor::Scalar(0.0F);  // One element, which gives Out its type.
};

// range: Start, Start + Delta... up to but not including Limit, in the type of Start.
struct RangeParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  const Tensor* Start = nullptr;
  const Tensor* Limit = nullptr;
  const Tensor* Delta = nullptr;
  Tensor* Out = nullptr;
};

// one_hot: Values[1] where the position on a new axis of size Depth is the index, else Values[0].
struct OneHotParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  const Tensor* Indices = nullptr;
  const Tensor* Depth = nullptr;
  const Tensor* Values = nullptr;
  Tensor* Out = nullptr;
  int64_t axis = -1;

  int dim = 0;  // Set by shape inference: `axis`, counted from the front.
};

}  // namespace lite::operators
