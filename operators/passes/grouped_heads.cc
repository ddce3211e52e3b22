// Where several heads of queries share their keys and values, exporters copy those for each head:
//
//   reshape(expand(unsqueeze(x, 2), [batch, heads, group, keys, size]), [batch, heads * group,
//   ...])
//
// Attention reads grouped heads as they are, so the copies go.

#include <algorithm>

#include "operators/attention.h"
#include "operators/passes/match.h"
#include "operators/reshape.h"

namespace lite::passes {
namespace {

// PyTorch gives expand the sizes where(sizes == -1, 1, sizes), though most cannot be -1.
bool DropSizeGuard(Editor& editor, const Node& node) {
  const ValueId sizes = node.inputs[2];
  const ValueInfo& facts = editor.facts(sizes);
  const Node* test = editor.Producer(node.inputs[0], "equal");
  if (test == nullptr || test->inputs[0] != sizes || !facts.elements ||
      !HaveSameShape(facts, editor.facts(node.outputs[0]))) {
    return false;
  }
  const Ints sought = IntsOf(editor, test->inputs[1]).value_or(Ints());
  if (sought.empty() || std::ranges::count(sought, -1) != std::ssize(sought) ||
      std::ranges::count(*facts.elements, SymbolicSize(-1)) != 0) {
    return false;
  }
  editor.Replace(node.outputs[0], sizes);
  return true;
}

struct RepeatedHeads {
  ValueId source;  // [batch, some heads, keys, size]
  int64_t heads;   // After the copying.
};

std::optional<RepeatedHeads> RepeatedHeadsOf(const Editor& editor, ValueId id) {
  const Node* reshape = editor.Producer(id, "reshape");
  const Node* expand = reshape ? editor.Producer(reshape->inputs[0], "expand") : nullptr;
  const Node* unsqueeze = expand ? editor.Producer(expand->inputs[0], "unsqueeze") : nullptr;
  if (unsqueeze == nullptr || IntsOf(editor, unsqueeze->inputs[1]) != Ints{2}) return std::nullopt;
  const SymbolicShape x = editor.facts(unsqueeze->inputs[0]).shape();
  const SymbolicShape copies = editor.facts(expand->outputs[0]).shape();
  if (x.rank() != 4 || copies.rank() != 5 || !x[1].is_number() || !copies[2].is_number() ||
      copies != SymbolicShape{x[0], x[1], copies[2], x[2], x[3]}) {
    return std::nullopt;
  }
  const SymbolicSize heads = x[1] * copies[2];
  const SymbolicShape wanted{x[0], heads, x[2], x[3]};
  const bool merges =
      editor.facts(id).shape() == wanted || editor.facts(reshape->inputs[1]).elements == wanted;
  if (!merges || !heads.IsPositive()) return std::nullopt;
  return RepeatedHeads{unsqueeze->inputs[0], heads.number()};
}

// So that asking for their shape does not keep the copies alive.
bool ShapeOfRepeatedHeads(Editor& editor, const Node& node) {
  const std::optional<RepeatedHeads> repeated = RepeatedHeadsOf(editor, node.inputs[0]);
  if (!repeated) return false;
  const auto param = Editor::Param<ShapeParam>(node);
  const ValueId batch = editor.Add("shape", {repeated->source}, {{"end", 1}});
  const ValueId rest = editor.Add("shape", {repeated->source}, {{"start", 2}});
  const ValueId all = editor.Add("concat", {batch, AddInts(editor, {repeated->heads}), rest});
  editor.Replace(node.outputs[0], editor.Add("slice", {all, AddInts(editor, {param.start}),
                                                       AddInts(editor, {param.end})}));
  return true;
}

bool KeepsHeadsInPlace(const Ints& perm) {
  return perm.empty() || (perm.size() == 4 && perm[0] == 0 && perm[1] == 1);
}

bool GroupedHeads(Editor& editor, const Node& node) {
  const auto attention = Editor::Param<AttentionParam>(node);
  const auto keys = RepeatedHeadsOf(editor, node.inputs[1]);
  const auto values = RepeatedHeadsOf(editor, node.inputs[2]);
  const ValueInfo& q = editor.facts(node.inputs[0]);
  if (!keys || !values || keys->heads != values->heads || q.rank() != 4 ||
      !KeepsHeadsInPlace(attention.k_perm) || !KeepsHeadsInPlace(attention.v_perm) ||
      (!attention.q_perm.empty() && attention.q_perm.size() != 4)) {
    return false;
  }
  const int64_t axis = attention.q_perm.empty() ? 1 : attention.q_perm[1];
  if (axis < 0 || axis > 3) return false;
  std::vector<ValueId> inputs = node.inputs;
  if (q.size(axis) != keys->heads) {
    // A single head of queries would have been broadcast over the copies.
    Ints sizes(4, 1);
    sizes[axis] = keys->heads;
    inputs[0] = editor.Add("expand", {inputs[0], AddInts(editor, sizes)});
  }
  inputs[1] = keys->source;
  inputs[2] = values->source;
  editor.Rewrite(node, "attention", inputs, node.attributes);
  return true;
}

}  // namespace

REGISTER_LITE_PASS(drop_size_guard, kSimplify, DropSizeGuard).On({"where"}).Finalize();
REGISTER_LITE_PASS(shape_of_repeated_heads, kSimplify, ShapeOfRepeatedHeads)
    .On({"shape"})
    .Finalize();
REGISTER_LITE_PASS(grouped_heads, kFuse, GroupedHeads).On({"attention"}).Finalize();

}  // namespace lite::passes
