#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "lite/runtime/runtime_value.h"
#include "lite/runtime/step.h"

namespace lite {

// The steps of one segment, and the tensors that conversions between them need.
struct CompiledSegment {
  std::vector<std::unique_ptr<RuntimeValue>> temporaries;
  std::vector<std::unique_ptr<Step>> steps;
  // For each graph output that the segment makes, the value that holds it in row-major order.
  std::vector<std::pair<ValueId, RuntimeValue*>> outputs;
};

// Picks and prepares a kernel for each node of a segment, in order and at the present shapes, and
// inserts the conversions that they need. Each value is converted at most once, and only for a
// kernel that asks, so channels-last spreads forwards for as long as there are kernels for it,
// and a value stays on a device for as long as its kernels are there.
CompiledSegment CompileSegment(Model& model, Environment& environment, const Schedule::Span& span,
                               std::span<RuntimeValue> values, Revision now);

}  // namespace lite
