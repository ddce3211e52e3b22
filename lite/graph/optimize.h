#pragma once

#include "lite/core/limits.h"
#include "lite/graph/graph.h"

namespace lite {

// Runs the registered passes over a valid graph and its subgraphs. The result holds for every
// target and for every input that the graph's declared shapes allow.
void Optimize(Graph& graph, const Limits& limits = {});

}  // namespace lite
