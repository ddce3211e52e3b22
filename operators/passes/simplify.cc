// Drops nodes that do nothing or repeat another, and merges chains of reshapes and transposes.

#include <algorithm>
#include <cstring>

#include "operators/gather.h"
#include "operators/passes/match.h"
#include "operators/reshape.h"

namespace lite::passes {
namespace {

bool AllAre(const std::optional<Ints>& values, int64_t wanted) {
  return values && std::ranges::count(*values, wanted) == std::ssize(*values);
}

bool DoesNothing(const Editor& editor, const Node& node) {
  const ValueInfo& x = editor.facts(node.input(0));
  const ValueInfo& out = editor.facts(node.outputs[0]);
  const bool same_shape = x.dims && x.dims == out.dims;
  if (node.op == "cast") return x.precision != PRECISION(kAny) && x.precision == out.precision;
  if (node.op == "scale") return ActivationOf(&node).value_or(Activation()).IsIdentity();
  if (node.op == "concat") return same_shape && node.inputs.size() == 1;
  if (node.op == "slice") return same_shape && AllAre(IntsOf(editor, node.input(4), Ints()), 1);
  if (node.op == "pad") return same_shape && AllAre(IntsOf(editor, node.input(1)), 0);
  if (node.op == "transpose") {
    const Ints perm = PermOf(editor, node);
    return !perm.empty() && std::ranges::is_sorted(perm);
  }
  return node.op == "identity" || same_shape;
}

bool DropNoOp(Editor& editor, const Node& node) {
  if (!DoesNothing(editor, node)) return false;
  editor.Replace(node.outputs[0], node.inputs[0]);
  return true;
}

bool AreSameValue(const Editor& editor, ValueId a, ValueId b) {
  if (a == b) return true;
  const Tensor* x = editor.constant(a);
  const Tensor* y = editor.constant(b);
  return x != nullptr && y != nullptr && x->bytes() <= 64 && x->precision() == y->precision() &&
         x->dims() == y->dims() && x->lod().empty() && y->lod().empty() &&
         std::memcmp(x->raw_data(), y->raw_data(), x->bytes()) == 0;
}

bool AreSameAttribute(const Attributes::Entry& a, const Attributes::Entry& b) {
  if (a.name != b.name || a.value.kind() != b.value.kind()) return false;
  switch (a.value.kind()) {
    case Attribute::Kind::kInt:
    case Attribute::Kind::kInts:
      return a.value.AsInts() == b.value.AsInts();
    case Attribute::Kind::kFloat:
    case Attribute::Kind::kFloats:
      return a.value.AsFloats() == b.value.AsFloats();
    case Attribute::Kind::kString:
    case Attribute::Kind::kStrings:
      return a.value.AsStrings() == b.value.AsStrings();
    default:
      return false;
  }
}

// Looks at only the first readers of the first input, which keeps it linear and finds most.
bool DropRepeat(Editor& editor, const Node& node) {
  constexpr size_t kMaxReaders = 16;
  if (node.outputs.empty()) return false;
  const std::span<const Editor::Use> uses = editor.Uses(node.input(0));
  for (const Editor::Use& use : uses.first(std::min(uses.size(), kMaxReaders))) {
    const Node& twin = *use.node;
    const auto same_input = [&](ValueId a, ValueId b) { return AreSameValue(editor, a, b); };
    const auto covers = [](ValueId own, ValueId other) {
      return own == kNoValue || other != kNoValue;
    };
    if (twin.op != node.op || !editor.IsEarlier(twin) ||
        !std::ranges::equal(node.inputs, twin.inputs, same_input) ||
        !std::ranges::equal(node.outputs, twin.outputs, covers) ||
        !std::ranges::equal(node.attributes, twin.attributes, AreSameAttribute) ||
        Editor::OpOf(node).impure) {
      continue;
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      editor.Replace(node.outputs[i], twin.outputs[i]);
    }
    return true;
  }
  return false;
}

bool MergeTransposes(Editor& editor, const Node& node) {
  const Node* inner = editor.Producer(node.inputs[0], "transpose");
  if (inner == nullptr) return false;
  const Ints first = PermOf(editor, *inner);
  const Ints second = PermOf(editor, node);
  if (first.empty() || first.size() != second.size()) return false;
  editor.Rewrite(node, "transpose", {inner->inputs[0]}, {{"perm", ChainPerms(first, second)}});
  return true;
}

// A constant Shape that gives `to` from a tensor that is like `from`, whatever the symbols are.
std::optional<Ints> ConstantTarget(const ValueInfo& from, const ValueInfo& to) {
  if (!to.dims) return std::nullopt;
  Ints target;
  bool may_be_empty = false;
  for (int axis = 0; axis < to.rank(); ++axis) {
    const SymbolicSize size = to.size(axis);
    const bool is_open = size.number_or(0) == 0;
    const bool copied = is_open && size == from.size(axis);
    may_be_empty |= copied && !size.IsPositive();
    target.push_back(copied ? 0 : is_open ? -1 : size.number());
  }
  // The size of a -1 cannot be told beside a size of zero.
  return std::ranges::count(target, -1) <= (may_be_empty ? 0 : 1) ? std::optional(target)
                                                                  : std::nullopt;
}

bool MergeViews(Editor& editor, const Node& node) {
  const Node* inner = editor.Producer(node.inputs[0]);
  const ValueInfo& out = editor.facts(node.outputs[0]);
  if (inner == nullptr || !Editor::OpOf(*inner).view || out.elements) return false;
  const std::optional<Ints> target = ConstantTarget(editor.facts(inner->inputs[0]), out);
  if (!target) return false;
  editor.Rewrite(node, "reshape", {inner->inputs[0], AddInts(editor, *target)});
  return true;
}

// A gather that takes every slice once, in order, only changes the shape. PyTorch writes these for
// `unfold`, and for an index into an axis of size 1.
bool GatherAsReshape(Editor& editor, const Node& node) {
  const ValueInfo& x = editor.facts(node.inputs[0]);
  const ValueInfo& out = editor.facts(node.outputs[0]);
  const Tensor* indices = editor.constant(node.inputs[1]);
  const int64_t axis = Editor::Param<GatherParam>(node).axis;
  if (indices == nullptr || out.elements || x.rank() < 2 || x.size(axis) != indices->numel()) {
    return false;
  }
  for (int64_t i = 0; i < indices->numel(); ++i) {
    if (indices->IntAt(i) != i) return false;
  }
  const std::optional<Ints> target = ConstantTarget(x, out);
  if (!target) return false;
  editor.Rewrite(node, "reshape", {node.inputs[0], AddInts(editor, *target)});
  return true;
}

// Exporters compute a reshape's Shape from its input's. With a constant in its place, those nodes
// go, and no longer stand in the way of fusions as second readers.
bool FixReshapeTarget(Editor& editor, const Node& node) {
  std::optional<SymbolicShape> sizes = editor.facts(node.inputs[1]).elements;
  if (editor.constant(node.inputs[1]) != nullptr || !sizes) return false;
  const ValueInfo& x = editor.facts(node.inputs[0]);
  std::optional<Ints> target = ConstantTarget(x, editor.facts(node.outputs[0]));
  if (!target) {
    const bool zero_copies = !Editor::Param<ReshapeParam>(node).allowzero;
    for (int axis = 0; axis < sizes->rank(); ++axis) {
      SymbolicSize& size = (*sizes)[axis];
      if (size.number_or(0) > 0 || size == -1 || (size == 0 && zero_copies)) continue;
      if (size != x.size(axis)) return false;
      size = 0;
    }
    target = sizes->numbers().Vectorize();
  }
  editor.Rewrite(node, "reshape", {node.inputs[0], AddInts(editor, *target)});
  return true;
}

// So that the transpose is left with one reader, which may take it in.
bool ShapeBeforeTranspose(Editor& editor, const Node& node) {
  const Node* transpose = editor.Producer(node.inputs[0], "transpose");
  if (transpose == nullptr) return false;
  const Ints perm = PermOf(editor, *transpose);
  if (perm.empty() || editor.facts(node.outputs[0]).size(0) != std::ssize(perm)) return false;
  const ValueId shape = editor.Add("shape", {transpose->inputs[0]});
  editor.Rewrite(node, "gather", {shape, AddInts(editor, perm)});
  return true;
}

}  // namespace

REGISTER_LITE_PASS(drop_no_op, kSimplify, DropNoOp)
    .On({"cast", "scale", "concat", "slice", "pad", "transpose", "expand", "tile"})
    .OnTrait(&OpInfo::view)
    .Finalize();
REGISTER_LITE_PASS(drop_repeat, kSimplify, DropRepeat).Finalize();
REGISTER_LITE_PASS(merge_transposes, kSimplify, MergeTransposes)
    .On({"transpose"})
    .Order(3)
    .Finalize();
REGISTER_LITE_PASS(merge_views, kSimplify, MergeViews).OnTrait(&OpInfo::view).Order(3).Finalize();
REGISTER_LITE_PASS(gather_as_reshape, kSimplify, GatherAsReshape).On({"gather"}).Finalize();
REGISTER_LITE_PASS(fix_reshape_target, kSimplify, FixReshapeTarget)
    .On({"reshape"})
    .Order(3)
    .Finalize();
REGISTER_LITE_PASS(shape_before_transpose, kSimplify, ShapeBeforeTranspose)
    .On({"shape"})
    .Order(3)
    .Finalize();
REGISTER_LITE_PASS(drop_unit_scale, kRecognize, DropNoOp).On({"scale"}).Finalize();

}  // namespace lite::passes
