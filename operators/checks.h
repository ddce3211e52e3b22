#pragma once

// Checks that many shape functions share. Each takes the slot's name for its message, and passes
// an absent tensor.

#include <cstdint>

#include "lite/core/tensor.h"

namespace lite::operators {

constexpr bool IsReal(PrecisionType precision) {
  return (SetOf(precision) & (kFloatTypes | SetOf(PRECISION(kFP16), PRECISION(kBF16)))) != 0;
}

void ExpectRank(const Tensor* tensor, const char* slot, int rank);
void ExpectMinRank(const Tensor* tensor, const char* slot, int rank);
void ExpectDims(const Tensor* tensor, const char* slot, const DDim& dims);
void ExpectCount(const Tensor* tensor, const char* slot, int64_t count);
void ExpectIntegers(const Tensor* tensor, const char* slot);

// The value of a tensor that must hold one integer.
int64_t OnlyInt(const Tensor& tensor, const char* slot);

// Resizes an optional output.
void ResizeIfWanted(Tensor* tensor, const DDim& dims);

}  // namespace lite::operators
