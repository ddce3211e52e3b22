#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lite/core/kernel_info.h"
#include "lite/platform/export.h"

LITE_EXPORT_BEGIN

namespace lite {

// Describes one step of a program: a node with the kernel picked for it, or an inserted conversion.
struct StepReport {
  struct Rejection {
    const KernelInfo* kernel = nullptr;
    std::string reason;
  };
  struct Operand {
    std::string slot;
    std::string name;  // The value's name. A converted value has a name of its own.
    PrecisionType precision = PRECISION(kAny);
    DataLayoutType layout = DATALAYOUT(kNCHW);
    DDim dims;
    bool constant = false;
    bool overwritten = false;           // An input whose memory the first output takes.
    TargetType target = TARGET(kHost);  // Whose memory it lies in.
  };

  std::string name;
  std::string op;
  int node = -1;  // Its index in Predictor::graph(); -1 for a conversion.
  Strings fused;
  const KernelInfo* kernel = nullptr;
  std::vector<Rejection> rejected;
  std::vector<const KernelInfo*> candidates;  // The kernels that fit, the picked one first.
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  double flops = 0;
  bool per_shape = false;  // Depends on shapes alone, so it runs only when they change.
};

// Sees every kernel that a predictor runs: for profiling and for debugging.
class StepObserver {
 public:
  virtual ~StepObserver() = default;
  // `step` identifies the step, and stays the same from run to run; `name` and `node` are as in
  // StepReport. The operator's tensors may be channels-last, strided or on a device; the CPU can
  // read a Clone of any.
  struct Event {
    const void* step;
    const std::string& name;
    int node;
    const KernelInfo& kernel;
    const Operator& op;
  };
  virtual void Before(const Event& event) = 0;
  virtual void After(const Event& event) = 0;
  // Whether After needs the values of the inputs. If so, a step that would overwrite an input is
  // given a copy of it to read. An observer that measures time returns false.
  virtual bool NeedsInputsAfterStep() const { return true; }
};

}  // namespace lite

LITE_EXPORT_END
