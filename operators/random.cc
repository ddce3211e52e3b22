#include "operators/random.h"

#include "lite/core/op_registry.h"
#include "operators/checks.h"

namespace lite::operators {

void RandomParam::Describe(Fields& f) {
  f.Input("Like", Like).Optional().DataUnused();
  f.Output("Out", Out);
  f.Attr("shape", shape);
  f.Attr("type", type);
  f.Attr("scale", scale);
  f.Attr("shift", shift);
  f.Attr("seed", seed);
}

void RandomParam::InferShape() {
  if (type != PRECISION(kAny)) Out->set_precision(type);
  LITE_ENSURE(IsReal(Out->precision()), "cannot draw numbers of type ", Out->precision());
  Out->Resize(Like != nullptr ? Like->dims() : DDim(shape));
}

void MultinomialParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out).OwnType();
  f.Attr("samples", samples);
  f.Attr("seed", seed);
}

void MultinomialParam::InferShape() {
  ExpectRank(X, "X", 2);
  LITE_ENSURE(X->dims()[1] > 0, "there are no classes to draw from");
  Out->set_precision(PRECISION(kInt64));
  Out->Resize({X->dims()[0], samples});
}

void DropoutParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Ratio", Ratio).Optional().OwnType();
  f.Input("Training", Training).Optional().OwnType();
  f.Output("Out", Out);
  f.Output("Mask", Mask).Optional().OwnType();
  f.Attr("seed", seed);
}

void DropoutParam::InferShape() {
  ExpectCount(Ratio, "Ratio", 1);
  ExpectCount(Training, "Training", 1);
  Out->Resize(X->dims());
  ResizeIfWanted(Mask, X->dims());
  if (Mask != nullptr) Mask->set_precision(PRECISION(kBool));
}

REGISTER_LITE_OP(random_uniform, RandomParam, false)
    .Doc("Uniformly distributed numbers.")
    .Impure()
    .Finalize();
REGISTER_LITE_OP(random_normal, RandomParam, true)
    .Doc("Normally distributed numbers.")
    .Impure()
    .Finalize();
REGISTER_LITE_OP(multinomial, MultinomialParam)
    .Doc("Draws classes from rows of log-probabilities.")
    .Impure()
    .Finalize();
REGISTER_LITE_OP(dropout, DropoutParam)
    .Doc("Zeroes random elements, and scales up the rest.")
    .RowWise()
    .Impure()
    .Finalize();

}  // namespace lite::operators
