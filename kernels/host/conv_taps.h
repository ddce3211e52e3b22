#pragma once

#include <cstddef>
#include <cstdint>

#include "lite/core/window.h"

namespace lite::kernels::host {

// Calls visit(pixel, tap) for each tap of the window that meets the input. `locate(axis, k)` is
// the input coordinate under tap k, and `sizes` bound it.
template <class Locate, class Visit>
void ForEachConvTap(const DDim& kernel, const DDim& sizes, Locate locate, Visit visit) {
  DDim k = DDim::Filled(kernel.size(), 0);
  int64_t tap = 0;
  do {
    int64_t pixel = 0;
    size_t axis = 0;
    for (; axis < kernel.size(); ++axis) {
      const int64_t i = locate(axis, k[axis]);
      if (i < 0 || i >= sizes[axis]) break;
      pixel = pixel * sizes[axis] + i;
    }
    if (axis == kernel.size()) visit(pixel, tap);
    ++tap;
  } while (NextIndex(k, kernel));
}

// The same for the output `at` of a transposed convolution, whose spatial axes start at 2.
template <class Visit>
void ForEachTransposedTap(const Window& window, const DDim& at, Visit visit) {
  const auto locate = [&](size_t axis, int64_t k) {  // The i whose At(axis, i, k) is there, if any.
    const int64_t distance = at[2 + axis] - window.At(axis, 0, k);
    return distance % window.stride[axis] == 0 ? distance / window.stride[axis] : -1;
  };
  ForEachConvTap(window.kernel, window.output, locate, visit);
}

}  // namespace lite::kernels::host
