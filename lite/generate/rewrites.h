#pragma once

// Rewrites that hold only for generation, and so are not passes.

#include "lite/generate/decoder_graph.h"

namespace lite::generate {

// Drops what no output needs, and gives each value the type and sizes that can be inferred.
void Tidy(Graph& graph, const Limits& limits);

// Has the nodes at the end of the graph that treat each position alone compute only the last.
// Afterwards only the last row of the first output is sure to be there.
void KeepLastPosition(Graph& graph, const Limits& limits);

// Gives a cache to each state that a step only appends to and attends to, in a tidy graph. With
// `half`, one of float32 is kept in bfloat16, which has the same range.
void AppendInPlace(DecoderGraph& decoder, bool half);

}  // namespace lite::generate
