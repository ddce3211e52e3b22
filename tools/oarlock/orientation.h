#pragma once

// A camera stores pixels as its sensor lay, and notes in EXIF data how to turn them for viewing.

#include <cstdint>
#include <string_view>
#include <vector>

namespace lite::cli {

struct PictureSize {
  int64_t height = -1;
  int64_t width = -1;
};

// Rows of interleaved 8-bit channels.
struct Picture {
  PictureSize size;
  int channels = 0;
  std::vector<uint8_t> pixels;
};

// The EXIF orientation of a JPEG or PNG file, from 1 to 8. Without a valid one it is 1, upright.
int ReadOrientation(std::string_view file);

// The picture as a viewer shows it.
Picture TurnUpright(Picture stored, int orientation);

}  // namespace lite::cli
