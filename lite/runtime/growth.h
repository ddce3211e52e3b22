#pragma once

#include <span>

#include "lite/graph/graph.h"
#include "lite/runtime/picker.h"

namespace lite {

// Whether another of the kernels that fit a node would clearly beat the first, were the open sizes
// of its first input large or small. `op` is the node at its present shapes.
bool SizeBearsOnChoice(const Graph& graph, const Node& node, const Operator& op,
                       std::span<const Verdict> fitting);

}  // namespace lite
