#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// nonzero: the coordinates of the elements that are not zero, as int64 [rank of X, count].
struct NonZeroParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
};

// unique: the distinct slices of X along `axis`. NaN is equal to itself, and sorts last.
struct UniqueParam {
  void Describe(Fields& f);
  void InferShape();

  const Tensor* X = nullptr;
  Tensor* Out = nullptr;      // All outputs are optional.
  Tensor* Indices = nullptr;  // Where each first occurs in X.
  Tensor* Inverse = nullptr;  // Where each slice of X is in Out.
  Tensor* Counts = nullptr;
  int64_t axis = 0;
  bool sorted = true;  // Else in the order of first occurrence.

  int dim = 0;  // Set by shape inference: `axis`, counted from the front.
};

}  // namespace lite::operators
