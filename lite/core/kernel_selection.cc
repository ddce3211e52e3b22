#include "lite/core/kernel_selection.h"

#include <algorithm>

#include "lite/core/registry.h"

namespace lite {

size_t KernelSelection::PlaceRank(const KernelInfo& kernel) const {
  const auto fits = [](auto a, auto b, auto any) { return a == b || a == any || b == any; };
  const auto admits = [&](const Place& valid) {
    return valid.target == kernel.place.target &&
           fits(valid.precision, kernel.place.precision, PRECISION(kAny)) &&
           fits(valid.layout, kernel.place.layout, DATALAYOUT(kAny));
  };
  return std::ranges::find_if(places, admits) - places.begin();
}

std::string KernelSelection::Excludes(const KernelInfo& kernel) const {
  if (PlaceRank(kernel) == places.size()) return "its place is not among the valid ones";
  for (const std::string& text : disabled) {
    if (kernel.FullName().find(text) != std::string::npos) return "it is disabled";
  }
  if (kernel.arithmetic > arithmetic) return "needs precision=half";
  const CpuFeatures missing = kernel.features & ~features;
  return missing != 0 ? StrCat("needs ", FeatureNames(missing)) : std::string();
}

std::vector<const KernelInfo*> KernelSelection::KernelsOf(std::string_view op) const {
  std::vector<const KernelInfo*> kernels = registry::KernelsOf(op);
  std::erase_if(kernels, [&](const KernelInfo* kernel) { return !Excludes(*kernel).empty(); });
  return kernels;
}

}  // namespace lite
