// Finds attention where it is spelt with matmul and softmax, and takes in the transposes and
// factors around it.

#include <algorithm>
#include <array>

#include "lite/graph/passes/match.h"

namespace lite::passes {
namespace {

// A matmul of two stacks of matrices, with nothing fused into it and X as it lies.
bool IsBareProduct(const Editor& editor, const Node* node) {
  return node != nullptr && node->op == "matmul" && node->inputs.size() == 2 &&
         FusedActivation(*node).IsIdentity() && node->attributes.GetInt("transpose_x", 0) == 0 &&
         editor.facts(node->inputs[0]).rank() >= 2 && editor.facts(node->inputs[1]).rank() >= 2;
}

// The matmul that makes `id`, perhaps through a factor, by which `scale` is then multiplied.
const Node* ScaledProduct(const Editor& editor, ValueId id, double& scale) {
  const Node* node = editor.SoleProducer(id);
  const std::optional<float> factor = FactorOf(node);
  if (factor) node = editor.SoleProducer(node->inputs[0]);
  if (!IsBareProduct(editor, node)) return nullptr;
  scale *= double{factor.value_or(1)} * node->attributes.GetFloat("alpha", 1);
  return node;
}

// The softmax in where(is_nan(softmax), 0, softmax).
const Node* GuardedSoftmax(const Editor& editor, ValueId id) {
  const Node* where = editor.SoleProducer(id, "where");
  if (where == nullptr) return nullptr;
  const Node* test = editor.SoleProducer(where->inputs[0], "is_nan");
  const ValueId weights = where->inputs[2];
  const bool guards = test != nullptr && test->inputs[0] == weights &&
                      editor.Uses(weights).size() == 2 &&
                      ScalarBeside(editor, where->inputs[1], weights) == 0;
  return guards ? editor.Producer(weights, "softmax") : nullptr;
}

bool IsSeenToWiden(const Facts& mask, const Facts& scores) {
  for (int axis = -mask.rank(); axis < 0; ++axis) {
    if (mask.size(axis) != 1 && scores.size(axis) == 1) return true;
  }
  return mask.rank() > scores.rank();
}

bool SpeltAttention(Editor& editor, const Node& node) {
  if (!IsBareProduct(editor, &node) || node.attributes.GetFloat("alpha", 1) != 1 ||
      node.attributes.GetInt("transpose_y", 0) != 0 || !MayBeFloat(editor, node.outputs[0])) {
    return false;
  }
  const Node* guarded = GuardedSoftmax(editor, node.inputs[0]);
  const Node* softmax = guarded ? guarded : editor.SoleProducer(node.inputs[0], "softmax");
  if (softmax == nullptr) return false;
  const int64_t axis = softmax->attributes.GetInt("axis", -1);
  if (axis != -1 && axis != editor.facts(node.inputs[0]).rank() - 1) return false;

  double scale = 1;
  ValueId mask = kNoValue;
  const Node* product = ScaledProduct(editor, softmax->inputs[0], scale);
  if (const Node* add = editor.SoleProducer(softmax->inputs[0], "add");
      add != nullptr && AlignsLastAxes(editor, *add)) {
    for (size_t position = 0; position < 2 && product == nullptr; ++position) {
      product = ScaledProduct(editor, add->inputs[position], scale);
      mask = add->inputs[1 - position];
    }
  }
  if (product == nullptr || !MayBeFloat(editor, mask) ||
      IsSeenToWiden(editor.facts(mask), editor.facts(product->outputs[0]))) {
    return false;
  }
  editor.Rewrite(node, "attention", {product->inputs[0], product->inputs[1], node.inputs[1], mask},
                 {{"scale", scale},
                  {"transposed_k", product->attributes.GetInt("transpose_y", 0) == 0},
                  {"nan_to_zero", guarded != nullptr}});
  return true;
}

// Puts a transpose before or after the perm in an attribute, if the two fit together.
bool JoinPerms(const Editor& editor, const Node& transpose, const char* name, bool before,
               Attributes& attributes) {
  const Ints perm = PermOf(editor, transpose);
  const Ints own = attributes.GetInts(name);
  const auto in_range = [&](int64_t axis) { return axis >= 0 && axis < std::ssize(perm); };
  if (perm.empty() || attributes.GetInt("heads", 0) != 0 || !std::ranges::all_of(own, in_range) ||
      (!own.empty() && own.size() != perm.size())) {
    return false;
  }
  attributes.Set(name, before ? ChainPerms(perm, own) : ChainPerms(own, perm));
  return true;
}

bool AttentionOperand(Editor& editor, const Node& node) {
  constexpr std::array<const char*, 3> kPerms = {"q_perm", "k_perm", "v_perm"};
  for (size_t position = 0; position < kPerms.size(); ++position) {
    const Node* inner = editor.SoleProducer(node.inputs[position]);
    if (inner == nullptr) continue;
    Attributes attributes = node.attributes;
    if (const std::optional<float> factor = FactorOf(inner); factor && position < 2) {
      attributes.Set("scale", attributes.GetFloat("scale", 1) * *factor);
    } else if (inner->op != "transpose" ||
               !JoinPerms(editor, *inner, kPerms[position], true, attributes)) {
      continue;
    }
    std::vector<ValueId> inputs = node.inputs;
    inputs[position] = inner->inputs[0];
    editor.Rewrite(node, "attention", inputs, attributes);
    return true;
  }
  return false;
}

bool TransposeAfterAttention(Editor& editor, const Node& node) {
  const Node* attention = editor.SoleProducer(node.inputs[0], "attention");
  if (attention == nullptr) return false;
  Attributes attributes = attention->attributes;
  if (!JoinPerms(editor, node, "out_perm", false, attributes)) return false;
  editor.Merge(node, *attention, attention->inputs, attributes);
  return true;
}

}  // namespace

REGISTER_LITE_PASS(spelt_attention, kRecognize, SpeltAttention).On({"matmul"}).Finalize();
REGISTER_LITE_PASS(attention_operand, kRecognize, AttentionOperand).On({"attention"}).Finalize();
REGISTER_LITE_PASS(transpose_after_attention, kRecognize, TransposeAfterAttention)
    .On({"transpose"})
    .Finalize();

}  // namespace lite::passes
