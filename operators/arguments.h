#pragma once

#include <cstdint>
#include <span>

#include "lite/core/tensor.h"

// Checks on inputs that several families of operators share. `name` is the slot's, for the error.
namespace lite::operators {

void EnsureSameType(const Tensor& a, const Tensor& b);
void EnsureOneElement(const Tensor* tensor, const char* name);  // It may be absent.
void EnsureIndexType(const Tensor& tensor, const char* name);

// The axes counted from the front. One that is out of range or named twice is an error.
DDim DistinctAxes(std::span<const int64_t> axes, int rank);
// The same for an optional input, which by default names the first `count` axes.
DDim AxesOrFirst(const Tensor* axes, int64_t count, int rank);

}  // namespace lite::operators
