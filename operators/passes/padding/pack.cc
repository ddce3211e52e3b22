// Rewrites an encoder so that its layers work on the real tokens of a batch alone.
//
// Packing starts at the entry, the tensor [batch, length, features] that the first masked attention
// is computed from. Each later node that reads a packed tensor must be a reshape or transpose, work
// on each token alone, be attention, or be blind to the padding. Anything else is an obstacle,
// which is thrown as an Error and leaves the model as it was.
//
// The nodes that compute the masks stay as they are. Which tokens can go is decided from their
// results in each run, by find_tokens. If it keeps them all, the packed graph is the padded one.

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "lite/graph/padding.h"
#include "operators/kv_cache.h"
#include "operators/passes/padding/mask_input.h"
#include "operators/passes/padding/packed_attentions.h"
#include "operators/passes/padding/packed_graph.h"
#include "operators/passes/padding/token_wise.h"
#include "operators/transpose.h"

namespace lite::passes::padding {
namespace {

// Walks back from an attention's Q for as long as each node has a single operand.
ValueId FindEntry(const Facts& facts, const Node& attention) {
  const auto is_setting = [&](ValueId id) {
    return id == kNoValue || facts.graph().constant(id) != nullptr || facts.IsOneNumber(id);
  };
  ValueId entry = kNoValue;
  bool projected = false;
  for (ValueId id = attention.inputs[0]; facts.graph().constant(id) == nullptr;) {
    const ValueInfo& info = facts.of(id);
    if (info.rank() == 3 && info.size(2).number_or(0) > 0) entry = id;
    const Node* node = facts.Producer(id);
    if (node == nullptr || node->input(0) == kNoValue) break;
    const int rank = facts.of(node->inputs[0]).rank();
    const bool moves = Editor::OpOf(*node).view || (node->op == "transpose" && !projected);
    if (!moves && (!AsTokenWise(facts, *node, rank, std::min(rank - 1, 2)) ||
                   !std::all_of(node->inputs.begin() + 1, node->inputs.end(), is_setting))) {
      break;
    }
    projected |= node->op == "matmul" || Editor::OpOf(*node).along_last_axis;
    id = node->inputs[0];
  }
  LITE_SUPPORTS(
      entry != kNoValue && facts.of(entry).size(0) != 0 && facts.of(entry).size(1).number_or(2) > 1,
      ToString(attention), " is not computed from a tensor [batch, length, features]");
  LITE_SUPPORTS(
      facts.of(entry).size(0).is_number() || facts.of(entry).size(0) != facts.of(entry).size(1),
      "the batch and the length before ", ToString(attention), " cannot be told apart");
  return entry;
}

class Packer {
 public:
  Packer(const Facts& facts, const Node& attention)
      : facts_(facts),
        mask_(facts, attention.inputs[kMaskPosition]),
        packed_(facts, FindEntry(facts, attention)) {
    if (facts.Producer(packed_.entry()) == nullptr) PackEntry();
    for (const Node& node : facts.graph().nodes()) {
      Visit(node);
      if (&node == facts.Producer(packed_.entry())) PackEntry();
    }
    LITE_SUPPORTS(!attentions_.empty(), ToString(attention), " comes after the padding is masked");
    const std::vector<Graph::Output>& outputs = facts.graph().outputs();
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!packed_.IsOnlyPacked(outputs[i].value)) continue;
      LITE_SUPPORTS(packed_.IsBatch(*packed_.Find(outputs[i].value)), "output \"", outputs[i].name,
                    "\" does not have the batch and the length as its first axes");
      packed_.UnpackOutput(i);
      shown_by_ = StrCat("output \"", outputs[i].name, "\" shows it");
    }
  }

  // Why leaving the padding out would change an output; empty if it would not.
  const std::string& shown_by() const { return shown_by_; }

  const PackedAttentions& attentions() const { return attentions_; }

  // What it takes to give the model sequences, if its mask is seen to hide a 0.
  PaddingReport Signature() const {
    const Graph& graph = facts_.graph();
    const ValueInfo& marks = facts_.of(mask_.id());
    const ValueInfo& entry = facts_.of(packed_.entry());
    PaddingReport report;
    if (marks.rank() != 2 || marks.precision == PRECISION(kAny) || entry.size(1).is_number() ||
        !attentions_.HideZeros()) {
      return report;
    }
    report.mask_input =
        static_cast<int>(std::ranges::find(graph.inputs(), mask_.id()) - graph.inputs().begin());
    for (const Graph::Output& output : graph.outputs()) {
      report.output_has_tokens.push_back(facts_.of(output.value).shape().Slice(0, 2) ==
                                         entry.shape().Slice(0, 2));
    }
    return report;
  }

