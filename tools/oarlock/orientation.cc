#include "tools/oarlock/orientation.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <memory>
#include <string>

namespace lite::cli {
namespace {

const unsigned char* BytesOf(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

// What libexif wants before the data, as a JPEG file has it.
constexpr std::string_view kExifPrefix("Exif\0\0", 6);

// libexif could search the file itself, but gives up at a comment or a table.
std::string ExifOfJpeg(std::string_view file) {
  // Each segment up to the start of the scan is FF, a marker, and a length that counts itself.
  for (size_t at = 2; at + 4 <= file.size() && file[at] == '\xff' && file[at + 1] != '\xda';) {
    const size_t length = exif_get_short(BytesOf(file) + at + 2, EXIF_BYTE_ORDER_MOTOROLA);
    const std::string_view data = file.substr(at + 4, length - 2);
    if (file[at + 1] == '\xe1' && data.starts_with(kExifPrefix)) return std::string(data);
    at += file[at + 1] == '\xff' ? 1 : 2 + length;  // Any number of FFs may come first.
  }
  return {};
}

std::string ExifOfPng(std::string_view file) {
  constexpr size_t kSignature = 8;
  constexpr size_t kFrame = 12;  // A chunk's length and type before its data, and a CRC after.
  for (size_t at = kSignature; at + kFrame <= file.size();) {
    const size_t length = exif_get_long(BytesOf(file) + at, EXIF_BYTE_ORDER_MOTOROLA);
    if (length > file.size() - at - kFrame) break;
    if (file.substr(at + 4, 4) == "eXIf") {
      return std::string(kExifPrefix).append(file.substr(at + 8, length));
    }
    at += kFrame + length;
  }
  return {};
}

}  // namespace

int ReadOrientation(std::string_view file) {
  const std::string bytes = file.starts_with("\x89PNG") ? ExifOfPng(file) : ExifOfJpeg(file);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(BytesOf(bytes), bytes.size()), exif_data_unref);
  // The other directories describe the thumbnail and the exposure.
  const ExifEntry* entry = exif != nullptr
                               ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION)
                               : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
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
