#pragma once

// Making an optimised float graph smaller or faster with 8 and 16 bits.

#include <string>

#include "lite/api/config.h"
#include "lite/graph/graph.h"

namespace lite::cli {

// The config's model, optimised, with 8-bit convolutions and matrix products. Prints the error of
// each layer over the samples in the folder `calibration`.
Graph LoadQuantized(const Config& config, const std::string& calibration);

// Stores the float32 weights as `type`, int8 or float16, in the way that loading undoes.
void NarrowWeights(Graph& graph, PrecisionType type);

}  // namespace lite::cli
