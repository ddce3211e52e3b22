#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// What the operators that only give X another shape have in common.
struct SameElements {
  void DescribeSlots(Fields& f);

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
};

struct IdentityParam : SameElements {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;
};

// In Shape, one -1 stands for the size that is left over, and 0 for X's own size on that axis.
struct ReshapeParam : SameElements {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  const Tensor* Shape = nullptr;
  bool allowzero = false;  // 0 means 0.
};

// flatten: a matrix whose rows are the axes before `axis`.
struct FlattenParam : SameElements {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  int64_t axis = 1;
};

// merge_axes: the axes from `start` to `stop`, both included, become one. Paddle's flatten.
struct MergeAxesParam : SameElements {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  int64_t start = 0;
  int64_t stop = -1;
};

struct SqueezeParam : SameElements {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  const Tensor* Axes = nullptr;  // Optional: by default every axis of size 1.
  bool lenient = false;          // An axis of another size is kept, as in Paddle, and no error.
};

struct UnsqueezeParam : SameElements {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  const Tensor* Axes = nullptr;  // Positions in Out.
};

// shape: the sizes of axes [start, end) of X, as int64. size: their product, as a scalar.
struct ShapeParam {
  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  bool product = false;
  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
  int64_t start = 0;
  int64_t end = kMaxRank;

  DDim sizes{};  // Set by shape inference.
};

}  // namespace lite::operators
