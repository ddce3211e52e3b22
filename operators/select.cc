#include "operators/select.h"

#include "lite/core/op_registry.h"
#include "operators/arguments.h"

namespace lite::operators {

void ClipParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Min", Min).Optional().Plain();
  f.Input("Max", Max).Optional().Plain();
  f.Output("Out", Out);
}

void ClipParam::InferShape(Shapes& shapes) const {
  shapes.SetLike(Out, X);
  if (!shapes.concrete()) return;
  for (const Tensor* bound : {Min, Max}) {
    EnsureOneElement(bound, "a bound");
    if (bound != nullptr) EnsureSameType(*X, *bound);
  }
}

void WhereParam::Describe(Fields& f) {
  f.Input("Condition", Condition).OwnType();
  f.Input("X", X);
  f.Input("Y", Y);
  f.Output("Out", Out);
}

void WhereParam::InferShape(Shapes& shapes) const {
  LITE_ENSURE(MayEqual(Condition->precision(), PRECISION(kBool)), "Condition must be bool");
  EnsureSameType(*X, *Y);
  Out->set_precision(BetterKnown(X->precision(), Y->precision()));
  shapes.Set(Out, Broadcast(shapes.Of(Condition), Broadcast(shapes.Of(X), shapes.Of(Y))));
}

void TriluParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("K", K).Optional().OwnType();
  f.Output("Out", Out);
  f.Attr("upper", upper);
}

void TriluParam::InferShape(Shapes& shapes) const {
  shapes.SetLike(Out, X);
  if (!shapes.concrete()) return;
  LITE_ENSURE(X->rank() >= 2, "X must have at least 2 axes");
  EnsureOneElement(K, "K");
}

REGISTER_LITE_OP(clip, ClipParam).Doc("Keeps X between Min and Max.").Elementwise().Finalize();
REGISTER_LITE_OP(where, WhereParam)
    .Doc("X where Condition holds and else Y, with broadcasting.")
    .Elementwise()
    .Finalize();
REGISTER_LITE_OP(trilu, TriluParam).Doc("The upper or lower triangle of each matrix.").Finalize();

}  // namespace lite::operators
