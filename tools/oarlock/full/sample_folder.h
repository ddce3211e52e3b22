#pragma once

#include <string>

#include "lite/quantize/quantize.h"

namespace lite::cli {

// Each file of the folder is a sample; or each subfolder is, with a file for each input, named
// after it or in its order. None is an error. Progress is shown on standard error.
CalibrationSamples SamplesIn(const std::string& folder);

}  // namespace lite::cli
