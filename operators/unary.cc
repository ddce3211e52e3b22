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

void UnaryParam::InferShape() {
  if (kind >= Kind::kIsNan) Out->set_precision(PRECISION(kBool));
  Out->Resize(X->dims());
}

#define LITE_UNARY_OP(name, kind, doc) \
  REGISTER_LITE_OP(name, UnaryParam, UnaryParam::Kind::kind).Doc(doc).RowWise().Finalize()

LITE_UNARY_OP(abs, kAbs, "The absolute value.");
LITE_UNARY_OP(neg, kNeg, "The negation.");
LITE_UNARY_OP(sign, kSign, "-1, 0 or 1.");
LITE_UNARY_OP(bit_not, kBitNot, "Bitwise NOT; logical on bool.");
LITE_UNARY_OP(ceil, kCeil, "Rounds up.");
LITE_UNARY_OP(floor, kFloor, "Rounds down.");
LITE_UNARY_OP(round, kRound, "Rounds to the nearest integer, and ties to the even one.");
LITE_UNARY_OP(reciprocal, kReciprocal, "1 / X.");
LITE_UNARY_OP(sqrt, kSqrt, "The square root.");
LITE_UNARY_OP(exp, kExp, "The exponential.");
LITE_UNARY_OP(log, kLog, "The natural logarithm.");
LITE_UNARY_OP(expm1, kExpm1, "exp(X) - 1, without cancellation near zero.");
LITE_UNARY_OP(log1p, kLog1p, "log(1 + X), without rounding the sum.");
LITE_UNARY_OP(erf, kErf, "The error function.");
LITE_UNARY_OP(sin, kSin, "The sine.");
LITE_UNARY_OP(cos, kCos, "The cosine.");
LITE_UNARY_OP(tan, kTan, "The tangent.");
LITE_UNARY_OP(asin, kAsin, "The inverse sine.");
LITE_UNARY_OP(acos, kAcos, "The inverse cosine.");
LITE_UNARY_OP(atan, kAtan, "The inverse tangent.");
LITE_UNARY_OP(sinh, kSinh, "The hyperbolic sine.");
LITE_UNARY_OP(cosh, kCosh, "The hyperbolic cosine.");
LITE_UNARY_OP(asinh, kAsinh, "The inverse hyperbolic sine.");
LITE_UNARY_OP(acosh, kAcosh, "The inverse hyperbolic cosine.");
LITE_UNARY_OP(atanh, kAtanh, "The inverse hyperbolic tangent.");
LITE_UNARY_OP(softplus, kSoftplus, "log(1 + exp(X)).");
LITE_UNARY_OP(softsign, kSoftsign, "X / (1 + abs(X)).");
LITE_UNARY_OP(mish, kMish, "X times tanh(softplus(X)).");
LITE_UNARY_OP(elu, kElu, "beta times X, or times alpha (exp(X) - 1) where X is negative.");
LITE_UNARY_OP(celu, kCelu, "X, or alpha (exp(X / alpha) - 1) where it is negative.");
LITE_UNARY_OP(thresholded_relu, kThresholdedRelu, "X where it is above alpha, and else 0.");
LITE_UNARY_OP(shrink, kShrink, "0 within alpha of zero, and else X moved towards zero by beta.");
LITE_UNARY_OP(is_nan, kIsNan, "Whether X is NaN.");
LITE_UNARY_OP(is_inf, kIsInf, "Whether X is +inf (unless alpha is 0) or -inf (unless beta is 0).");

}  // namespace lite::operators
