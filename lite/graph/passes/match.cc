#include "lite/graph/passes/match.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "lite/core/names.h"

namespace lite::passes {
namespace {

using Kind = Activation::Kind;

// By Activation::Kind.
constexpr std::array<std::string_view, Activation::kNames.size()> kActivationOps = {
    "scale",   "relu",  "clamp", "leaky_relu", "hard_sigmoid", "hard_swish",
    "sigmoid", "swish", "tanh",  "gelu",       "gelu_tanh"};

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

}  // namespace

bool IsOneOf(std::string_view op, std::initializer_list<const char*> ops) {
  return std::ranges::any_of(ops, [&](const char* name) { return op == name; });
}

bool IsView(const Node& node) {
  return IsOneOf(node.op, {"reshape", "flatten", "merge_axes", "squeeze", "unsqueeze"});
}

bool IsProduct(const Node& node) { return IsOneOf(node.op, {"conv", "conv_transpose", "matmul"}); }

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
  Ints perm = transpose.attributes.GetInts("perm");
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
  const int64_t axis = binary.attributes.GetInt("axis", -1);
  const int x = editor.facts(binary.inputs[0]).rank();
  const int y = editor.facts(binary.inputs[1]).rank();
  return axis == -1 || (x >= 0 && y >= 0 && axis == std::abs(x - y));
}

bool HaveSameShape(const Facts& a, const Facts& b) {
  return a.dims && a.dims == b.dims && std::ranges::count(*a.dims, -1) == 0;
}

bool IsSeenToBroadcast(const Facts& a, const Facts& b) {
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
  if (node == nullptr) return std::nullopt;
  const auto* found = std::ranges::find(kActivationOps, node->op);
  if (found == kActivationOps.end()) return std::nullopt;
  const auto get = [&](const char* name) { return Editor::Attr(*node, name).AsFloat(); };
  return Activation{static_cast<Kind>(found - kActivationOps.begin()), get("alpha"), get("beta"),
                    get("scale"), get("shift")};
}

bool IsBetweenZeroAndOne(const std::optional<Activation>& act) {
  return act && (act->kind == Kind::kSigmoid || act->kind == Kind::kHardSigmoid) &&
         act->scale > 0 && act->shift >= 0 && act->scale + act->shift <= 1.001F;
}

std::optional<float> FactorOf(const Node* node) {
  if (node == nullptr || node->op != "scale" || node->attributes.GetFloat("shift", 0) != 0) {
    return std::nullopt;
  }
  const float factor = node->attributes.GetFloat("scale", 1);
  return IsModerate(factor, 0) ? std::optional(factor) : std::nullopt;
}

std::string_view OpOf(const Activation& act) {
  return kActivationOps[static_cast<size_t>(act.kind)];
}

Attributes AttributesOf(const Activation& act) {
  return {{"alpha", act.alpha}, {"beta", act.beta}, {"scale", act.scale}, {"shift", act.shift}};
}

void RewriteAsActivation(Editor& editor, const Node& node, ValueId x, const Activation& act) {
  editor.Rewrite(node, OpOf(act), {x}, AttributesOf(act));
}

Activation FusedActivation(const Node& node) {
  const Attributes& attributes = node.attributes;
  const size_t kind = IndexOfName(Activation::kNames, attributes.GetString("act", "none"), "act");
  return {static_cast<Kind>(kind), attributes.GetFloat("act_alpha", 0),
          attributes.GetFloat("act_beta", 0), attributes.GetFloat("act_scale", 1),
          attributes.GetFloat("act_shift", 0)};
}

Attributes WithActivation(Attributes attributes, const Activation& act) {
  const auto set = [&](const char* name, const Attribute& value, bool is_default) {
    is_default ? attributes.Erase(name) : attributes.Set(name, value);
  };
  set("act", Activation::kNames[static_cast<size_t>(act.kind)], act.kind == Kind::kNone);
  set("act_alpha", act.alpha, act.alpha == 0);
  set("act_beta", act.beta, act.beta == 0);
  set("act_scale", act.scale, act.scale == 1);
  set("act_shift", act.shift, act.shift == 0);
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
