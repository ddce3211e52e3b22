#pragma once

#include <cstdint>

#include "lite/graph/graph.h"

namespace lite::oar {

// A file may hold float32 weights as float16 under a cast, or as int8 under a dequantize with no
// zero point. This puts float32 constants in place of those nodes, so that kernels can pack them.
// It needs no kernel, and so works in a tailored runtime. The graph need not be valid.
// The new constants are taken from `bytes_left`. Subgraphs need calls of their own.
void WidenWeights(Graph& graph, int64_t& bytes_left);

}  // namespace lite::oar
