#pragma once

#include <sys/stat.h>

#include <array>
#include <cstdint>

namespace lite {

// Tells a file from any other, and from itself once it has been written to.
using FileStamp = std::array<uint64_t, 5>;

inline FileStamp StampOf(const struct stat& file) {
  return {file.st_dev, file.st_ino, static_cast<uint64_t>(file.st_size),
          static_cast<uint64_t>(file.st_mtim.tv_sec), static_cast<uint64_t>(file.st_mtim.tv_nsec)};
}

}  // namespace lite
