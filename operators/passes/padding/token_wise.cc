#include "operators/passes/padding/token_wise.h"

#include <algorithm>
#include <numeric>

#include "operators/binary.h"
#include "operators/concat.h"
#include "operators/gather.h"
#include "operators/normalize.h"
#include "operators/quantize.h"
#include "operators/reduce.h"
#include "operators/softmax.h"

namespace lite::passes::padding {
namespace {

// The most positions at either end of a row that a slice may keep from being left out.
constexpr int64_t kMostReadPositions = 8;

std::vector<size_t> EveryPosition(const Node& node) {
  std::vector<size_t> positions(node.inputs.size());
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

std::optional<Ints> SlicedAxes(const Facts& facts, const Node& slice) {
  const SymbolicSize count = facts.of(slice.input(1)).size(0);
  if (!count.is_number() || count.number() > int64_t{kMaxRank}) return std::nullopt;
  Ints first(count.number());
  std::iota(first.begin(), first.end(), 0);
  return facts.Integers(slice.input(3), first);
}

// The axes along which a built-in operator works, for those that leave the others alone. Their
// traits cannot say so, since it turns on an attribute.
std::optional<Ints> AxesWorkedOn(const Facts& facts, const Node& node) {
  if (const auto p = Editor::FindParam<LayerNormParam>(&node)) return Ints{p->axis};
  if (const auto p = Editor::FindParam<SoftmaxParam>(&node)) return Ints{p->axis};
  if (const auto p = Editor::FindParam<ConcatParam>(&node)) return Ints{p->axis};
  if (const auto p = Editor::FindParam<SplitParam>(&node)) return Ints{p->axis};
  if (const auto p = Editor::FindParam<ArgReduceParam>(&node)) return Ints{p->axis};
  if (const auto p = Editor::FindParam<ReduceParam>(&node); p && node.inputs.size() == 1) {
    return p->axes.empty() ? std::nullopt : std::optional(p->axes);
  }
  if (node.op == "gather") return Ints{Editor::Param<GatherParam>(node).axis};
  return node.op == "slice" ? SlicedAxes(facts, node) : std::nullopt;
}

bool WorksOnElements(const Facts& facts, const Node& node) {
  if (const auto p = Editor::FindParam<BinaryParam>(&node)) return p->axis == -1;
  if (const auto p = Editor::FindParam<QuantizeParam>(&node)) {
    const auto is_one = [&](ValueId id) { return id == kNoValue || facts.IsOneNumber(id); };
    return p->block_size == 0 && is_one(node.input(1)) && is_one(node.input(2));
  }
  return Editor::OpOf(node).elementwise ||
         IsOneOf(node.op, {"cast", "quantized_add", "requantize"});
}

std::optional<Ints> SlicedPositions(const Facts& facts, const Node& slice) {
  const std::optional<Ints> axes = SlicedAxes(facts, slice);
  const std::optional<Ints> starts = facts.Integers(slice.input(1));
  const std::optional<Ints> ends = facts.Integers(slice.input(2));
  const std::optional<Ints> steps = facts.Integers(slice.input(4), Ints(kMaxRank, 1));
  if (!axes || !starts || !ends || !steps) return std::nullopt;
  const size_t count = std::min({axes->size(), starts->size(), ends->size(), steps->size()});
  for (size_t i = 0; i < count; ++i) {
    if (FromFront((*axes)[i], facts.of(slice.inputs[0]).rank()) != 1 || (*steps)[i] < 1) continue;
    const int64_t start = (*starts)[i];
    const int64_t end = start < 0 ? 0 : (*ends)[i];
    if (start >= end || start < -kMostReadPositions || end > kMostReadPositions) break;
    Ints positions(end - start);
    std::iota(positions.begin(), positions.end(), start);
    return positions;
  }
  return std::nullopt;
}

// The mask, or the mask divided by something. Where that is 0 / 0, the product is NaN either way.
bool IsZeroAtPadding(const Facts& facts, const MaskInput& mask, ValueId id, int length_axis) {
  const Node* node = facts.Producer(id);
  const bool divides = node != nullptr && node->op == "div" && facts.of(id).rank() == 3;
  return mask.AtPadding(divides ? node->inputs[0] : id, length_axis) == 0;
}

}  // namespace

std::optional<TokenWise> AsTokenWise(const Facts& facts, const Node& node, int rank,
                                     int token_rank) {
  const OpInfo& op = Editor::OpOf(node);
  if (op.impure || op.data_dependent) return std::nullopt;
  if (WorksOnElements(facts, node)) return TokenWise{EveryPosition(node), true};
  const bool is_layer =
      node.op == "matmul" && !AsMatMul(node).transpose_x && facts.of(node.input(1)).rank() == 2;
  if (op.along_last_axis || is_layer) {
    std::vector<size_t> operands = EveryPosition(node);
    std::erase_if(operands,
                  [&](size_t i) { return i != 0 && InputSlot(node, i).name != "Residual"; });
    return rank > token_rank ? std::optional(TokenWise{operands}) : std::nullopt;
  }
  const std::optional<Ints> axes = AxesWorkedOn(facts, node);
  const auto is_feature = [&](int64_t axis) { return FromFront(axis, rank) >= token_rank; };
  if (!axes || !std::ranges::all_of(*axes, is_feature)) return std::nullopt;
  const bool joins = IsOneOf(node.op, {"concat", "layer_norm", "rms_norm"});
  return TokenWise{joins ? EveryPosition(node) : std::vector<size_t>{0}};
}

std::optional<Blind> AsBlind(const Facts& facts, const MaskInput& mask, const Node& node,
                             size_t position) {
  if (InputSlot(node, position).data_unused) return Blind();
  const int rank = facts.of(node.inputs[position]).rank();
  std::optional<Ints> read;
  if (position == 0 && node.op == "slice") read = SlicedPositions(facts, node);
  if (position == 0 && node.op == "gather" &&
      FromFront(Editor::Param<GatherParam>(node).axis, rank) == 1) {
    read = facts.Integers(node.inputs[1]);
  }
  if (read) return Blind{.read = *read};
  const bool zeroes =
      node.op == "mul" && IsZeroAtPadding(facts, mask, node.inputs[1 - position], 1);
  const bool sums = node.op == "matmul" && position == 1 && !AsMatMul(node).transpose_x &&
                    !AsMatMul(node).transpose_y && IsZeroAtPadding(facts, mask, node.inputs[0], 2);
  const bool replaces = node.op == "where" && position != 0 &&
                        mask.AtPadding(node.inputs[0]) == (position == 1 ? 0 : 1);
  if (rank == 3 && (zeroes || sums || replaces)) return Blind{.read = {}, .weighs = true};
  return std::nullopt;
}

bool MeasuresRange(const Facts& facts, const Node& node) {
  const auto quantizes = [](const Node* reader) { return reader->op == "quantize"; };
  return IsOneOf(node.op, {"reduce_min", "reduce_max"}) && node.inputs.size() == 1 &&
         Editor::Param<ReduceParam>(node).axes.empty() && facts.of(node.outputs[0]).rank() == 0 &&
         std::ranges::any_of(facts.Readers(node.inputs[0]), quantizes);
}

}  // namespace lite::passes::padding
