#include "operators/softmax.h"

#include "lite/core/op_registry.h"

namespace lite::operators {

void SoftmaxParam::Describe(Fields& f) {
  f.Input("X", X).Overwritable();
  f.Output("Out", Out);
  f.Attr("axis", axis);
  f.Attr("flatten", flatten);
  f.Attr("clipped", clipped);
}

void SoftmaxParam::InferShape(Shapes& shapes) {
  shapes.SetLike(Out, X);
  if (!shapes.concrete()) return;
  const int first = NormalizeAxis(axis, X->rank());
  split = AxisSplit::Of(X->dims(), first, flatten ? X->rank() : first + 1);
}

double SoftmaxParam::Flops() const { return 20.0 * static_cast<double>(X->numel()); }

REGISTER_LITE_OP(softmax, SoftmaxParam, SoftmaxParam::Kind::kSoftmax)
    .Doc("exp(X), divided by its sum along an axis.")
    .RowWise()
    .Inexact()
    .Finalize();
REGISTER_LITE_OP(log_softmax, SoftmaxParam, SoftmaxParam::Kind::kLogSoftmax)
    .Doc("The logarithm of softmax.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(hardmax, SoftmaxParam, SoftmaxParam::Kind::kHardmax)
    .Doc("1 at the first maximum along an axis, and 0 elsewhere.")
    .RowWise()
    .Discontinuous()
    .Finalize();

}  // namespace lite::operators
