#pragma once

#include "lite/core/denormals.h"

namespace lite {

// In a catch block: throws what was caught again, as a lite::Error.
[[noreturn]] void RethrowAsError();

// Calls `body`, and turns whatever else it throws into a lite::Error. Denormal numbers are kept
// meanwhile, even if the application flushes them.
template <class Body>
decltype(auto) Guarded(Body body) {
  const DenormalScope keep(Denormals::kKeep);
  try {
    return body();
  } catch (...) {
    RethrowAsError();
  }
}

}  // namespace lite
