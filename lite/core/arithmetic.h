#pragma once

#include <cstdint>
#include <string_view>

namespace lite {

// How finely kernels multiply float32 tensors. The tensors themselves stay float32 either way.
enum class Arithmetic : uint8_t {
  kFloat32,
  kHalf,  // Operands may be rounded to 16 bits, in whichever format is fastest on this CPU.
};

// "float32" or "half". Any other name is an error.
Arithmetic ParseArithmetic(std::string_view name);

}  // namespace lite
