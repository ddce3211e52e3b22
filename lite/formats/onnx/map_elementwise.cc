#include <limits>

#include "lite/formats/onnx/mapping.h"

namespace lite::onnx {
namespace {

REGISTER_ONNX_RENAME(Abs, "abs");
REGISTER_ONNX_RENAME(Neg, "neg");
REGISTER_ONNX_RENAME(Sign, "sign");
REGISTER_ONNX_RENAME(Ceil, "ceil");
REGISTER_ONNX_RENAME(Floor, "floor");
REGISTER_ONNX_RENAME(Round, "round");
REGISTER_ONNX_RENAME(Reciprocal, "reciprocal");
REGISTER_ONNX_RENAME(Sqrt, "sqrt");
REGISTER_ONNX_RENAME(Exp, "exp");
REGISTER_ONNX_RENAME(Log, "log");
REGISTER_ONNX_RENAME(Expm1, "expm1");
REGISTER_ONNX_RENAME(Log1p, "log1p");
REGISTER_ONNX_RENAME(Erf, "erf");
REGISTER_ONNX_RENAME(Sin, "sin");
REGISTER_ONNX_RENAME(Cos, "cos");
REGISTER_ONNX_RENAME(Tan, "tan");
REGISTER_ONNX_RENAME(Asin, "asin");
REGISTER_ONNX_RENAME(Acos, "acos");
REGISTER_ONNX_RENAME(Atan, "atan");
REGISTER_ONNX_RENAME(Sinh, "sinh");
REGISTER_ONNX_RENAME(Cosh, "cosh");
REGISTER_ONNX_RENAME(Asinh, "asinh");
REGISTER_ONNX_RENAME(Acosh, "acosh");
REGISTER_ONNX_RENAME(Atanh, "atanh");
REGISTER_ONNX_RENAME(Softplus, "softplus");
REGISTER_ONNX_RENAME(Softsign, "softsign");
REGISTER_ONNX_RENAME(Mish, "mish");
REGISTER_ONNX_RENAME(Relu, "relu");
REGISTER_ONNX_RENAME(Sigmoid, "sigmoid");
REGISTER_ONNX_RENAME(Tanh, "tanh");
REGISTER_ONNX_RENAME(Where, "where");
REGISTER_ONNX_RENAME(Not, "bit_not");
REGISTER_ONNX_RENAME(BitwiseNot, "bit_not");
REGISTER_ONNX_RENAME(IsNaN, "is_nan");
REGISTER_ONNX_RENAME(HardSwish, "hard_swish");
REGISTER_ONNX_RENAME(Elu, "elu", "alpha");
REGISTER_ONNX_RENAME(Celu, "celu", "alpha");
REGISTER_ONNX_RENAME(ThresholdedRelu, "thresholded_relu", "alpha");

void EmitAlphaBeta(NodeImporter& node, const char* op, float alpha, float beta) {
  node.Emit(op, node.inputs(), {{"alpha", alpha}, {"beta", beta}});
}

REGISTER_ONNX_OP(LeakyRelu) {
  node.Emit("leaky_relu", node.inputs(), {{"alpha", node.Float("alpha", 0.01F)}});
}

REGISTER_ONNX_OP(Swish) { node.Emit("swish", node.inputs(), {{"alpha", node.Float("alpha", 1)}}); }

REGISTER_ONNX_OP(HardSigmoid) {
  EmitAlphaBeta(node, "hard_sigmoid", node.Float("alpha", 0.2F), node.Float("beta", 0.5F));
}

REGISTER_ONNX_OP(Selu) {
  EmitAlphaBeta(node, "elu", node.Float("alpha", 1.6732632F), node.Float("gamma", 1.050701F));
}

REGISTER_ONNX_OP(Shrink) {
  EmitAlphaBeta(node, "shrink", node.Float("lambd", 0.5F), node.Float("bias", 0));
}

REGISTER_ONNX_OP(IsInf) {
  EmitAlphaBeta(node, "is_inf", node.Float("detect_positive", 1), node.Float("detect_negative", 1));
}

const char* GeluForm(NodeImporter& node) {
  const std::string form = node.String("approximate", "none");
  LITE_ENSURE(form == "none" || form == "tanh", "approximate is \"", form, "\", not none or tanh");
  return form == "tanh" ? "gelu_tanh" : "gelu";
}

REGISTER_ONNX_OP(Gelu) { node.Emit(GeluForm(node), node.inputs()); }

REGISTER_ONNX_OP(GeGLU) {
  node.Emit("mul", {node.Add(GeluForm(node), {node.input(0)}), node.input(1)});
}

REGISTER_ONNX_OP(SwiGLU) {
  const ValueId gate = node.Add("swish", {node.input(0)}, {{"alpha", node.Float("alpha", 1)}});
  node.Emit("mul", {gate, node.input(1)});
}

// Float bounds that are known now make a clamp, which can be fused.
REGISTER_ONNX_OP(Clip) {
  if (node.opset() < 11) {
    constexpr float kLargest = std::numeric_limits<float>::max();
    return EmitAlphaBeta(node, "clamp", node.Float("min", -kLargest), node.Float("max", kLargest));
  }
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto bound = [&](size_t position, float otherwise) {
    if (!node.has_input(position)) return otherwise;
    const Tensor* value = node.constant(position);
    const bool known =
        value != nullptr && value->numel() == 1 && value->precision() == PRECISION(kFloat);
    return known ? *value->data<float>() : std::numeric_limits<float>::quiet_NaN();
  };
  const float low = bound(1, -kInfinity);
  const float high = bound(2, kInfinity);
  if (low <= high && (node.inputs().size() == 2 || node.inputs().size() == 3)) {
    node.Emit("clamp", {node.input(0)}, {{"alpha", low}, {"beta", high}});
  } else {
    node.Emit("clip", node.inputs());
  }
}

// Before opset 7, broadcasting had to be asked for, and could start at any axis.
void EmitBinary(NodeImporter& node, const char* op) {
  const bool at_axis = node.opset() < 7 && node.Int("broadcast", 0) != 0;
  node.Emit(op, node.inputs(), at_axis ? node.Take({"axis"}) : Attributes());
}

REGISTER_ONNX_OP(Add) { EmitBinary(node, "add"); }
REGISTER_ONNX_OP(Sub) { EmitBinary(node, "sub"); }
REGISTER_ONNX_OP(Mul) { EmitBinary(node, "mul"); }
REGISTER_ONNX_OP(Div) { EmitBinary(node, "div"); }
REGISTER_ONNX_OP(Pow) { EmitBinary(node, "pow"); }
REGISTER_ONNX_OP(And) { EmitBinary(node, "bit_and"); }
REGISTER_ONNX_OP(Or) { EmitBinary(node, "bit_or"); }
REGISTER_ONNX_OP(Xor) { EmitBinary(node, "bit_xor"); }
REGISTER_ONNX_OP(BitwiseAnd) { EmitBinary(node, "bit_and"); }
REGISTER_ONNX_OP(BitwiseOr) { EmitBinary(node, "bit_or"); }
REGISTER_ONNX_OP(BitwiseXor) { EmitBinary(node, "bit_xor"); }
REGISTER_ONNX_OP(Equal) { EmitBinary(node, "equal"); }
REGISTER_ONNX_OP(Less) { EmitBinary(node, "less"); }
REGISTER_ONNX_OP(LessOrEqual) { EmitBinary(node, "less_equal"); }
REGISTER_ONNX_OP(Greater) { EmitBinary(node, "greater"); }
REGISTER_ONNX_OP(GreaterOrEqual) { EmitBinary(node, "greater_equal"); }
REGISTER_ONNX_OP(Mod) { EmitBinary(node, node.Int("fmod", 0) != 0 ? "fmod" : "mod"); }

REGISTER_ONNX_OP(BitShift) {
  const std::string& direction = node.Get("direction").AsString();
  LITE_ENSURE(direction == "LEFT" || direction == "RIGHT", "direction is \"", direction,
              "\", not LEFT or RIGHT");
  EmitBinary(node, direction == "LEFT" ? "shift_left" : "shift_right");
}

// Before opset 7, there is a slope for each channel.
REGISTER_ONNX_OP(PRelu) {
  node.Emit("prelu", node.inputs(), node.opset() < 7 ? Attributes{{"axis", 1}} : Attributes());
}

ValueId FoldInputs(NodeImporter& node, const char* op) {
  ValueId result = node.input(0);
  for (size_t i = 1; i < node.inputs().size(); ++i) result = node.Add(op, {result, node.input(i)});
  return result;
}

REGISTER_ONNX_OP(Sum) { node.SetOutput(0, FoldInputs(node, "add")); }
REGISTER_ONNX_OP(Max) { node.SetOutput(0, FoldInputs(node, "max")); }
REGISTER_ONNX_OP(Min) { node.SetOutput(0, FoldInputs(node, "min")); }

REGISTER_ONNX_OP(Mean) {
  const ValueId sum = FoldInputs(node, "add");
  node.Emit("div", {sum, node.ScalarLike(static_cast<double>(node.inputs().size()), sum)});
}

Attributes TargetTypeOf(NodeImporter& node) {
  return {{"to", ToString(ToPrecision(node.Get("to").AsInt()))}};
}

// `saturate` and `round_mode` concern only the 8-bit floats.
REGISTER_ONNX_OP(Cast) {
  node.Ignore({"saturate", "round_mode"});
  node.Emit("cast", {node.input(0)}, TargetTypeOf(node));
}

REGISTER_ONNX_OP(CastLike) {
  node.Ignore({"saturate", "round_mode"});
  LITE_ENSURE(node.has_input(1), "input target_type is missing");
  node.Emit("cast", node.inputs());
}

REGISTER_ONNX_OP(BitCast) { node.Emit("bit_cast", {node.input(0)}, TargetTypeOf(node)); }

}  // namespace
}  // namespace lite::onnx
