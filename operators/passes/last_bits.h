#pragma once

// Which values a rewrite must leave exactly as they are. 7 / 7 is 1, but 7 * (1 / 7) is a little
// more, and so its ceiling is 2.

#include "lite/graph/editor.h"

namespace lite::passes {

// Whether the value may reach an operator, such as floor, that makes much of its last bits.
bool LastBitsMatter(const Editor& editor, ValueId id);

// Whether the node is a conv, conv_transpose or matmul whose weights have so many digits that its
// result depends on the order of its sums. One that counts, selects or halves can be exact.
bool IsTrainedLayer(const Editor& editor, const Node& node);

}  // namespace lite::passes
