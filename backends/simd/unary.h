#pragma once

#include <cstdint>

#include "backends/simd/rows.h"

namespace lite::simd::inline LITE_ISA {

// The functions of operators/unary.h that have a vector form. Exp, log and erf are as exact as
// vec_math.h says. Sine and cosine are within 2e-7; softplus, mish, elu and celu within 6 ULP.
enum class UnaryFunction : uint8_t {
  kAbs,
  kNeg,
  kCeil,
  kFloor,
  kRound,
  kReciprocal,
  kSqrt,
  kExp,
  kLog,
  kErf,
  kSin,
  kCos,
  kSoftplus,
  kSoftsign,
  kMish,
  kElu,
  kCelu,
};

struct UnaryJob {
  ConstRows in;
  Rows out;
  int64_t rows;
  int64_t width;
  float alpha;
  float beta;
};

void ApplyUnary(UnaryFunction function, UnaryJob job);

}  // namespace lite::simd::inline LITE_ISA
