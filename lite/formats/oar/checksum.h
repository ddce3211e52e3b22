#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lite/core/function_ref.h"
#include "lite/formats/oar/header.h"

namespace lite::oar {

// What `header.checksum` must be for `body`, which is all of the file after the header.
uint64_t Checksum(const Header& header, std::span<const std::byte> body);

using ByteSink = FunctionRef<void(std::span<const std::byte>)>;

// The same in the newest version, for a body that `emit` hands to a sink in pieces.
uint64_t ChecksumOfPieces(const Header& header, FunctionRef<void(ByteSink)> emit);

}  // namespace lite::oar