  std::string Summary() const {
    const std::string marks = mask_.id() == kNoValue
                                  ? "the attention mask"
                                  : StrCat("\"", facts_.graph().value(mask_.id()).name, "\"");
    return StrCat(packed_nodes_, " nodes work on the tokens that ", marks, " keeps");
  }

  Graph Finish(const Limits& limits) {
    std::vector<ValueId> inputs = {mask_.id()};
    inputs.insert(inputs.end(), attentions_.masks().begin(), attentions_.masks().end());
    return packed_.Finish(inputs,
                          {{"margin", attentions_.Margin()},
                           {"masked_score", attentions_.MaskedScore()},
                           {"inverted", mask_.inverted()},
                           {"whole_empty_rows", weighs_},
                           {"read", Ints(read_.begin(), read_.end())}},
                          limits);
  }

 private:
  void PackEntry() {
    const ValueId entry = packed_.entry();
    packed_.Set(entry, packed_.Pack(entry, {facts_.of(entry).size(2).number()}));
  }

  void Visit(const Node& node) {
    const auto is_packed = [&](ValueId id) { return packed_.Find(id) != nullptr; };
    const auto first = std::ranges::find_if(node.inputs, is_packed);
    if (first == node.inputs.end()) return packed_.Keep(node);
    const bool needs_packed =
        std::ranges::any_of(node.inputs, [&](ValueId id) { return packed_.IsOnlyPacked(id); });
    if (node.op == "shape" && needs_packed) {
      return packed_.KeepShape(node, packed_.Find(*first)->layout);
    }
    if (Move(node) || (needs_packed && ReadBlindly(node))) return;
    if (node.op == "attention") {
      ++packed_nodes_;
      return attentions_.Add(node);
    }
    if (WorkOnTokens(node, first - node.inputs.begin())) return;
    if (needs_packed && MeasuresRange(facts_, node)) {
      Node copy = node;
      copy.inputs[0] = packed_.Find(*first)->packed;
      if (shown_by_.empty())
        shown_by_ = StrCat(ToString(node), " counts it in a range to quantise");
      return packed_.Keep(std::move(copy));
    }
    LITE_SUPPORTS(!needs_packed, ToString(node), " is not known to work on each token alone");
    packed_.Keep(node);
  }

  // A reshape or transpose.
  bool Move(const Node& node) {
    const Tokens* from = packed_.Find(node.input(0));
    const ValueInfo& out = facts_.of(node.outputs.empty() ? kNoValue : node.outputs[0]);
    if (from == nullptr || !out.dims) return false;
    std::optional<TokenLayout> layout;
    if (Editor::OpOf(node).view) {
      layout = Reshaped(from->layout, *out.dims);
    } else if (const auto transpose = Editor::FindParam<TransposeParam>(&node)) {
      layout = Transposed(from->layout, transpose->perm);
      if (transpose->perm.empty()) std::ranges::reverse(*layout);
    }
    if (!layout) return false;
    Tokens moved = *from;
    moved.layout = *layout;
    if (node.op == "reshape") packed_.CheckSizes(node);
    if (moved.has_padded) packed_.Keep(node);
    packed_.Set(node.outputs[0], std::move(moved));
    return true;
  }

