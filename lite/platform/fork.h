#pragma once

#include <cstdint>

namespace lite {

// A number that is greater in a forked child than it was in the parent. A child has none of its
// parent's other threads, so whatever counts on them keeps this number and compares it.
uint32_t ForkGeneration();

}  // namespace lite
