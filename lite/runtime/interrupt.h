#pragma once

#include <atomic>
#include <chrono>

#include "lite/core/error.h"

namespace lite {

// The time by which a load or a run must end.
class Deadline {
 public:
  Deadline() = default;
  // `work` names it in the error. A timeout of zero never passes.
  Deadline(const char* work, std::chrono::nanoseconds timeout) : work_(work), timeout_(timeout) {
    if (timeout.count() != 0) started_ = std::chrono::steady_clock::now();
  }

  void Check() const {
    if (timeout_.count() != 0 && std::chrono::steady_clock::now() - started_ > timeout_) {
      LITE_THROW(kCancelled, work_, " passed its timeout of ",
                 std::chrono::duration<double, std::milli>(timeout_).count(), " ms");
    }
  }

 private:
  const char* work_ = "";
  std::chrono::nanoseconds timeout_{0};
  std::chrono::steady_clock::time_point started_;
};

// What may end a predictor's work early. Every thread that takes part in the work checks it.
class Interrupt {
 public:
  void Restart(const Deadline& deadline) {
    cancelled_.store(false, std::memory_order_relaxed);
    deadline_ = deadline;
  }

  // May be called from any thread.
  void Cancel() { cancelled_.store(true, std::memory_order_relaxed); }

  void Check() const {
    if (cancelled_.load(std::memory_order_relaxed)) LITE_THROW(kCancelled, "the run was cancelled");
    deadline_.Check();
  }

 private:
  std::atomic<bool> cancelled_{false};
  Deadline deadline_;
};

}  // namespace lite
