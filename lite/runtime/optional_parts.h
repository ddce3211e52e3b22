#pragma once

#include "lite/core/tailoring.h"

namespace lite {

// Only inputs whose shapes may change call for choosing kernels again, or for giving memory back.
inline constexpr bool kKeepsOpenShapes = OARLOCK_LISTS("api open_shapes");
// What the Python package needs to serve many threads: shared workers, and polling for signals.
inline constexpr bool kKeepsServing = OARLOCK_LISTS("api serving");

}  // namespace lite
