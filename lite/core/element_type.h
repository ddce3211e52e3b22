#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace lite {

// A tensor's element type. Stored in .oar files: append only, with a row in element_type.cc.
enum class PrecisionType : uint8_t {
  kAny,  // In a kernel's place: every type. In a tensor: not set yet.
  kFloat,
  kFP64,
  kFP16,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kBool,
  kBF16,
  kInt4,
  kUInt4,
};

#define PRECISION(name) ::lite::PrecisionType::name

// All that the framework knows of an element type.
struct ElementType {
  // Elements narrower than a byte are packed in blocks of whole bytes, the first in the low bits.
  int block_size() const { return bits > 0 && bits < 8 ? 8 / bits : 1; }

  char name[9];        // NumPy's, such as "float32".
  char enumerator[8];  // As a kernel's registration spells it, such as "kFloat".
  uint8_t bits;
  // Where no kernel takes this type, the one to compute in: kFloat, or kAny for none.
  PrecisionType wider = PRECISION(kAny);
};

// By PrecisionType.
std::span<const ElementType> ElementTypes();
const ElementType& ElementTypeOf(PrecisionType precision);

// Bytes in one element; 0 for kAny, and for a type under a byte.
size_t SizeOf(PrecisionType precision);
// Bytes in `count` elements, of any type.
int64_t BytesOf(PrecisionType precision, int64_t count);

std::string_view ToString(PrecisionType precision);
// An unknown name is an error that lists the known ones.
PrecisionType ParsePrecision(std::string_view name);

// A set of element types, one bit each.
using PrecisionSet = uint32_t;

template <class... Precisions>
constexpr PrecisionSet SetOf(Precisions... precisions) {
  return ((PrecisionSet{1} << static_cast<int>(precisions)) | ...);
}

inline constexpr PrecisionSet kFloatTypes = SetOf(PRECISION(kFloat), PRECISION(kFP64));
inline constexpr PrecisionSet kSignedTypes =
    SetOf(PRECISION(kInt8), PRECISION(kInt16), PRECISION(kInt32), PRECISION(kInt64));
inline constexpr PrecisionSet kUnsignedTypes =
    SetOf(PRECISION(kUInt8), PRECISION(kUInt16), PRECISION(kUInt32), PRECISION(kUInt64));
inline constexpr PrecisionSet kIntegerTypes = kSignedTypes | kUnsignedTypes;
// The types that C++ can compute in.
inline constexpr PrecisionSet kNumberTypes = kFloatTypes | kIntegerTypes;
// NumPy's types, which a kernel for kAny takes by default. It gets another only if it names that.
inline constexpr PrecisionSet kAllTypes = kNumberTypes | SetOf(PRECISION(kFP16), PRECISION(kBool));

// An IEEE binary16 number, for storage.
struct Float16 {
  Float16() = default;
  explicit Float16(float value);  // Rounds to the nearest, ties to even.
  explicit operator float() const;

  uint16_t bits;
};

// The upper half of a float32, for storage.
struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value);  // Rounds to the nearest, ties to even.
  explicit operator float() const;

  uint16_t bits;
};

// The element type that a C++ type stands for. Those under a byte have none: use raw_data().
template <class T>
inline constexpr PrecisionType kPrecisionOf = PRECISION(kAny);
#define LITE_ELEMENT_TYPE(T, precision) \
  template <>                           \
  inline constexpr PrecisionType kPrecisionOf<T> = PRECISION(precision)
LITE_ELEMENT_TYPE(float, kFloat);
LITE_ELEMENT_TYPE(double, kFP64);
LITE_ELEMENT_TYPE(Float16, kFP16);
LITE_ELEMENT_TYPE(BFloat16, kBF16);
LITE_ELEMENT_TYPE(int8_t, kInt8);
LITE_ELEMENT_TYPE(int16_t, kInt16);
LITE_ELEMENT_TYPE(int32_t, kInt32);
LITE_ELEMENT_TYPE(int64_t, kInt64);
LITE_ELEMENT_TYPE(uint8_t, kUInt8);
LITE_ELEMENT_TYPE(uint16_t, kUInt16);
LITE_ELEMENT_TYPE(uint32_t, kUInt32);
LITE_ELEMENT_TYPE(uint64_t, kUInt64);
LITE_ELEMENT_TYPE(bool, kBool);
#undef LITE_ELEMENT_TYPE

// Converts `count` elements of any type, from the one at index `first` on, to float or double.
template <class Real>
void ReadElements(PrecisionType precision, const void* data, int64_t first, int64_t count,
                  Real* to);

}  // namespace lite
