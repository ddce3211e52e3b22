#pragma once

#include <string>
#include <string_view>

#include "lite/core/tensor.h"

// NumPy's .npy format, versions 1 to 3.
namespace lite::cli {

bool IsNpy(std::string_view file);

// Takes either byte order, and C or Fortran order.
Tensor ParseNpy(std::string_view file);

std::string SerializeNpy(const Tensor& tensor);

}  // namespace lite::cli
