#include <array>

#include "lite/core/names.h"
#include "lite/formats/onnx/mapping.h"
#include "lite/formats/onnx/window.h"

namespace lite::onnx {

Attributes WindowOf(NodeImporter& node, std::initializer_list<std::string_view> more) {
  static constexpr std::array<std::string_view, 4> kTheirs = {"NOTSET", "VALID", "SAME_UPPER",
                                                              "SAME_LOWER"};
  static constexpr std::array<std::string_view, 4> kOurs = {"explicit", "valid", "same_upper",
                                                            "same_lower"};
  Attributes window = node.Take({"kernel_shape", "strides", "dilations", "pads"});
  for (const auto& [name, value] : node.Take(more)) window.Set(name, value);
  if (const std::string mode = node.String("auto_pad"); !mode.empty()) {
    window.Set("auto_pad", kOurs[IndexOfName(kTheirs, mode, "auto_pad")]);
  }
  return window;
}

namespace {

// A further input would land in the operator's Residual.
const std::vector<ValueId>& InputsUpTo(NodeImporter& node, size_t most) {
  LITE_ENSURE(node.inputs().size() <= most, "has ", node.inputs().size(),
              " inputs, but takes at most ", most);
  return node.inputs();
}

REGISTER_ONNX_OP(Conv) { node.Emit("conv", InputsUpTo(node, 3), WindowOf(node, {"group"})); }

REGISTER_ONNX_OP(ConvTranspose) {
  node.Emit("conv_transpose", InputsUpTo(node, 3),
            WindowOf(node, {"group", "output_padding", "output_shape"}));
}

void EmitPool(NodeImporter& node, const char* kind, Attributes attributes) {
  attributes.Set("kind", kind);
  node.Emit("pool", node.inputs(), attributes);
}

REGISTER_ONNX_OP(MaxPool) {
  Attributes attributes = WindowOf(node, {"ceil_mode"});
  if (node.Int("storage_order", 0) != 0) attributes.Set("column_major_indices", true);
  EmitPool(node, "max", attributes);
}

REGISTER_ONNX_OP(AveragePool) {
  EmitPool(node, "average", WindowOf(node, {"ceil_mode", "count_include_pad"}));
}

REGISTER_ONNX_OP(LpPool) { EmitPool(node, "lp", WindowOf(node, {"ceil_mode", "p"})); }
REGISTER_ONNX_OP(GlobalMaxPool) { EmitPool(node, "max", {{"global", true}}); }
REGISTER_ONNX_OP(GlobalAveragePool) { EmitPool(node, "average", {{"global", true}}); }

REGISTER_ONNX_OP(GlobalLpPool) {
  EmitPool(node, "lp", {{"global", true}, {"p", node.Float("p", 2)}});
}

REGISTER_ONNX_OP(MatMul) { node.Emit("matmul", InputsUpTo(node, 2)); }

REGISTER_ONNX_OP(Gemm) {
  if (node.opset() < 7) node.Ignore({"broadcast"});
  std::vector<ValueId> inputs = InputsUpTo(node, 3);
  const float beta = node.Float("beta", 1);
  if (inputs.size() == 3 && beta == 0) inputs.pop_back();
  if (inputs.size() == 3) {
    const Tensor* c = node.constant(2);
    const bool is_bias = c != nullptr && c->rank() == 1 && c->numel() > 1;
    if (beta != 1) inputs[2] = node.Add("scale", {inputs[2]}, {{"scale", beta}});
    if (!is_bias) inputs.insert(inputs.begin() + 2, kNoValue);
  }
  Attributes attributes = node.Take({"alpha"});
  if (node.Int("transA", 0) != 0) attributes.Set("transpose_x", true);
  if (node.Int("transB", 0) != 0) attributes.Set("transpose_y", true);
  node.Emit("matmul", inputs, attributes);
}

}  // namespace
}  // namespace lite::onnx
