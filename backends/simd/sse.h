#pragma once

// SSE intrinsics on both targets: native on x86, and through sse2neon on Arm. It suits routines
// that move data. SSE has no fused multiply-add, so arithmetic is better written over Vec.
// LITE_SSE_TARGET names the target for TARGET and REGISTER_LITE_KERNEL.

#if defined(__x86_64__)
#include <emmintrin.h>
#define LITE_SSE_TARGET kX86
#else
#define LITE_SSE_TARGET kARM
#ifndef SSE2NEON_PRECISE_MINMAX
#define SSE2NEON_PRECISE_MINMAX 1  // Treat NaN as x86 does.
#endif
#ifndef SSE2NEON_SUPPRESS_WARNINGS
#define SSE2NEON_SUPPRESS_WARNINGS 1
#endif
#include <sse2neon.h>
#endif
