#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

// A .oar file is this header, a FlatBuffer that holds the graph (see schema.fbs), and the weights.
namespace lite::oar {

static_assert(std::endian::native == std::endian::little, "weights are mapped as they are stored");

inline constexpr std::array<char, 8> kMagic = {'\x89', 'O', 'A', 'R', '\r', '\n', '\x1a', '\n'};
// The version that is written. Every earlier one is read too.
inline constexpr uint32_t kVersion = 1;
// Of the weights section and of each tensor in it.
inline constexpr uint64_t kWeightAlignment = 64;

struct Header {
  std::array<char, 8> magic = kMagic;
  uint32_t version = kVersion;
  uint32_t graph_bytes = 0;
  uint64_t weight_bytes = 0;
  uint64_t graph_checksum = 0;
};
static_assert(sizeof(Header) == 32);

constexpr uint64_t AlignWeights(uint64_t offset) {
  return (offset + kWeightAlignment - 1) / kWeightAlignment * kWeightAlignment;
}

constexpr uint64_t WeightsStart(const Header& header) {
  return AlignWeights(uint64_t{sizeof(Header)} + header.graph_bytes);
}

// 64-bit FNV-1a.
inline uint64_t Checksum(std::span<const std::byte> bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const std::byte byte : bytes) hash = (hash ^ static_cast<uint64_t>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace lite::oar
