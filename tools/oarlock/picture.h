#pragma once

#include <string_view>

#include "lite/api/predictor.h"

// PNG and JPEG files as a model's input.
namespace lite::cli {

// The input's declared shape, which it must have. An open axis after the first that is named like
// "~224", as a Paddle model's are, has that size.
DDim UsualDims(const TensorInfo& input);

bool IsPicture(std::string_view file);

// Decodes, turns upright, resizes, crops and normalises as the flags and the input's declared shape
// say.
Tensor ParsePicture(std::string_view file, const TensorInfo& input);

}  // namespace lite::cli
