// Einsum, GroupedMatMul and Det.

#include <algorithm>
#include <string>

#include "lite/formats/onnx/mapping.h"

namespace lite::onnx {
namespace {

// The letters of `term` that are in `other`, or those that are not.
std::string LettersOf(const std::string& term, const std::string& other, bool shared = true) {
  std::string letters;
  for (const char c : term) {
    if ((other.find(c) != std::string::npos) == shared) letters += c;
  }
  return letters;
}

bool IsDistinctLetters(const std::string& term) {
  return std::ranges::all_of(term, [&](char c) {
    return ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) && term.find(c) == term.rfind(c);
  });
}

ValueId ReorderLetters(NodeImporter& node, ValueId x, const std::string& from,
                       const std::string& to) {
  Ints perm;
  for (const char c : to) perm.push_back(static_cast<int64_t>(from.find(c)));
  return node.Add("transpose", {x}, {{"perm", perm}});
}

// Makes one axis of the `count` axes from `first` on, even of none.
ValueId FuseAxes(NodeImporter& node, ValueId x, int64_t first, int64_t count) {
  if (count == 0) return node.Add("unsqueeze", {x, node.IntsConstant({first})});
  return node.Add("merge_axes", {x}, {{"start", first}, {"stop", first + count - 1}});
}

// Weights that cannot broadcast stay constants, which matmul can pack, whatever the other's shape.
bool MayBroadcast(const NodeImporter& node, size_t position) {
  const Tensor* known = node.constant(position);
  return known == nullptr || std::ranges::count(known->dims(), 1) > 0;
}

// Emits "a,b->result" as a matmul, if it is one once the axes are reordered and merged.
bool MapEinsumToMatMul(NodeImporter& node, const std::string& a, const std::string& b,
                       const std::string& result) {
  const std::string batch = LettersOf(LettersOf(result, a), b);
  const std::string rows = LettersOf(a, b, false);
  const std::string columns = LettersOf(b, a, false);
  const std::string summed = LettersOf(LettersOf(a, b), result, false);
  const std::string kept = batch + rows + columns;
  const bool fits = IsDistinctLetters(a) && IsDistinctLetters(b) && IsDistinctLetters(result) &&
                    kept.size() == result.size() && LettersOf(kept, result) == kept &&
                    !summed.empty() && !result.empty() && std::max(a.size(), b.size()) < kMaxRank;
  // With a vector on either side there is nothing to pack, unless it is weights.
  if (!fits || ((rows.empty() || columns.empty()) && node.constant(1) == nullptr)) return false;

  const int64_t lead = std::ssize(batch);
  const ValueId x = ReorderLetters(node, node.input(0), a, batch + rows + summed);
  const ValueId y = ReorderLetters(node, node.input(1), b, batch + summed + columns);
  // A label of size 1 broadcasts. matmul sees to that for the batch, but not for what it sums.
  const ValueId x_summed = node.Add("shape", {x}, {{"start", lead + std::ssize(rows)}});
  const ValueId y_summed =
      node.Add("shape", {y}, {{"start", lead}, {"end", lead + std::ssize(summed)}});
  const ValueId y_least =
      node.Add("concat", {x_summed, node.IntsConstant(Ints(columns.size(), 1))});
  const ValueId wide_x = MayBroadcast(node, 0) ? node.Add("expand", {x, y_summed}) : x;
  const ValueId wide_y = MayBroadcast(node, 1) ? node.Add("expand", {y, y_least}) : y;
  const auto matrices = [&](ValueId operand, const std::string& first, const std::string& second) {
    return FuseAxes(node, FuseAxes(node, operand, lead, std::ssize(first)), lead + 1,
                    std::ssize(second));
  };
  const ValueId product =
      node.Add("matmul", {matrices(wide_x, rows, summed), matrices(wide_y, summed, columns)});
  const ValueId shape = node.Add(
      "concat", {node.Add("shape", {product}, {{"end", lead}}),
                 node.Add("shape", {x}, {{"start", lead}, {"end", lead + std::ssize(rows)}}),
                 node.Add("shape", {y}, {{"start", lead + std::ssize(summed)}})});
  const ValueId unmerged = node.Add("reshape", {product, shape}, {{"allowzero", true}});
  node.SetOutput(0, ReorderLetters(node, unmerged, kept, result));
  return true;
}

}  // namespace

REGISTER_ONNX_OP(Einsum) {
  const std::string equation = LettersOf(node.Get("equation").AsString(), " ", false);
  LITE_SUPPORTS(equation.size() <= 256, "the equation is longer than 256 characters");
  const size_t comma = equation.find(',');
  const size_t arrow = equation.find("->");
  if (node.inputs().size() == 2 && comma < arrow && arrow != std::string::npos &&
      MapEinsumToMatMul(node, equation.substr(0, comma),
                        equation.substr(comma + 1, arrow - comma - 1),
                        equation.substr(arrow + 2))) {
    return;
  }
  node.Emit("einsum", node.inputs(), {{"equation", equation}});
}

// Multiplies each row by every group's matrix, and keeps the products that it selects.
REGISTER_ONNX_OP(GroupedMatMul) {
  const ValueId by_group = node.Add("matmul", {node.input(0), node.input(1)},
                                    {{"transpose_y", node.Int("transB", 0) != 0}});
  const ValueId by_row = node.Add("transpose", {by_group}, {{"perm", Ints{1, 0, 2}}});
  const ValueId groups = node.Add("unsqueeze", {node.input(2), node.IntsConstant({2})});
  const ValueId selected = node.Add("gather_nd", {by_row, groups}, {{"axis", 1}});
  if (!node.has_input(3)) return node.SetOutput(0, selected);
  node.Emit("add", {selected, node.Add("gather", {node.input(3), node.input(2)})});
}

REGISTER_ONNX_RENAME(Det, "det");

}  // namespace lite::onnx
