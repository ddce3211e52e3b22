#pragma once

#include <atomic>
#include <chrono>

#include "lite/core/denormals.h"
#include "lite/core/error.h"
#include "lite/core/function_ref.h"
#include "lite/runtime/optional_parts.h"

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

  // For the thread that called Run. Null for none.
  void set_poll(const FunctionRef<void()>* poll) {
    poll_ = poll;
    if (poll != nullptr) next_poll_ = std::chrono::steady_clock::now() + kPollInterval;
  }
  void CheckAndPoll() {
    if (kKeepsServing && poll_ != nullptr && std::chrono::steady_clock::now() > next_poll_) {
      const DenormalScope keep(Denormals::kKeep);
      (*poll_)();
      set_poll(poll_);
    }
    Check();
  }

 private:
  static constexpr std::chrono::milliseconds kPollInterval{30};

  const FunctionRef<void()>* poll_ = nullptr;
  std::chrono::steady_clock::time_point next_poll_;
  std::atomic<bool> cancelled_{false};
  Deadline deadline_;
};

}  // namespace lite
