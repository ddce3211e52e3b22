#include "operators/reduce.h"

#include <bit>

#include "lite/core/op_registry.h"
#include "operators/checks.h"

namespace lite::operators {
namespace {

SymbolicShape ReducedDims(const SymbolicShape& dims, uint32_t axes, bool keep_dims) {
  SymbolicShape reduced;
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

void ReduceParam::InferShape(Shapes& shapes) {
  ExpectIntegers(shapes.Values(Axes), "Axes");
  const int64_t count = Axes != nullptr ? Axes->numel() : std::ssize(axes);
  const bool all = count == 0 && !noop_with_empty_axes;
  const SymbolicShape x = all && !keep_dims ? shapes.Of(X, 0) : shapes.Of(X);
  reduced_axes = all ? (1U << x.rank()) - 1 : 0;
  for (int64_t i = 0; i < count; ++i) {
    reduced_axes |= 1U << NormalizeAxis(Axes != nullptr ? Axes->IntAt(i) : axes[i], x.rank());
  }
  shapes.Set(Out, ReducedDims(x, reduced_axes, keep_dims));
  if (!shapes.concrete()) return;
  const int last = static_cast<int>(std::bit_width(reduced_axes));
  const int first = reduced_axes == 0 ? 0 : std::countr_zero(reduced_axes);
  adjacent = std::popcount(reduced_axes) == last - first;
  split = AxisSplit::Of(X->dims(), first, last);
}

double ReduceParam::Flops() const { return static_cast<double>(X->numel()); }

void ArgReduceParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out).OwnType();
  f.Attr("axis", axis);
  f.Attr("keep_dims", keep_dims);
  f.Attr("select_last_index", select_last_index);
}

void ArgReduceParam::InferShape(Shapes& shapes) {
  Out->set_precision(PRECISION(kInt64));
  const SymbolicShape x = shapes.Of(X);
  const int dim = NormalizeAxis(axis, x.rank());
  shapes.Set(Out, ReducedDims(x, 1U << dim, keep_dims));
  if (!shapes.concrete()) return;
  split = AxisSplit::Of(X->dims(), dim, dim + 1);
  LITE_ENSURE(split.size > 0 || split.lines() == 0, "axis ", axis, " has no elements to pick from");
}

void CumulateParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Axis", Axis).ShapesOutput();
  f.Output("Out", Out);
  f.Attr("exclusive", exclusive);
  f.Attr("reverse", reverse);
}

void CumulateParam::InferShape(Shapes& shapes) {
  shapes.SetLike(Out, X);
  if (!shapes.concrete()) return;
  const int dim = NormalizeAxis(OnlyInt(*Axis, "Axis"), X->rank());
  split = AxisSplit::Of(X->dims(), dim, dim + 1);
}

void TopKParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("K", K).ShapesOutput();
  f.Output("Out", Out);
  f.Output("Indices", Indices).Optional().OwnType();
  f.Attr("axis", axis);
  f.Attr("largest", largest);
}

void TopKParam::InferShape(Shapes& shapes) {
  if (Indices != nullptr) Indices->set_precision(PRECISION(kInt64));
  SymbolicShape dims = shapes.Of(X);
  const int dim = NormalizeAxis(axis, dims.rank());
  if (shapes.HasValues(K)) {
    k = OnlyInt(*K, "K");
    LITE_ENSURE(k >= 0 && k <= dims[dim].number_or(k), "K is ", k, ", but must be from 0 to ",
                dims[dim]);
  }
  dims[dim] = shapes.HasValues(K) ? k : SymbolicSize::Unknown();
  shapes.Set(Out, dims);
  shapes.Set(Indices, dims);
  if (shapes.concrete()) split = AxisSplit::Of(X->dims(), dim, dim + 1);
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
    .Discontinuous()
    .Finalize();
REGISTER_LITE_OP(arg_min, ArgReduceParam, false)
    .Doc("The index of the minimum along an axis.")
    .RowWise()
    .Discontinuous()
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
    .Discontinuous()
    .Finalize();

}  // namespace lite::operators
