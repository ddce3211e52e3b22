#include "lite/core/element_type.h"

#include <array>
#include <bit>
#include <cmath>
#include <iterator>

#include "lite/core/names.h"
#include "lite/core/visit_type.h"

namespace lite {
namespace {

constexpr ElementType kElementTypes[] = {
    {"any", "kAny", 0},        {"float32", "kFloat", 32},
    {"float64", "kFP64", 64},  {"float16", "kFP16", 16, PRECISION(kFloat)},
    {"int8", "kInt8", 8},      {"int16", "kInt16", 16},
    {"int32", "kInt32", 32},   {"int64", "kInt64", 64},
    {"uint8", "kUInt8", 8},    {"uint16", "kUInt16", 16},
    {"uint32", "kUInt32", 32}, {"uint64", "kUInt64", 64},
    {"bool", "kBool", 8},      {"bfloat16", "kBF16", 16, PRECISION(kFloat)},
    {"int4", "kInt4", 4},      {"uint4", "kUInt4", 4},
};

}  // namespace

std::span<const ElementType> ElementTypes() { return kElementTypes; }

const ElementType& ElementTypeOf(PrecisionType precision) {
  return kElementTypes[static_cast<size_t>(precision)];
}

size_t SizeOf(PrecisionType precision) { return ElementTypeOf(precision).bits / 8; }

int64_t BytesOf(PrecisionType precision, int64_t count) {
  return (count * ElementTypeOf(precision).bits + 7) >> 3;
}

std::string_view ToString(PrecisionType precision) { return ElementTypeOf(precision).name; }

PrecisionType ParsePrecision(std::string_view name) {
  std::array<std::string_view, std::size(kElementTypes)> names;
  for (size_t i = 0; i < names.size(); ++i) names[i] = kElementTypes[i].name;
  return static_cast<PrecisionType>(IndexOfName(names, name, "element type"));
}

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

BFloat16::BFloat16(float value) {
  const auto all = std::bit_cast<uint32_t>(value);
  // Rounding could turn a NaN into an infinity, so that is made quiet and cut short instead.
  bits = (std::isnan(value) ? all | 0x400000 : all + 0x7fff + ((all >> 16) & 1)) >> 16;
}

BFloat16::operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

template <class Real>
void ReadElements(PrecisionType precision, const void* data, int64_t first, int64_t count,
                  Real* to) {
  if (ElementTypeOf(precision).bits == 4) {
    const int sign = precision == PRECISION(kInt4) ? 8 : 0;
    for (int64_t i = first; i < first + count; ++i) {
      const int nibble = static_cast<const uint8_t*>(data)[i / 2] >> (i % 2 * 4) & 15;
      *to++ = static_cast<Real>((nibble ^ sign) - sign);
    }
  } else if (precision == PRECISION(kBool)) {
    for (int64_t i = 0; i < count; ++i) to[i] = static_cast<const uint8_t*>(data)[first + i] != 0;
  } else {
    VisitType<kNumberTypes | SetOf(PRECISION(kFP16), PRECISION(kBF16))>(precision, [&]<class T>() {
      using Number = std::conditional_t<std::is_class_v<T>, float, T>;
      const T* from = static_cast<const T*>(data) + first;
      for (int64_t i = 0; i < count; ++i) to[i] = static_cast<Real>(static_cast<Number>(from[i]));
    });
  }
}

template void ReadElements(PrecisionType, const void*, int64_t, int64_t, float*);
template void ReadElements(PrecisionType, const void*, int64_t, int64_t, double*);

}  // namespace lite