  bool ReadBlindly(const Node& node) {
    std::vector<std::pair<ValueId, Blind>> readings;
    Node copy = node;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!packed_.IsOnlyPacked(node.inputs[i])) continue;
      const std::optional<Blind> blind = AsBlind(facts_, mask_, node, i);
      if (!blind || !packed_.IsBatch(*packed_.Find(node.inputs[i]))) return false;
      const ValueInfo& entry = facts_.of(packed_.entry());
      const ValueInfo& own = facts_.of(node.inputs[i]);
      if (InputSlot(node, i).data_unused && own.precision == entry.precision &&
          own.dims == entry.dims) {
        // So that a mask does not wait for the layers. A padding bias broadcasts no rows.
        copy.inputs[i] = Editor::FindParam<PaddingBiasParam>(&node)
                             ? packed_.entry()
                             : packed_.EntryLike(node.inputs[i]);
      } else {
        readings.emplace_back(node.inputs[i], *blind);
      }
    }
    for (const auto& [id, blind] : readings) {
      packed_.Unpack(id);
      read_.insert(blind.read.begin(), blind.read.end());
      weighs_ |= blind.weighs;
    }
    packed_.Keep(std::move(copy));
    return true;
  }

  // `position` is that of the node's first packed input.
  bool WorkOnTokens(const Node& node, size_t position) {
    const TokenLayout& layout = packed_.Find(node.inputs[position])->layout;
    const int token_rank = TokenRank(layout);
    const std::optional<TokenWise> use =
        AsTokenWise(facts_, node, static_cast<int>(layout.size()), token_rank);
    if (!use || std::ranges::count(use->operands, position) == 0) return false;
    if (!FeatureSizes(layout)) return use->elementwise && WorkOnElements(node, layout);

    // The node keeps its ranks, so its axes keep their meaning: it sees a batch of single tokens.
    const TokenLayout token_axes(layout.begin(), layout.begin() + token_rank);
    Node copy = node;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == kNoValue) continue;
      if (std::ranges::count(use->operands, i) != 0) {
        copy.inputs[i] = Operand(node.inputs[i], token_axes, static_cast<int>(layout.size()),
                                 packed_.IsAttended(node.inputs[position]));
        if (copy.inputs[i] == kNoValue) return false;
      } else if (packed_.IsOnlyPacked(node.inputs[i])) {
        return false;
      }
    }
    const auto has_fixed_features = [&](ValueId id) {
      const ValueInfo& info = facts_.of(id);
      const SymbolicShape features = info.shape().Slice(token_rank);
      return id == kNoValue ||
             (info.rank() >= token_rank && features.IsStatic() && features.count() != 0);
    };
    if (!std::ranges::all_of(node.outputs, has_fixed_features)) return false;
    for (ValueId& id : copy.outputs) {
      if (id == kNoValue) continue;
      const DDim features = facts_.of(id).shape().Slice(token_rank).numbers();
      const ValueId source = std::exchange(id, packed_.AddValueLike(id));
      packed_.Set(source,
                  {WithFeatures(token_axes, features), id, Row(token_rank, features), source});
    }
    packed_.Keep(std::move(copy));
    ++packed_nodes_;
    return true;
  }

  static DDim Row(int token_rank, const DDim& features) {
    DDim row = DDim::Filled(token_rank - 1, 1);
    row.Append(features);
    return row;
  }

  // What a token-wise node of `rank` axes reads in place of `id`; kNoValue if it does not line up.
  ValueId Operand(ValueId id, const TokenLayout& token_axes, int rank, bool attended) {
    const auto token_rank = static_cast<int>(token_axes.size());
    if (Tokens* tokens = packed_.Find(id)) {
      const std::optional<DDim> features = FeatureSizes(tokens->layout);
      const bool lines_up = features && features->rank() == rank - token_rank &&
                            tokens->layout == WithFeatures(token_axes, *features);
      return lines_up ? packed_.Shaped(*tokens, Row(token_rank, *features)) : kNoValue;
    }
    const ValueInfo& info = facts_.of(id);
    if (!info.dims || info.rank() > rank) return kNoValue;
    SymbolicShape dims = DDim::Filled(rank - info.rank(), 1);
    dims.Append(*info.dims);
    if (dims.count(0, token_rank) == 1) return id;
    if (token_axes != packed_.Batch({}) || !dims.Slice(2).IsStatic() ||
        !Stretches(dims, attentions_.HasKnownInputs(id, attended))) {
      return kNoValue;
    }
    if (info.rank() < rank) id = packed_.Add("unsqueeze", {id, packed_.AddInts({0})}, id);
    Tokens tokens = packed_.Pack(id, dims.Slice(2).numbers());
    return packed_.Shaped(tokens, Row(token_rank, tokens.row));
  }

  // Whether the first two of `dims` can be broadcast to the batch and the length, and are sure to
  // leave them as they are.
  bool Stretches(const SymbolicShape& dims, bool has_known_inputs) const {
    const SymbolicShape batch = facts_.of(packed_.entry()).shape();
    const auto fits = [&](size_t axis) {
      if (batch[axis].number_or(0) > 1) return dims[axis] == 1 || MayEqual(dims[axis], batch[axis]);
      return dims[axis] == 1 || (has_known_inputs && dims[axis] == batch[axis]);
    };
    return fits(0) && fits(1);
  }

  // An elementwise node on tensors whose axes are out of order, as they are round an attention.
  bool WorkOnElements(const Node& node, const TokenLayout& layout) {
    if (node.outputs.size() != 1) return false;
    Node copy = node;
    std::optional<DDim> row;
    for (ValueId& id : copy.inputs) {
      if (Tokens* tokens = packed_.Find(id); tokens != nullptr && tokens->layout == layout) {
        if (!row) row = tokens->row;
        id = packed_.Shaped(*tokens, *row);
      } else if (id != kNoValue && (!facts_.IsOneNumber(id) || facts_.of(id).rank() > 1)) {
        return false;
      }
    }
    copy.outputs[0] = packed_.AddValueLike(node.outputs[0]);
    packed_.Set(node.outputs[0], {layout, copy.outputs[0], row.value_or(DDim()), node.outputs[0]});
    packed_.Keep(std::move(copy));
    ++packed_nodes_;
    return true;
  }

  const Facts& facts_;
  MaskInput mask_;
  PackedGraph packed_;
  PackedAttentions attentions_{facts_, mask_, packed_};
  std::set<int64_t> read_;
  bool weighs_ = false;
  int packed_nodes_ = 0;
  std::string shown_by_;
};

