#pragma once

#include <cstdint>
#include <string_view>

namespace lite {

// 64-bit FNV-1a, which tuning files and .oar files of version 1 hold.
inline uint64_t Fnv1a(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace lite
