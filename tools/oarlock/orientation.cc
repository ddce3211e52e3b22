#include "tools/oarlock/orientation.h"

#include <algorithm>

namespace lite::cli {
namespace {

// The unsigned number in `size` bytes from `at`, or 0 if they are not all there.
size_t NumberAt(std::string_view bytes, size_t at, size_t size, bool big_endian = true) {
  if (at > bytes.size() || size > bytes.size() - at) return 0;
  size_t number = 0;
  for (size_t i = 0; i < size; ++i) {
    number = number << 8 | static_cast<uint8_t>(bytes[at + (big_endian ? i : size - 1 - i)]);
  }
  return number;
}

std::string_view ExifOfJpeg(std::string_view file) {
  constexpr std::string_view kPrefix("Exif\0\0", 6);
  // Each segment up to the start of the scan is FF, a marker, and a length that counts itself.
  for (size_t at = 2; at + 4 <= file.size() && file[at] == '\xff' && file[at + 1] != '\xda';) {
    const size_t length = NumberAt(file, at + 2, 2);
    const std::string_view data = file.substr(at + 4, length - 2);
    if (file[at + 1] == '\xe1' && data.starts_with(kPrefix)) return data.substr(kPrefix.size());
    at += file[at + 1] == '\xff' ? 1 : 2 + length;  // Any number of FFs may come first.
  }
  return {};
}

std::string_view ExifOfPng(std::string_view file) {
  constexpr size_t kSignature = 8;
  constexpr size_t kFrame = 12;  // A chunk's length and type before its data, and a CRC after.
  for (size_t at = kSignature; at + kFrame <= file.size();) {
    const size_t length = NumberAt(file, at, 4);
    if (length > file.size() - at - kFrame) break;
    if (file.substr(at + 4, 4) == "eXIf") return file.substr(at + 8, length);
    at += kFrame + length;
  }
  return {};
}

}  // namespace

// EXIF data is a TIFF file: the byte order, the number 42, and where the first directory is. That
// has a count, and entries of a tag, a type, a number of values, and the value itself if it is
// short. The other directories describe the thumbnail and the exposure.
int ReadOrientation(std::string_view file) {
  constexpr size_t kEntryBytes = 12;
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kShortType = 3;
  const std::string_view exif = file.starts_with("\x89PNG") ? ExifOfPng(file) : ExifOfJpeg(file);
  const bool big_endian = exif.starts_with("MM");
  const auto number = [&](size_t at, size_t size) { return NumberAt(exif, at, size, big_endian); };
  if (!(big_endian || exif.starts_with("II")) || number(2, 2) != 42) return 1;
  const size_t directory = number(4, 4);
  for (size_t i = 0; i < number(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    if (number(entry, 2) != kOrientationTag) continue;
    const size_t value = number(entry + 8, 2);
    const bool is_one_short = number(entry + 2, 2) == kShortType && number(entry + 4, 4) == 1;
    return is_one_short && value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

Picture TurnUpright(Picture stored, int orientation) {
  if (orientation == 1) return stored;
  // From 5 on, the stored rows are the viewer's columns.
  const bool transposed = orientation >= 5;
  const bool rows_reversed =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool columns_reversed = orientation == 2 || orientation == 3 || orientation >= 7;
  const auto [height, width] = stored.size;
  Picture upright{transposed ? PictureSize{width, height} : stored.size, stored.channels,
                  std::vector<uint8_t>(stored.pixels.size())};
  const uint8_t* from = stored.pixels.data();
  for (int64_t y = 0; y < height; ++y) {
    const int64_t row = rows_reversed ? height - 1 - y : y;
    for (int64_t x = 0; x < width; ++x, from += stored.channels) {
      const int64_t column = columns_reversed ? width - 1 - x : x;
      const int64_t to = transposed ? column * height + row : row * width + column;
      std::copy_n(from, stored.channels, upright.pixels.data() + to * stored.channels);
    }
  }
  return upright;
}

}  // namespace lite::cli
