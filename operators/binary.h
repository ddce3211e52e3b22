#pragma once

#include <cstdint>

#include "lite/core/fields.h"
#include "lite/core/shapes.h"
#include "lite/core/tensor.h"

namespace lite::operators {

// Out = X op Y, with NumPy's broadcasting. Each kind is an operator of that name: add, bit_and...
struct BinaryParam {
  enum class Kind : uint8_t {
    kAdd,
    kSub,
    kMul,
    kDiv,  // Integers round towards zero.
    kMax,
    kMin,
    kPrelu,
    kMod,     // Has the sign of Y.
    kFmod,    // Has the sign of X.
    kPow,     // Y may have any type.
    kBitAnd,  // The bit operators are the logical ones on bool.
    kBitOr,
    kBitXor,
    kShiftLeft,
    kShiftRight,
    kEqual,  // From here on, Out is bool.
    kLess,
    kLessEqual,
    kGreater,
    kGreaterEqual,
  };

  void Describe(Fields& f);
  void InferShape(Shapes& shapes);

  Kind kind = Kind::kAdd;
  const Tensor* X = nullptr;
  const Tensor* Y = nullptr;
  Tensor* Out = nullptr;
  // Paddle's broadcasting: where among the other's axes the operand of lower rank starts. -1 aligns
  // their last axes.
  int64_t axis = -1;

  // Set by shape inference: each operand's strides along the axes of Out, under its own layout.
  DDim x_strides{};
  DDim y_strides{};
};

}  // namespace lite::operators
