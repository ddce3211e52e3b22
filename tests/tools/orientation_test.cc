#include "tools/oarlock/orientation.h"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>

namespace lite::cli {
namespace {

std::string Number(size_t value, int bytes, bool big_endian = true) {
  std::string text;
  for (int i = 0; i < bytes; ++i) {
    text += static_cast<char>(value >> 8 * (big_endian ? bytes - 1 - i : i));
  }
  return text;
}

// TIFF's header, and a directory whose one entry is the orientation.
std::string Exif(int orientation, bool big_endian) {
  const auto number = [&](size_t value, int bytes) { return Number(value, bytes, big_endian); };
  return (big_endian ? "MM" : "II") + number(42, 2) + number(8, 4) + number(1, 2) +
         number(0x112, 2) + number(3, 2) + number(1, 4) + number(orientation, 2) + number(0, 2) +
         number(0, 4);
}

std::string Segment(int marker, const std::string& data) {
  return Number(0xff00 + marker, 2) + Number(data.size() + 2, 2) + data;
}

std::string Jpeg(const std::string& exif, const std::string& segments_before = "") {
  return "\xff\xd8" + segments_before + Segment(0xe1, std::string("Exif\0\0", 6) + exif);
}

std::string Png(const std::string& exif) {
  return "\x89PNG\r\n\x1a\n" + Number(13, 4) + "IHDR" + std::string(13 + 4, '\0') +
         Number(exif.size(), 4) + "eXIf" + exif + Number(0, 4);
}

TEST(Orientation, IsReadFromJpegAndPngInBothByteOrders) {
  for (int orientation = 1; orientation <= 8; ++orientation) {
    for (const bool big_endian : {false, true}) {
      EXPECT_EQ(ReadOrientation(Jpeg(Exif(orientation, big_endian))), orientation);
      EXPECT_EQ(ReadOrientation(Png(Exif(orientation, big_endian))), orientation);
    }
  }
}

TEST(Orientation, IsFoundBehindOtherSegments) {
  for (const int marker : {0xe0, 0xe1, 0xe2, 0xed, 0xee, 0xfe, 0xdb}) {
    EXPECT_EQ(ReadOrientation(Jpeg(Exif(6, true), Segment(marker, std::string(67, 'x')))), 6)
        << marker;
  }
}

TEST(Orientation, IsFoundAmongOtherTagsInADirectoryThatStartsLater) {
  const auto entry = [](int tag, int value) {
    return Number(tag, 2) + Number(3, 2) + Number(1, 4) + Number(value, 2) + Number(0, 2);
  };
  const std::string exif = "MM" + Number(42, 2) + Number(12, 4) + "gap!" + Number(3, 2) +
                           entry(0x100, 3) + entry(0x112, 8) + entry(0x128, 2) + Number(0, 4);
  EXPECT_EQ(ReadOrientation(Jpeg(exif)), 8);
}

TEST(Orientation, IsUprightWithoutAValidTag) {
  EXPECT_EQ(ReadOrientation(Jpeg(Exif(0, true))), 1);
  EXPECT_EQ(ReadOrientation(Jpeg(Exif(9, true))), 1);
  EXPECT_EQ(ReadOrientation(Jpeg("")), 1);
  EXPECT_EQ(ReadOrientation(Png("")), 1);
}

TEST(Orientation, IsInRangeForDamagedFiles) {
  std::mt19937 random(1);
  for (int round = 0; round < 4000; ++round) {
    std::string file = round % 2 == 0 ? Jpeg(Exif(6, true)) : Png(Exif(6, false));
    file[random() % file.size()] = static_cast<char>(random());
    if (round % 3 == 0) file.resize(random() % file.size());
    const int orientation = ReadOrientation(file);
    EXPECT_TRUE(orientation >= 1 && orientation <= 8) << round;
  }
}

// EXIF names the sides of the view on which the first stored row and column lie.
TEST(Orientation, PutsTheFirstRowAndColumnWhereExifSays) {
  const std::array<std::string, 8> views = {
      "AaBbCcDdEeFf",  // Top, left.
      "CcBbAaFfEeDd",  // Top, right.
      "FfEeDdCcBbAa",  // Bottom, right.
      "DdEeFfAaBbCc",  // Bottom, left.
      "AaDdBbEeCcFf",  // Left, top.
      "DdAaEeBbFfCc",  // Right, top.
      "FfCcEeBbDdAa",  // Right, bottom.
      "CcFfBbEeAaDd",  // Left, bottom.
  };
  const Picture stored{{2, 3}, 2, {views[0].begin(), views[0].end()}};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const Picture view = TurnUpright(stored, orientation);
    EXPECT_EQ(std::string(view.pixels.begin(), view.pixels.end()), views[orientation - 1]);
    EXPECT_EQ(view.size.height, orientation < 5 ? 2 : 3);
    EXPECT_EQ(view.size.width, orientation < 5 ? 3 : 2);
  }
}

}  // namespace
}  // namespace lite::cli
