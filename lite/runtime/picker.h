#pragma once

#include <span>
#include <string>
#include <vector>

#include "lite/core/kernel_info.h"
#include "lite/core/kernel_selection.h"
#include "lite/core/operator.h"

namespace lite {

inline constexpr double kConversionCyclesPerElement = 0.6;

// How one kernel stands for one node.
struct Verdict {
  const KernelInfo* kernel = nullptr;
  std::string rejection;  // Empty if it can run the node.
  size_t place_rank = 0;
  double cost = 0;                            // With the conversions that it needs.
  DataLayoutType layout = DATALAYOUT(kNCHW);  // What its kAny slots would get.
  bool other_form = false;                    // It would run the node in another precision.
};

// Whether the best of these verdicts accepts its kernel.
inline bool CanRun(const std::vector<Verdict>& verdicts) {
  return !verdicts.empty() && verdicts[0].rejection.empty();
}

// What a node's neighbours mean for its kernels.
struct Surroundings {
  std::vector<bool> converted_inputs;  // The other layout exists already, or is made only once.
  std::vector<bool> plain_outputs;     // It must end up row-major.
  const char* why_on_cpu = nullptr;    // If no device may have it.
};

// The verdicts on all the kernels of an operator whose shapes are inferred, best first: by the
// valid places, then a plugin's or an application's before a built-in one, then by cost.
std::vector<Verdict> RankKernels(const Operator& op, const KernelSelection& options,
                                 const Surroundings& surroundings);

// The layout that `tensor` must have in this slot under a verdict. kAny if it does not matter.
DataLayoutType LayoutFor(const Verdict& verdict, const Operator& op, const Slot& slot, bool output,
                         const Tensor& tensor);

// Why `loser` was not picked.
std::string ReasonAgainst(const Verdict& loser, const Verdict& winner);

}  // namespace lite
