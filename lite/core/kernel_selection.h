#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "lite/core/cpu.h"
#include "lite/core/kernel_info.h"

namespace lite {

// Which of the registered kernels one predictor may use: the caller's wish, on this CPU.
struct KernelSelection {
  // The index of the first place that admits the kernel; the number of places if none does.
  size_t PlaceRank(const KernelInfo& kernel) const;
  // Why the kernel is out of the question for every node; empty if it is not.
  std::string Excludes(const KernelInfo& kernel) const;
  // Those of an operator's kernels that are not.
  std::vector<const KernelInfo*> KernelsOf(std::string_view op) const;

  std::vector<Place> places;  // Best first, ending in host.
  CpuFeatures features = 0;
  std::vector<std::string> disabled;             // Parts of full names.
  Arithmetic arithmetic = Arithmetic::kFloat32;  // The coarsest that is allowed.
};

}  // namespace lite
