#pragma once

// Lets a kernel that does not divide its work into tasks be stopped all the same.

#include <cstdint>

#include "lite/core/function_ref.h"
#include "lite/core/tailoring.h"

namespace lite {

// Throws if this thread's run has been cancelled or is past its deadline.
void StopIfAsked();

// The same at one index in 65,536, for a loop that meets most indices of a tensor.
inline void StopNowAndThen(int64_t index) {
  if (OARLOCK_LISTS("api serving") && (~index & 0xffff) == 0) [[unlikely]]
    StopIfAsked();
}

// While this lives, StopIfAsked calls `check` on this thread.
class StopScope {
 public:
  explicit StopScope(FunctionRef<void()> check);
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope();

 private:
  FunctionRef<void()> check_;
  const FunctionRef<void()>* outer_;
};

}  // namespace lite
