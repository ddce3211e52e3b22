#include "operators/reshape.h"

#include <algorithm>

#include "lite/core/op_registry.h"
#include "operators/arguments.h"

namespace lite::operators {

void SameElements::DescribeSlots(Fields& f) {
  f.Input("X", X);
  f.Output("Out", Out);
}

void IdentityParam::Describe(Fields& f) { DescribeSlots(f); }

void IdentityParam::InferShape() { Out->Resize(X->dims()); }

void ReshapeParam::Describe(Fields& f) {
  DescribeSlots(f);
  f.Input("Shape", Shape).ShapesOutput();
  f.Attr("allowzero", allowzero);
}

void ReshapeParam::InferShape() {
  const DDim asked = Shape->ToDims();
  const auto ensure = [&](bool fits) {
    LITE_ENSURE(fits, "shape ", X->dims(), " cannot become ", asked);
  };
  DDim dims = asked;
  int64_t* rest = nullptr;
  for (int axis = 0; axis < dims.rank(); ++axis) {
    if (dims[axis] == 0 && !allowzero) {
      ensure(axis < X->rank());
      dims[axis] = X->dims()[axis];
    } else if (dims[axis] < 0) {
      ensure(dims[axis] == -1 && rest == nullptr);
      rest = &dims[axis];
      *rest = 1;
    }
  }
  if (rest != nullptr) {
    // A 0 that copies an empty axis leaves the rest to be worked out from the other axes.
    DDim have = X->dims();
    DDim want = dims;
    for (int axis = 0; axis < dims.rank(); ++axis) {
      if (asked[axis] == 0 && !allowzero) have[axis] = want[axis] = 1;
    }
    ensure(want.production() != 0);
    *rest = have.production() / want.production();
  }
  ensure(dims.production() == X->numel());
  Out->Resize(dims);
}

void FlattenParam::Describe(Fields& f) {
  DescribeSlots(f);
  f.Attr("axis", axis);
}

void FlattenParam::InferShape() {
  const int first = axis == X->rank() ? X->rank() : NormalizeAxis(axis, X->rank());
  Out->Resize({X->dims().count(0, first), X->dims().count(first)});
}

void MergeAxesParam::Describe(Fields& f) {
  DescribeSlots(f);
  f.Attr("start", start);
  f.Attr("stop", stop);
}

void MergeAxesParam::InferShape() {
  const int first = NormalizeAxis(start, std::max(X->rank(), 1));
  const int last = NormalizeAxis(stop, std::max(X->rank(), 1));
  LITE_ENSURE(first <= last, "axis ", start, " comes after axis ", stop);
  DDim dims = X->dims().Slice(0, first);
  dims.push_back(X->dims().count(first, last + 1));
  dims.Append(X->dims().Slice(last + 1));
  Out->Resize(dims);
}

void SqueezeParam::Describe(Fields& f) {
  DescribeSlots(f);
  f.Input("Axes", Axes).Optional().ShapesOutput();
  f.Attr("lenient", lenient);
}

void SqueezeParam::InferShape() {
  const bool every = Axes == nullptr || Axes->numel() == 0;
  const DDim axes = AxesOrFirst(every ? nullptr : Axes, X->rank(), X->rank());
  DDim dims;
  for (int axis = 0; axis < X->rank(); ++axis) {
    const int64_t size = X->dims()[axis];
    const bool named = std::ranges::count(axes, axis) != 0;
    LITE_ENSURE(size == 1 || !named || every || lenient, "axis ", axis, " has size ", size,
                ", but only one of size 1 can be removed");
    if (size != 1 || !named) dims.push_back(size);
  }
  Out->Resize(dims);
}

void UnsqueezeParam::Describe(Fields& f) {
  DescribeSlots(f);
  f.Input("Axes", Axes).ShapesOutput();
}

void UnsqueezeParam::InferShape() {
  const DDim given = Axes->ToDims();
  DDim dims = DDim::Filled(X->dims().size() + given.size(), -1);
  for (const int64_t axis : DistinctAxes(given, dims.rank())) dims[axis] = 1;
  const int64_t* next = X->dims().begin();
  for (int64_t& size : dims) {
    if (size < 0) size = *next++;
  }
  Out->Resize(dims);
}

void ShapeParam::Describe(Fields& f) {
  f.Input("X", X).DataUnused();
  f.Output("Out", Out).OwnType();
  f.Attr("start", start);
  f.Attr("end", end);
}

void ShapeParam::InferShape() {
  const auto clamp = [&](int64_t axis) {
    return static_cast<size_t>(
        std::clamp<int64_t>(axis < 0 ? axis + X->rank() : axis, 0, X->rank()));
  };
  sizes = X->dims().Slice(clamp(start), clamp(end));
  if (product) sizes = {sizes.production()};
  Out->set_precision(PRECISION(kInt64));
  Out->Resize(product ? DDim() : DDim{sizes.rank()});
}

REGISTER_LITE_OP(identity, IdentityParam).Doc("X itself.").RowWise().Finalize();
REGISTER_LITE_OP(reshape, ReshapeParam).Doc("X in another shape.").RowWise().Finalize();
REGISTER_LITE_OP(flatten, FlattenParam)
    .Doc("X as a matrix whose rows are the axes before `axis`.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(merge_axes, MergeAxesParam)
    .Doc("X with the axes from `start` to `stop` as one.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(squeeze, SqueezeParam).Doc("Removes axes of size 1.").RowWise().Finalize();
REGISTER_LITE_OP(unsqueeze, UnsqueezeParam).Doc("Inserts axes of size 1.").RowWise().Finalize();
REGISTER_LITE_OP(shape, ShapeParam).Doc("The sizes of the axes of X.").Finalize();
REGISTER_LITE_OP(size, ShapeParam, true).Doc("The number of elements of X.").Finalize();

}  // namespace lite::operators
