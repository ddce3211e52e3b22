#include "lite/api/guard.h"

#include "lite/core/error.h"

namespace lite {

void RethrowAsError() {
  try {
    throw;
  } catch (const Error&) {
    throw;  // Needs no memory.
  } catch (...) {
    throw CaughtError();
  }
}

}  // namespace lite
