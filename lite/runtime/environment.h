#pragma once

#include <cstdint>

#include "lite/core/limits.h"
#include "lite/runtime/budget.h"
#include "lite/runtime/interrupt.h"
#include "lite/runtime/report.h"
#include "lite/runtime/thread_pool.h"

namespace lite {

// What the programs of one predictor, its subgraphs included, run in.
struct Environment {
  Environment(int threads, const Limits& limits, uint64_t seed)
      : pool(threads), budget(limits.max_memory_bytes), max_rank(limits.max_rank), seed(seed) {}

  void StartRun(const Deadline& deadline) {
    pool.interrupt().Restart(deadline);
    budget.Restart();
  }
  void CheckCancelled() { pool.interrupt().CheckAndPoll(); }

  ThreadPool pool;
  Budget budget;
  int max_rank;
  uint64_t seed;
  // Whether kernels and memory follow the sizes of the inputs, for want of a plan made ahead.
  bool adapts = false;
  StepObserver* observer = nullptr;
};

}  // namespace lite
