// Quantised operators. Their products run on the ordinary convolution and matrix kernels.

#include "lite/formats/onnx/mapping.h"
#include "lite/formats/onnx/window.h"

namespace lite::onnx {
namespace {

void MapQuantization(NodeImporter& node, const char* op) {
  node.Ignore({"saturate"});  // It concerns only 8-bit floats.
  Attributes attributes = node.Take({"axis", "block_size"});
  if (const int64_t type = node.Int("output_dtype", 0); type != 0) {
    attributes.Set("type", ToString(ToPrecision(type)));
  }
  ValueId scale = node.input(1);
  LITE_ENSURE(scale != kNoValue, "the scale is missing");
  if (const int64_t type = node.Int("precision", 0); type != 0) {
    scale = node.Add("cast", {scale}, {{"to", ToString(ToPrecision(type))}});
  }
  node.Emit(op, {node.input(0), scale, node.input(2)}, attributes);
}

// Input `position`, which its scale and zero point follow, as floats.
ValueId DequantizedInput(NodeImporter& node, size_t position, int64_t axis) {
  return node.Add("dequantize",
                  {node.input(position), node.input(position + 1), node.input(position + 2)},
                  {{"axis", axis}, {"type", "float32"}});
}

void EmitRequantized(NodeImporter& node, ValueId y) {
  node.Emit("quantize", {y, node.Add("cast", {node.input(6)}, {{"to", "float32"}}), node.input(7)});
}

// Input `position` less its zero point, which is two inputs on.
ValueId CenteredInput(NodeImporter& node, size_t position, int64_t axis, const char* type) {
  return node.Add("dequantize", {node.input(position), kNoValue, node.input(position + 2)},
                  {{"axis", axis}, {"type", type}});
}

Attributes DigitLayoutOf(NodeImporter& node) {
  Attributes layout = node.Take({"axis"});
  if (const Attribute* bits = node.Find("bits")) {
    LITE_ENSURE(bits->AsInt() >= 1 && bits->AsInt() <= 8, "bits must be from 1 to 8");
    LITE_ENSURE(node.Take({"radix", "group_size"}).empty(), "bits excludes radix and group_size");
    layout.Set("radix", int64_t{1} << bits->AsInt());
  } else {
    layout.Set("radix", node.Get("radix"));
    layout.Set("group_size", node.Get("group_size"));
  }
  return layout;
}

}  // namespace

REGISTER_ONNX_OP(QuantizeLinear) { MapQuantization(node, "quantize"); }
REGISTER_ONNX_OP(DequantizeLinear) { MapQuantization(node, "dequantize"); }

REGISTER_ONNX_OP(DequantizePacked) {
  const ValueId reals = node.Add("dequantize_blocks", node.inputs(),
                                 {{"format", node.Get("format")}, {"shape", node.Get("shape")}});
  node.Emit("cast", {reals}, {{"to", ToString(ToPrecision(node.Int("output_dtype", 1)))}});
}

REGISTER_ONNX_OP(Pack) {
  Attributes attributes = DigitLayoutOf(node);
  attributes.Set("type", ToString(ToPrecision(node.Int("output_type", 2))));
  node.Emit("pack_digits", node.inputs(), attributes);
}

REGISTER_ONNX_OP(Unpack) { node.Emit("unpack_digits", node.inputs(), DigitLayoutOf(node)); }

REGISTER_ONNX_OP(DynamicQuantizeLinear) {
  const ValueId x = node.input(0);
  const auto number = [&](float value) { return node.Constant(Tensor::Scalar(value)); };
  const ValueId low =
      node.Add("min", {node.Add("reduce_min", {x}, {{"keep_dims", false}}), number(0)});
  const ValueId high =
      node.Add("max", {node.Add("reduce_max", {x}, {{"keep_dims", false}}), number(0)});
  const ValueId range = node.Add("sub", {high, low});
  const ValueId scale = node.Add("where", {node.Add("equal", {range, number(0)}), number(1),
                                           node.Add("div", {range, number(255)})});
  const ValueId zero = node.Add("quantize", {node.Add("neg", {low}), scale});
  node.SetOutput(0, node.Add("quantize", {x, scale, zero}));
  node.SetOutput(1, scale);
  node.SetOutput(2, zero);
}

REGISTER_ONNX_OP(QLinearConv) {
  std::vector<ValueId> inputs = {DequantizedInput(node, 0, 1), DequantizedInput(node, 3, 0)};
  if (node.has_input(8)) {
    const ValueId scale = node.Add("mul", {node.input(1), node.input(4)});
    inputs.push_back(node.Add("dequantize", {node.input(8), scale}, {{"axis", 0}}));
  }
  EmitRequantized(node, node.Add("conv", inputs, WindowOf(node, {"group"})));
}

REGISTER_ONNX_OP(QLinearMatMul) {
  EmitRequantized(
      node, node.Add("matmul", {DequantizedInput(node, 0, -2), DequantizedInput(node, 3, -1)}));
}

// Doubles hold every sum exactly.
REGISTER_ONNX_OP(ConvInteger) {
  const ValueId sums =
      node.Add("conv", {CenteredInput(node, 0, 1, "float64"), CenteredInput(node, 1, 0, "float64")},
               WindowOf(node, {"group"}));
  node.Emit("cast", {sums}, {{"to", "int32"}});
}

REGISTER_ONNX_OP(MatMulInteger) {
  node.Emit("matmul", {CenteredInput(node, 0, -2, "int32"), CenteredInput(node, 1, -1, "int32")});
}

}  // namespace lite::onnx
