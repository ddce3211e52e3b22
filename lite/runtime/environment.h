#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "lite/core/error.h"
#include "lite/core/limits.h"
#include "lite/runtime/report.h"
#include "lite/runtime/thread_pool.h"

namespace lite {

// What the programs of one predictor, its subgraphs included, run in.
struct Environment {
  Environment(int threads, const Limits& limits, uint64_t seed)
      : pool(threads), limits(limits), seed(seed) {}

  void StartRun() {
    cancelled.store(false, std::memory_order_relaxed);
    if (timeout.count() != 0) started = std::chrono::steady_clock::now();
  }

  void CheckCancelled() const {
    if (cancelled.load(std::memory_order_relaxed)) LITE_THROW(kCancelled, "the run was cancelled");
    if (timeout.count() != 0 && std::chrono::steady_clock::now() - started > timeout) {
      LITE_THROW(kCancelled, "the run passed its timeout of ",
                 std::chrono::duration<double, std::milli>(timeout).count(), " ms");
    }
  }

  void CheckMemory(int64_t bytes) const {
    if (bytes > limits.max_memory_bytes) {
      LITE_THROW(kLimit, "needs ", bytes, " bytes, above the limit max_memory_bytes of ",
                 limits.max_memory_bytes);
    }
  }

  ThreadPool pool;
  Limits limits;
  uint64_t seed;
  int64_t held_bytes = 0;  // Of the steps' outputs that lie outside an arena.
  StepObserver* observer = nullptr;
  std::atomic<bool> cancelled{false};
  std::chrono::nanoseconds timeout{0};
  std::chrono::steady_clock::time_point started;
};

}  // namespace lite
