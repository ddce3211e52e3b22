// The operators that ONNX Runtime's quantiser writes in its own domain. Each is its float namesake
// between dequantize and quantize, which the passes fuse.

#include "lite/formats/onnx/mapping.h"
#include "lite/formats/onnx/window.h"

namespace lite::onnx {
namespace {

// Input `position`, which its scale and zero point follow, as floats.
ValueId RealsAt(NodeImporter& node, size_t position, int64_t axis = 1) {
  return node.Add("dequantize",
                  {node.input(position), node.input(position + 1), node.input(position + 2)},
                  {{"axis", axis}});
}

// The output's scale is input `position`. Without a zero point it has the type of input `like`.
void EmitSteps(NodeImporter& node, ValueId reals, size_t position, size_t like = 0) {
  const ValueId zero = node.has_input(position + 1) ? node.input(position + 1)
                                                    : node.ScalarLike(0, node.input(like));
  node.Emit("quantize", {reals, node.input(position), zero});
}

void EmitQLinearPool(NodeImporter& node, Attributes attributes) {
  LITE_SUPPORTS(node.Int("channels_last", 0) == 0,
                "channels_last is not supported; use the model from before ONNX Runtime's layout "
                "optimisation");
  attributes.Set("kind", "average");
  EmitSteps(node, node.Add("pool", {RealsAt(node, 0)}, attributes), 3);
}

}  // namespace

#define LITE_QLINEAR_OP(op_type) REGISTER_ONNX_OP_IN("com.microsoft", op_type)

LITE_QLINEAR_OP(QLinearAdd) {
  EmitSteps(node, node.Add("add", {RealsAt(node, 0), RealsAt(node, 3)}), 6);
}

LITE_QLINEAR_OP(QLinearMul) {
  EmitSteps(node, node.Add("mul", {RealsAt(node, 0), RealsAt(node, 3)}), 6);
}

LITE_QLINEAR_OP(QLinearSigmoid) { EmitSteps(node, node.Add("sigmoid", {RealsAt(node, 0)}), 3); }

LITE_QLINEAR_OP(QLinearLeakyRelu) {
  EmitSteps(node, node.Add("leaky_relu", {RealsAt(node, 0)}, node.Take({"alpha"})), 3);
}

LITE_QLINEAR_OP(QLinearSoftmax) {
  const Attributes attributes = {{"axis", node.Int("axis", -1)},
                                 {"flatten", node.Get("opset").AsInt() < 13}};
  EmitSteps(node, node.Add("softmax", {RealsAt(node, 0)}, attributes), 3);
}

LITE_QLINEAR_OP(QLinearGlobalAveragePool) { EmitQLinearPool(node, {{"global", true}}); }

LITE_QLINEAR_OP(QLinearAveragePool) {
  EmitQLinearPool(node, WindowOf(node, {"ceil_mode", "count_include_pad"}));
}

LITE_QLINEAR_OP(QLinearConcat) {
  std::vector<ValueId> parts;
  for (size_t i = 2; i < node.inputs().size(); i += 3) parts.push_back(RealsAt(node, i));
  EmitSteps(node, node.Add("concat", parts, {{"axis", node.Get("axis")}}), 0, 2);
}

LITE_QLINEAR_OP(QLinearWhere) {
  EmitSteps(node, node.Add("where", {node.input(0), RealsAt(node, 1), RealsAt(node, 4)}), 7, 1);
}

// alpha * (A B + C), where C is in the steps of the product.
LITE_QLINEAR_OP(QGemm) {
  const bool transposed = node.Int("transB", 0) != 0;
  ValueId y = node.Add("matmul", {RealsAt(node, 0), RealsAt(node, 3, transposed ? 0 : 1)},
                       {{"transpose_x", node.Int("transA", 0)}, {"transpose_y", transposed}});
  if (node.has_input(6)) {
    const ValueId steps = node.Add("cast", {node.input(6)}, {{"to", "float32"}});
    const ValueId scale = node.Add("mul", {node.input(1), node.input(4)});
    y = node.Add("add", {y, node.Add("mul", {steps, scale})});
  }
  y = node.Add("scale", {y}, {{"scale", node.Float("alpha", 1)}});
  node.has_input(7) ? EmitSteps(node, y, 7) : node.SetOutput(0, y);
}

}  // namespace lite::onnx
