#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lite/core/place.h"

namespace lite {

// A set of instruction-set extensions, one bit each.
using CpuFeatures = uint32_t;

namespace cpu {
inline constexpr CpuFeatures kSse2 = 1U << 0;
inline constexpr CpuFeatures kAvx2 = 1U << 1;  // With FMA.
inline constexpr CpuFeatures kAvxVnni = 1U << 2;
inline constexpr CpuFeatures kAvx512 = 1U << 3;  // F, BW, DQ and VL.
inline constexpr CpuFeatures kAvx512Vnni = 1U << 4;
inline constexpr CpuFeatures kAvx512Bf16 = 1U << 5;
inline constexpr CpuFeatures kNeon = 1U << 8;
inline constexpr CpuFeatures kDotProd = 1U << 9;
inline constexpr CpuFeatures kI8mm = 1U << 10;
inline constexpr CpuFeatures kFp16 = 1U << 11;  // Arithmetic on vectors of float16.
inline constexpr CpuFeatures kBf16 = 1U << 12;
}  // namespace cpu

struct CpuInfo {
  std::string name;
  CpuFeatures features = 0;
  int64_t l1_bytes = 0;  // Data cache, of one core.
  int64_t l2_bytes = 0;
  int64_t l3_bytes = 0;
};

// The machine that this process runs on.
const CpuInfo& ThisCpu();

// The devices that are registered, and then the targets that this build has and this CPU runs, best
// first and ending in host.
std::vector<TargetType> AvailableTargets();

// This CPU's features up to a ceiling: sse2, avx2, avxvnni, avx512, avx512vnni or avx512bf16; neon,
// dotprod, i8mm, fp16 or bf16. Empty means no ceiling. One of another architecture is an error.
CpuFeatures FeaturesUpTo(std::string_view isa);

// "sse2, avx2"
std::string FeatureNames(CpuFeatures features);

}  // namespace lite
