#include "operators/slice.h"

#include <algorithm>

#include "lite/core/op_registry.h"
#include "operators/arguments.h"

namespace lite::operators {

void SliceParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Starts", Starts).ShapesOutput();
  f.Input("Ends", Ends).ShapesOutput();
  f.Input("Axes", Axes).Optional().ShapesOutput();
  f.Input("Steps", Steps).Optional().ShapesOutput();
  f.Output("Out", Out);
}

void SliceParam::InferShape(Shapes& shapes) {
  SymbolicShape sliced = shapes.Of(X);
  shapes.SetRank(Out, sliced.rank());
  const int64_t count = shapes.Of(Starts).count().number();
  for (const Tensor* list : {Ends, Axes, Steps}) {
    LITE_ENSURE(list == nullptr || MayEqual(shapes.Of(list, 1).count(), count),
                "Starts, Ends, Axes and Steps must have one length");
  }
  const DDim axes = AxesOrFirst(shapes.Values(Axes), count, sliced.rank());
  const bool bounded =
      shapes.HasValues(Starts) && shapes.HasValues(Ends) && shapes.HasValues(Steps);
  DDim starts = DDim::Filled(sliced.size(), 0);
  DDim steps = DDim::Filled(sliced.size(), 1);
  for (int i = 0; i < axes.rank(); ++i) {
    const int64_t axis = axes[i];
    if (!bounded || !sliced[axis].is_number()) {
      sliced[axis] = SymbolicSize::Unknown();
      continue;
    }
    const int64_t size = sliced[axis].number();
    const int64_t asked_step = Steps != nullptr ? Steps->IntAt(i) : 1;
    LITE_ENSURE(asked_step != 0, "a step is 0");
    if (size == 0) continue;
    const int64_t step = steps[axis] = std::clamp(asked_step, -size, size);
    const auto position = [&](const Tensor& list, int64_t lowest) {
      const int64_t index = list.IntAt(i);
      return std::clamp(index < 0 ? index + size : index, lowest, step > 0 ? size : size - 1);
    };
    const int64_t start = starts[axis] = position(*Starts, 0);
    const int64_t length = step > 0 ? position(*Ends, 0) - start : start - position(*Ends, -1);
    const int64_t stride = step > 0 ? step : -step;
    sliced[axis] = length <= 0 ? 0 : (length - 1) / stride + 1;
  }
  shapes.Set(Out, sliced);

  if (const auto elements = shapes.Elements(X); elements && bounded && sliced.rank() == 1) {
    SymbolicShape picked;
    for (int64_t i = 0; i < sliced[0].number(); ++i)
      picked.push_back((*elements)[starts[0] + i * steps[0]]);
    shapes.SetElements(Out, picked);
  }
  if (!shapes.concrete()) return;
  dims = Out->dims();
  strides = RowMajorStrides(X->dims());
  offset = Dot(starts, strides);
  for (const int64_t axis : axes) strides[axis] *= steps[axis];
}

void ExpandParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Shape", Shape).ShapesOutput();
  f.Output("Out", Out);
}

void ExpandParam::InferShape(Shapes& shapes) {
  shapes.Set(Out, Broadcast(shapes.Of(X), shapes.SizesIn(Shape)));
  if (!shapes.concrete()) return;
  dims = Out->dims();
  strides = DDim::Filled(dims.size() - X->dims().size(), 0);
  const DDim own = RowMajorStrides(X->dims());
  for (size_t i = 0; i < own.size(); ++i) strides.push_back(X->dims()[i] == 1 ? 0 : own[i]);
}

void TileParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Repeats", Repeats).ShapesOutput();
  f.Output("Out", Out);
}

void TileParam::InferShape(Shapes& shapes) {
  const SymbolicShape x = shapes.Of(X);
  const SymbolicShape repeats = shapes.SizesIn(Repeats);
  SymbolicShape dims = DDim::Filled(std::max(repeats.rank() - x.rank(), 0), 1);
  dims.Append(x);
  if (shapes.concrete()) x_dims = dims.numbers();
  for (size_t i = 0; i < repeats.size(); ++i) {
    LITE_ENSURE(repeats[i].number_or(0) >= 0, "Repeats ", repeats, " has a negative count");
    SymbolicSize& size = dims[dims.size() - repeats.size() + i];
    size = size * repeats[i];
  }
  shapes.Set(Out, dims);
}

REGISTER_LITE_OP(slice, SliceParam)
    .Doc("Python's start:end:step on some axes.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(expand, ExpandParam).Doc("Broadcasts X to a shape.").RowWise().Finalize();
REGISTER_LITE_OP(tile, TileParam).Doc("Repeats X along each axis.").RowWise().Finalize();

}  // namespace lite::operators
