#pragma once

#include <optional>

#include "lite/api/tuning.h"

namespace lite {

// Carries the choices of a tuning file that release 0.1.0 wrote over to a graph that has been fused
// further since, so that neither the file's fingerprint nor its indices fit. Nothing if the file's
// products are not the graph's.
std::optional<KernelChoices> MigrateFirstTuning(const KernelChoices& choices, const Graph& graph);

}  // namespace lite
