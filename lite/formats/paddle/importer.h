#pragma once

#include "lite/formats/paddle/program.h"
#include "lite/formats/paddle/scope.h"
#include "lite/formats/paddle/weights.h"
#include "lite/graph/graph.h"

namespace lite::paddle {

// Refuses a training graph and blocks that do not form a tree, and lists at once the operators that
// have no mapping.
void CheckImportable(const Program& program, const Limits& limits = {});

// The program must have passed CheckImportable. `prepare` serves its outermost block.
Graph Import(const Program& program, const Weights& weights, const Preparation& prepare = {});

}  // namespace lite::paddle
