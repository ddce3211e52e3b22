#pragma once

#include <exception>
#include <new>
#include <stdexcept>

#include "lite/core/denormals.h"
#include "lite/core/error.h"

namespace lite {

// Calls `body`, and turns whatever else it throws into a lite::Error. Denormal numbers are kept
// meanwhile, even if the application flushes them.
template <class Body>
decltype(auto) Guarded(Body body) {
  const DenormalScope keep(Denormals::kKeep);
  try {
    return body();
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw Error(ErrorCode::kLimit, "out of memory");
  } catch (const std::length_error&) {
    throw Error(ErrorCode::kLimit, "out of memory");
  } catch (const std::exception& error) {
    throw Error(ErrorCode::kInvalid, error.what());
  }
}

}  // namespace lite
