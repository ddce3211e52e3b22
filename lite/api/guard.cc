#include "lite/api/guard.h"

#include <exception>
#include <new>
#include <stdexcept>

#include "lite/core/error.h"

namespace lite {

void RethrowAsError() {
  try {
    throw;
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
