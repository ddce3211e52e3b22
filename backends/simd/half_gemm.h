#pragma once

// Products of float32 matrices in 16-bit arithmetic. Weights are packed in 16 bits. The rows of the
// left operand are narrowed a block at a time, on their way into the product, and sums come back as
// float32. So any algorithm that is built on a Multiplier works with these.

#include "backends/simd/gemm.h"

// The formats of this instruction set, each with the extension that it needs.
#if defined(__aarch64__)
#define LITE_HAS_FLOAT16 ::lite::cpu::kFp16
#define LITE_HAS_BFLOAT16 ::lite::cpu::kBf16
#elif defined(OARLOCK_ISA_AVX512)  // Without VNNI, its integers are no faster than its floats.
#define LITE_HAS_FUSED_INT16 ::lite::cpu::kAvx512Vnni
#define LITE_HAS_BFLOAT16 ::lite::cpu::kAvx512Bf16
#elif defined(OARLOCK_ISA_AVX512_EMULATED)
#define LITE_HAS_FUSED_INT16 0U
#define LITE_HAS_BFLOAT16 0U
#elif defined(OARLOCK_ISA_AVX2)
#define LITE_HAS_INT16 0U
#define LITE_HAS_FUSED_INT16 ::lite::cpu::kAvxVnni
#elif defined(__x86_64__)
#define LITE_HAS_INT16 0U
#endif

namespace lite::simd::inline LITE_ISA {

// See backends/simd/half_format.h.
struct Int16Format;
struct FusedInt16Format;
struct Float16Format;
struct BFloat16Format;

// Far above a trained weight, and low enough that rounding cannot take a finite result past the
// largest float, whatever the other operand holds.
inline constexpr float kLargestHalfWeight = 1024;

// Whether `rows` dense rows of weights may be narrowed. They must be below kLargestHalfWeight, and
// each row and column must be all zeros or have under a quarter of them, not counting those of the
// lines across it that are all zeros. Other matrices keep some inputs from some outputs, as a mel
// filter bank or one in diagonal blocks does. Small values must then come through beside large
// ones, which one scale for a whole row of inputs does not allow.
bool SuitsHalf(ConstRows weights, int64_t rows);

template <class Format>
const Multiplier& HalfMultiplier();

}  // namespace lite::simd::inline LITE_ISA
