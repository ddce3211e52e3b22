#include "operators/fill.h"

#include <algorithm>
#include <cmath>

#include "lite/core/op_registry.h"
#include "operators/arguments.h"

namespace lite::operators {
namespace {

constexpr int64_t kLongestRange = int64_t{1} << 62;  // Resize refuses far less.

int64_t IntegerRangeLength(int64_t start, int64_t limit, int64_t delta) {
  if (delta > 0 ? limit <= start : limit >= start) return 0;
  const auto distance = [](uint64_t from, uint64_t to, bool up) {
    return up ? to - from : from - to;
  };
  const uint64_t steps = (distance(start, limit, delta > 0) - 1) / distance(0, delta, delta > 0);
  return static_cast<int64_t>(std::min<uint64_t>(steps, kLongestRange)) + 1;
}

}  // namespace

void ConstantOfShapeParam::Describe(Fields& f) {
  f.Input("Shape", Shape).ShapesOutput();
  f.Output("Out", Out).OwnType();
  f.Attr("value", value);
}

void ConstantOfShapeParam::InferShape(Shapes& shapes) const {
  EnsureOneElement(&value, "value");
  Out->set_precision(value.precision());
  shapes.Set(Out, shapes.SizesIn(Shape));
}

void RangeParam::Describe(Fields& f) {
  f.Input("Start", Start).ShapesOutput();
  f.Input("Limit", Limit).ShapesOutput();
  f.Input("Delta", Delta).ShapesOutput();
  f.Output("Out", Out).OwnType();
}

void RangeParam::InferShape(Shapes& shapes) const {
  shapes.SetRank(Out, 1);
  if (!shapes.concrete()) return;
  for (const Tensor* scalar : {Start, Limit, Delta}) {
    EnsureOneElement(scalar, "each input");
    EnsureSameType(*Start, *scalar);
  }
  LITE_ENSURE(Delta->RealAt(0) != 0, "Delta is 0");
  if ((SetOf(Start->precision()) & kIntegerTypes) != 0) {
    Out->Resize({IntegerRangeLength(Start->IntAt(0), Limit->IntAt(0), Delta->IntAt(0))});
    return;
  }
  // In float32 the span is rounded first, as the specification's formula has it.
  double span = Limit->RealAt(0) - Start->RealAt(0);
  if (Start->precision() == PRECISION(kFloat)) span = static_cast<float>(span);
  const double length = std::ceil(span / Delta->RealAt(0));
  LITE_ENSURE(!std::isnan(length), "the range has no length");
  Out->Resize({static_cast<int64_t>(std::clamp<double>(length, 0, kLongestRange))});
}

void OneHotParam::Describe(Fields& f) {
  f.Input("Indices", Indices).OwnType().Plain();
  f.Input("Depth", Depth).ShapesOutput();
  f.Input("Values", Values).Plain();
  f.Output("Out", Out);
  f.Attr("axis", axis);
}

void OneHotParam::InferShape(Shapes& shapes) {
  Out->set_precision(Values->precision());
  const SymbolicShape indices = shapes.Of(Indices);
  LITE_ENSURE(MayEqual(shapes.Of(Values).count(), 2),
              "Values must hold the value for off and that for on");
  dim = NormalizeAxis(axis, indices.rank() + 1);
  if (shapes.HasValues(Depth)) EnsureOneElement(Depth, "Depth");
  SymbolicShape dims = indices.Slice(0, dim);
  dims.push_back(shapes.HasValues(Depth) ? Depth->IntAt(0) : SymbolicSize::Unknown());
  dims.Append(indices.Slice(dim));
  shapes.Set(Out, dims);
}

REGISTER_LITE_OP(constant_of_shape, ConstantOfShapeParam)
    .Doc("A tensor filled with one value.")
    .Finalize();
REGISTER_LITE_OP(range, RangeParam)
    .Doc("Evenly spaced numbers from Start up to Limit.")
    .Discontinuous()
    .Finalize();
REGISTER_LITE_OP(one_hot, OneHotParam)
    .Doc("Marks each index on a new axis.")
    .RowWise()
    .Discontinuous()
    .Finalize();

}  // namespace lite::operators
