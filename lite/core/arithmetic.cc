#include "lite/core/arithmetic.h"

#include "lite/core/names.h"

namespace lite {

Arithmetic ParseArithmetic(std::string_view name) {
  constexpr std::string_view kNames[] = {"float32", "half"};
  return static_cast<Arithmetic>(IndexOfName(kNames, name, "precision"));
}

}  // namespace lite
