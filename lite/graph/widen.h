#pragma once

#include "lite/graph/graph.h"

namespace lite {

// Makes a graph of float16 compute in float32 from its inputs and weights to its outputs, which
// keep their types. Otherwise the runtime would convert round every operator, and could fuse none.
// A cast to float16 still rounds. A graph is left alone if the exact type may matter to one of its
// nodes, or if it does not declare the types of its inputs and outputs.
void WidenFloat16(Graph& graph);

}  // namespace lite
