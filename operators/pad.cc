#include "operators/pad.h"

#include <algorithm>

#include "lite/core/op_registry.h"
#include "operators/arguments.h"

namespace lite::operators {

void PadParam::Describe(Fields& f) {
  static constexpr std::array<std::string_view, 4> kModes = {"constant", "reflect", "edge", "wrap"};
  f.Input("X", X);
  f.Input("Amounts", Amounts).ShapesOutput();
  f.Input("Value", Value).Optional().OwnType().Plain();
  f.Input("Axes", Axes).Optional().ShapesOutput();
  f.Output("Out", Out);
  f.Attr("mode", mode, kModes);
}

void PadParam::InferShape(Shapes& shapes) {
  SymbolicShape dims = shapes.Of(X);
  shapes.SetRank(Out, dims.rank());
  if (shapes.concrete()) EnsureOneElement(Value, "Value");
  const DDim axes = AxesOrFirst(shapes.Values(Axes), dims.rank(), dims.rank());
  const int count = centered ? axes.rank() : 2 * axes.rank();
  LITE_ENSURE(shapes.Values(Amounts)->numel() == count, axes.rank(), " axes need ", count,
              " amounts, not ", Amounts->numel());
  const auto amount = [&](int i) {
    constexpr int64_t kLargest = int64_t{1} << 48;
    const int64_t value = Amounts->IntAt(i);
    LITE_ENSURE(value > -kLargest && value < kLargest, "amount ", value, " is out of range");
    return value;
  };
  before = DDim::Filled(dims.size(), 0);
  for (int i = 0; i < axes.rank(); ++i) {
    const SymbolicSize size = dims[axes[i]];
    const SymbolicSize padded = centered ? amount(i) : size + (amount(i) + amount(axes.rank() + i));
    dims[axes[i]] = padded;
    if (!size.is_number()) continue;
    const int64_t added = padded.number() - size.number();
    const int64_t first = before[axes[i]] = centered ? added / 2 : amount(i);
    const int64_t kept =
        size.number() + std::min<int64_t>(first, 0) + std::min<int64_t>(added - first, 0);
    LITE_ENSURE(mode == Mode::kConstant || kept > 0 || !padded.IsPositive(), "axis ", axes[i],
                " has no elements to repeat");
  }
  shapes.Set(Out, dims);
}

REGISTER_LITE_OP(pad, PadParam).Doc("Pads or crops both ends of each axis.").RowWise().Finalize();
REGISTER_LITE_OP(center_crop_pad, PadParam, true)
    .Doc("Pads or crops evenly to the given sizes.")
    .Finalize();

}  // namespace lite::operators
