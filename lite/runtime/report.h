#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lite/core/kernel_info.h"

namespace lite {

// What the runtime made of one node, or a conversion that it inserted.
struct StepReport {
  struct Rejection {
    const KernelInfo* kernel = nullptr;
    std::string reason;
  };
  struct Operand {
    std::string slot;
    std::string name;  // Of the value; a converted one has a name of its own.
    PrecisionType precision = PRECISION(kAny);
    DataLayoutType layout = DATALAYOUT(kNCHW);
    DDim dims;
    bool constant = false;
  };

  std::string name;
  std::string op;
  int node = -1;  // Its index in Predictor::graph(); -1 for a conversion.
  Strings fused;
  const KernelInfo* kernel = nullptr;
  std::vector<Rejection> rejected;
  std::vector<const KernelInfo*> candidates;  // All that could run it, the picked one first.
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  double flops = 0;
  bool per_shape = false;  // Depends on shapes alone, so it runs only when they change.
};

// Sees every kernel that a predictor runs: for profiling and for debugging.
class StepObserver {
 public:
  virtual ~StepObserver() = default;
  // `step` is the same for the same kernel of the same node, run after run; `name` and `node` are
  // as in StepReport. The operator's tensors may be channels-last or strided.
  struct Event {
    const void* step;
    const std::string& name;
    int node;
    const KernelInfo& kernel;
    const Operator& op;
  };
  virtual void Before(const Event& event) = 0;
  virtual void After(const Event& event) = 0;
};

}  // namespace lite