bool HasComputedMask(const Graph& graph, const Node& node) {
  const ValueId mask = node.input(kMaskPosition);
  return node.op == "attention" && mask != kNoValue && graph.constant(mask) == nullptr;
}

const Node* FirstMaskedAttention(const Facts& facts) {
  const Graph& graph = facts.graph();
  const auto found = std::ranges::find_if(graph.nodes(), [&](const Node& node) {
    return HasComputedMask(graph, node) && facts.DependsOnInputs(node.inputs[kMaskPosition]);
  });
  return found != graph.nodes().end() ? &*found : nullptr;
}

// For a model that seems to take a mask, but has no attention node with one.
std::string UnfusedAttention(const Graph& graph) {
  const auto is_batch = [&](ValueId id) {
    return graph.value(id).dims.value_or(DDim()).rank() == 2;
  };
  const auto is_scores = [&](const Node& node) {
    return node.op == "softmax" && graph.value(node.inputs[0]).dims.value_or(DDim()).rank() > 2;
  };
  const auto softmax = std::ranges::find_if(graph.nodes(), is_scores);
  if (std::ranges::count_if(graph.inputs(), is_batch) < 2 || softmax == graph.nodes().end())
    return "";
  return StrCat("padding is computed: ", ToString(*softmax), " is not recognised as attention");
}

PaddingReport PackTokens(Graph& graph, PaddingPolicy policy, const Limits& limits) {
  PaddingReport report;
  if (std::ranges::none_of(graph.nodes(),
                           [&](const Node& node) { return HasComputedMask(graph, node); })) {
    report.text = UnfusedAttention(graph);
    return report;
  }
  const Facts facts(graph);
  const Node* attention = FirstMaskedAttention(facts);
  if (attention == nullptr) return report;
  try {
    Packer packer(facts, *attention);
    report = packer.Signature();
    LITE_SUPPORTS(policy == PaddingPolicy::kSkip || !packer.attentions().HoldMoreMasks(),
                  "the masks of all layers would be in memory at once; skip_padding leaves it out "
                  "all the same");
    LITE_SUPPORTS(policy == PaddingPolicy::kSkip || packer.shown_by().empty(), packer.shown_by(),
                  "; skip_padding leaves it out all the same");
    LITE_SUPPORTS(policy != PaddingPolicy::kCompute,
                  "the whole run is to be planned ahead; skip_padding leaves it out all the same");
    const std::string summary = packer.Summary();
    graph = packer.Finish(limits);
    report.text = "padding is left out: " + summary;
  } catch (const Error& obstacle) {
    report.text = StrCat("padding is computed: ", obstacle.what());
  }
  return report;
}

[[maybe_unused]] const bool padding_registered =
    std::bool_constant<OARLOCK_KEEPS_PADDING>::value && RegisterPaddingRewrite(PackTokens);

}  // namespace
}  // namespace lite::passes::padding
