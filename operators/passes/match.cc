#include "operators/passes/match.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "operators/activation.h"
#include "operators/binary.h"
#include "operators/channel.h"
#include "operators/conv.h"
#include "operators/quantized.h"
#include "operators/transpose.h"

namespace lite::passes {
namespace {

using Kind = Activation::Kind;

// Whether `first` and then x * scale + shift can share one multiply-add without cancellation.
bool CanJoinShifts(const Activation& first, double scale, double shift) {
  const double moved = first.shift * scale;
  if (std::abs(moved) <= std::abs(shift)) return true;
  // An exact term has no error of its own beside which that of the moved shift would vanish.
  const bool is_exact = first.kind <= Kind::kLeakyRelu && IsPowerOfTwo(first.scale);
  if (is_exact) return IsPowerOfTwo(scale) && static_cast<float>(moved + shift) == moved + shift;
  return IsPowerOfTwo(scale) || std::abs(moved) <= kSmallShift;
}

// relu is a clip too.
std::optional<Activation> AsClip(Activation act) {
  if (act.kind == Kind::kRelu) {
    act = {Kind::kClip, 0, std::numeric_limits<float>::infinity(), act.scale, act.shift};
  }
  return act.kind == Kind::kClip && act.alpha <= act.beta ? std::optional(act) : std::nullopt;
}

// The member `act` of the node's Param, if that is one of these.
template <class First, class... Others>
std::optional<Activation> ActivationAmong(const Node* node) {
  if (const std::optional<First> param = Editor::FindParam<First>(node)) return param->act;
  if constexpr (sizeof...(Others) > 0) return ActivationAmong<Others...>(node);
  return std::nullopt;
}

}  // namespace

bool IsOneOf(std::string_view op, std::initializer_list<const char*> ops) {
  return std::ranges::any_of(ops, [&](const char* name) { return op == name; });
}

bool IsProduct(const Node& node) { return IsOneOf(node.op, {"conv", "conv_transpose", "matmul"}); }

MatMulParam AsMatMul(const Node& product) {
  return Editor::FindParam<MatMulParam>(&product).value_or(MatMulParam());
}

int64_t GroupsOf(const Node& product) {
  if (const auto conv = Editor::FindParam<ConvParam>(&product)) return conv->group;
  return Editor::FindParam<ConvTransposeParam>(&product).value_or(ConvTransposeParam()).group;
}

int WeightAxisOf(const Node& node, int rank) {
  return Operator(Editor::OpOf(node), node.attributes).WeightAxis(rank);
}

bool MayBeFloat(const Editor& editor, ValueId id) {
  const PrecisionType precision = editor.facts(id).precision;
  return precision == PRECISION(kFloat) || precision == PRECISION(kAny);
}

const Tensor* FloatConstant(const Editor& editor, ValueId id) {
  const Tensor* tensor = editor.constant(id);
  const bool is_float = tensor != nullptr && tensor->precision() == PRECISION(kFloat);
  return is_float && tensor->numel() > 0 ? tensor : nullptr;
}

std::optional<float> ScalarBeside(const Editor& editor, ValueId id, ValueId other) {
  const Tensor* tensor = FloatConstant(editor, id);
  if (tensor == nullptr || tensor->numel() != 1 || !MayBeFloat(editor, other) ||
      tensor->rank() > std::max(editor.facts(other).rank(), 0)) {
    return std::nullopt;
  }
  return tensor->data<float>()[0];
}

std::optional<Ints> IntsOf(const Editor& editor, ValueId id, const std::optional<Ints>& otherwise) {
  if (id == kNoValue) return otherwise;
  const Tensor* tensor = editor.constant(id);
  if (tensor == nullptr || (SetOf(tensor->precision()) & kSignedTypes) == 0 ||
      tensor->numel() > 2 * int64_t{kMaxRank}) {
    return std::nullopt;
  }
  Ints values;
  for (int64_t i = 0; i < tensor->numel(); ++i) values.push_back(tensor->IntAt(i));
  return values;
}

ValueId AddInts(Editor& editor, const Ints& values) {
  return editor.AddConstant(Tensor::From<int64_t>({std::ssize(values)}, values));
}

Ints PermOf(const Editor& editor, const Node& transpose) {
  Ints perm = Editor::Param<TransposeParam>(transpose).perm;
  for (int64_t& axis : perm) axis += axis < 0 ? std::ssize(perm) : 0;
  if (perm.empty()) {
    for (int axis = editor.facts(transpose.inputs[0]).rank(); axis-- > 0;) perm.push_back(axis);
  }
  return perm;
}

Ints ChainPerms(const Ints& first, const Ints& second) {
  if (first.empty() || second.empty()) return first.empty() ? second : first;
  Ints perm;
  for (const int64_t axis : second) perm.push_back(first[axis]);
  return perm;
}

bool AlignsLastAxes(const Editor& editor, const Node& binary) {
  const int64_t axis = Editor::Param<BinaryParam>(binary).axis;
  const int x = editor.facts(binary.inputs[0]).rank();
  const int y = editor.facts(binary.inputs[1]).rank();
  return axis == -1 || (x >= 0 && y >= 0 && axis == std::abs(x - y));
}

bool HaveSameShape(const ValueInfo& a, const ValueInfo& b) { return a.dims && a.dims == b.dims; }

bool IsSeenToBroadcast(const ValueInfo& a, const ValueInfo& b) {
  if (!a.dims || !b.dims) return false;
  if (a.rank() != b.rank()) return true;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if ((a.size(axis) == 1) != (b.size(axis) == 1)) return true;
  }
  return false;
}

