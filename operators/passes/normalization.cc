// Finds normalisations and global pooling where they are spelt with other operators.

#include <algorithm>

#include "operators/normalize.h"
#include "operators/passes/affine.h"
#include "operators/passes/match.h"
#include "operators/reduce.h"

namespace lite::passes {
namespace {

// How many axes a reduction takes, if they are the last ones; else 0.
int64_t TrailingAxes(const Editor& editor, const Node& reduce) {
  if (reduce.input(1) != kNoValue) return 0;
  const int rank = editor.facts(reduce.inputs[0]).rank();
  Ints axes = Editor::Param<ReduceParam>(reduce).axes;
  for (int64_t& axis : axes) {
    if (axis >= 0 && rank < 0) return 0;
    if (axis >= 0) axis -= rank;
  }
  std::ranges::sort(axes);
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i] != static_cast<int64_t>(i) - std::ssize(axes)) return 0;
  }
  return std::ssize(axes);
}

// The reduce_mean that makes a value, if it keeps its dims.
const Node* MeanOf(const Editor& editor, ValueId id) {
  const Node* mean = editor.Producer(id, "reduce_mean");
  return mean != nullptr && Editor::Param<ReduceParam>(*mean).keep_dims ? mean : nullptr;
}

bool IsSquareOf(const Editor& editor, ValueId id, ValueId x) {
  const Node* node = editor.Producer(id);
  if (node == nullptr || node->input(0) != x) return false;
  if (node->op == "mul") return node->inputs[1] == x;
  const Tensor* power = node->op == "pow" ? editor.constant(node->inputs[1]) : nullptr;
  return power != nullptr && power->numel() == 1 && power->RealAt(0) == 2 &&
         power->rank() <= std::max(editor.facts(x).rank(), 1);
}

// The value of which `id` is the reciprocal, or kNoValue.
ValueId Inverted(const Editor& editor, ValueId id) {
  if (const Node* node = editor.Producer(id, "reciprocal")) return node->inputs[0];
  const Node* div = editor.Producer(id, "div");
  const bool inverts = div != nullptr && ScalarBeside(editor, div->inputs[0], div->inputs[1]) == 1;
  return inverts ? div->inputs[1] : kNoValue;
}

// Rewrites a node that computes x / deviation, if deviation = sqrt(mean(x^2) + epsilon).
bool RewriteAsNorm(Editor& editor, const Node& node, ValueId x, ValueId deviation) {
  const Node* root = editor.SoleProducer(deviation, "sqrt");
  const Node* sum = root != nullptr ? editor.Producer(root->inputs[0], "scale") : nullptr;
  const std::optional<Activation> line = LinearOf(sum);
  if (sum == nullptr || !line || line->scale != 1) return false;
  const Node* variance = MeanOf(editor, sum->inputs[0]);
  if (variance == nullptr || !IsSquareOf(editor, variance->inputs[0], x)) return false;
  const int64_t axes = TrailingAxes(editor, *variance);
  if (axes == 0 || !MayBeFloat(editor, x)) return false;

  const Attributes attributes = {{"axis", -axes}, {"epsilon", line->shift}};
  const Node* centring = editor.Producer(x, "sub");
  const Node* mean = centring != nullptr ? MeanOf(editor, centring->inputs[1]) : nullptr;
  if (mean != nullptr && mean->inputs[0] == centring->inputs[0] &&
      TrailingAxes(editor, *mean) == axes) {
    editor.Rewrite(node, "layer_norm", {centring->inputs[0]}, attributes);
  } else {
    editor.Rewrite(node, "rms_norm", {x}, attributes);
  }
  return true;
}

bool SpeltNorm(Editor& editor, const Node& node) {
  if (LastBitsMatter(editor, node.outputs[0])) return false;
  const ValueId a = node.inputs[0];
  const ValueId b = node.inputs[1];
  if (node.op == "div") return RewriteAsNorm(editor, node, a, b);
  return RewriteAsNorm(editor, node, a, Inverted(editor, b)) ||
         RewriteAsNorm(editor, node, b, Inverted(editor, a));
}

// A mul or add of one constant for each normalised element becomes the norm's Scale or Bias.
bool NormWeights(Editor& editor, const Node& node) {
  const size_t slot = node.op == "mul" ? 1 : 2;
  for (const size_t position : {0, 1}) {
    const Node* norm = editor.SoleProducer(node.inputs[position]);
    const Tensor* weights = FloatConstant(editor, node.inputs[1 - position]);
    const std::optional<LayerNormParam> param = Editor::FindParam<LayerNormParam>(norm);
    if (!param || weights == nullptr || norm->inputs.size() > slot || param->flat_weights ||
        !AlignsLastAxes(editor, node)) {
      continue;
    }
    const ValueInfo& x = editor.facts(norm->inputs[0]);
    const int64_t axis = param->axis;
    const int64_t first = axis < 0 ? axis + x.rank() : axis;
    if (first < 0 || first >= x.rank() || x.shape().Slice(first) != weights->dims()) continue;
    std::vector<ValueId> inputs = norm->inputs;
    inputs.resize(slot, kNoValue);
    inputs.push_back(node.inputs[1 - position]);
    editor.Merge(node, *norm, inputs, norm->attributes);
    return true;
  }
  return false;
}

