#pragma once

#include <cstdint>

#include "lite/core/function_ref.h"

namespace lite {

// The threads that a kernel may use. This base class is the calling thread alone.
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  virtual ~Workers();

  virtual int size() const;

  // Calls task(index, worker) for each index in [0, count), and returns when all are done.
  // `worker`, in [0, size()), picks a thread's share of the scratch. Calls do not nest. The first
  // exception of a task is thrown again here.
  virtual void For(int64_t count, FunctionRef<void(int64_t index, int worker)> task);

  // Calls task(begin, end, worker) on ranges that cover [0, count). `item_cost` is roughly the
  // elements that one item touches; work too small to share runs inline, as one range.
  void ForRanges(int64_t count, int64_t item_cost,
                 FunctionRef<void(int64_t begin, int64_t end, int worker)> task);

  // For a task that calls a threaded routine.
  static Workers& Inline();
};

}  // namespace lite
