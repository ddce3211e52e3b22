#pragma once

#include <cstdint>
#include <string>

#include "lite/core/tensor.h"
#include "lite/platform/export.h"

LITE_KIT_EXPORT_BEGIN

namespace lite::check {

// A real may be off by absolute + relative * |expected| + of_largest * the largest finite
// |expected|, and an integer by `steps`. NaN matches NaN, and an infinity only itself.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
  double of_largest = 0;
  int64_t steps = 0;
};

// How `actual` departs from `expected` in element type, shape or values; empty if it does not.
// Both are row-major.
std::string ValueDifference(const Tensor& actual, const Tensor& expected,
                            const Tolerance& tolerance);

// The same, and in LoD.
std::string Difference(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance);

// A row-major copy of a tensor of any layout and pitch.
Tensor ToRowMajor(const Tensor& tensor);

// Copies the elements between tensors of one shape and type, and of any layouts and pitches.
void CopyElements(const Tensor& from, Tensor& to);

// The position of row-major element `offset`.
DDim PositionOf(int64_t offset, const DDim& dims);

}  // namespace lite::check

LITE_EXPORT_END
