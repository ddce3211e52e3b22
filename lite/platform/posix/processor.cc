#include "lite/platform/processor.h"

#include <unistd.h>
#ifdef __APPLE__
#include <sys/sysctl.h>
#else
#include <sys/auxv.h>
#endif

#include <array>
#include <cstdlib>

#include "lite/core/error.h"
#include "lite/platform/posix/control_groups.h"

namespace lite::os {

#ifdef __APPLE__

namespace {

// 0 if the system has no such setting. One of 32 bits fills the low half.
int64_t SystemNumber(const char* name) {
  int64_t value = 0;
  size_t size = sizeof(value);
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : 0;
}

}  // namespace

// The cores of performance level 0 are the fast ones.
int64_t CacheBytes(int level, int64_t otherwise) {
  constexpr std::array kNames = {"hw.perflevel0.l1dcachesize", "hw.perflevel0.l2cachesize",
                                 "hw.perflevel0.l3cachesize"};
  const int64_t bytes = SystemNumber(kNames[level - 1]);
  return bytes > 0 ? bytes : otherwise;
}

#else

// glibc knows the caches of x86 only; elsewhere Linux lists them by index, in kibibytes.
int64_t CacheBytes(int level, int64_t otherwise) {
  const int name = level == 1   ? _SC_LEVEL1_DCACHE_SIZE
                   : level == 2 ? _SC_LEVEL2_CACHE_SIZE
                                : _SC_LEVEL3_CACHE_SIZE;
  if (const int64_t bytes = sysconf(name); bytes > 0) return bytes;
  const int index = level == 1 ? 0 : level;  // Index 1 is the instruction cache.
  const std::string text =
      ReadSystemFile(StrCat("/sys/devices/system/cpu/cpu0/cache/index", index, "/size"));
  const int64_t kibibytes = std::strtoll(text.c_str(), nullptr, 10);
  return kibibytes > 0 ? kibibytes << 10 : otherwise;
}

#endif

#if defined(__aarch64__) && defined(__APPLE__)

void IdentifyCpu(CpuInfo& info) {
  info.features = cpu::kNeon;
  if (SystemNumber("hw.optional.arm.FEAT_DotProd") != 0) info.features |= cpu::kDotProd;
  if (SystemNumber("hw.optional.arm.FEAT_I8MM") != 0) info.features |= cpu::kI8mm;
  if (SystemNumber("hw.optional.arm.FEAT_FP16") != 0) info.features |= cpu::kFp16;
  if (SystemNumber("hw.optional.arm.FEAT_BF16") != 0) info.features |= cpu::kBf16;
  std::array<char, 128> name{};
  size_t size = name.size() - 1;
  sysctlbyname("machdep.cpu.brand_string", name.data(), &size, nullptr, 0);
  info.name = name.data();
}

#elif defined(__aarch64__)

// The bits are Linux's HWCAP_ASIMDDP, HWCAP2_I8MM, HWCAP_ASIMDHP, HWCAP2_BF16 and HWCAP_CPUID.
void IdentifyCpu(CpuInfo& info) {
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

// The bit is Linux's HWCAP_NEON.
void IdentifyCpu(CpuInfo& info) {
  if ((getauxval(AT_HWCAP) & (1U << 12)) != 0) info.features = cpu::kNeon;
  info.name = "ARMv7";
}

#elif !defined(__x86_64__)

void IdentifyCpu(CpuInfo& info) { info.name = "unknown"; }

#endif

}  // namespace lite::os
