#pragma once

#include <cstddef>
#include <vector>

#include "lite/graph/graph.h"

namespace lite {

// When each node of a graph runs. It follows from the operators' slots, without any shapes.
//
// A segment is a run of nodes whose shapes can all be inferred before any of them runs. Most
// models are one segment; a new one starts where a shape depends on computed data.
struct Schedule {
  explicit Schedule(const Graph& graph);

  struct Span {
    size_t begin = 0;  // Of the graph's nodes.
    size_t end = 0;
    std::vector<ValueId> imports;  // Read here, but made elsewhere and not constant.
  };
  struct Use {
    bool per_shape = false;  // Depends only on constants and shapes.
    bool watched = false;    // Is data that some shape depends on.
    bool escapes = false;    // Is needed after its segment has run.
    bool is_output = false;
    bool reread = false;  // Is a constant that is read in several places.
  };

  std::vector<Span> segments;
  std::vector<Use> values;
  std::vector<bool> per_shape_nodes;
};

}  // namespace lite
