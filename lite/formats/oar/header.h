#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

// A .oar file is this header, a FlatBuffer that holds the graph (see schema.fbs), and the weights.
namespace lite::oar {

static_assert(std::endian::native == std::endian::little, "weights are used as they are stored");

inline constexpr std::array<char, 8> kMagic = {'\x89', 'O', 'A', 'R', '\r', '\n', '\x1a', '\n'};
// The version that is written. Every earlier one is read too.
inline constexpr uint32_t kVersion = 2;
// Of the weights section and of each tensor in it.
inline constexpr uint64_t kWeightAlignment = 64;

struct Header {
  std::array<char, 8> magic = kMagic;
  uint32_t version = kVersion;
  uint32_t graph_bytes = 0;
  uint64_t weight_bytes = 0;
  uint64_t checksum = 0;  // See checksum.h.
};
static_assert(sizeof(Header) == 32);

constexpr uint64_t AlignWeights(uint64_t offset) {
  return (offset + kWeightAlignment - 1) / kWeightAlignment * kWeightAlignment;
}

constexpr uint64_t WeightsStart(const Header& header) {
  return AlignWeights(uint64_t{sizeof(Header)} + header.graph_bytes);
}

constexpr bool HasMagic(std::string_view file) {
  return file.starts_with(std::string_view(kMagic.data(), kMagic.size()));
}

}  // namespace lite::oar
