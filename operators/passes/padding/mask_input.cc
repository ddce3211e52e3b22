#include "operators/passes/padding/mask_input.h"

#include <algorithm>

#include "operators/checks.h"
#include "operators/kv_cache.h"

namespace lite::passes::padding {
namespace {

bool CanMarkTokens(const Facts& facts, ValueId input) {
  const SymbolicShape dims = facts.of(input).shape();
  const auto looks_up = [&](const Node* node) {
    return node->op == "gather" && node->input(1) == input;
  };
  return dims.rank() >= 2 && dims.count(1, dims.size() - 1) == 1 &&
         std::ranges::none_of(facts.Readers(input), looks_up);
}

std::optional<double> Combine(std::string_view op, double x, double y) {
  if (op == "add") return x + y;
  if (op == "sub") return x - y;
  if (op == "mul") return x * y;
  if (op == "equal") return x == y;
  if (op == "less") return x < y;
  if (op == "greater") return x > y;
  return std::nullopt;
}

}  // namespace

MaskInput::MaskInput(const Facts& facts, ValueId attention_mask)
    : facts_(facts), at_zero_(facts.graph().values().size()) {
  const std::vector<bool> sources = facts.SourcesOf(attention_mask);
  std::vector<ValueId> inputs = facts.graph().inputs();
  std::erase_if(inputs, [&](ValueId input) { return !sources[input]; });
  if (inputs.size() != 1 || !CanMarkTokens(facts, inputs[0])) return;
  id_ = inputs[0];
  at_zero_[id_] = 0;
  for (const Node& node : facts.graph().nodes()) {
    const auto is_marked = [&](ValueId id) { return Forecast(id).has_value(); };
    if (node.outputs.size() != 1 || std::ranges::none_of(node.inputs, is_marked)) continue;
    if (node.outputs[0] != kNoValue) at_zero_[node.outputs[0]] = Evaluate(node);
  }
  const bool selects = facts.of(attention_mask).precision == PRECISION(kBool);
  inverted_ = Forecast(attention_mask) == (selects ? 1 : 0);
}

std::optional<double> MaskInput::Forecast(ValueId id) const {
  return id == kNoValue ? std::nullopt : at_zero_[id];
}

std::optional<double> MaskInput::Evaluate(const Node& node) const {
  const auto operand = [&](size_t position) {
    const std::optional<double> marked = Forecast(node.input(position));
    return marked ? marked : facts_.Number(node.input(position));
  };
  const std::optional<double> x = operand(0);
  const std::optional<double> y = operand(1);
  const PrecisionType type = facts_.of(node.outputs[0]).precision;
  if (Editor::OpOf(node).view || IsOneOf(node.op, {"expand", "tile", "transpose", "slice", "gather",
                                                   "gather_nd", "reduce_sum"})) {
    return Forecast(node.inputs[0]);
  }
  if (const auto bias = Editor::FindParam<PaddingBiasParam>(&node); bias && y) {
    return *y > 0 ? 0 : bias->hidden;
  }
  if (node.op == "bit_and") return x && y ? std::min(*x, *y) : x ? x : y;
  if (node.op == "add" && (!x || !y)) return x ? x : y;
  if (!x) return std::nullopt;
  if (node.op == "where") return operand(*x != 0 ? 1 : 2);
  if (node.op == "bit_not" && type == PRECISION(kBool)) return *x == 0;
  if (node.op == "cast" && type == PRECISION(kBool)) return *x != 0;
  if (node.op == "cast") return IsReal(type) || *x == 0 || *x == 1 ? x : std::nullopt;
  if (const std::optional<Activation> act = ActivationOf(&node)) return (*act)(*x);
  return y ? Combine(node.op, *x, *y) : std::nullopt;
}

// Walks back to the input through nodes that keep each token in its place, and whose result for it
// is exact because all that they see is 0 or 1.
std::optional<double> MaskInput::AtPadding(ValueId id, int length_axis) const {
  if (id_ == kNoValue || inverted_ || facts_.of(id).rank() != 3) return std::nullopt;
  for (ValueId at = id; at != id_;) {
    const Node* node = facts_.Producer(at);
    if (node == nullptr || (Forecast(at) != 0 && Forecast(at) != 1)) return std::nullopt;
    const ValueInfo& from = facts_.of(node->input(0));
    const ValueInfo& to = facts_.of(at);
    const OpInfo& op = Editor::OpOf(*node);
    const bool adds_axis = op.view && from.rank() == 2 && to.rank() == 3 &&
                           to.size(3 - length_axis) == 1 &&
                           (to.size(0) == from.size(0) || to.size(length_axis) == from.size(1));
    const auto is_number = [&](ValueId other) { return facts_.Number(other).has_value(); };
    const bool maps = (op.elementwise || node->op == "cast") && node->op != "bit_and" &&
                      std::all_of(node->inputs.begin() + 1, node->inputs.end(), is_number);
    if (!adds_axis && !((maps || node->op == "expand") && from.rank() == to.rank())) {
      return std::nullopt;
    }
    at = node->inputs[0];
  }
  return facts_.of(id_).rank() == 2 ? Forecast(id) : std::nullopt;
}

}  // namespace lite::passes::padding
