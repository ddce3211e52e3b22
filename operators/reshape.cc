#include "operators/reshape.h"

#include <algorithm>

#include "lite/core/op_registry.h"
#include "operators/arguments.h"

namespace lite::operators {
namespace {

// The size that, times those of `part`, gives as many elements as `whole` has, if there is one.
SymbolicSize Quotient(SymbolicShape whole, SymbolicShape part) {
  for (SymbolicSize& size : part) {
    SymbolicSize* same = std::ranges::find(whole, size);
    if (!size.is_number() && same != whole.end()) *same = size = 1;
  }
  SymbolicSize numbers = 1;
  SymbolicSize symbols = 1;
  for (const SymbolicSize size : whole) {
    SymbolicSize& product = size.is_number() ? numbers : symbols;
    product = product * size;
  }
  const int64_t divisor = part.count().number_or(0);
  if (divisor == 0 || (symbols != 1 && numbers.number() % divisor != 0))
    return SymbolicSize::Unknown();
  return numbers / divisor * symbols;
}

}  // namespace

void SameElements::DescribeSlots(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
}

void IdentityParam::Describe(Fields& f) { DescribeSlots(f); }

void IdentityParam::InferShape(Shapes& shapes) const { shapes.SetLike(Out, X); }

void ReshapeParam::Describe(Fields& f) {
  DescribeSlots(f);
  f.Input("Shape", Shape).ShapesOutput();
  f.Attr("allowzero", allowzero);
}

void ReshapeParam::InferShape(Shapes& shapes) const {
  shapes.SetElements(Out, shapes.Elements(X));
  const SymbolicShape asked = shapes.SizesIn(Shape);
  const SymbolicShape x = shapes.Of(X, kMaxRank);
  const auto ensure = [&](bool fits) { LITE_ENSURE(fits, "shape ", x, " cannot become ", asked); };
  SymbolicShape dims = asked;
  // An axis that is copied may be empty, so the rest is worked out from the others.
  SymbolicShape have = x;
  SymbolicShape want = asked;
  SymbolicSize* rest = nullptr;
  for (int axis = 0; axis < dims.rank(); ++axis) {
    const SymbolicSize size = asked[axis];
    if (size.number_or(0) < 0) {
      ensure(size == -1 && rest == nullptr);
      rest = &dims[axis];
      want[axis] = 1;
    } else if (size == 0 && !allowzero) {
      ensure(axis < x.rank());
      dims[axis] = x[axis];
      have[axis] = want[axis] = 1;
    } else if (!allowzero && !size.IsPositive() && (axis >= x.rank() || size != x[axis])) {
      dims[axis] = want[axis] = SymbolicSize::Unknown();  // The symbol may turn out to be 0.
    }
  }
  if (rest != nullptr) {
    ensure(want.count() != 0);
    *rest = Quotient(have, want);
  }
  ensure(MayEqual(dims.count(), x.count()));
  shapes.Set(Out, dims);
}

void FlattenParam::Describe(Fields& f) {
  DescribeSlots(f);
  f.Attr("axis", axis);
}

void FlattenParam::InferShape(Shapes& shapes) const {
  shapes.SetRank(Out, 2);
  const SymbolicShape x = shapes.Of(X);
  const int first = axis == x.rank() ? x.rank() : NormalizeAxis(axis, x.rank());
  shapes.Set(Out, {x.count(0, first), x.count(first)});
}

void MergeAxesParam::Describe(Fields& f) {
  DescribeSlots(f);
  f.Attr("start", start);
  f.Attr("stop", stop);
}

void MergeAxesParam::InferShape(Shapes& shapes) const {
  const SymbolicShape x = shapes.Of(X);
  const int first = NormalizeAxis(start, std::max(x.rank(), 1));
  const int last = NormalizeAxis(stop, std::max(x.rank(), 1));
  LITE_ENSURE(first <= last, "axis ", start, " comes after axis ", stop);
  SymbolicShape dims = x.Slice(0, first);
  dims.push_back(x.count(first, last + 1));
  dims.Append(x.Slice(last + 1));
  shapes.Set(Out, dims);
}

void SqueezeParam::Describe(Fields& f) {
  DescribeSlots(f);
  f.Input("Axes", Axes).Optional().ShapesOutput();
  f.Attr("lenient", lenient);
}

void SqueezeParam::InferShape(Shapes& shapes) const {
  shapes.SetElements(Out, shapes.Elements(X));
  const SymbolicShape x = shapes.Of(X);
  const bool every = Axes == nullptr || shapes.Values(Axes)->numel() == 0;
  const DDim axes = AxesOrFirst(every ? nullptr : Axes, x.rank(), x.rank());
  SymbolicShape dims;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0 || ((every || lenient) && x[axis].number() != 1)) {
      dims.push_back(x[axis]);
    } else {
      LITE_ENSURE(MayEqual(x[axis], 1), "axis ", axis, " has size ", x[axis],
                  ", but only one of size 1 can be removed");
    }
  }
  shapes.Set(Out, dims);
}

