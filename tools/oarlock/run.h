#pragma once

#include "lite/api/predictor.h"

namespace lite::cli {

// What `run --compare_with_host` calls in place of Predictor::Run, in a build that has it.
bool RegisterHostComparison(void (*compare)(Predictor& predictor, const Config& config));

}  // namespace lite::cli
