// Quantised operators. Their products run on the ordinary convolution and matrix kernels.

#include "lite/formats/onnx/mapping.h"
#include "lite/formats/onnx/scaled_product.h"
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

// x as uint8, with the scale and zero point that the range of `measured` and zero ask for.
std::vector<ValueId> DynamicallyQuantized(NodeImporter& node, ValueId x, ValueId measured) {
  const auto number = [&](float value) { return node.Constant(Tensor::Scalar(value)); };
  const ValueId low =
      node.Add("min", {node.Add("reduce_min", {measured}, {{"keep_dims", false}}), number(0)});
  const ValueId high =
      node.Add("max", {node.Add("reduce_max", {measured}, {{"keep_dims", false}}), number(0)});
  const ValueId range = node.Add("sub", {high, low});
  const ValueId scale = node.Add("where", {node.Add("equal", {range, number(0)}), number(1),
                                           node.Add("div", {range, number(255)})});
  const ValueId zero = node.Add("quantize", {node.Add("neg", {low}), scale});
  return {node.Add("quantize", {x, scale, zero}), scale, zero};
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

// ONNX Runtime has the same two in its own domain, for types that older opsets lack.
namespace microsoft {
REGISTER_ONNX_OP_IN("com.microsoft", QuantizeLinear) { MapQuantization(node, "quantize"); }
REGISTER_ONNX_OP_IN("com.microsoft", DequantizeLinear) { MapQuantization(node, "dequantize"); }
}  // namespace microsoft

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
  const std::vector<ValueId> outputs = DynamicallyQuantized(node, node.input(0), node.input(0));
  for (size_t i = 0; i < outputs.size(); ++i) node.SetOutput(i, outputs[i]);
}

REGISTER_ONNX_OP_IN("com.microsoft", DynamicQuantizeMatMul) {
  const std::vector<ValueId> x = DynamicallyQuantized(node, node.input(0), node.input(0));
  node.SetOutput(
      0, ScaledProduct(node, x, {node.input(1), node.input(2), node.input(3)}, node.input(4)));
}

REGISTER_ONNX_OP_IN("com.microsoft", MatMulIntegerToFloat) {
  node.SetOutput(0, ScaledProduct(node, {node.input(0), node.input(2), node.input(4)},
                                  {node.input(1), node.input(3), node.input(5)}, node.input(6)));
}

// The weights are [directions, inputs, gates], with a scale for each direction or for each gate.
// ONNX Runtime rounds the states of a thread's sequences together; here each has its own range.
REGISTER_ONNX_OP_IN("com.microsoft", DynamicQuantizeLSTM) {
  const auto along_gates = [&](size_t position) {
    const ValueId rows = node.Add("flatten", {node.input(position)}, {{"axis", 1}});
    return node.Add("unsqueeze", {rows, node.IntsConstant({2})});
  };
  const auto weights = [&](size_t position, size_t scale) {
    const ValueId steps = node.Add("transpose", {node.input(position)}, {{"perm", Ints{0, 2, 1}}});
    return node.Add("dequantize", {steps, along_gates(scale), along_gates(scale + 1)});
  };
  ValueId read = node.input(0);
  if (node.has_input(4)) {  // Steps past the longest sequence do not count towards the range.
    const ValueId lengths = node.Add("cast", {node.input(4)}, {{"to", "int64"}});
    read = node.Add("slice", {read, node.IntsConstant({0}),
                              node.Add("reduce_max", {lengths}, {{"keep_dims", true}})});
  }
  std::vector<ValueId> inputs = {
      node.Add("dequantize", DynamicallyQuantized(node, node.input(0), read)), weights(1, 8),
      weights(2, 10)};
  for (size_t i = 3; i < 8; ++i) inputs.push_back(node.input(i));
  Attributes attributes = node.Take({"hidden_size", "direction", "clip", "activations",
                                     "activation_alpha", "activation_beta", "input_forget"});
  attributes.Set("round_state", true);
  node.Emit("rnn_lstm", inputs, attributes);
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
