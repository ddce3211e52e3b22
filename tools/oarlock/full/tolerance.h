#pragma once

#include "lite/check/compare.h"

namespace lite::cli {

// From --rtol and --atol.
check::Tolerance ToleranceOfFlags();

}  // namespace lite::cli
