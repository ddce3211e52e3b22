#pragma once

// A file's bytes in memory, from which a model's tensors can be cut without a copy. Each page goes
// back to the system as soon as neither the whole file nor a part that touches the page is held.

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "lite/core/limits.h"

namespace lite {

// Read-only bytes, and what keeps them alive. Without an owner, the caller does.
struct SharedBytes {
  std::string_view text() const {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

// Reads a whole regular file. Failure is an error that names the path and the cause.
SharedBytes ReadFile(const std::string& path, const Limits& limits = {});

// Maps it instead. The bytes then change with the file, and reading those that have been cut off
// its end kills the process.
SharedBytes MapFile(const std::string& path, const Limits& limits = {});

// An owner for `part` of `file` alone, to give to Tensor::ShareExternalMemory.
std::shared_ptr<const void> HoldPart(const SharedBytes& file, std::span<const std::byte> part);

// The next two are for a reader that goes through a file once, since they spoil its bytes. They do
// nothing to bytes that came from neither ReadFile nor MapFile.

// Gives back the pages within `part` at once, except those that HoldPart holds.
void DiscardPart(const SharedBytes& file, std::span<const std::byte> part);

// Moves `part` down to a multiple of `alignment`, over at most `spare` bytes before it, and returns
// where it is now. It stays where it is if that is too far, or if the file is mapped.
std::span<const std::byte> AlignPart(const SharedBytes& file, std::span<const std::byte> part,
                                     size_t alignment, size_t spare);

}  // namespace lite
