#pragma once

#include <array>
#include <cstdint>

namespace lite {

// Tells a file from any other, and from itself once it has been written to.
using FileStamp = std::array<uint64_t, 5>;

}  // namespace lite
