#pragma once

#include <string_view>

#include "lite/api/predictor.h"

// PNG and JPEG files as a model's input.
namespace lite::cli {

bool IsPicture(std::string_view file);

// Decodes, resizes, crops and normalises as the flags and the input's declared shape say.
Tensor ParsePicture(std::string_view file, const TensorInfo& input);

}  // namespace lite::cli
