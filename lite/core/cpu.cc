#include "lite/core/cpu.h"

#include <array>

#include "lite/core/device.h"
#include "lite/core/error.h"
#include "lite/core/names.h"
#include "lite/platform/processor.h"

namespace lite {
namespace {

// Indexed by bit. Each architecture has a byte, in rising order of ability.
constexpr std::array<std::string_view, 13> kFeatureNames = {
    "sse2", "avx2", "avxvnni", "avx512", "avx512vnni", "avx512bf16", "",
    "",     "neon", "dotprod", "i8mm",   "fp16",       "bf16"};

#if defined(__x86_64__)
constexpr CpuFeatures kOwnFeatures = 0x3f;
#elif defined(__aarch64__)
constexpr CpuFeatures kOwnFeatures = 0x1f00;
#elif defined(__arm__)
constexpr CpuFeatures kOwnFeatures = 0x100;
#else
constexpr CpuFeatures kOwnFeatures = 0;
#endif

std::vector<std::string_view> NamesOf(CpuFeatures features) {
  std::vector<std::string_view> names;
  for (size_t bit = 0; bit < kFeatureNames.size(); ++bit) {
    if ((features >> bit & 1U) != 0) names.push_back(kFeatureNames[bit]);
  }
  return names;
}

}  // namespace

const CpuInfo& ThisCpu() {
  static const CpuInfo cpu = [] {
    CpuInfo info;
    os::IdentifyCpu(info);
    info.l1_bytes = os::CacheBytes(1, 32 << 10);
    info.l2_bytes = os::CacheBytes(2, 256 << 10);
    info.l3_bytes = os::CacheBytes(3, info.l2_bytes);
    return info;
  }();
  return cpu;
}

std::vector<TargetType> AvailableTargets() {
  std::vector<TargetType> targets;
  if constexpr (OARLOCK_KEEPS_DEVICES) {
    for (const TargetInfo& outside : OutsideTargets()) targets.push_back(outside.target);
  }
#ifdef OARLOCK_WITH_X86
  if ((ThisCpu().features & cpu::kSse2) != 0) targets.push_back(TARGET(kX86));
#endif
#ifdef OARLOCK_WITH_ARM
  if ((ThisCpu().features & cpu::kNeon) != 0) targets.push_back(TARGET(kARM));
#endif
  targets.push_back(TARGET(kHost));
  return targets;
}

CpuFeatures FeaturesUpTo(std::string_view isa) {
  if (isa.empty()) return ThisCpu().features;
  const size_t rank = IndexOfName(NamesOf(kOwnFeatures), isa, "instruction set");
  const CpuFeatures lowest = kOwnFeatures & -kOwnFeatures;
  return ThisCpu().features & ((lowest << (rank + 1)) - 1);
}

std::string FeatureNames(CpuFeatures features) { return ListNames(NamesOf(features)); }

}  // namespace lite
