#include "operators/find.h"

#include "lite/core/op_registry.h"

namespace lite::operators {

void NonZeroParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out).OwnType();
}

void NonZeroParam::InferShape() { Out->set_precision(PRECISION(kInt64)); }

void UniqueParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out).Optional();
  f.Output("Indices", Indices).Optional().OwnType();
  f.Output("Inverse", Inverse).Optional().OwnType();
  f.Output("Counts", Counts).Optional().OwnType();
  f.Attr("axis", axis);
  f.Attr("sorted", sorted);
}

void UniqueParam::InferShape() {
  dim = NormalizeAxis(axis, X->rank());
  for (Tensor* list : {Indices, Inverse, Counts}) {
    if (list != nullptr) list->set_precision(PRECISION(kInt64));
  }
}

REGISTER_LITE_OP(nonzero, NonZeroParam)
    .Doc("The coordinates of the elements that are not zero.")
    .DataDependent()
    .Discontinuous()
    .Finalize();
REGISTER_LITE_OP(unique, UniqueParam)
    .Doc("The distinct slices along an axis, with their positions and counts.")
    .DataDependent()
    .Discontinuous()
    .Finalize();

}  // namespace lite::operators
