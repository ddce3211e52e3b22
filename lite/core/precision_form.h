#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "lite/core/attribute.h"

namespace lite {

// A way to run a node in another precision: convert its operands, run `op` on them, and convert the
// result back. The runtime weighs that operator's kernels against the node's own.
//
// A position counts among the node's inputs; -1, or one past the last, stands for an absent input.
struct PrecisionForm {
  // An operator that reads the value to convert, and then the node's inputs at these positions.
  struct Conversion {
    std::string_view op;
    Attributes attributes = {};
    std::vector<int> positions = {};
  };
  struct Operand {
    int position = -1;
    std::optional<Conversion> conversion = {};
  };

  std::string_view op;
  Attributes attributes;
  std::vector<Operand> operands = {};
  // Applied in turn to the first output, to give the node's own. An output without any is cast, if
  // it has another type than the node's.
  std::vector<Conversion> after = {};
};

}  // namespace lite
