// Recognises per-channel scales and shifts, and joins those that no convolution takes in.

#include "lite/graph/passes/affine.h"

#include <algorithm>
#include <cmath>

namespace lite::passes {
namespace {

// No layer has more, and a declared size alone must not decide how much memory a pass takes.
constexpr int64_t kMaxChannels = 1 << 20;

const float* VectorOf(const Editor& editor, ValueId id, int64_t size) {
  const Tensor* tensor = FloatConstant(editor, id);
  return tensor != nullptr && tensor->dims() == DDim{size} ? tensor->data<float>() : nullptr;
}

bool ReadChannelAffine(const Editor& editor, const Node& node, Affine& affine) {
  const int64_t size = std::ssize(affine.scale);
  const float* scale = VectorOf(editor, node.input(1), size);
  const float* shift = VectorOf(editor, node.input(2), size);
  if (scale == nullptr || shift == nullptr) return false;
  affine.scale.assign(scale, scale + size);
  affine.shift.assign(shift, shift + size);
  affine.act = FusedActivation(node);
  return true;
}

bool ReadBatchNorm(const Editor& editor, const Node& node, Affine& affine) {
  const int64_t size = std::ssize(affine.scale);
  const float* mean = VectorOf(editor, node.input(3), size);
  const float* variance = VectorOf(editor, node.input(4), size);
  if (mean == nullptr || variance == nullptr || !ReadChannelAffine(editor, node, affine)) {
    return false;
  }
  const double epsilon = Editor::Attr(node, "epsilon").AsFloat();
  for (int64_t i = 0; i < size; ++i) {
    affine.scale[i] /= std::sqrt(variance[i] + epsilon);
    affine.shift[i] -= mean[i] * affine.scale[i];
  }
  return true;
}

bool ReadBinary(const Editor& editor, const Node& node, int axis, Affine& affine) {
  const bool constant_first = node.inputs[1] == affine.x;
  const Tensor* tensor = FloatConstant(editor, node.inputs[constant_first ? 0 : 1]);
  const int64_t size = std::ssize(affine.scale);
  if (tensor == nullptr || tensor->numel() != size || (constant_first && node.op == "div")) {
    return false;
  }
  // A value whose last axis has a known size has at least that axis.
  const int known_rank = editor.facts(affine.x).rank();
  const int rank = std::max(known_rank, 1);
  const int64_t given = node.attributes.GetInt("axis", -1);
  if (known_rank < 0 && (axis != -1 || given != -1)) return false;
  const int64_t first = given == -1 ? rank - tensor->rank() : given;
  if (first < 0 || first > rank - tensor->rank()) return false;
  const int64_t own_axis = (axis < 0 ? rank - 1 : axis) - first;
  if (size != 1 &&
      (own_axis < 0 || own_axis >= tensor->rank() || tensor->dims()[own_axis] != size)) {
    return false;
  }
  const float* c = tensor->data<float>();
  if (node.op == "mul" || node.op == "div") {
    affine.scale.assign(c, c + size);
  } else {
    affine.shift.assign(c, c + size);
  }
  if (node.op == "div") {
    for (double& scale : affine.scale) scale = 1 / scale;
  } else if (node.op == "sub") {
    for (double& term : constant_first ? affine.scale : affine.shift) term = -term;
  }
  return true;
}

std::optional<Affine> ChannelsOf(const Editor& editor, const Node& node) {
  return AffineOf(editor, &node, 1, editor.facts(VariableOf(editor, node)).size(1));
}

bool RewriteAsChannelAffine(Editor& editor, const Node& node, const Affine& affine) {
  if (!AffordFloats(editor, 2 * std::ssize(affine.scale))) return false;
  editor.Rewrite(node, "channel_affine",
                 {affine.x, AddFloats(editor, affine.scale), AddFloats(editor, affine.shift)},
                 WithActivation({}, affine.act));
  return true;
}

bool ChainAffines(Editor& editor, const Node& node) {
  const Node* inner = editor.SoleProducer(VariableOf(editor, node));
  std::optional<Affine> first = inner != nullptr ? ChannelsOf(editor, *inner) : std::nullopt;
  if (!first || FeedsRounding(editor, node.outputs[0])) return false;
  if (const std::optional<Activation> act = ActivationOf(&node);
      act && (act->kind != Activation::Kind::kNone || !first->act.IsIdentity())) {
    const std::optional<Activation> both = Chain(first->act, *act);
    if (!both || inner->op == "scale") return false;
    first->act = *both;
  } else {
    const std::optional<Affine> second = ChannelsOf(editor, node);
    if (!second || !first->act.IsIdentity() || (inner->op == "scale" && act)) return false;
    for (size_t i = 0; i < first->scale.size(); ++i) {
      first->scale[i] *= second->scale[i];
      first->shift[i] = first->shift[i] * second->scale[i] + second->shift[i];
    }
    first->act = second->act;
  }
  return RewriteAsChannelAffine(editor, node, *first);
}

bool BatchNormAsAffine(Editor& editor, const Node& node) {
  const std::optional<Affine> affine = ChannelsOf(editor, node);
  return affine && RewriteAsChannelAffine(editor, node, *affine);
}

}  // namespace

bool Affine::Scales() const { return std::ranges::count(scale, 1) != std::ssize(scale); }

bool Affine::Shifts() const { return std::ranges::count(shift, 0) != std::ssize(shift); }

bool Affine::IsUniform() const { return std::ranges::count(scale, scale[0]) == std::ssize(scale); }

ValueId VariableOf(const Editor& editor, const Node& node) {
  return node.input(editor.constant(node.input(0)) != nullptr ? 1 : 0);
}

std::optional<Affine> AffineOf(const Editor& editor, const Node* node, int axis, int64_t size) {
  if (node == nullptr || size < 1 || size > kMaxChannels) return std::nullopt;
  const bool binary = IsOneOf(node->op, {"add", "sub", "mul", "div"});
  if (!binary && !IsOneOf(node->op, {"scale", "channel_affine", "batch_norm"})) return std::nullopt;
  const ValueId x = binary ? VariableOf(editor, *node) : node->inputs[0];
  if (!MayBeFloat(editor, x)) return std::nullopt;

  Affine affine{x, std::vector<double>(size, 1), std::vector<double>(size, 0), {}};
  if (binary) {
    if (!ReadBinary(editor, *node, axis, affine)) return std::nullopt;
  } else if (node->op == "scale") {
    affine.scale.assign(size, node->attributes.GetFloat("scale", 1));
    affine.shift.assign(size, node->attributes.GetFloat("shift", 0));
  } else {
    const auto read = node->op == "batch_norm" ? ReadBatchNorm : ReadChannelAffine;
    if ((axis != 1 && editor.facts(x).rank() != 2) || !read(editor, *node, affine)) {
      return std::nullopt;
    }
  }
  // Trained networks have dead channels with the tiniest scales, which do no harm.
  const auto harmless = [](double value) { return std::abs(value) < 1e12; };
  if (!std::ranges::all_of(affine.scale, harmless) ||
      !std::ranges::all_of(affine.shift, harmless) ||
      (node->op == "scale" && !IsModerate(affine.scale[0], affine.shift[0]))) {
    return std::nullopt;
  }
  return affine;
}

std::optional<std::vector<double>> FloatsOf(const Editor& editor, ValueId id, int64_t size,
                                            double otherwise) {
  if (id == kNoValue) return std::vector<double>(size, otherwise);
  const Tensor* tensor = FloatConstant(editor, id);
  if (tensor == nullptr || (tensor->numel() != size && tensor->numel() != 1)) return std::nullopt;
  const std::span<const float> values = tensor->values<float>();
  return values.size() == 1 ? std::vector<double>(size, values[0])
                            : std::vector<double>(values.begin(), values.end());
}

ValueId AddFloats(Editor& editor, const std::vector<double>& values) {
  Tensor tensor(PRECISION(kFloat), {std::ssize(values)});
  std::ranges::transform(values, tensor.mutable_data<float>(),
                         [](double value) { return static_cast<float>(value); });
  return editor.AddConstant(tensor);
}

REGISTER_LITE_PASS(chain_affines, kFuse, ChainAffines).Order(1).Finalize();
REGISTER_LITE_PASS(batch_norm_as_affine, kFuse, BatchNormAsAffine)
    .On({"batch_norm"})
    .Order(2)
    .Finalize();

}  // namespace lite::passes
