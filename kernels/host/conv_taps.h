#pragma once

#include <cstddef>
#include <cstdint>

#include "lite/core/dims.h"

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

}  // namespace lite::kernels::host
