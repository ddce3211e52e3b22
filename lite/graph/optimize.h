#pragma once

#include "lite/core/function_ref.h"
#include "lite/core/limits.h"
#include "lite/graph/graph.h"

namespace lite {

// Runs the registered passes over a valid graph and its subgraphs. The result holds for every
// target and for every input that the graph's declared shapes allow.
void Optimize(Graph& graph, const Limits& limits = {});
// The same, calling `poll` before each node. If that throws, the graph is lost.
void Optimize(Graph& graph, const Limits& limits, FunctionRef<void()> poll);

}  // namespace lite
