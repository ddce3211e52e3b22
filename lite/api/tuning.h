#pragma once

#include <map>
#include <string>

#include "lite/core/arithmetic.h"
#include "lite/graph/graph.h"
#include "lite/platform/export.h"

LITE_KIT_EXPORT_BEGIN

// The file in which `oarlock tune` saves its choice of kernels:
//
//   oarlock-tuning 1
//   cpu NAME (FEATURES)
//   model FINGERPRINT PRECISION
//   NODE KERNEL          for each node that was tuned
//   end
namespace lite {

// The full names of kernels, by the index of their node in the optimised graph.
using KernelChoices = std::map<int, std::string>;

// The file's text, for this CPU.
std::string SerializeTuning(const Graph& graph, const KernelChoices& choices,
                            Arithmetic precision = Arithmetic::kFloat32);

// A file of another version, CPU, model or precision gives a warning and no choices. A damaged one
// is an error.
KernelChoices ReadTuning(const std::string& path, const Graph& graph,
                         Arithmetic precision = Arithmetic::kFloat32);

}  // namespace lite

LITE_EXPORT_END
