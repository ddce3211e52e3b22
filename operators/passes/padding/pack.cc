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
#include <cmath>
#include <set>
#include <string>
#include <utility>

#include "lite/graph/padding.h"
#include "operators/attention.h"
#include "operators/gather.h"
#include "operators/passes/padding/mask_input.h"
#include "operators/passes/padding/packed_graph.h"
#include "operators/passes/padding/score_bound.h"
#include "operators/passes/padding/token_wise.h"
#include "operators/tokens.h"
#include "operators/transpose.h"

namespace lite::passes::padding {
namespace {

// exp(-x) is 0 in float32 from here on.
constexpr double kNoWeight = 110;
// The arithmetic that bounding all scores may take: a few seconds, and twice what BERT-large needs.
constexpr double kBoundWork = 4e9;
constexpr size_t kMaskPosition = 3;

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
  return entry;
}

// One operand of an attention, as a row of heads for each token.
struct Heads {
  ValueId source = kNoValue;
  int64_t count = 0;
  int64_t size = 0;
};

struct PackedAttention {
  const Node* node;
  Heads q;
  Heads k;
  double scale;
};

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
      if (!IsOnlyPacked(outputs[i].value)) continue;
      LITE_SUPPORTS(packed_.IsBatch(*packed_.Find(outputs[i].value)), "output \"", outputs[i].name,
                    "\" does not have the batch and the length as its first axes");
      packed_.UnpackOutput(i);
      shown_by_ = StrCat("output \"", outputs[i].name, "\" shows it");
    }
  }

  // Why leaving the padding out would change an output; empty if it would not.
  const std::string& shown_by() const { return shown_by_; }

  // What it takes to give the model sequences, if its mask is seen to hide a 0.
  PaddingReport Signature() const {
    constexpr double kHiding = -1000;
    const Graph& graph = facts_.graph();
    const ValueInfo& marks = facts_.of(mask_.id());
    const ValueInfo& entry = facts_.of(packed_.entry());
    const auto hides = [&](const PackedAttention& a) {
      return BiasOfPadding(*a.node).value_or(0) <= kHiding;
    };
    PaddingReport report;
    if (marks.rank() != 2 || marks.precision == PRECISION(kAny) || entry.size(1).is_number() ||
        !std::ranges::all_of(attentions_, hides)) {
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
    float masked_score = -INFINITY;
    double margin = 0;
    for (const PackedAttention& attention : attentions_) {
      masked_score = std::max(masked_score, ParamOf(*attention.node).masked_score);
      margin = std::max(margin, MarginOf(attention));
    }
    inputs.insert(inputs.end(), masks_.begin(), masks_.end());
    return packed_.Finish(inputs,
                          {{"margin", margin},
                           {"masked_score", masked_score},
                           {"inverted", mask_.inverted()},
                           {"whole_empty_rows", weighs_},
                           {"read", Ints(read_.begin(), read_.end())}},
                          limits);
  }

 private:
  static AttentionParam ParamOf(const Node& node) { return Editor::Param<AttentionParam>(node); }

  void PackEntry() {
    const ValueId entry = packed_.entry();
    packed_.Set(entry, packed_.Pack(entry, {facts_.of(entry).size(2).number()}));
  }

  bool IsOnlyPacked(ValueId id) {
    const Tokens* tokens = packed_.Find(id);
    return tokens != nullptr && !tokens->has_padded;
  }

  void Visit(const Node& node) {
    const auto is_packed = [&](ValueId id) { return packed_.Find(id) != nullptr; };
    const auto first = std::ranges::find_if(node.inputs, is_packed);
    if (first == node.inputs.end()) return packed_.Keep(node);
    const bool needs_packed =
        std::ranges::any_of(node.inputs, [&](ValueId id) { return IsOnlyPacked(id); });
    if (node.op == "shape" && needs_packed) {
      return packed_.KeepShape(node, packed_.Find(*first)->layout);
    }
    if (Move(node) || (needs_packed && ReadBlindly(node))) return;
    if (node.op == "attention") return Attend(node);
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
    if (moved.has_padded) packed_.Keep(node);
    packed_.Set(node.outputs[0], std::move(moved));
    return true;
  }

  bool ReadBlindly(const Node& node) {
    std::vector<std::pair<ValueId, Blind>> readings;
    Node copy = node;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!IsOnlyPacked(node.inputs[i])) continue;
      const std::optional<Blind> blind = AsBlind(facts_, mask_, node, i);
      if (!blind || !packed_.IsBatch(*packed_.Find(node.inputs[i]))) return false;
      const ValueInfo& entry = facts_.of(packed_.entry());
      const ValueInfo& own = facts_.of(node.inputs[i]);
      if (InputSlot(node, i).data_unused && own.precision == entry.precision &&
          own.dims == entry.dims) {
        copy.inputs[i] = packed_.entry();  // So that a mask does not wait for the layers.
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
        copy.inputs[i] = Operand(node.inputs[i], token_axes, static_cast<int>(layout.size()));
        if (copy.inputs[i] == kNoValue) return false;
      } else if (IsOnlyPacked(node.inputs[i])) {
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
  ValueId Operand(ValueId id, const TokenLayout& token_axes, int rank) {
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
        !Stretches(dims, facts_.of(packed_.entry()).shape())) {
      return kNoValue;
    }
    if (info.rank() < rank) id = packed_.Add("unsqueeze", {id, packed_.AddInts({0})}, id);
    Tokens tokens = packed_.Pack(id, dims.Slice(2).numbers());
    return packed_.Shaped(tokens, Row(token_rank, tokens.row));
  }

  // Whether the first two of `dims` can be broadcast to those of `batch`, and leave them as they
  // are.
  static bool Stretches(const SymbolicShape& dims, const SymbolicShape& batch) {
    const auto fits = [&](size_t axis) {
      return dims[axis] == 1 || (batch[axis] != 1 && MayEqual(dims[axis], batch[axis]));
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

  // [batch, heads, length, size], or the same without the heads.
  TokenLayout HeadLayout(int64_t count, int64_t size, size_t rank) const {
    TokenLayout layout = Transposed(packed_.Batch({count, size}), {0, 2, 1, 3});
    if (rank == 3) layout.erase(layout.begin() + 1);
    return layout;
  }

  Heads HeadsOf(const Node& node, size_t position, int64_t heads, const Ints& perm, bool swapped) {
    const auto ensure = [&](bool fits) {
      LITE_SUPPORTS(fits, ToString(node), " does not attend from the tokens to the same tokens");
    };
    const Tokens* tokens = packed_.Find(node.inputs[position]);
    ensure(tokens != nullptr);
    const int64_t width = tokens->row.production();
    TokenLayout layout = tokens->layout;
    if (heads > 0 && layout.size() == 3) {
      ensure(layout == packed_.Batch({width}) && width % heads == 0);
      layout = HeadLayout(heads, width / heads, 4);
    }
    layout = Transposed(layout, perm);
    ensure(layout.size() == 3 || layout.size() == 4);
    if (swapped) std::swap(layout.back(), layout[layout.size() - 2]);
    const int64_t size = layout.back().empty() ? 1 : layout.back()[0].size.number_or(0);
    ensure(size > 0 && layout == HeadLayout(width / size, size, layout.size()) &&
           (layout.size() == 4 || size == width));
    return {tokens->source, width / size, size};
  }

  void Attend(const Node& node) {
    const AttentionParam p = ParamOf(node);
    ValueId mask = node.input(kMaskPosition);
    LITE_SUPPORTS(mask != kNoValue, ToString(node), " has no mask");
    const ValueInfo& mask_info = facts_.of(mask);
    Node plain;
    plain.op = node.op;
    const auto is_known = [&](const Attributes::Entry& attribute) {
      return IsOneOf(attribute.name,
                     {"scale", "scale_by_size", "heads", "kv_heads", "q_perm", "k_perm", "v_perm",
                      "out_perm", "transposed_k", "nan_to_zero", "hidden_to_zero", "masked_score",
                      "scores_stage", "last_query_sees_all", "short_mask"}) ||
             ToString(attribute.value) == ToString(Editor::Attr(plain, attribute.name));
    };
    LITE_SUPPORTS(!IsOnlyPacked(mask), "the mask of ", ToString(node), " is computed from tokens");
    LITE_SUPPORTS(
        node.inputs.size() == kMaskPosition + 1 && node.outputs.size() == 1 &&
            std::ranges::all_of(node.attributes, is_known) &&
            facts_.of(node.inputs[0]).precision == PRECISION(kFloat) &&
            facts_.of(node.inputs[1]).precision == PRECISION(kFloat) &&
            (mask_info.precision == PRECISION(kFloat) || mask_info.precision == PRECISION(kBool)),
        ToString(node), " has a type or an option that packed attention lacks");
    const int64_t kv_heads = p.kv_heads > 0 ? p.kv_heads : p.heads;
    const Heads q = HeadsOf(node, 0, p.heads, p.q_perm, false);
    const Heads k = HeadsOf(node, 1, kv_heads, p.k_perm, p.transposed_k);
    const Heads v = HeadsOf(node, 2, kv_heads, p.v_perm, false);
    const size_t rank = packed_.Find(node.inputs[0])->layout.size();
    const bool has_heads = rank == 4 || p.heads > 0;
    const auto has_rank = [&](size_t position) {
      return (packed_.Find(node.inputs[position])->layout.size() == 4 || p.heads > 0) == has_heads;
    };
    LITE_SUPPORTS(q.size == k.size && k.count == v.count && q.count % k.count == 0 && has_rank(1) &&
                      has_rank(2) && mask_info.rank() <= (has_heads ? 4 : 3) &&
                      (has_heads || mask_info.dims),
                  "the operands of ", ToString(node), " do not line up");
    if (p.short_mask) {
      LITE_SUPPORTS(mask_info.rank() > 0 && p.masked_score == -INFINITY, "the mask of ",
                    ToString(node), " may not cover all keys");
      mask = packed_.Lengthened(mask);
    }
    if (!has_heads && mask_info.rank() == 3) {
      mask = packed_.Add("unsqueeze", {mask, packed_.AddInts({1})}, mask);
    }

    const double scale = p.scale / (p.scale_by_size ? std::sqrt(static_cast<double>(q.size)) : 1);
    const ValueId out = packed_.AddValueLike(node.outputs[0]);
    const auto rows = [&](size_t position) { return packed_.Find(node.inputs[position])->packed; };
    packed_.Keep({"sequence_attention",
                  node.name,
                  {rows(0), rows(1), rows(2), mask, packed_.places(), packed_.entry()},
                  {out},
                  {{"heads", q.count},
                   {"kv_heads", k.count},
                   {"scale", scale},
                   {"masked_score", p.masked_score},
                   {"nan_to_zero", p.nan_to_zero},
                   {"hidden_to_zero", p.hidden_to_zero}},
                  node.fused});
    const DDim row{q.count * v.size};
    const TokenLayout layout = rank == 3 && has_heads
                                   ? packed_.Batch(row)
                                   : Transposed(HeadLayout(q.count, v.size, rank), p.out_perm);
    packed_.Set(node.outputs[0], {layout, out, row, node.outputs[0]});
    masks_.insert(mask);
    attentions_.push_back({&node, q, k, scale});
    ++packed_nodes_;
  }

  // What the attention is seen to add to the score of a key whose mark is 0.
  std::optional<double> BiasOfPadding(const Node& attention) const {
    const ValueId mask = attention.inputs[kMaskPosition];
    if (facts_.of(mask).precision == PRECISION(kBool)) {
      return mask_.Forecast(mask) == 0 ? std::optional(ParamOf(attention).masked_score)
                                       : std::nullopt;
    }
    return mask_.inverted() ? std::nullopt : mask_.Forecast(mask);
  }

  double HeadBound(const Heads& heads, int64_t head) {
    ValueId source = heads.source;
    int64_t first = head * heads.size;
    // One of Q, K and V out of a tensor [batch, length, 3, ...].
    const Node* node = facts_.Producer(source);
    if (node != nullptr && node->op == "gather" && packed_.Find(node->inputs[0]) != nullptr &&
        Editor::Param<GatherParam>(*node).axis == TokenRank(packed_.Find(source)->layout) &&
        facts_.Number(node->inputs[1]) >= 0) {
      first += facts_.graph().constant(node->inputs[1])->IntAt(0) * heads.count * heads.size;
      source = packed_.Find(node->inputs[0])->source;
    }
    const bool is_rows = facts_.of(source).size(-1) == packed_.Find(source)->row.production();
    return is_rows ? LengthBound(facts_, source, first, heads.size, work_left_) : INFINITY;
  }

  // How far below another's a key's bias has to be for it to get no weight, whatever the scores.
  double MarginOf(const PackedAttention& attention) {
    const double any_score = FindTokensParam().margin;
    const std::optional<double> bias = BiasOfPadding(*attention.node);
    if (bias && *bias < -2 * any_score) return any_score;
    double score = 0;
    for (int64_t head = 0; head < attention.q.count && std::isfinite(score); ++head) {
      const int64_t shared = head / (attention.q.count / attention.k.count);
      const double bound = HeadBound(attention.q, head) * HeadBound(attention.k, shared);
      score = std::isnan(bound) ? INFINITY : std::max(score, bound * std::abs(attention.scale));
    }
    const double margin = std::min(2 * score + kNoWeight, any_score);
    LITE_SUPPORTS(!bias || *bias < -(margin + FindTokensParam::kInView), "the mask of ",
                  ToString(*attention.node), " is ", bias.value_or(0),
                  " there, and the weights do not rule out scores that outweigh it");
    return margin;
  }

  const Facts& facts_;
  MaskInput mask_;
  PackedGraph packed_;
  std::vector<PackedAttention> attentions_;
  std::set<ValueId> masks_;
  std::set<int64_t> read_;
  double work_left_ = kBoundWork;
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
