#pragma once

// The files of backends/simd and kernels/simd are compiled once for each instruction set, into a
// namespace of its name. This header says which one is being built.
//
// No compiler flag turns the instructions on, because an inline function of a shared header would
// then be compiled with them, and link order would decide whether an older CPU can run it. Instead
// vector code stands between LITE_VECTOR_CODE_BEGIN and LITE_VECTOR_CODE_END, after all includes.

#include <cstdint>

#include "lite/core/cpu.h"

#if defined(OARLOCK_ISA_AVX512_EMULATED)  // Through SIMDe, for tests on a CPU without it.
#define LITE_ISA avx512_emulated
#define LITE_ISA_TARGET kX86
#define LITE_ISA_LANES 16
#define LITE_ISA_FEATURES cpu::kSse2
#elif defined(OARLOCK_ISA_AVX512)
#define LITE_ISA avx512
#define LITE_ISA_TARGET kX86
#define LITE_ISA_LANES 16
#define LITE_ISA_FEATURES cpu::kAvx512
#define LITE_ISA_EXTENSIONS "avx2,fma,avx512f,avx512bw,avx512dq,avx512vl"
#elif defined(OARLOCK_ISA_AVX2)
#define LITE_ISA avx2
#define LITE_ISA_TARGET kX86
#define LITE_ISA_LANES 8
#define LITE_ISA_FEATURES cpu::kAvx2
#define LITE_ISA_EXTENSIONS "avx2,fma"
#elif defined(__x86_64__)
#define LITE_ISA sse2
#define LITE_ISA_TARGET kX86
#define LITE_ISA_LANES 4
#define LITE_ISA_FEATURES cpu::kSse2
#else
#define LITE_ISA neon
#define LITE_ISA_TARGET kARM
#define LITE_ISA_LANES 4
#define LITE_ISA_FEATURES cpu::kNeon
#endif

#define LITE_PRAGMA(...) _Pragma(#__VA_ARGS__)
#if !defined(LITE_ISA_EXTENSIONS)
#define LITE_PUSH_TARGET(extensions)
#define LITE_VECTOR_CODE_END
#elif defined(__clang__)
#define LITE_PUSH_TARGET(extensions) \
  LITE_PRAGMA(clang attribute push(__attribute__((target(extensions))), apply_to = function))
#define LITE_VECTOR_CODE_END LITE_PRAGMA(clang attribute pop)
#else
#define LITE_PUSH_TARGET(extensions) \
  LITE_PRAGMA(GCC push_options) LITE_PRAGMA(GCC target(extensions))
#define LITE_VECTOR_CODE_END LITE_PRAGMA(GCC pop_options)
#endif
#define LITE_VECTOR_CODE_BEGIN LITE_PUSH_TARGET(LITE_ISA_EXTENSIONS)

namespace lite::simd::inline LITE_ISA {

// Floats in a vector.
inline constexpr int kLanes = LITE_ISA_LANES;
inline constexpr CpuFeatures kFeatures = LITE_ISA_FEATURES;

// Where the vector that starts at `start` of `count` >= kLanes floats really starts. The last one
// is moved back to end with them, so that no row needs a masked or scalar remainder.
constexpr int64_t Overlapped(int64_t start, int64_t count) {
  return start + kLanes <= count ? start : count - kLanes;
}

}  // namespace lite::simd::inline LITE_ISA
