#pragma once

#include <span>
#include <string>
#include <vector>

#include "lite/core/operator.h"

namespace lite::cli {

// All operators if there are no names. The error for an unknown one suggests those like it.
std::vector<const OpInfo*> OpsNamed(std::span<const std::string> names);

}  // namespace lite::cli
