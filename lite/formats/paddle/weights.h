#pragma once

#include <map>
#include <string>

#include "lite/core/limits.h"
#include "lite/core/mapped_file.h"
#include "lite/core/tensor.h"
#include "lite/formats/paddle/program.h"

namespace lite::paddle {

using Weights = std::map<std::string, Tensor>;

// Both check each tensor against the program's declaration, and copy it.
Weights ReadCombinedWeights(const Program& program, const SharedBytes& file);
// `folder` is empty, or ends in a slash.
Weights ReadSeparateWeights(const Program& program, const std::string& folder,
                            const Limits& limits);

}  // namespace lite::paddle