void UnsqueezeParam::Describe(Fields& f) {
  DescribeSlots(f);
  f.Input("Axes", Axes).ShapesOutput();
}

void UnsqueezeParam::InferShape(Shapes& shapes) const {
  shapes.SetElements(Out, shapes.Elements(X));
  const SymbolicShape x = shapes.Of(X);
  const DDim given = shapes.Values(Axes)->ToDims();
  SymbolicShape dims = DDim::Filled(x.size() + given.size(), 0);
  for (const int64_t axis : DistinctAxes(given, dims.rank())) dims[axis] = 1;
  const SymbolicSize* next = x.begin();
  for (SymbolicSize& size : dims) {
    if (size == 0) size = *next++;
  }
  shapes.Set(Out, dims);
}

void ShapeParam::Describe(Fields& f) {
  f.Input("X", X).DataUnused();
  f.Output("Out", Out).OwnType();
  f.Attr("start", start);
  f.Attr("end", end);
}

void ShapeParam::InferShape(Shapes& shapes) {
  Out->set_precision(PRECISION(kInt64));
  shapes.SetRank(Out, product ? 0 : 1);
  if (!shapes.HasRank(X)) return;
  const SymbolicShape x = shapes.Of(X);
  const auto clamp = [&](int64_t axis) {
    return static_cast<size_t>(std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank()));
  };
  SymbolicShape elements = x.Slice(clamp(start), clamp(end));
  if (product) elements = {elements.count()};
  shapes.Set(Out, product ? SymbolicShape() : SymbolicShape{elements.rank()});
  shapes.SetElements(Out, elements);
  if (shapes.concrete()) sizes = elements.numbers();
}

REGISTER_LITE_OP(identity, IdentityParam).Doc("X itself.").View().Finalize();
REGISTER_LITE_OP(reshape, ReshapeParam).Doc("X in another shape.").View().Finalize();
REGISTER_LITE_OP(flatten, FlattenParam)
    .Doc("X as a matrix whose rows are the axes before `axis`.")
    .View()
    .Finalize();
REGISTER_LITE_OP(merge_axes, MergeAxesParam)
    .Doc("X with the axes from `start` to `stop` as one.")
    .View()
    .Finalize();
REGISTER_LITE_OP(squeeze, SqueezeParam).Doc("Removes axes of size 1.").View().Finalize();
REGISTER_LITE_OP(unsqueeze, UnsqueezeParam).Doc("Inserts axes of size 1.").View().Finalize();
REGISTER_LITE_OP(shape, ShapeParam).Doc("The sizes of the axes of X.").Finalize();
REGISTER_LITE_OP(size, ShapeParam, true).Doc("The number of elements of X.").Finalize();

}  // namespace lite::operators
