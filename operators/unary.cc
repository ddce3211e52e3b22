#include "operators/unary.h"

#include "lite/core/op_registry.h"

namespace lite::operators {

void UnaryParam::Describe(Fields& f) {
  f.Input("X", X);
  Slot& out = f.Output("Out", Out);
  if (kind >= Kind::kIsNan) out.OwnType();
  const bool has_beta = kind == Kind::kElu || kind == Kind::kShrink || kind == Kind::kIsInf;
  if (has_beta || kind == Kind::kCelu || kind == Kind::kThresholdedRelu) f.Attr("alpha", alpha);
  if (has_beta) f.Attr("beta", beta);
}

void UnaryParam::InferShape(Shapes& shapes) const {
  if (kind >= Kind::kIsNan) Out->set_precision(PRECISION(kBool));
  shapes.SetLike(Out, X);
}

#define LITE_UNARY_OP(name, kind, doc) \
  REGISTER_LITE_OP(name, UnaryParam, UnaryParam::Kind::kind).Doc(doc).Elementwise()

LITE_UNARY_OP(abs, kAbs, "The absolute value.").Finalize();
LITE_UNARY_OP(neg, kNeg, "The negation.").Finalize();
LITE_UNARY_OP(sign, kSign, "-1, 0 or 1.").Discontinuous().Finalize();
LITE_UNARY_OP(bit_not, kBitNot, "Bitwise NOT; logical on bool.").Finalize();
LITE_UNARY_OP(ceil, kCeil, "Rounds up.").Discontinuous().Finalize();
LITE_UNARY_OP(floor, kFloor, "Rounds down.").Discontinuous().Finalize();
LITE_UNARY_OP(round, kRound, "Rounds to the nearest integer, and ties to the even one.")
    .Discontinuous()
    .Finalize();
LITE_UNARY_OP(reciprocal, kReciprocal, "1 / X.").SingularAtZero().Finalize();
LITE_UNARY_OP(sqrt, kSqrt, "The square root.").SingularAtZero().Finalize();
LITE_UNARY_OP(exp, kExp, "The exponential.").Finalize();
LITE_UNARY_OP(log, kLog, "The natural logarithm.").SingularAtZero().Finalize();
LITE_UNARY_OP(expm1, kExpm1, "exp(X) - 1, without cancellation near zero.").Finalize();
LITE_UNARY_OP(log1p, kLog1p, "log(1 + X), without rounding the sum.").Finalize();
LITE_UNARY_OP(erf, kErf, "The error function.").Inexact().Finalize();
LITE_UNARY_OP(sin, kSin, "The sine.").Finalize();
LITE_UNARY_OP(cos, kCos, "The cosine.").Finalize();
LITE_UNARY_OP(tan, kTan, "The tangent.").Finalize();
LITE_UNARY_OP(asin, kAsin, "The inverse sine.").Discontinuous().Finalize();
LITE_UNARY_OP(acos, kAcos, "The inverse cosine.").Discontinuous().Finalize();
LITE_UNARY_OP(atan, kAtan, "The inverse tangent.").Finalize();
LITE_UNARY_OP(sinh, kSinh, "The hyperbolic sine.").Finalize();
LITE_UNARY_OP(cosh, kCosh, "The hyperbolic cosine.").Finalize();
LITE_UNARY_OP(asinh, kAsinh, "The inverse hyperbolic sine.").Finalize();
LITE_UNARY_OP(acosh, kAcosh, "The inverse hyperbolic cosine.").Discontinuous().Finalize();
LITE_UNARY_OP(atanh, kAtanh, "The inverse hyperbolic tangent.").Discontinuous().Finalize();
LITE_UNARY_OP(softplus, kSoftplus, "log(1 + exp(X)).").Finalize();
LITE_UNARY_OP(softsign, kSoftsign, "X / (1 + abs(X)).").Finalize();
LITE_UNARY_OP(mish, kMish, "X times tanh(softplus(X)).").Finalize();
LITE_UNARY_OP(elu, kElu, "beta times X, or times alpha (exp(X) - 1) where X is negative.")
    .Finalize();
LITE_UNARY_OP(celu, kCelu, "X, or alpha (exp(X / alpha) - 1) where it is negative.").Finalize();
LITE_UNARY_OP(thresholded_relu, kThresholdedRelu, "X where it is above alpha, and else 0.")
    .Discontinuous()
    .Finalize();
LITE_UNARY_OP(shrink, kShrink, "0 within alpha of zero, and else X moved towards zero by beta.")
    .Discontinuous()
    .Finalize();
LITE_UNARY_OP(is_nan, kIsNan, "Whether X is NaN.").Finalize();
LITE_UNARY_OP(is_inf, kIsInf, "Whether X is +inf (unless alpha is 0) or -inf (unless beta is 0).")
    .Finalize();

}  // namespace lite::operators
