#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "lite/core/limits.h"

namespace lite {

// Read-only bytes, and what keeps them alive. Without an owner, the caller does.
struct SharedBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

// Maps a whole regular file. Failure is an error that names the path and the cause.
SharedBytes MapFile(const std::string& path, const Limits& limits = {});

// An owner for `part` of a file from MapFile, to give to Tensor::ShareExternalMemory. When it is
// dropped, the pages that lie wholly in `part` leave the process's resident memory.
std::shared_ptr<const void> HoldPart(const SharedBytes& file, std::span<const std::byte> part);

}  // namespace lite
