#include "lite/core/cpu.h"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <memory>
#include <span>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) || defined(__arm__)
#include <sys/auxv.h>
#endif

#include "lite/core/device.h"
#include "lite/core/error.h"
#include "lite/core/names.h"

namespace lite {
namespace {

// Indexed by bit. Each architecture has a byte, in rising order of ability.
constexpr std::array<std::string_view, 13> kFeatureNames = {
    "sse2", "avx2", "avxvnni", "avx512", "avx512vnni", "avx512bf16", "",
    "",     "neon", "dotprod", "i8mm",   "fp16",       "bf16"};

#if defined(__x86_64__)

constexpr CpuFeatures kOwnFeatures = 0x3f;

void Identify(CpuInfo& info) {
  // The builtin also asks whether the system saves the wide registers.
  __builtin_cpu_init();
  info.features = cpu::kSse2;
  std::array<unsigned, 13> words{};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    info.features |= cpu::kAvx2;
    __get_cpuid_count(7, 1, words.data(), &words[1], &words[2], &words[3]);
    if ((words[0] & (1U << 4)) != 0) info.features |= cpu::kAvxVnni;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
      info.features |= cpu::kAvx512;
      if (__builtin_cpu_supports("avx512vnni")) info.features |= cpu::kAvx512Vnni;
      if ((words[0] & (1U << 5)) != 0) info.features |= cpu::kAvx512Bf16;
    }
  }
  for (size_t i = 0; i < 3; ++i) {
    unsigned* part = &words[4 * i];
    __get_cpuid(0x80000002 + i, part, part + 1, part + 2, part + 3);
  }
  info.name = reinterpret_cast<const char*>(words.data());
  info.name.erase(info.name.find_last_not_of(' ') + 1);
}

#elif defined(__aarch64__)

constexpr CpuFeatures kOwnFeatures = 0x1f00;

// The bits are Linux's HWCAP_ASIMDDP, HWCAP2_I8MM, HWCAP_ASIMDHP, HWCAP2_BF16 and HWCAP_CPUID.
void Identify(CpuInfo& info) {
  info.features = cpu::kNeon;
  if ((getauxval(AT_HWCAP) & (1U << 20)) != 0) info.features |= cpu::kDotProd;
  if ((getauxval(AT_HWCAP2) & (1U << 13)) != 0) info.features |= cpu::kI8mm;
  if ((getauxval(AT_HWCAP) & (1U << 10)) != 0) info.features |= cpu::kFp16;
  if ((getauxval(AT_HWCAP2) & (1U << 14)) != 0) info.features |= cpu::kBf16;
  uint64_t id = 0;
  if ((getauxval(AT_HWCAP) & (1U << 11)) != 0) asm volatile("mrs %0, midr_el1" : "=r"(id));
  info.name = StrCat("AArch64 implementer ", (id >> 24) & 0xff, " part ", (id >> 4) & 0xfff);
}

#elif defined(__arm__)

constexpr CpuFeatures kOwnFeatures = 0x100;

// The bit is Linux's HWCAP_NEON.
void Identify(CpuInfo& info) {
  if ((getauxval(AT_HWCAP) & (1U << 12)) != 0) info.features = cpu::kNeon;
  info.name = "ARMv7";
}

#else

constexpr CpuFeatures kOwnFeatures = 0;

void Identify(CpuInfo& info) { info.name = "unknown"; }

#endif

// glibc knows the caches of x86 only; elsewhere Linux lists them by index, in kibibytes.
int64_t CacheBytes(int sysconf_name, int index, int64_t otherwise) {
  if (const int64_t bytes = sysconf(sysconf_name); bytes > 0) return bytes;
  const std::string path = StrCat("/sys/devices/system/cpu/cpu0/cache/index", index, "/size");
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "r"), &std::fclose);
  std::array<char, 32> line{};
  if (file == nullptr || std::fgets(line.data(), line.size(), file.get()) == nullptr) {
    return otherwise;
  }
  const int64_t kibibytes = std::strtol(line.data(), nullptr, 10);
  return kibibytes > 0 ? kibibytes << 10 : otherwise;
}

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
    Identify(info);
    info.l1_bytes = CacheBytes(_SC_LEVEL1_DCACHE_SIZE, 0, 32 << 10);
    info.l2_bytes = CacheBytes(_SC_LEVEL2_CACHE_SIZE, 2, 256 << 10);
    info.l3_bytes = CacheBytes(_SC_LEVEL3_CACHE_SIZE, 3, info.l2_bytes);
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
