#pragma once

#include <cstdint>

#include "lite/core/dims.h"

namespace lite::operators {

// A row-major tensor seen as [outer, size, inner]: outer * inner lines of `size` elements, which
// lie `inner` apart.
struct AxisSplit {
  // `size` covers the axes [first, last).
  static AxisSplit Of(const DDim& dims, int first, int last) {
    return {dims.count(0, first), dims.count(first, last), dims.count(last)};
  }

  int64_t lines() const { return outer * inner; }
  // The offset of a line's first element.
  int64_t Start(int64_t line) const { return line / inner * size * inner + line % inner; }

  int64_t outer = 0;
  int64_t size = 0;
  int64_t inner = 0;
};

}  // namespace lite::operators
