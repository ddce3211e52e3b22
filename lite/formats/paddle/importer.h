#pragma once

#include "lite/formats/paddle/program.h"
#include "lite/formats/paddle/weights.h"
#include "lite/graph/graph.h"

namespace lite::paddle {

// Refuses a training graph, and lists at once the operators that have no mapping.
void CheckImportable(const Program& program);

Graph Import(const Program& program, const Weights& weights);

}  // namespace lite::paddle
