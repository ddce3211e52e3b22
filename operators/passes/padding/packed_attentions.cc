#include "operators/passes/padding/packed_attentions.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "operators/attention.h"
#include "operators/gather.h"
#include "operators/kv_cache.h"
#include "operators/passes/padding/score_bound.h"
#include "operators/tokens.h"

namespace lite::passes::padding {
namespace {

// exp(-x) is 0 in float32 from here on.
constexpr double kNoWeight = 110;

AttentionParam ParamOf(const Node& node) { return Editor::Param<AttentionParam>(node); }

bool IsMadeForEachQuery(const Facts& facts, ValueId mask) {
  const Node* node = facts.Producer(mask);
  if (node == nullptr) return false;
  if (Editor::FindParam<PaddingBiasParam>(node)) return facts.of(node->inputs[1]).rank() > 2;
  return facts.of(mask).size(-2) != 1;
}

}  // namespace

// [batch, heads, length, size], or the same without the heads.
TokenLayout PackedAttentions::HeadLayout(int64_t count, int64_t size, size_t rank) const {
  TokenLayout layout = Transposed(packed_.Batch({count, size}), {0, 2, 1, 3});
  if (rank == 3) layout.erase(layout.begin() + 1);
  return layout;
}

PackedAttentions::Heads PackedAttentions::HeadsOf(const Node& node, size_t position, int64_t heads,
                                                  const Ints& perm, bool swapped) {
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

// Only the first attention's mask may add rows, and only to a batch that is not fixed.
bool PackedAttentions::KeepsRows(const Node& attention) const {
  const ValueId mask = attention.inputs[kMaskPosition];
  const SymbolicSize rows = facts_.of(packed_.entry()).size(0);
  const ValueInfo& info = facts_.of(mask);
  if (rows.number_or(0) > 1 || (info.dims && (info.rank() < 3 || info.size(0) == 1))) return true;
  if (!attentions_.empty())
    return packed_.IsAttended(attention.inputs[0]) && HasKnownInputs(mask, true);
  return rows != 1 || facts_.of(mask_.id()).size(0) == 1 || HasKnownInputs(mask, false);
}

void PackedAttentions::Add(const Node& node) {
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
  LITE_SUPPORTS(!packed_.IsOnlyPacked(mask), "the mask of ", ToString(node),
                " is computed from tokens");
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
  if (attentions_.empty()) packed_.StartAttending(node, mask);
  LITE_SUPPORTS(KeepsRows(node), "the mask of ", ToString(node),
                " may have more rows than the batch");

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
}

// What the attention is seen to add to the score of a key whose mark is 0.
std::optional<double> PackedAttentions::BiasOfPadding(const Node& attention) const {
  const ValueId mask = attention.inputs[kMaskPosition];
  if (facts_.of(mask).precision == PRECISION(kBool)) {
    return mask_.Forecast(mask) == 0 ? std::optional(ParamOf(attention).masked_score)
                                     : std::nullopt;
  }
  return mask_.inverted() ? std::nullopt : mask_.Forecast(mask);
}

double PackedAttentions::HeadBound(const Heads& heads, int64_t head) {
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
double PackedAttentions::MarginOf(const PackedAttention& attention) {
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

bool PackedAttentions::HoldMoreMasks() const {
  std::map<ValueId, int> readers;
  for (const PackedAttention& attention : attentions_) {
    const ValueId mask = attention.node->inputs[kMaskPosition];
    if (IsMadeForEachQuery(facts_, mask)) ++readers[mask];
  }
  return std::ranges::count_if(readers, [](const auto& mask) { return mask.second == 1; }) > 1;
}

bool PackedAttentions::HasKnownInputs(ValueId id, bool attended) const {
  const std::vector<bool> own = facts_.SourcesOf(id);
  const std::vector<bool> of_entry = facts_.SourcesOf(packed_.entry());
  const std::vector<bool> of_mask =
      facts_.SourcesOf(attended ? attentions_[0].node->inputs[kMaskPosition] : kNoValue);
  return std::ranges::all_of(facts_.graph().inputs(), [&](ValueId input) {
    return !own[input] || of_entry[input] || of_mask[input];
  });
}

double PackedAttentions::Margin() {
  double margin = 0;
  for (const PackedAttention& attention : attentions_)
    margin = std::max(margin, MarginOf(attention));
  return margin;
}

float PackedAttentions::MaskedScore() const {
  float score = -INFINITY;
  for (const PackedAttention& attention : attentions_) {
    score = std::max(score, ParamOf(*attention.node).masked_score);
  }
  return score;
}

bool PackedAttentions::HideZeros() const {
  constexpr double kHiding = -1000;
  return std::ranges::all_of(attentions_, [&](const PackedAttention& attention) {
    return BiasOfPadding(*attention.node).value_or(0) <= kHiding;
  });
}

}  // namespace lite::passes::padding
