#pragma once

#include <map>
#include <string>

#include "lite/api/config.h"
#include "lite/core/arithmetic.h"
#include "lite/graph/graph.h"
#include "lite/platform/export.h"

LITE_KIT_EXPORT_BEGIN

// The file in which `oarlock tune` saves its choice of kernels:
//
//   oarlock-tuning 1
//   cpu NAME (FEATURES)
//   model FINGERPRINT    and then "half", if it was tuned with that precision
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

namespace lite {

// Reads the config's file for `graph`, which the config's model was made into. The file may also be
// for that model with its padding, or as the first release optimised it. The model is then loaded
// again in that form, and the nodes that both graphs have keep their choices.
KernelChoices ReadTuningOfAnyForm(const Config& config, const Graph& graph);

}  // namespace lite
