// Finds the ways of regrouping channels that the runtime can do with few copies, or none.

#include <algorithm>

#include "operators/concat.h"
#include "operators/passes/match.h"

namespace lite::passes {
namespace {

// [N, groups * k, ...] -> [N, groups, k, ...] -> [N, k, groups, ...] -> [N, groups * k, ...]
bool SpeltShuffle(Editor& editor, const Node& node) {
  const Node* transpose = editor.SoleProducer(node.inputs[0], "transpose");
  const Node* grouping = transpose ? editor.Producer(transpose->inputs[0], "reshape") : nullptr;
  if (grouping == nullptr) return false;
  Ints perm = PermOf(editor, *transpose);
  if (perm.size() < 3) return false;
  std::swap(perm[1], perm[2]);
  const ValueInfo& x = editor.facts(grouping->inputs[0]);
  const ValueInfo& grouped = editor.facts(grouping->outputs[0]);
  const int64_t groups = grouped.size(1).number_or(0);
  const int64_t channels = x.size(1).number_or(0);
  if (!std::ranges::is_sorted(perm) || x.rank() < 3 || x.precision != PRECISION(kFloat) ||
      x.dims != editor.facts(node.outputs[0]).dims || grouped.size(0) != x.size(0) || groups < 1 ||
      channels < 1 || channels % groups != 0 || grouped.size(2) != channels / groups) {
    return false;
  }
  editor.Rewrite(node, "channel_shuffle", {grouping->inputs[0]}, {{"groups", groups}});
  return true;
}

bool ConcatBeforeShuffle(Editor& editor, const Node& node) {
  const Node* concat = editor.SoleProducer(node.input(0), "concat");
  if (concat == nullptr || node.inputs.size() != 1) return false;
  const int64_t axis = Editor::Param<ConcatParam>(*concat).axis;
  const int rank = editor.facts(node.inputs[0]).rank();
  if (rank < 2 || (axis != 1 && axis != 1 - rank)) return false;
  editor.Rewrite(node, "channel_shuffle", concat->inputs, node.attributes);
  return true;
}

// The indices that a slice takes along its one axis.
struct Part {
  int64_t axis;
  int64_t start;
  int64_t size;
  const Node* node;
};

std::optional<Part> PartOf(const Editor& editor, const Node& slice) {
  const ValueInfo& x = editor.facts(slice.inputs[0]);
  const Ints starts = IntsOf(editor, slice.input(1)).value_or(Ints());
  const Ints axes = IntsOf(editor, slice.input(3), Ints{0}).value_or(Ints());
  if (starts.size() != 1 || axes.size() != 1 ||
      IntsOf(editor, slice.input(4), Ints{1}) != Ints{1}) {
    return std::nullopt;
  }
  const int64_t whole = x.size(axes[0]).number_or(0);
  const int64_t size = editor.facts(slice.outputs[0]).size(axes[0]).number_or(0);
  if (whole < 1 || size < 1) return std::nullopt;
  return Part{axes[0] < 0 ? axes[0] + x.rank() : axes[0],
              std::max<int64_t>(starts[0] < 0 ? starts[0] + whole : starts[0], 0), size, &slice};
}

// Slices that share out one axis between them become a split.
bool SlicesAsSplit(Editor& editor, const Node& node) {
  constexpr size_t kMaxReaders = 32;
  const ValueId x = node.inputs[0];
  const std::optional<Part> own = PartOf(editor, node);
  if (!own || own->axis == 0 || editor.Uses(x).size() > kMaxReaders) return false;
  std::vector<Part> parts;
  for (const Editor::Use& use : editor.Uses(x)) {
    if (use.node->op != "slice" || use.position != 0) continue;
    const std::optional<Part> part = PartOf(editor, *use.node);
    if (!part || part->axis != own->axis) continue;
    if (editor.IsEarlier(*use.node)) return false;
    parts.insert(std::ranges::upper_bound(parts, part->start, {}, &Part::start), *part);
  }
  Node split{"split", node.name, {x}, {}, {{"axis", own->axis}}, {}};
  Ints sizes;
  int64_t covered = 0;
  for (const Part& part : parts) {
    if (part.start != covered) return false;
    covered += part.size;
    sizes.push_back(part.size);
    split.outputs.push_back(part.node->outputs[0]);
    split.fused.push_back(ToString(*part.node));
  }
  if (parts.size() < 2 || covered != editor.facts(x).size(own->axis)) return false;
  split.inputs.push_back(AddInts(editor, sizes));
  const std::vector<ValueId> outputs = editor.AddCopy(split);
  for (size_t i = 0; i < outputs.size(); ++i) editor.Replace(split.outputs[i], outputs[i]);
  return true;
}

}  // namespace

REGISTER_LITE_PASS(spelt_shuffle, kRecognize, SpeltShuffle).On({"reshape"}).Finalize();
REGISTER_LITE_PASS(concat_before_shuffle, kRecognize, ConcatBeforeShuffle)
    .On({"channel_shuffle"})
    .Finalize();
REGISTER_LITE_PASS(slices_as_split, kFinish, SlicesAsSplit).On({"slice"}).Finalize();

}  // namespace lite::passes
