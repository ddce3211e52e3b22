// Turns the many spellings of activations and scalar arithmetic into the activation family, whose
// members can be fused.

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "operators/passes/match.h"

namespace lite::passes {
namespace {

using Kind = Activation::Kind;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

Activation Clamp(float low, float high) {
  return low == 0 && high == kInfinity ? Activation{Kind::kRelu}
                                       : Activation{Kind::kClip, low, high};
}

// What a binary node does to its other operand, if the one at `position` is the scalar `c`.
std::optional<Activation> WithScalar(const Node& node, size_t position, float c) {
  const auto linear = [](float scale, float shift) {
    return Activation{.scale = scale, .shift = shift};
  };
  if (!std::isfinite(c)) return std::nullopt;
  if (node.op == "add") return linear(1, c);
  if (node.op == "mul") return linear(c, 0);
  if (node.op == "sub") return position == 1 ? linear(1, -c) : linear(-1, c);
  if (node.op == "max") return Clamp(c, kInfinity);
  if (node.op == "min") return Clamp(-kInfinity, c);
  if (position == 0) return std::nullopt;
  if (node.op == "prelu") return Activation{Kind::kLeakyRelu, c};
  return c != 0 && IsModerate(c, 0) ? std::optional(linear(1 / c, 0)) : std::nullopt;
}

// Whether WithScalar's result has the node's very bits. A shift of 0 keeps the sign of a zero.
bool KeepsBits(const Node& node, float c) {
  return node.op == "div" ? IsPowerOfTwo(c) : c != 0 || (node.op != "add" && node.op != "sub");
}

bool ScalarOperand(Editor& editor, const Node& node) {
  for (const size_t position : {1, 0}) {
    const ValueId x = node.inputs[1 - position];
    const std::optional<float> c = ScalarBeside(editor, node.inputs[position], x);
    const std::optional<Activation> act = c ? WithScalar(node, position, *c) : std::nullopt;
    if (!c || !act || (LastBitsMatter(editor, node.outputs[0]) && !KeepsBits(node, *c))) continue;
    RewriteAsActivation(editor, node, x, *act);
    return true;
  }
  return false;
}

bool ConstantClip(Editor& editor, const Node& node) {
  const auto bound = [&](size_t position, float otherwise) -> float {
    if (node.input(position) == kNoValue) return otherwise;
    const Tensor* tensor = FloatConstant(editor, node.input(position));
    return tensor != nullptr && tensor->numel() == 1 ? tensor->data<float>()[0] : NAN;
  };
  const float low = bound(1, -kInfinity);
  const float high = bound(2, kInfinity);
  if (node.inputs.size() < 2 || !(low <= high) || !MayBeFloat(editor, node.inputs[0])) return false;
  RewriteAsActivation(editor, node, node.inputs[0], Clamp(low, high));
  return true;
}

// Whether clip(x * slope + offset, 0, top) can be divided through by `top`, to a hard sigmoid.
bool IsGate(double slope, double offset, double top) {
  return top > 0 && IsModerate(top, 0) && IsModerate(slope / top, 0) &&
         std::abs(offset) <= kSmallShift * top;
}

bool ChainActivations(Editor& editor, const Node& node) {
  const Node* inner = editor.SoleProducer(node.input(0));
  const std::optional<Activation> first = ActivationOf(inner);
  const std::optional<Activation> second = first ? ActivationOf(&node) : std::nullopt;
  if (!first || !second || !MayBeFloat(editor, node.inputs[0])) return false;
  const bool same_bits = LastBitsMatter(editor, node.inputs[0]);
  std::optional<Activation> both = Chain(*first, *second, same_bits);
  const float top = second->beta;
  if (!both && !same_bits && first->kind == Kind::kNone && second->kind == Kind::kClip &&
      second->alpha == 0 && IsAbout(top * second->scale, 1) &&
      IsGate(first->scale, first->shift, top)) {
    // clip(x + 3, 0, 6) / 6
    both = {Kind::kHardSigmoid, first->scale / top, first->shift / top, top * second->scale,
            second->shift};
  }
  // A convolution would rather take a factor into its weights.
  if (!both ||
      (first->kind == Kind::kNone && both->kind != Kind::kNone && second->kind != Kind::kClip &&
       editor.SoleProducer(inner->inputs[0], "conv") != nullptr)) {
    return false;
  }
  RewriteAsActivation(editor, node, inner->inputs[0], *both);
  return true;
}

// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

std::optional<Cubic> Times(const std::optional<Cubic>& a, const std::optional<Cubic>& b) {
  if (!a || !b) return std::nullopt;
  Cubic product{};
  for (size_t i = 0; i < a->size(); ++i) {
    for (size_t j = 0; j < b->size(); ++j) {
      const double term = (*a)[i] * (*b)[j];
      if (term != 0 && i + j >= product.size()) return std::nullopt;
      if (term != 0) product[i + j] += term;
    }
  }
  return product;
}

// The value `id` as a polynomial in the value `x`, if a few nodes of arithmetic make it so.
std::optional<Cubic> CubicIn(const Editor& editor, ValueId id, ValueId x, int depth = 6) {
  if (id == x) return Cubic{0, 1, 0, 0};
  const Node* node = editor.Producer(id);
  if (node == nullptr || depth == 0 || !IsOneOf(node->op, {"scale", "add", "mul", "pow"})) {
    return std::nullopt;
  }
  std::optional<Cubic> a = CubicIn(editor, node->inputs[0], x, depth - 1);
  if (!a) return std::nullopt;
  if (node->op == "pow") {
    const std::optional<float> power = ScalarBeside(editor, node->inputs[1], x);
    if (power == 2) return Times(a, a);
    return power == 3 ? Times(a, Times(a, a)) : std::nullopt;
  }
  const std::optional<Activation> line = LinearOf(node);
  if (line) a = Times(a, Cubic{line->scale});
  const std::optional<Cubic> b =
      line ? Cubic{line->shift} : CubicIn(editor, node->inputs[1], x, depth - 1);
  if (node->op == "mul" || !a || !b) return Times(a, b);
  for (size_t i = 0; i < a->size(); ++i) (*a)[i] += (*b)[i];
  return a;
}

// The activation that is x * erf-or-tanh(u) * scale + x * shift.
std::optional<Activation> AsGelu(Kind kind, const Cubic& u, float scale, float shift) {
  const double slope = kind == Kind::kGelu ? 1 / std::numbers::sqrt2
                                           : std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const double bend = kind == Kind::kGelu ? 0 : 0.044715 * slope;
  if (scale != shift || u[0] != 0 || !IsAbout(u[1], slope) || u[2] != 0 || !IsAbout(u[3], bend)) {
    return std::nullopt;
  }
  return Activation{.kind = kind, .scale = 2 * scale};
}

// The activation that is x * gate.
std::optional<Activation> Gated(const Editor& editor, ValueId x, ValueId gate) {
  const Node* node = editor.SoleProducer(gate);
  const std::optional<Activation> act = ActivationOf(node);
  if (!act) return std::nullopt;
  if (act->kind == Kind::kNone) node = editor.Producer(node->inputs[0], "erf");
  const std::optional<Cubic> u = node ? CubicIn(editor, node->inputs[0], x) : std::nullopt;
  if (!u) return std::nullopt;
  if (act->kind == Kind::kNone) return AsGelu(Kind::kGelu, *u, act->scale, act->shift);
  if (act->kind == Kind::kTanh) return AsGelu(Kind::kGeluTanh, *u, act->scale, act->shift);

  if (act->shift != 0 || (*u)[2] != 0 || (*u)[3] != 0) return std::nullopt;
  if (!IsModerate((*u)[1], (*u)[0])) return std::nullopt;
  const auto offset = static_cast<float>((*u)[0]);
  const auto slope = static_cast<float>((*u)[1]);
  if (act->kind == Kind::kSigmoid && offset == 0) {
    return Activation{Kind::kSwish, slope, 0, act->scale};
  }
  if (act->kind == Kind::kHardSigmoid && IsGate(act->alpha * slope, act->alpha * offset, 1)) {
    return Activation{Kind::kHardSwish, act->alpha * slope, act->alpha * offset + act->beta,
                      act->scale};
  }
  const float top = act->beta;
  if (act->kind == Kind::kClip && act->alpha == 0 && IsGate(slope, offset, top)) {
    return Activation{Kind::kHardSwish, slope / top, offset / top, act->scale * top};
  }
  return std::nullopt;
}

// hard_swish, swish and both forms of gelu are x times a function of x, with factors anywhere.
bool GatedActivation(Editor& editor, const Node& node) {
  if (!MayBeFloat(editor, node.outputs[0])) return false;
  for (const size_t position : {0, 1}) {
    ValueId x = node.inputs[position];
    const ValueId gate = node.inputs[1 - position];
    std::optional<Activation> act = Gated(editor, x, gate);
    if (const std::optional<float> factor = FactorOf(editor.Producer(x)); !act && factor) {
      x = editor.Producer(x)->inputs[0];
      act = Gated(editor, x, gate);
      if (act) act->scale *= *factor;
    }
    // Of these, only hard_swish is spelt with operators that have one right result.
    if (!act || !IsModerate(act->scale, 0) ||
        (act->kind == Kind::kHardSwish && LastBitsMatter(editor, node.outputs[0]))) {
      continue;
    }
    RewriteAsActivation(editor, node, x, *act);
    return true;
  }
  return false;
}

// x + x * gate = x * (gate + 1), where the gate's activation adds the 1 for nothing.
bool GateWithShortcut(Editor& editor, const Node& node) {
  if (LastBitsMatter(editor, node.outputs[0])) return false;
  for (const size_t position : {0, 1}) {
    const ValueId x = node.inputs[position];
    const Node* product = editor.SoleProducer(node.inputs[1 - position], "mul");
    if (product == nullptr || (product->inputs[0] != x && product->inputs[1] != x)) continue;
    const ValueId gate = product->inputs[product->inputs[0] == x ? 1 : 0];
    if (!IsBetweenZeroAndOne(ActivationOf(editor.SoleProducer(gate))) ||
        !MayBeFloat(editor, gate) || !AlignsLastAxes(editor, node) ||
        !AlignsLastAxes(editor, *product)) {
      continue;
    }
    editor.Rewrite(node, "mul", {x, editor.Add("scale", {gate}, {{"shift", 1.0}})});
    return true;
  }
  return false;
}

}  // namespace

REGISTER_LITE_PASS(scalar_operand, kRecognize, ScalarOperand)
    .On({"add", "sub", "mul", "div", "max", "min", "prelu"})
    .Finalize();
REGISTER_LITE_PASS(constant_clip, kRecognize, ConstantClip).On({"clip"}).Finalize();
REGISTER_LITE_PASS(chain_activations, kRecognize, ChainActivations).Finalize();
REGISTER_LITE_PASS(gated_activation, kRecognize, GatedActivation).On({"mul"}).Finalize();
REGISTER_LITE_PASS(gate_with_shortcut, kRecognize, GateWithShortcut).On({"add"}).Finalize();

}  // namespace lite::passes
