#pragma once

#include <cstddef>
#include <cstdint>

#include "lite/core/dims.h"

namespace lite {

// A sliding window with all its sizes worked out, one entry for each spatial axis.
struct Window {
  size_t rank() const { return input.size(); }

  // The input coordinate under tap `k` of the window of output `o`. It is outside
  // [0, input[axis]) in the padding.
  int64_t At(size_t axis, int64_t o, int64_t k) const {
    return o * stride[axis] - pad_begin[axis] + k * dilation[axis];
  }

  // Input positions from the first tap to the last.
  int64_t Extent(size_t axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }

  DDim input;
  DDim output;
  DDim kernel;
  DDim stride;
  DDim dilation;
  DDim pad_begin;
  DDim pad_end;
};

// The taps of one output that meet the input along one axis: `count` of them from coordinate
// `first`, a dilation apart. With no taps, `first` is 0, so that offsets made from it stay in
// range. An average divides by the product of each axis's `divisor`.
struct WindowSpan {
  int64_t first;
  int64_t count;
  int64_t divisor;
};

}  // namespace lite
