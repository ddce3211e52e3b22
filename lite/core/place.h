#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace lite {

enum class TargetType : uint8_t { kHost, kX86, kARM };

// A tensor's element type. Stored in .oar files: append only.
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
};

// The order of a tensor's elements in memory. Its dims() stay N, C, spatial... under both.
enum class DataLayoutType : uint8_t {
  kNCHW,  // Row-major in the order of dims(), at any rank.
  kNHWC,  // Row-major with axis 1 moved last. Only tensors of rank 3 and above have it.
  kAny,   // In a kernel's place: it follows the layout() of each tensor.
};

#define TARGET(name) ::lite::TargetType::name
#define PRECISION(name) ::lite::PrecisionType::name
#define DATALAYOUT(name) ::lite::DataLayoutType::name

// Where a kernel works. As a valid place of a config, kAny leaves the choice to the runtime.
struct Place {
  TargetType target = TARGET(kHost);
  PrecisionType precision = PRECISION(kAny);
  DataLayoutType layout = DATALAYOUT(kAny);

  friend constexpr bool operator==(const Place&, const Place&) = default;
};

// What a kernel expects in one slot.
struct LiteType {
  static constexpr Place GetTensorTy(TargetType target, PrecisionType precision = PRECISION(kFloat),
                                     DataLayoutType layout = DATALAYOUT(kNCHW)) {
    return {target, precision, layout};
  }
};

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
// Leaves out kFP16: where no kernel takes it, the runtime computes in kFloat and rounds back.
inline constexpr PrecisionSet kNumberTypes = kFloatTypes | kIntegerTypes;
inline constexpr PrecisionSet kAllTypes = kNumberTypes | SetOf(PRECISION(kFP16), PRECISION(kBool));

// An IEEE binary16 number, for storage.
struct Float16 {
  Float16() = default;
  explicit Float16(float value);  // Rounds to the nearest, ties to even.
  explicit operator float() const;

  uint16_t bits;
};

template <class T>
inline constexpr PrecisionType kPrecisionOf = PRECISION(kAny);
#define LITE_ELEMENT_TYPE(T, precision) \
  template <>                           \
  inline constexpr PrecisionType kPrecisionOf<T> = PRECISION(precision)
LITE_ELEMENT_TYPE(float, kFloat);
LITE_ELEMENT_TYPE(double, kFP64);
LITE_ELEMENT_TYPE(Float16, kFP16);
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

// Bytes in one element; 0 for kAny.
size_t SizeOf(PrecisionType precision);

std::string_view ToString(TargetType target);        // host, x86, arm
std::string_view ToString(PrecisionType precision);  // NumPy's names: float32, int64, ...
std::string_view ToString(DataLayoutType layout);    // NCHW, NHWC, any
std::string ToString(const Place& place);            // x86/float32/NHWC

// The inverses of ToString. An unknown name is an error that lists the known ones.
TargetType ParseTarget(std::string_view name);
PrecisionType ParsePrecision(std::string_view name);

}  // namespace lite
