#pragma once

// Elementwise functions over rows of any element type.

#include <cstdint>

#include "backends/simd/isa.h"
#include "lite/core/place.h"

namespace lite::simd::inline LITE_ISA {

// The longest row that an ElementRow takes.
inline constexpr int64_t kLongestElementRow = 512;

// out[i] = f(in[0][i], in[1][i]...). `out` may be an input of the same type.
using ElementRow = void (*)(void* out, const void* const* in, int64_t count);

enum class ElementFunction : uint8_t {
  // Of one operand.
  kAbs,
  kNeg,
  kSign,
  kBitNot,
  kSquare,
  kCube,
  kAsin,
  kAcos,
  kAtan,
  // Of two.
  kAdd,
  kSub,
  kMul,
  kDiv,  // No divisor may be 0.
  kMax,
  kMin,
  kPow,
  kBitAnd,
  kBitOr,
  kBitXor,
  kEqual,
  kLess,
  kLessEqual,
  kKeepAbove,  // x > y ? x : 0
  // Of three: x, low and high.
  kClip,
};

// Null for a type that has no such row. Integers wrap round.
ElementRow ElementRowOf(ElementFunction function, PrecisionType type);

// Converts as the operator `cast` does, and takes rows of any length. Null for a rare pair of
// types.
ElementRow CastRowOf(PrecisionType from, PrecisionType to);

// The functions of floats that are made of polynomials, each within 4 ULP.
void AsinRow(void* out, const void* const* in, int64_t count);
void AcosRow(void* out, const void* const* in, int64_t count);
void AtanRow(void* out, const void* const* in, int64_t count);
void PowRow(void* out, const void* const* in, int64_t count);

}  // namespace lite::simd::inline LITE_ISA
