#pragma once

#include "lite/graph/graph.h"
#include "lite/graph/optimize.h"

namespace lite {

// Turns a portable graph into the one that these kernels run best. It widens the narrow
// types that no kernel computes in, and then runs the fusions that are registered beside kernels.
// What depends on concrete shapes is left to the compiler: see precision.h.
void Lower(Graph& graph, const KernelSelection& kernels, PassOptions options);

}  // namespace lite
