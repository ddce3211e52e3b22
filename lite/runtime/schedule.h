#pragma once

#include <cstddef>
#include <vector>

#include "lite/graph/graph.h"

namespace lite {

// Divides a graph into segments, and finds the nodes that need to run only when a shape changes.
// Both follow from the operators' slots alone, so no shape has to be known.
//
// A segment is a run of nodes whose shapes can all be inferred before any of them runs. Most
// models are one segment; a new one starts where a shape depends on computed data.
struct Schedule {
  explicit Schedule(const Graph& graph);

  struct Span {
    size_t begin = 0;  // `begin` and `end` are indices into the graph's nodes.
    size_t end = 0;
    std::vector<ValueId> imports;  // Read here, but made elsewhere and not constant.
  };
  struct Use {
    bool per_shape = false;  // Depends only on constants and shapes.
    bool watched = false;    // Some shape depends on its elements.
    bool escapes = false;    // Is needed after its segment has run.
    bool is_output = false;
    bool shared_constant = false;  // Is a constant with more than one reader.
  };

  std::vector<Span> segments;
  std::vector<Use> values;
  std::vector<bool> per_shape_nodes;
};

}  // namespace lite
