#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "lite/core/operator.h"

namespace lite {

// How an 8-bit node can run in float: `dequantize` its operands, run its namesake, and `quantize`.
// It follows from names: quantized_add is add, and a slot X is coded by XScale and XZero.
struct FloatForm {
  // Positions among the node's inputs; -1 if there is none.
  struct Operand {
    int values = -1;
    int scale = -1;
    int zero = -1;
    bool coded = false;
    int axis = 0;  // That several scales go along.
  };
  struct Call {
    const OpInfo* op = nullptr;
    Attributes attributes;
  };

  // Nothing for another kind of operator, or in a build that lacks the parts.
  static std::optional<FloatForm> Of(const Operator& op, const Attributes& attributes);

  std::vector<Operand> operands;
  Call call;
  Call activation;  // If it has an operator, it follows the call.
  Operand result;
};

}  // namespace lite
