#include "lite/formats/oar/checksum.h"

#define XXH_INLINE_ALL
#define XXH_NO_XXH3
#include <xxhash.h>

#include "lite/formats/fnv.h"

namespace lite::oar {

uint64_t Checksum(const Header& header, std::span<const std::byte> body) {
  if (header.version == 1) {
    return Fnv1a({reinterpret_cast<const char*>(body.data()), header.graph_bytes});
  }
  // The seed covers the one field of the header that the file's size does not pin.
  return XXH64(body.data(), body.size(), header.graph_bytes);
}

uint64_t ChecksumOfPieces(const Header& header, FunctionRef<void(ByteSink)> emit) {
  XXH64_state_t state;
  XXH64_reset(&state, header.graph_bytes);
  emit([&](std::span<const std::byte> piece) { XXH64_update(&state, piece.data(), piece.size()); });
  return XXH64_digest(&state);
}

}  // namespace lite::oar
