#pragma once

#include <cstdint>

#include "lite/graph/graph.h"

namespace lite::oar {

// Brings the graph of a file of an earlier version to what the present one would hold. The graph
// need not be valid, but its values must exist.
void Migrate(Graph& graph, uint32_t version);

}  // namespace lite::oar
