#include "operators/passes/last_bits.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "lite/core/registry.h"
#include "operators/cast.h"
#include "operators/passes/match.h"

namespace lite::passes {
namespace {

// Taking this much from a number of its own size leaves an error of 1e-4 in a result near 1.
constexpr double kLargeOffset = 1000;

// The values of a binary node's constant operand, if it has one.
std::span<const float> ConstantOperand(const Editor& editor, const Node& node) {
  for (const ValueId id : node.inputs) {
    if (const Tensor* tensor = FloatConstant(editor, id)) return tensor->values<float>();
  }
  return {};
}

// The largest constant that the node adds or subtracts.
double OffsetOf(const Editor& editor, const Node& node) {
  if (const std::optional<Activation> line = LinearOf(&node)) return std::abs(line->shift);
  if (node.op != "add" && node.op != "sub") return 0;
  float largest = 0;
  for (const float c : ConstantOperand(editor, node)) {
    if (std::isfinite(c)) largest = std::max(largest, std::abs(c));
  }
  return largest;
}

// The largest constant by which the node multiplies.
double GainOf(const Editor& editor, const Node& node) {
  if (const std::optional<Activation> line = LinearOf(&node)) return std::abs(line->scale);
  if (node.op != "mul" && node.op != "div") return 0;
  float largest = 0;
  for (const float c : ConstantOperand(editor, node)) {
    largest = std::max(largest, std::abs(node.op == "div" ? 1 / c : c));
  }
  return largest;
}

// Whether the node can make a zero out of positive numbers.
bool Subtracts(const Editor& editor, const Node& node) {
  if (const std::optional<Activation> line = LinearOf(&node)) return line->scale * line->shift < 0;
  const auto is_negative = [](float c) { return c < 0; };
  return node.op == "sub" ||
         (node.op == "add" && std::ranges::any_of(ConstantOperand(editor, node), is_negative));
}

// The huge numbers that are added before a softmax hide values, and do not centre them.
bool MasksScores(const Editor& editor, const Node& node) {
  const std::span<const Editor::Use> uses = editor.Uses(node.outputs[0]);
  return node.op == "add" && uses.size() == 1 && uses[0].node->op == "softmax";
}

// Whether what is left after a subtraction, which may be only rounding error, is blown up.
bool MagnifiesDifference(const Editor& editor, const Node& node, size_t position) {
  if (OffsetOf(editor, node) > kLargeOffset) return !MasksScores(editor, node);
  const Node* source = editor.Producer(node.inputs[position]);
  if (source == nullptr) return false;
  if (position == Editor::OpOf(node).singular_input) return Subtracts(editor, *source);
  const double gain = GainOf(editor, node);
  return gain > 1 && gain * OffsetOf(editor, *source) > kLargeOffset;
}

// Dynamic quantisation compares a tensor's range with zero, and then rounds the tensor anyway.
bool MeasuresForQuantize(const Editor& editor, const Node& node) {
  constexpr size_t kMaxReaders = 16;
  const std::span<const Editor::Use> uses = editor.Uses(node.input(0));
  const auto quantizes = [](const Editor::Use& use) { return use.node->op == "quantize"; };
  return IsOneOf(node.op, {"reduce_min", "reduce_max"}) && uses.size() <= kMaxReaders &&
         std::ranges::any_of(uses, quantizes);
}

bool CastsToWholeNumbers(const Editor& editor, const Node& node) {
  if (node.op != "cast") return false;
  const PrecisionType to = node.input(1) != kNoValue ? editor.facts(node.inputs[1]).precision
                                                     : Editor::Param<CastParam>(node).to;
  // A narrow real, such as float16, moves by no more than its own last bit.
  return (SetOf(to) & kFloatTypes) == 0 && ElementTypeOf(to).wider == PRECISION(kAny);
}

bool HasSubgraph(const Node& node) {
  return std::ranges::any_of(node.attributes, [](const Attributes::Entry& attribute) {
    return attribute.value.kind() == Attribute::Kind::kGraph;
  });
}

LastBits UseOfLastBits(const Editor& editor, const Node& node, size_t position) {
  const OpInfo& op = Editor::OpOf(node);
  if (SlotAt(registry::FieldsOf(op).inputs(), position).data_unused) return LastBits::kIgnored;
  if (position >= op.discontinuous_from || (position == 0 && CastsToWholeNumbers(editor, node)) ||
      HasSubgraph(node) || MagnifiesDifference(editor, node, position)) {
    return LastBits::kMagnified;
  }
  return op.inexact || IsTrainedLayer(editor, node) || MeasuresForQuantize(editor, node)
             ? LastBits::kIgnored
             : LastBits::kPassedOn;
}

}  // namespace

bool LastBitsMatter(const Editor& editor, ValueId id) {
  return editor.LastBitsMatter(id, UseOfLastBits);
}

bool IsTrainedLayer(const Editor& editor, const Node& node) {
  if (!IsProduct(node)) return false;
  if (editor.Producer(node.inputs[1], "dequantize") != nullptr) return true;
  const Tensor* weights = FloatConstant(editor, node.inputs[1]);
  if (weights == nullptr) return false;
  const auto has_fine_values = [](const Tensor& some) {
    return std::ranges::any_of(some.values<float>(),
                               [](float w) { return w * 256 != std::rint(w * 256); });
  };
  // The first few mostly tell, and the rest may then stay in their file.
  Tensor first = *weights;
  first.Resize({std::min<int64_t>(weights->numel(), 4096)});
  return has_fine_values(first) || has_fine_values(*weights);
}

}  // namespace lite::passes
