// An x86 processor describes itself, under any system. Of an Arm one, the system must be asked.

#ifdef __x86_64__

#include <cpuid.h>

#include <array>

#include "lite/platform/processor.h"

namespace lite::os {

void IdentifyCpu(CpuInfo& info) {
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

}  // namespace lite::os

#endif
