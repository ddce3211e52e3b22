#pragma once

#include <cstdint>

namespace lite::kernels::host {

// The intersection over union of two boxes of 4 numbers, or of two polygons of up to 32 whose edges
// do not cross. operators/boxes.h explains `normalized`, which polygons ignore. As in Paddle, the
// result is NaN for two boxes that touch and have no area.
float BoxOverlap(const float* a, const float* b, int64_t numbers, bool normalized);

}  // namespace lite::kernels::host