bool IsAbout(double value, double wanted) {
  return std::abs(value - wanted) <= 3e-6 * std::abs(wanted);
}

std::optional<Activation> ActivationOf(const Node* node) {
  return ActivationAmong<ActivationParam>(node);
}

std::optional<Activation> LinearOf(const Node* node) {
  return node != nullptr && node->op == "scale" ? ActivationOf(node) : std::nullopt;
}

bool IsBetweenZeroAndOne(const std::optional<Activation>& act) {
  return act && (act->kind == Kind::kSigmoid || act->kind == Kind::kHardSigmoid) &&
         act->scale > 0 && act->shift >= 0 && act->scale + act->shift <= 1.001F;
}

std::optional<float> FactorOf(const Node* node) {
  const std::optional<Activation> line = LinearOf(node);
  return line && line->shift == 0 && IsModerate(line->scale, 0) ? std::optional(line->scale)
                                                                : std::nullopt;
}

void RewriteAsActivation(Editor& editor, const Node& node, ValueId x, const Activation& act) {
  editor.Rewrite(node, ActivationParam::OpOf(act), {x}, ActivationParam::AttributesOf(act));
}

Activation FusedActivation(const Node& node) {
  return ActivationAmong<ConvParam, MatMulParam, ConvTransposeParam, ChannelAffineParam,
                         QuantizedConvParam, QuantizedMatMulParam, QuantizedConvTransposeParam>(
             &node)
      .value_or(Activation());
}

Attributes WithActivation(Attributes attributes, const Activation& act) {
  const auto set = [&](const char* name, const Attribute& value, bool is_default) {
    is_default ? attributes.Erase(name) : attributes.Set(name, value);
  };
  const Activation none;
  set("act", Activation::kNames[static_cast<size_t>(act.kind)], act.kind == none.kind);
  set("act_alpha", act.alpha, act.alpha == none.alpha);
  set("act_beta", act.beta, act.beta == none.beta);
  set("act_scale", act.scale, act.scale == none.scale);
  set("act_shift", act.shift, act.shift == none.shift);
  return attributes;
}

std::optional<Activation> Chain(const Activation& first, const Activation& second, bool same_bits) {
  if (first.IsIdentity()) return second;
  if (second.IsIdentity()) return first;
  const bool is_bare = first.scale == 1 && first.shift == 0;
  // The product of a leaky_relu would no longer be rounded on its own.
  if (same_bits && (!is_bare || first.kind == Kind::kLeakyRelu)) return std::nullopt;
  if (second.kind == Kind::kNone) {
    const double scale = double{first.scale} * second.scale;
    const double shift = double{first.shift} * second.scale + second.shift;
    if (!IsModerate(first.scale, first.shift) || !IsModerate(scale, shift) ||
        !CanJoinShifts(first, second.scale, second.shift)) {
      return std::nullopt;
    }
    return Activation{first.kind, first.alpha, first.beta, static_cast<float>(scale),
                      static_cast<float>(shift)};
  }
  if (first.kind == Kind::kNone && first.shift == 0 && first.scale > 0 &&
      (second.kind == Kind::kRelu ||
       (second.kind == Kind::kLeakyRelu && std::abs(second.alpha) <= 1)) &&
      IsModerate(first.scale, 0) && IsModerate(double{first.scale} * second.scale, 0)) {
    return Activation{second.kind, second.alpha, 0, first.scale * second.scale, second.shift};
  }
  const std::optional<Activation> inner = AsClip(first);
  std::optional<Activation> outer = AsClip(second);
  if (!inner || !outer || !is_bare) return std::nullopt;
  const float low = std::clamp(inner->alpha, outer->alpha, outer->beta);
  outer->beta = std::clamp(inner->beta, outer->alpha, outer->beta);
  outer->alpha = low;
  return outer;
}

bool IsPowerOfTwo(double factor) {
  int exponent = 0;
  return std::abs(std::frexp(factor, &exponent)) == 0.5;
}

bool IsModerate(double scale, double shift) {
  return (scale == 0 || (std::abs(scale) > 1e-12 && std::abs(scale) < 1e12)) &&
         std::abs(shift) < 1e5;
}

}  // namespace lite::passes
