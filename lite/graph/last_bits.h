#pragma once

// Which nodes make much of the last bits of what they read. 7 / 7 is 1, but 7 * (1 / 7) is a little
// more, and so its ceiling is 2. Editor::LastBitsMatter follows these answers back through a graph.

#include <cstddef>
#include <cstdint>

#include "lite/graph/editor.h"

namespace lite {

enum class LastBits : uint8_t {
  kIgnored,    // The node's own rounding differs from one kernel to the next.
  kPassedOn,   // They matter if those of an output do.
  kMagnified,  // An output may jump when they change.
};

// What `node` makes of the last bits of its input at `position`.
LastBits UseOfLastBits(const Editor& editor, const Node& node, size_t position);

// Whether the node is a conv, conv_transpose or matmul whose weights have so many digits that its
// result depends on the order of its sums. One that counts, selects or halves can be exact.
bool IsTrainedLayer(const Editor& editor, const Node& node);

}  // namespace lite
