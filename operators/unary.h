#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// Out = f(X). Each kind is an operator of that name: abs, bit_not, is_nan... The functions that can
// be fused onto a convolution are in activation.h.
struct UnaryParam {
  enum class Kind : uint8_t {
    kAbs,  // These take integers too.
    kNeg,
    kSign,
    kBitNot,  // Logical on bool.
    kCeil,
    kFloor,
    kRound,  // Ties go to the even number.
    kReciprocal,
    kSqrt,
    kExp,
    kLog,
    kExpm1,
    kLog1p,
    kErf,
    kSin,
    kCos,
    kTan,
    kAsin,
    kAcos,
    kAtan,
    kSinh,
    kCosh,
    kAsinh,
    kAcosh,
    kAtanh,
    kSoftplus,
    kSoftsign,
    kMish,
    kElu,              // beta * (x < 0 ? alpha * (exp(x) - 1) : x), which is SELU too.
    kCelu,             // x < 0 ? alpha * (exp(x / alpha) - 1) : x
    kThresholdedRelu,  // x > alpha ? x : 0
    kShrink,           // x < -alpha ? x + beta : x > alpha ? x - beta : 0
    kIsNan,            // From here on, Out is bool.
    kIsInf,            // Finds +inf if alpha is not 0, and -inf if beta is not.
  };

  void Describe(Fields& f);
  void InferShape(Shapes& shapes) const;

  Kind kind = Kind::kAbs;
  const Tensor* X = nullptr;
  Tensor* Out = nullptr;
  float alpha = 1;  // Attributes of the kinds that name them.
  float beta = 1;
};

}  // namespace lite::operators
