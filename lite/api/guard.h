#pragma once

#include <exception>
#include <new>
#include <stdexcept>

#include "lite/core/error.h"

namespace lite {

// Calls `body`, and turns whatever else it throws into a lite::Error.
template <class Body>
decltype(auto) Guarded(Body body) {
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
