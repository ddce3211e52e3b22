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

void SliceParam::InferShape() {
  for (const Tensor* list : {Ends, Axes, Steps}) {
    LITE_ENSURE(list == nullptr || list->numel() == Starts->numel(),
                "Starts, Ends, Axes and Steps must have one length");
  }
  const DDim axes = AxesOrFirst(Axes, Starts->numel(), X->rank());
  dims = X->dims();
  strides = RowMajorStrides(dims);
  offset = 0;
  for (int i = 0; i < axes.rank(); ++i) {
    const int64_t size = dims[axes[i]];
    const int64_t asked_step = Steps != nullptr ? Steps->IntAt(i) : 1;
    LITE_ENSURE(asked_step != 0, "a step is 0");
    if (size == 0) continue;
    const int64_t step = std::clamp(asked_step, -size, size);
    const auto position = [&](const Tensor& list, int64_t lowest) {
      const int64_t index = list.IntAt(i);
      return std::clamp(index < 0 ? index + size : index, lowest, step > 0 ? size : size - 1);
    };
    const int64_t start = position(*Starts, 0);
    const int64_t length = step > 0 ? position(*Ends, 0) - start : start - position(*Ends, -1);
    dims[axes[i]] = CeilDiv(std::max<int64_t>(length, 0), step > 0 ? step : -step);
    offset += start * strides[axes[i]];
    strides[axes[i]] *= step;
  }
  Out->Resize(dims);
}

void ExpandParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Shape", Shape).ShapesOutput();
  f.Output("Out", Out);
}

void ExpandParam::InferShape() {
  dims = BroadcastDims(X->dims(), Shape->ToDims());
  Out->Resize(dims);
  strides = DDim::Filled(dims.size() - X->dims().size(), 0);
  const DDim own = RowMajorStrides(X->dims());
  for (size_t i = 0; i < own.size(); ++i) strides.push_back(X->dims()[i] == 1 ? 0 : own[i]);
}

void TileParam::Describe(Fields& f) {
  f.Input("X", X);
  f.Input("Repeats", Repeats).ShapesOutput();
  f.Output("Out", Out);
}

void TileParam::InferShape() {
  const DDim repeats = Repeats->ToDims();
  x_dims = DDim::Filled(std::max(repeats.rank() - X->rank(), 0), 1);
  x_dims.Append(X->dims());
  DDim dims = x_dims;
  for (size_t i = 0; i < repeats.size(); ++i) {
    LITE_ENSURE(repeats[i] >= 0, "Repeats ", repeats, " has a negative count");
    int64_t& size = dims[dims.size() - repeats.size() + i];
    size = CheckedMul(size, repeats[i]);
  }
  Out->Resize(dims);
}

REGISTER_LITE_OP(slice, SliceParam)
    .Doc("Python's start:end:step on some axes.")
    .RowWise()
    .Finalize();
REGISTER_LITE_OP(expand, ExpandParam).Doc("Broadcasts X to a shape.").RowWise().Finalize();
REGISTER_LITE_OP(tile, TileParam).Doc("Repeats X along each axis.").RowWise().Finalize();

}  // namespace lite::operators
