#include "lite/generate/prompt_reading.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "lite/graph/editor.h"
#include "operators/attention.h"
#include "operators/softmax.h"

namespace lite::generate {
namespace {

constexpr size_t kMaskPosition = 3;  // Among the inputs of attention.
// A mask this low hides a key. Old models use -10000, and may add a bias to that.
constexpr double kHides = -9000;

// What a value depends on. Each kind takes in those before it.
enum class Dependence : uint8_t {
  kNothing,
  kLengths,  // How many tokens there are, in this step or in all.
  kTokens,   // It has a part for each token, which later tokens do not change.
};

bool IsOneOf(const Node& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, node.op) != 0;
}

bool WorksOnLastAxis(const Graph& graph, const Node& node) {
  const int64_t axis = Editor::Attr(node, "axis").AsInt();
  const auto& dims = graph.value(node.inputs[0]).dims;
  return axis == -1 || (dims && axis == dims->rank() - 1);
}

// Whether this input may depend on the tokens, and the result still does on no later ones.
bool TakesTokens(const Graph& graph, const Node& node, size_t position) {
  if (node.op == "attention") {
    const auto p = Editor::Param<operators::AttentionParam>(node);
    return p.causal && position != kMaskPosition;
  }
  if (IsOneOf(node, {"layer_norm", "rms_norm", "split"})) return WorksOnLastAxis(graph, node);
  if (node.op == "matmul") return position != 1 && Editor::Attr(node, "transpose_x").AsInt() == 0;
  if (node.op == "gather") return position == 1;
  return Editor::OpOf(node).elementwise ||
         IsOneOf(node, {"cache_append", "cache_span", "cast", "identity", "low_bit_gather",
                        "low_bit_matmul", "reshape", "rotary_embedding"});
}

// Whether this input only says where the tokens stand, or how many there are.
bool TakesLengths(const Node& node, size_t position) {
  return (node.op == "attention" && position > kMaskPosition) ||
         (node.op == "cache_append" && position >= 2) ||
         (node.op == "rotary_embedding" && position == 4) ||
         (node.op == "cache_span" && position == 0) || (node.op == "reshape" && position == 1);
}

}  // namespace

bool MayReadInPieces(const Graph& graph, std::span<const Role> roles) {
  using enum Dependence;
  std::vector<Dependence> of(graph.values().size(), kNothing);
  for (size_t i = 0; i < roles.size(); ++i) {
    const bool by_token =
        roles[i] == Role::kTokens || roles[i] == Role::kPositions || roles[i] == Role::kState;
    of[graph.inputs()[i]] = by_token ? kTokens : roles[i] == Role::kGiven ? kNothing : kLengths;
  }
  for (const Node& node : graph.nodes()) {
    Dependence result = kNothing;
    bool by_token = true;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Dependence input = node.inputs[i] == kNoValue ? kNothing : of[node.inputs[i]];
      result = std::max(result, input);
      if (input == kTokens) by_token &= TakesTokens(graph, node, i);
      if (input == kLengths) by_token &= TakesLengths(node, i);
    }
    if (node.op == "shape") result = std::min(result, kLengths);
    if (result == kTokens && !by_token) return false;
    for (const ValueId id : node.outputs) {
      if (id != kNoValue) of[id] = result;
    }
  }
  return true;
}

bool IsPlainMask(const Graph& graph, ValueId mask) {
  const auto is_float = [&](ValueId id) {
    return (SetOf(graph.value(id).precision) & (kFloatTypes | SetOf(PRECISION(kFP16)))) != 0;
  };
  const bool added = is_float(mask);
  std::vector<bool> holds_mask(graph.values().size());
  holds_mask[mask] = true;
  for (const Node& node : graph.nodes()) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == kNoValue || !holds_mask[node.inputs[i]]) continue;
      const bool applies = node.op == "attention" ? i == kMaskPosition
                           : added                ? node.op == "softmax"
                                                  : node.op == "padding_bias";
      if (applies || node.op == "shape") continue;
      const bool passes_on =
          node.op == "cast" ? is_float(node.outputs[0]) == added
          : node.op == "add"
              ? added
              : i == 0 && IsOneOf(node, {"expand", "identity", "reshape", "slice", "unsqueeze"});
      if (!passes_on) return false;
      holds_mask[node.outputs[0]] = true;
    }
  }
  return true;
}

void CausalityCheck::Before(const Event& event) {
  if (event.op.info().name != "attention") return;
  const auto& p = event.op.param<operators::AttentionParam>();
  if (p.queries != 2 || p.keys != keys_ || p.causal || p.right_window == 0) return;
  if (p.Mask == nullptr || p.mask_keys != keys_) {
    causal_ = false;
    return;
  }
  const Tensor mask = p.Mask->Clone();
  const bool selects = mask.precision() == PRECISION(kBool);
  for (int64_t b = 0; b < p.batch.production(); ++b) {
    const double last = mask.RealAt(p.Offset(p.mask, b) + (keys_ - 1) * p.mask.column_stride);
    causal_ &= selects ? last == 0 && p.masked_score <= kHides : last <= kHides;
  }
}

// Attention that no pass has recognised shows in the weights that its softmax gives.
void CausalityCheck::After(const Event& event) {
  if (event.op.info().name != "softmax") return;
  const Tensor& out = *event.op.param<operators::SoftmaxParam>().Out;
  if (out.rank() < 3 || out.dims().back() != keys_ || out.dims()[out.rank() - 2] != 2) return;
  const Tensor weights = out.Clone();
  for (int64_t i = keys_ - 1; i < weights.numel(); i += 2 * keys_) {
    causal_ &= weights.RealAt(i) < 1e-20;
  }
}

}  // namespace lite::generate
