// Recognises per-channel scales and shifts, and joins those that no convolution takes in.

#include "operators/passes/affine.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "operators/binary.h"
#include "operators/normalize.h"

namespace lite::passes {
namespace {

// No layer has more, and a declared size alone must not decide how much memory a pass takes.
constexpr int64_t kMaxChannels = 1 << 20;

const float* VectorOf(const Editor& editor, ValueId id, int64_t size) {
  const Tensor* tensor = FloatConstant(editor, id);
  return tensor != nullptr && tensor->dims() == DDim{size} ? tensor->data<float>() : nullptr;
}

// Makes the mean of one index a part of its shift.
void MoveMeanIntoShift(Affine& affine, size_t index) {
  affine.shift[index] = affine.At(index, 0);
  affine.mean[index] = 0;
}

// Also reads the Scale, Bias and Mean of a batch norm.
bool ReadChannelAffine(const Editor& editor, const Node& node, Affine& affine) {
  const int64_t size = std::ssize(affine.scale);
  const float* scale = VectorOf(editor, node.input(1), size);
  const float* shift = VectorOf(editor, node.input(2), size);
  if (scale == nullptr || shift == nullptr) return false;
  affine.scale.assign(scale, scale + size);
  affine.shift.assign(shift, shift + size);
  affine.act = FusedActivation(node);
  if (node.input(3) == kNoValue) return true;
  const float* mean = VectorOf(editor, node.input(3), size);
  if (mean != nullptr) affine.mean.assign(mean, mean + size);
  return mean != nullptr;
}

bool ReadBatchNorm(const Editor& editor, const Node& node, Affine& affine) {
  const int64_t size = std::ssize(affine.scale);
  const float* variance = VectorOf(editor, node.input(4), size);
  if (variance == nullptr || !ReadChannelAffine(editor, node, affine)) {
    return false;
  }
  const double epsilon = Editor::Param<BatchNormParam>(node).epsilon;
  for (int64_t i = 0; i < size; ++i) {
    const double deviation = std::sqrt(variance[i] + epsilon);
    affine.scale[i] /= deviation;
    // The statistics say that values spread widely enough to hide the rounding of such a mean.
    if (std::abs(affine.mean[i]) <= kSmallShift * deviation) MoveMeanIntoShift(affine, i);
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
  const int64_t given = Editor::Param<BinaryParam>(node).axis;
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
    affine.mean.assign(c, c + size);
  }
  if (node.op == "div") {
    for (double& scale : affine.scale) scale = 1 / scale;
  } else if (node.op == "add") {
    for (double& mean : affine.mean) mean = -mean;
  } else if (node.op == "sub" && constant_first) {
    affine.scale.assign(size, -1);
  }
  return true;
}

std::optional<Affine> ChannelsOf(const Editor& editor, const Node& node) {
  return AffineOf(editor, &node, 1, editor.facts(VariableOf(editor, node)).size(1).number_or(-1));
}

bool RewriteAsChannelAffine(Editor& editor, const Node& node, Affine affine) {
  for (size_t i = 0; i < affine.scale.size(); ++i) {
    if (affine.shift[i] == 0 && IsPowerOfTwo(affine.scale[i])) MoveMeanIntoShift(affine, i);
  }
  if (!AffordFloats(editor, (affine.Centers() ? 3 : 2) * std::ssize(affine.scale))) return false;
  editor.Rewrite(node, "channel_affine",
                 {affine.x, AddFloats(editor, affine.scale), AddFloats(editor, affine.shift),
                  affine.Centers() ? AddFloats(editor, affine.mean) : kNoValue},
                 WithActivation({}, affine.act));
  return true;
}

// Has `first` do `second` too, unless that would cancel or overflow. With `same_bits`, what `first`
// computes must still be a step on the way.
bool Append(Affine& first, const Affine& second, bool same_bits) {
  for (size_t i = 0; i < first.scale.size(); ++i) {
    const bool only_centers = first.shift[i] == 0 && IsPowerOfTwo(first.scale[i]);
    if (same_bits && !(only_centers && second.mean[i] == 0)) return false;
    if (IsModerate(first.scale[i], 0) && !IsModerate(first.scale[i] * second.scale[i], 0)) {
      return false;
    }
    if (only_centers && first.mean[i] == 0) {
      first.mean[i] = second.mean[i] / first.scale[i];
      first.shift[i] = second.shift[i];
    } else {
      const double moved = (first.shift[i] - second.mean[i]) * second.scale[i];
      if (std::abs(moved) > kSmallShift && !IsPowerOfTwo(second.scale[i])) return false;
      first.shift[i] = moved + second.shift[i];
    }
    first.scale[i] *= second.scale[i];
  }
  first.act = second.act;
  return true;
}

bool ChainAffines(Editor& editor, const Node& node) {
  const ValueId between = VariableOf(editor, node);
  const Node* inner = editor.SoleProducer(between);
  std::optional<Affine> first = inner != nullptr ? ChannelsOf(editor, *inner) : std::nullopt;
  if (!first) return false;
  const bool same_bits = LastBitsMatter(editor, between);
  if (const std::optional<Activation> act = ActivationOf(&node);
      act && (act->kind != Activation::Kind::kNone || !first->act.IsIdentity())) {
    const std::optional<Activation> both = Chain(first->act, *act, same_bits);
    if (!both || inner->op == "scale" || (same_bits && inner->op == "div")) return false;
    first->act = *both;
  } else {
    const std::optional<Affine> second = ChannelsOf(editor, node);
    if (!second || !first->act.IsIdentity() || (inner->op == "scale" && act) ||
        LastBitsMatter(editor, node.outputs[0]) || !Append(*first, *second, same_bits)) {
      return false;
    }
  }
  return RewriteAsChannelAffine(editor, node, *first);
}

bool BatchNormAsAffine(Editor& editor, const Node& node) {
  const std::optional<Affine> affine = ChannelsOf(editor, node);
  return affine && RewriteAsChannelAffine(editor, node, *affine);
}

}  // namespace

bool Affine::Centers() const { return std::ranges::count(mean, 0) != std::ssize(mean); }

bool Affine::Scales() const { return std::ranges::count(scale, 1) != std::ssize(scale); }

bool Affine::Shifts() const { return std::ranges::count(shift, 0) != std::ssize(shift); }

bool Affine::IsUniform() const { return std::ranges::count(scale, scale[0]) == std::ssize(scale); }

bool Affine::IsEven() const {
  const auto [least, most] = std::ranges::minmax(scale, {}, [](double s) { return std::abs(s); });
  return std::abs(most) <= 2 * std::abs(least);
}

bool AddsOnlyDenormals(const Editor& editor, const Node& node) {
  const auto denormal = [](float term) { return std::fpclassify(term) == FP_SUBNORMAL; };
  if (const std::optional<Activation> line = LinearOf(&node)) return denormal(line->shift);
  return IsOneOf(node.op, {"add", "sub"}) && std::ranges::any_of(node.inputs, [&](ValueId id) {
           const Tensor* terms = FloatConstant(editor, id);
           return terms != nullptr && std::ranges::all_of(terms->values<float>(), denormal);
         });
}

ValueId VariableOf(const Editor& editor, const Node& node) {
  return node.input(editor.constant(node.input(0)) != nullptr ? 1 : 0);
}

std::optional<Affine> AffineOf(const Editor& editor, const Node* node, int axis, int64_t size) {
  if (node == nullptr || size < 1 || size > kMaxChannels) return std::nullopt;
  if (AddsOnlyDenormals(editor, *node)) return std::nullopt;
  const bool binary = IsOneOf(node->op, {"add", "sub", "mul", "div"});
  if (!binary && !IsOneOf(node->op, {"scale", "channel_affine", "batch_norm"})) return std::nullopt;
  const ValueId x = binary ? VariableOf(editor, *node) : node->inputs[0];
  if (!MayBeFloat(editor, x)) return std::nullopt;

  const std::vector<double> zeros(size);
  Affine affine{x, zeros, std::vector<double>(size, 1), zeros, {}};
  if (binary) {
    if (!ReadBinary(editor, *node, axis, affine)) return std::nullopt;
  } else if (const std::optional<Activation> line = LinearOf(node)) {
    if (!IsModerate(line->scale, line->shift)) return std::nullopt;
    affine.scale.assign(size, line->scale);
    affine.shift.assign(size, line->shift);
  } else {
    const auto read = node->op == "batch_norm" ? ReadBatchNorm : ReadChannelAffine;
    if ((axis != 1 && editor.facts(x).rank() != 2) || !read(editor, *node, affine)) {
      return std::nullopt;
    }
  }
  // Trained batch norms have dead channels with the tiniest scales, which do no harm.
  const bool may_vanish = !binary && node->op != "scale";
  for (int64_t i = 0; i < size; ++i) {
    const double scale = affine.scale[i];
    if (!(IsModerate(scale, 0) || (may_vanish && std::abs(scale) < 1)) ||
        !(std::abs(affine.mean[i]) + std::abs(affine.shift[i]) < 1e12)) {
      return std::nullopt;
    }
    // x * 2 + 6 is as exact as (x + 3) * 2.
    if (node->op != "batch_norm" && affine.mean[i] == 0 && IsPowerOfTwo(scale) &&
        IsModerate(scale, 0)) {
      affine.mean[i] = -std::exchange(affine.shift[i], 0) / scale;
    }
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
