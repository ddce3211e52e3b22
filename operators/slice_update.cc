#include "operators/slice_update.h"

#include <algorithm>

#include "lite/core/op_registry.h"
#include "operators/arguments.h"
#include "operators/checks.h"

namespace lite::operators {
namespace {

// The strides that read Value along each axis of a slice, going from the last axis to the first.
DDim StridesOfValue(const SliceUpdateParam& p, const DDim& slice) {
  DDim strides = DDim::Filled(slice.size(), 0);
  DDim left = p.Value->dims();
  int64_t stride = 1;
  const auto match = [&](int64_t size) {
    if (left.empty()) return int64_t{0};
    const int64_t own = left.back();
    left.pop_back();
    LITE_ENSURE(own == 1 || own == size, "Value has shape ", p.Value->dims(),
                ", which does not broadcast to the slice of shape ", slice);
    stride *= own;
    return own == 1 ? 0 : stride / own;
  };
  for (int axis = slice.rank(); axis >= 0; --axis) {
    if (axis < slice.rank() && std::ranges::count(p.dropped_axes, axis) == 0) {
      strides[axis] = match(slice[axis]);
    }
    for (const int64_t added : p.new_axes) {
      if (std::clamp<int64_t>(added, 0, slice.rank()) == axis) match(1);
    }
  }
  while (!left.empty()) match(1);
  return strides;
}

}  // namespace

void SliceUpdateParam::Describe(Fields& f) {
  f.Input("X", X).Overwritable();
  f.Input("Value", Value);
  f.Input("Starts", Starts).OwnType().Plain();
  f.Input("Ends", Ends).OwnType().Plain();
  f.Input("Axes", Axes).Optional().OwnType().Plain();
  f.Input("Steps", Steps).Optional().OwnType().Plain();
  f.Output("Out", Out);
  f.Attr("dropped_axes", dropped_axes);
  f.Attr("new_axes", new_axes);
}

void SliceUpdateParam::InferShape(Shapes& shapes) const {
  shapes.SetLike(Out, X);
  if (!shapes.concrete()) return;
  EnsureSameType(*X, *Value);
  ExpectCount(Ends, "Ends", Starts->numel());
  ExpectCount(Axes, "Axes", Starts->numel());
  ExpectCount(Steps, "Steps", Starts->numel());
}

SliceUpdateParam::Region SliceUpdateParam::Locate() const {
  Region region = {X->dims(), RowMajorStrides(X->dims()), {}};
  const DDim axes = AxesOrFirst(Axes, Starts->numel(), X->rank());
  for (int i = 0; i < axes.rank(); ++i) {
    const int64_t size = X->dims()[axes[i]];
    const int64_t asked_step = Steps != nullptr ? Steps->IntAt(i) : 1;
    LITE_ENSURE(asked_step != 0, "a step is 0");
    if (size == 0) continue;
    const int64_t step = std::clamp(asked_step, -size, size);
    const int64_t lowest = step > 0 ? 0 : -1;
    const auto position = [&](int64_t index) {
      return std::clamp(index < 0 ? index + size : index, lowest, lowest + size);
    };
    const int64_t start = position(Starts->IntAt(i));
    const int64_t span = position(Ends->IntAt(i)) - start;
    region.dims[axes[i]] = std::max<int64_t>((span + step + (step > 0 ? -1 : 1)) / step, 0);
    region.offset += start * region.strides[axes[i]];
    region.strides[axes[i]] *= step;
  }
  if (region.dims.production() > 0) region.value_strides = StridesOfValue(*this, region.dims);
  return region;
}

REGISTER_LITE_OP(slice_update, SliceUpdateParam)
    .Doc("X after Python's X[start:end:step] = Value.")
    .Finalize();

}  // namespace lite::operators
