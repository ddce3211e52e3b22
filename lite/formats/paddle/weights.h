#pragma once

#include <map>
#include <string>

#include "lite/core/tensor.h"
#include "lite/formats/format.h"
#include "lite/formats/paddle/program.h"

namespace lite::paddle {

using Weights = std::map<std::string, Tensor>;

// Both check each tensor against the program's declaration. Large ones keep the file's memory.
Weights ReadCombinedWeights(const Program& program, const SharedBytes& file);
// `folder` is empty, or ends in a slash.
Weights ReadSeparateWeights(const Program& program, const std::string& folder,
                            const ModelSource& source);

}  // namespace lite::paddle
