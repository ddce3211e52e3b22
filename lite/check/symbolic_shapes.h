#pragma once

#include <string>
#include <vector>

#include "lite/check/trial.h"
#include "lite/core/operator.h"

namespace lite::check {

// Asks an operator about a sample several times, as the passes would, each time with other sizes,
// ranks, types and values hidden. Returns how an answer contradicts `outputs`, which a run of the
// sample gave; empty if none does. The same sample is always hidden in the same ways.
std::string CheckSymbolicShapes(const OpInfo& op, Sample& sample,
                                const std::vector<Tensor>& outputs);

}  // namespace lite::check
