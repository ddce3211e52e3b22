#include "operators/reduce.h"

#include <bit>

#include "lite/core/op_registry.h"
#include "operators/checks.h"

namespace lite::operators {
namespace {

DDim ReducedDims(const DDim& dims, uint32_t axes, bool keep_dims) {
  DDim reduced;
  for (int axis = 0; axis < dims.rank(); ++axis) {
    if ((axes >> axis & 1) == 0) {
      reduced.push_back(dims[axis]);
    } else if (keep_dims) {
      reduced.push_back(1);
    }
  }
  return reduced;
}

}  // namespace

void ReduceParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Axes", Axes).Optional().ShapesOutput();
  f.Output("Out", Out);
  f.Attr("axes", axes);
  f.Attr("keep_dims", keep_dims);
  f.Attr("noop_with_empty_axes", noop_with_empty_axes);
}

void ReduceParam::InferShape() {
  ExpectIntegers(Axes, "Axes");
  const int64_t count = Axes != nullptr ? Axes->numel() : std::ssize(axes);
  reduced_axes = count == 0 && !noop_with_empty_axes ? (1U << X->rank()) - 1 : 0;
  for (int64_t i = 0; i < count; ++i) {
    reduced_axes |= 1U << NormalizeAxis(Axes != nullptr ? Axes->IntAt(i) : axes[i], X->rank());
  }
  const int last = static_cast<int>(std::bit_width(reduced_axes));
  const int first = reduced_axes == 0 ? 0 : std::countr_zero(reduced_axes);
  adjacent = std::popcount(reduced_axes) == last - first;
  split = AxisSplit::Of(X->dims(), first, last);
  Out->Resize(ReducedDims(X->dims(), reduced_axes, keep_dims));
}

double ReduceParam::Flops() const { return static_cast<double>(X->numel()); }

void ArgReduceParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out).OwnType();
  f.Attr("axis", axis);
  f.Attr("keep_dims", keep_dims);
  f.Attr("select_last_index", select_last_index);
}

void ArgReduceParam::InferShape() {
  const int dim = NormalizeAxis(axis, X->rank());
  split = AxisSplit::Of(X->dims(), dim, dim + 1);
  LITE_ENSURE(split.size > 0 || split.lines() == 0, "axis ", axis, " has no elements to pick from");
  Out->set_precision(PRECISION(kInt64));
  Out->Resize(ReducedDims(X->dims(), 1U << dim, keep_dims));
}

void CumulateParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Axis", Axis).ShapesOutput();
  f.Output("Out", Out);
  f.Attr("exclusive", exclusive);
  f.Attr("reverse", reverse);
}

void CumulateParam::InferShape() {
  const int dim = NormalizeAxis(OnlyInt(*Axis, "Axis"), X->rank());
  split = AxisSplit::Of(X->dims(), dim, dim + 1);
  Out->Resize(X->dims());
}

void TopKParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("K", K).ShapesOutput();
  f.Output("Out", Out);
  f.Output("Indices", Indices).Optional().OwnType();
  f.Attr("axis", axis);
  f.Attr("largest", largest);
}

void TopKParam::InferShape() {
  const int dim = NormalizeAxis(axis, X->rank());
  split = AxisSplit::Of(X->dims(), dim, dim + 1);
  k = OnlyInt(*K, "K");
  LITE_ENSURE(k >= 0 && k <= split.size, "K is ", k, ", but must be from 0 to ", split.size);
  DDim dims = X->dims();
  dims[dim] = k;
  Out->Resize(dims);
  ResizeIfWanted(Indices, dims);
  if (Indices != nullptr) Indices->set_precision(PRECISION(kInt64));
}

#define LITE_REDUCTION(name, kind, doc) \
  REGISTER_LITE_OP(name, ReduceParam, ReduceParam::Kind::kind).Doc(doc).RowWise().Finalize()
LITE_REDUCTION(reduce_sum, kSum, "The sum over some axes.");
LITE_REDUCTION(reduce_mean, kMean, "The mean over some axes.");
LITE_REDUCTION(reduce_max, kMax, "The maximum over some axes.");
LITE_REDUCTION(reduce_min, kMin, "The minimum over some axes.");
LITE_REDUCTION(reduce_prod, kProd, "The product over some axes.");
LITE_REDUCTION(reduce_l1, kL1, "The sum of magnitudes over some axes.");
LITE_REDUCTION(reduce_l2, kL2, "The Euclidean norm over some axes.");
LITE_REDUCTION(reduce_sum_square, kSumSquare, "The sum of squares over some axes.");
LITE_REDUCTION(reduce_log_sum, kLogSum, "The logarithm of the sum over some axes.");
LITE_REDUCTION(reduce_log_sum_exp, kLogSumExp,
               "log(sum(exp(X))) over some axes, without overflow.");
#undef LITE_REDUCTION

REGISTER_LITE_OP(arg_max, ArgReduceParam, true)
    .Doc("The index of the maximum along an axis.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(arg_min, ArgReduceParam, false)
    .Doc("The index of the minimum along an axis.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(cum_sum, CumulateParam, false)
    .Doc("The running sum along an axis.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(cum_prod, CumulateParam, true)
    .Doc("The running product along an axis.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(cum_log_sum_exp, CumulateParam, false, true)
    .Doc("The logarithm of the running sum of exponentials along an axis.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(top_k, TopKParam)
    .Doc("The K largest or smallest values along an axis, sorted, and their indices.")
    .RowWise()
    .Finalize();

}  // namespace lite::operators
