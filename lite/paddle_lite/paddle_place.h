#pragma once

// Paddle-Lite's names for targets, element types, layouts and modes, with its numbers. This is
// C++11.

#include <cstddef>
#include <cstdint>
#include <set>  // Programs rely on getting this from here.
#include <string>

#define LITE_API

// Oarlock's own headers have macros of these names. In a file with both, include this one last.
#undef TARGET
#undef PRECISION
#undef DATALAYOUT
#define TARGET(name) ::paddle::lite_api::TargetType::name
#define PRECISION(name) ::paddle::lite_api::PrecisionType::name
#define DATALAYOUT(name) ::paddle::lite_api::DataLayoutType::name

namespace paddle {
namespace lite_api {

// clang-format off
enum class TargetType : int {
  kUnk, kHost, kX86, kCUDA, kARM, kOpenCL, kAny, kFPGA, kNPU, kXPU, kBM, kMLU, kRKNPU, kAPU,
  kHuaweiAscendNPU, kImaginationNNA, kIntelFPGA, kMetal, kNNAdapter, NUM
};
enum class PrecisionType : int {
  kUnk, kFloat, kInt8, kInt32, kAny, kFP16, kBool, kInt64, kInt16, kUInt8, kFP64, NUM
};
enum class DataLayoutType : int {
  kUnk, kNCHW, kAny, kNHWC, kImageDefault, kImageFolder, kImageNW, kMetalTexture2DArray,
  kMetalTexture2D, NUM
};
enum PowerMode : int {
  LITE_POWER_HIGH, LITE_POWER_LOW, LITE_POWER_FULL, LITE_POWER_NO_BIND, LITE_POWER_RAND_HIGH,
  LITE_POWER_RAND_LOW
};
// clang-format on
enum PrecisionMode : int { LITE_PRECISION_NORMAL, LITE_PRECISION_LOW };
enum CLTuneMode : int { CL_TUNE_NONE, CL_TUNE_RAPID, CL_TUNE_NORMAL, CL_TUNE_EXHAUSTIVE };
enum CLPrecisionType : int { CL_PRECISION_AUTO, CL_PRECISION_FP32, CL_PRECISION_FP16 };
enum class QuantType : int { QUANT_INT8, QUANT_INT16 };

// The element type that a C++ type stands for, or kUnk.
template <class T>
struct PrecisionTypeTrait {
  static constexpr PrecisionType Type() { return PRECISION(kUnk); }
};
#define OARLOCK_PRECISION_TRAIT(T, name)                              \
  template <>                                                         \
  struct PrecisionTypeTrait<T> {                                      \
    static constexpr PrecisionType Type() { return PRECISION(name); } \
  }
OARLOCK_PRECISION_TRAIT(float, kFloat);
OARLOCK_PRECISION_TRAIT(double, kFP64);
OARLOCK_PRECISION_TRAIT(bool, kBool);
OARLOCK_PRECISION_TRAIT(uint8_t, kUInt8);
OARLOCK_PRECISION_TRAIT(int8_t, kInt8);
OARLOCK_PRECISION_TRAIT(int16_t, kInt16);
OARLOCK_PRECISION_TRAIT(int32_t, kInt32);
OARLOCK_PRECISION_TRAIT(int64_t, kInt64);
#undef OARLOCK_PRECISION_TRAIT

// The bytes of one element; 0 for kUnk and kAny.
size_t PrecisionTypeLength(PrecisionType precision);

const std::string& TargetToStr(TargetType target);           // arm
const std::string& PrecisionToStr(PrecisionType precision);  // float
const std::string& DataLayoutToStr(DataLayoutType layout);   // NCHW
const std::string& TargetRepr(TargetType target);            // kARM
const std::string& PrecisionRepr(PrecisionType precision);   // kFloat
const std::string& DataLayoutRepr(DataLayoutType layout);    // kNCHW

struct Place {
  Place() = default;
  // NOLINTNEXTLINE(*-explicit-*)
  Place(TargetType its_target, PrecisionType its_precision = PRECISION(kFloat),
        DataLayoutType its_layout = DATALAYOUT(kNCHW), int16_t its_device = 0)
      : target(its_target), precision(its_precision), layout(its_layout), device(its_device) {}

  bool is_valid() const;
  size_t hash() const;
  std::string DebugString() const;  // arm/float/NCHW

  TargetType target = TARGET(kUnk);
  PrecisionType precision = PRECISION(kUnk);
  DataLayoutType layout = DATALAYOUT(kUnk);
  int16_t device = 0;
};

bool operator==(const Place& a, const Place& b);
bool operator!=(const Place& a, const Place& b);
bool operator<(const Place& a, const Place& b);

}  // namespace lite_api
}  // namespace paddle
