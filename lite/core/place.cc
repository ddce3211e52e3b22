#include "lite/core/place.h"

#include <array>
#include <bit>
#include <cmath>

#include "lite/core/error.h"
#include "lite/core/names.h"

namespace lite {
namespace {

constexpr std::array<std::string_view, 3> kTargets = {"host", "x86", "arm"};
constexpr std::array<std::string_view, 3> kLayouts = {"NCHW", "NHWC", "any"};
constexpr std::array<std::string_view, 13> kPrecisions = {
    "any",   "float32", "float64", "float16", "int8",   "int16", "int32",
    "int64", "uint8",   "uint16",  "uint32",  "uint64", "bool"};
constexpr std::array<uint8_t, kPrecisions.size()> kSizes = {0, 4, 8, 2, 1, 2, 4, 8, 1, 2, 4, 8, 1};

}  // namespace

Float16::Float16(float value) : bits(std::signbit(value) ? 0x8000 : 0) {
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) {
    bits |= 0x7e00;
  } else if (magnitude >= 65520.0F) {  // Half-way between the largest number and 2^16.
    bits |= 0x7c00;
  } else if (magnitude < 0x1p-14F) {  // Subnormal: a count of 2^-24.
    bits |= static_cast<uint16_t>(std::nearbyint(magnitude * 0x1p24F));
  } else {
    const uint32_t rebiased = std::bit_cast<uint32_t>(magnitude) - ((127U - 15U) << 23);
    bits |= (rebiased + 0xfff + ((rebiased >> 13) & 1)) >> 13;
  }
}

Float16::operator float() const {
  const uint32_t exponent = (bits >> 10) & 31U;
  const uint32_t fraction = bits & 1023U;
  const uint32_t rebiased = exponent == 31 ? 255 : exponent + (127 - 15);
  const float magnitude = exponent == 0 ? static_cast<float>(fraction) * 0x1p-24F
                                        : std::bit_cast<float>(rebiased << 23 | fraction << 13);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

size_t SizeOf(PrecisionType precision) { return kSizes[static_cast<size_t>(precision)]; }

std::string_view ToString(TargetType target) { return kTargets[static_cast<size_t>(target)]; }

std::string_view ToString(PrecisionType precision) {
  return kPrecisions[static_cast<size_t>(precision)];
}

std::string_view ToString(DataLayoutType layout) { return kLayouts[static_cast<size_t>(layout)]; }

std::string ToString(const Place& place) {
  return StrCat(place.target, "/", place.precision, "/", place.layout);
}

TargetType ParseTarget(std::string_view name) {
  return static_cast<TargetType>(IndexOfName(kTargets, name, "target"));
}

PrecisionType ParsePrecision(std::string_view name) {
  return static_cast<PrecisionType>(IndexOfName(kPrecisions, name, "element type"));
}

}  // namespace lite
