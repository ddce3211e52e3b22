#pragma once

#include <string_view>

namespace lite {

// The version of the library that is running, as MAJOR.MINOR.PATCH.
std::string_view Version();

}  // namespace lite
