#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace lite {

// A cache line, which is also the widest vector.
inline constexpr size_t kAlignment = 64;

// Uninitialised memory on a kAlignment boundary. Failure is an error with code kLimit.
std::shared_ptr<void> AllocateAligned(int64_t bytes);

}  // namespace lite