// PyTorch writes a group norm as an instance norm of [N, groups, -1], between two reshapes.
bool SpeltGroupNorm(Editor& editor, const Node& node) {
  const Node* norm = editor.SoleProducer(node.inputs[0], "group_norm");
  const Node* grouping = norm != nullptr ? editor.Producer(norm->inputs[0], "reshape") : nullptr;
  if (grouping == nullptr || Editor::Param<GroupNormParam>(*norm).groups != 0) return false;
  const ValueInfo& x = editor.facts(grouping->inputs[0]);
  const ValueInfo& grouped = editor.facts(grouping->outputs[0]);
  const int64_t groups = grouped.size(1).number_or(0);
  const int64_t channels = x.size(1).number_or(0);
  const bool goes_back = HaveSameShape(x, editor.facts(node.outputs[0])) ||
                         editor.facts(node.inputs[1]).elements == x.dims;
  if (x.rank() < 2 || !goes_back || grouped.size(0) != x.size(0) || groups < 1 || channels < 1 ||
      channels % groups != 0 || editor.facts(norm->inputs[1]).size(0) != groups) {
    return false;
  }
  Attributes attributes = norm->attributes;
  attributes.Set("groups", groups);
  editor.Merge(node, *norm, {grouping->inputs[0], norm->inputs[1], norm->inputs[2]}, attributes);
  return true;
}

// A scale and a shift for each channel join those of the group norm before them.
bool AffineAfterGroupNorm(Editor& editor, const Node& node) {
  const ValueId normalized = VariableOf(editor, node);
  const Node* norm = editor.SoleProducer(normalized, "group_norm");
  if (norm == nullptr || LastBitsMatter(editor, normalized)) return false;
  const int64_t channels = editor.facts(normalized).size(1).number_or(0);
  const std::optional<Affine> affine = AffineOf(editor, &node, 1, channels);
  const Tensor* scale = FloatConstant(editor, norm->inputs[1]);
  const Tensor* bias = FloatConstant(editor, norm->inputs[2]);
  const int64_t groups = Editor::Param<GroupNormParam>(*norm).groups;
  if (!affine || !affine->act.IsIdentity() || scale == nullptr || bias == nullptr ||
      (scale->numel() != channels && (scale->numel() != groups || channels % groups != 0)) ||
      bias->numel() != scale->numel() || !AffordFloats(editor, 2 * channels)) {
    return false;
  }
  std::vector<double> scales(channels);
  std::vector<double> biases(channels);
  for (int64_t c = 0; c < channels; ++c) {
    const int64_t own = c / (channels / scale->numel());
    scales[c] = scale->RealAt(own) * affine->scale[c];
    biases[c] = affine->At(c, bias->RealAt(own));
    if (scales[c] != 0 && !IsModerate(scales[c], biases[c])) return false;
  }
  editor.Merge(node, *norm, {norm->inputs[0], AddFloats(editor, scales), AddFloats(editor, biases)},
               norm->attributes);
  return true;
}

// Pooling works with channels last, so the mean over an image need not change its layout.
bool SpatialMean(Editor& editor, const Node& node) {
  const ValueId x = node.inputs[0];
  const ValueInfo& facts = editor.facts(x);
  if (facts.rank() < 3 || TrailingAxes(editor, node) != facts.rank() - 2 ||
      facts.precision != PRECISION(kFloat) || LastBitsMatter(editor, node.outputs[0]) ||
      !std::ranges::all_of(facts.shape().Slice(2), &SymbolicSize::IsPositive) ||
      (facts.rank() == 3 && editor.Producer(x, "conv") == nullptr)) {
    return false;
  }
  const Attributes attributes = {{"kind", "average"}, {"global", true}};
  if (Editor::Param<ReduceParam>(node).keep_dims) {
    editor.Rewrite(node, "pool", {x}, attributes);
  } else {
    editor.Rewrite(node, "flatten", {editor.Add("pool", {x}, attributes)});
  }
  return true;
}

}  // namespace

REGISTER_LITE_PASS(spelt_norm, kRecognize, SpeltNorm).On({"div", "mul"}).Finalize();
REGISTER_LITE_PASS(norm_weights, kRecognize, NormWeights).On({"mul", "add"}).Finalize();
REGISTER_LITE_PASS(spelt_group_norm, kRecognize, SpeltGroupNorm).On({"reshape"}).Finalize();
REGISTER_LITE_PASS(affine_after_group_norm, kRecognize, AffineAfterGroupNorm)
    .On({"mul", "add"})
    .Finalize();
REGISTER_LITE_PASS(spatial_mean, kFuse, SpatialMean).On({"reduce_mean"}).Finalize();

}  // namespace lite::passes
