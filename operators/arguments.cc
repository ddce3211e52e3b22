#include "operators/arguments.h"

#include <algorithm>

#include "lite/core/shapes.h"

namespace lite::operators {

void EnsureSameType(const Tensor& a, const Tensor& b) {
  LITE_ENSURE(MayEqual(a.precision(), b.precision()), "inputs of ", a.precision(), " and ",
              b.precision(), " must have one element type");
}

void EnsureOneElement(const Tensor* tensor, const char* name) {
  LITE_ENSURE(tensor == nullptr || tensor->numel() == 1, name, " must have one element, but is ",
              *tensor);
}

void EnsureIndexType(const Tensor& tensor, const char* name) {
  LITE_ENSURE(
      MayEqual(tensor.precision(), PRECISION(kInt64)) || tensor.precision() == PRECISION(kInt32),
      name, " must be int32 or int64, but is ", tensor);
}

DDim DistinctAxes(std::span<const int64_t> axes, int rank) {
  DDim distinct;
  for (const int64_t given : axes) {
    const int axis = NormalizeAxis(given, rank);
    LITE_ENSURE(std::ranges::count(distinct, axis) == 0, axes, " names axis ", axis, " twice");
    distinct.push_back(axis);
  }
  return distinct;
}

DDim AxesOrFirst(const Tensor* axes, int64_t count, int rank) {
  if (axes != nullptr) return DistinctAxes(axes->ToDims(), rank);
  DDim first;
  for (int64_t axis = 0; axis < count; ++axis) first.push_back(NormalizeAxis(axis, rank));
  return first;
}

}  // namespace lite::operators
