// Operators of the default domain that the specification dropped or never had, but that models hold
// because ONNX Runtime runs them. They mean what it computes.

#include <cstdint>

#include "lite/formats/onnx/mapping.h"

namespace lite::onnx {
namespace {

ValueId Scaled(NodeImporter& node, ValueId x, float scale, float shift = 0) {
  return node.Add("scale", {x}, {{"scale", scale}, {"shift", shift}});
}

// alpha * op(beta * x)
void MapBetweenFactors(NodeImporter& node, const char* op) {
  const ValueId inner = node.Add(op, {Scaled(node, node.input(0), node.Get("beta").AsFloat())});
  node.SetOutput(0, Scaled(node, inner, node.Get("alpha").AsFloat()));
}

REGISTER_ONNX_OP(ScaledTanh) { MapBetweenFactors(node, "tanh"); }
REGISTER_ONNX_OP(ParametricSoftplus) { MapBetweenFactors(node, "softplus"); }
REGISTER_ONNX_OP(Scale) { node.SetOutput(0, Scaled(node, node.input(0), node.Float("scale", 1))); }

REGISTER_ONNX_OP(Affine) {
  node.SetOutput(0, Scaled(node, node.input(0), node.Float("alpha", 1), node.Float("beta", 0)));
}

REGISTER_ONNX_OP(ImageScaler) {
  const ValueId scaled = Scaled(node, node.input(0), node.Float("scale", 1));
  const Attribute* bias = node.Find("bias");
  const Floats values = bias != nullptr ? bias->AsFloats() : Floats();
  if (values.empty()) return node.SetOutput(0, scaled);
  const ValueId by_channel = node.Constant(Tensor::From({std::ssize(values), 1, 1}, values));
  node.Emit("add", {scaled, node.Add("cast", {by_channel, node.input(0)})});
}

// `border` is left, top, right and bottom. `scale` is the height and width that are kept, if given.
REGISTER_ONNX_OP(Crop) {
  const Ints border = node.IntList("border");
  const Ints size = node.IntList("scale");
  LITE_ENSURE(border.size() == 4 && (size.empty() || size.size() == 2),
              "border needs 4 values, and scale 2 or none");
  for (const Ints* list : {&border, &size}) {
    for (const int64_t value : *list) {
      LITE_ENSURE(value >= 0 && value <= INT32_MAX, value, " is not a number of pixels");
    }
  }
  const Ints starts = {border[1], border[0]};
  Ints ends;
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t margin = border[3 - axis];
    ends.push_back(!size.empty() ? starts[axis] + size[axis] : margin > 0 ? -margin : INT64_MAX);
  }
  const ValueId kept = node.Add("slice", {node.input(0), node.IntsConstant(starts),
                                          node.IntsConstant(ends), node.IntsConstant({2, 3})});
  if (size.empty()) return node.SetOutput(0, kept);
  // A slice stops at the image's edge, so this refuses a size that reaches past it.
  node.Emit("reshape", {kept, node.IntsConstant({0, 0, size[0], size[1]})});
}

REGISTER_ONNX_RENAME(DynamicSlice, "slice");

REGISTER_ONNX_OP(SimplifiedLayerNormalization) {
  node.Ignore({"stash_type"});
  node.SetOutput(0, node.Add("rms_norm", node.inputs(), node.Take({"axis", "epsilon"})));
}

}  // namespace
}  // namespace lite::onnx
