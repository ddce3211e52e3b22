#include "operators/binary.h"

#include <algorithm>

#include "lite/core/op_registry.h"
#include "operators/arguments.h"

namespace lite::operators {
namespace {

// Appends axes of size 1, so that the operand's own start at `axis` of `rank`.
template <class Axes>
Axes AlignAt(Axes values, int64_t axis, int rank, int64_t filler) {
  if (axis < 0 || values.rank() == rank) return values;
  LITE_ENSURE(axis <= rank - values.rank(), "an operand of rank ", values.rank(),
              " cannot start at axis ", axis, " of ", rank);
  while (axis + values.rank() < rank) values.push_back(filler);
  return values;
}

DDim StridesAlong(const Tensor& operand, int64_t axis, int rank) {
  const DDim own = AlignAt(BroadcastStrides(operand, operand.dims()), axis, rank, 0);
  DDim strides = DDim::Filled(rank - own.rank(), 0);
  strides.Append(own);
  return strides;
}

}  // namespace

void BinaryParam::Describe(Fields& f) {
  f.Input("X", X);
  Slot& y = f.Input("Y", Y);
  Slot& out = f.Output("Out", Out);
  f.Attr("axis", axis);
  if (kind == Kind::kPow) y.OwnType();
  if (kind >= Kind::kEqual) out.OwnType();
}

void BinaryParam::InferShape(Shapes& shapes) {
  if (kind != Kind::kPow) {
    EnsureSameType(*X, *Y);
    Out->set_precision(kind >= Kind::kEqual ? PRECISION(kBool)
                                            : BetterKnown(X->precision(), Y->precision()));
  }
  if (!shapes.HasRank(X) || !shapes.HasRank(Y)) return;
  const SymbolicShape x = shapes.Of(X);
  const SymbolicShape y = shapes.Of(Y);
  const int rank = std::max(x.rank(), y.rank());
  shapes.Set(Out, Broadcast(AlignAt(x, axis, rank, 1), AlignAt(y, axis, rank, 1)));
  if (!shapes.concrete()) return;
  x_strides = StridesAlong(*X, axis, rank);
  y_strides = StridesAlong(*Y, axis, rank);
}

#define LITE_BINARY_OP(name, kind, doc) \
  REGISTER_LITE_OP(name, BinaryParam, BinaryParam::Kind::kind).Doc(doc).Elementwise()

LITE_BINARY_OP(add, kAdd, "X + Y, with broadcasting.").Finalize();
LITE_BINARY_OP(sub, kSub, "X - Y, with broadcasting.").Finalize();
LITE_BINARY_OP(mul, kMul, "X times Y, with broadcasting.").Finalize();
LITE_BINARY_OP(div, kDiv, "X / Y, with broadcasting; integers round towards zero.")
    .SingularAtZero(1)
    .Finalize();
LITE_BINARY_OP(max, kMax, "The greater of X and Y, or NaN if either is.").Finalize();
LITE_BINARY_OP(min, kMin, "The lesser of X and Y, or NaN if either is.").Finalize();
LITE_BINARY_OP(prelu, kPrelu, "X, times the slope Y where it is negative.").Finalize();
LITE_BINARY_OP(mod, kMod, "The remainder of X / Y, with the sign of Y.").Discontinuous().Finalize();
LITE_BINARY_OP(fmod, kFmod, "The remainder of X / Y, with the sign of X.")
    .Discontinuous()
    .Finalize();
LITE_BINARY_OP(pow, kPow, "X to the power of Y, in the type of X.").Discontinuous(1).Finalize();
LITE_BINARY_OP(bit_and, kBitAnd, "Bitwise AND; logical on bool.").Finalize();
LITE_BINARY_OP(bit_or, kBitOr, "Bitwise OR; logical on bool.").Finalize();
LITE_BINARY_OP(bit_xor, kBitXor, "Bitwise exclusive OR; logical on bool.").Finalize();
LITE_BINARY_OP(shift_left, kShiftLeft, "X shifted left by Y bits.").Finalize();
LITE_BINARY_OP(shift_right, kShiftRight, "X shifted right by Y bits.").Finalize();
LITE_BINARY_OP(equal, kEqual, "Whether X equals Y.").Discontinuous().Finalize();
LITE_BINARY_OP(less, kLess, "Whether X is less than Y.").Discontinuous().Finalize();
LITE_BINARY_OP(less_equal, kLessEqual, "Whether X is at most Y.").Discontinuous().Finalize();
LITE_BINARY_OP(greater, kGreater, "Whether X is greater than Y.").Discontinuous().Finalize();
LITE_BINARY_OP(greater_equal, kGreaterEqual, "Whether X is at least Y.").Discontinuous().Finalize();

}  // namespace lite::operators
