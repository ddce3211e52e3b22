#include "lite/graph/last_bits.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>

#include "lite/graph/passes/match.h"

namespace lite {
namespace {

using passes::FloatConstant;
using passes::IsOneOf;

// Taking this much from a number of its own size leaves an error of 1e-4 in a result near 1.
constexpr double kLargeOffset = 1000;

// Whether the operator is a step function of that input, or has no value beyond some edge.
bool Jumps(std::string_view op, size_t position) {
  return IsOneOf(op, {"floor",    "ceil",          "round",
                      "sign",     "mod",           "fmod",
                      "bit_cast", "shrink",        "thresholded_relu",
                      "equal",    "less",          "less_equal",
                      "greater",  "greater_equal", "arg_max",
                      "arg_min",  "top_k",         "hardmax",
                      "unique",   "nonzero",       "non_max_suppression",
                      "one_hot",  "range",         "sequence_mask",
                      "acos",     "asin",          "acosh",
                      "atanh"}) ||
         (position > 0 &&
          IsOneOf(op, {"resize", "quantize", "grid_sample", "roi_align", "roi_pool", "pow"}));
}

// Whether the operator has a pole or an edge where that input is zero.
bool BreaksAtZero(std::string_view op, size_t position) {
  return IsOneOf(op, {"sqrt", "log", "reciprocal"}) || (op == "div" && position == 1);
}

// Whether the operator reads only shapes, or has no one right rounding.
bool Blurs(std::string_view op) {
  return op.starts_with("quantize") || op.starts_with("rnn_") ||
         IsOneOf(op, {"shape", "size", "erf", "softmax", "attention", "gru", "lstm"});
}

// The values of a binary node's constant operand, if it has one.
std::span<const float> ConstantOperand(const Editor& editor, const Node& node) {
  for (const ValueId id : node.inputs) {
    if (const Tensor* tensor = FloatConstant(editor, id)) return tensor->values<float>();
  }
  return {};
}

// The largest constant that the node adds or subtracts.
double OffsetOf(const Editor& editor, const Node& node) {
  if (node.op == "scale") return std::abs(node.attributes.GetFloat("shift", 0));
  if (node.op != "add" && node.op != "sub") return 0;
  float largest = 0;
  for (const float c : ConstantOperand(editor, node)) {
    if (std::isfinite(c)) largest = std::max(largest, std::abs(c));
  }
  return largest;
}

// The largest constant by which the node multiplies.
double GainOf(const Editor& editor, const Node& node) {
  if (node.op == "scale") return std::abs(node.attributes.GetFloat("scale", 1));
  if (node.op != "mul" && node.op != "div") return 0;
  float largest = 0;
  for (const float c : ConstantOperand(editor, node)) {
    largest = std::max(largest, std::abs(node.op == "div" ? 1 / c : c));
  }
  return largest;
}

// Whether the node can make a zero out of positive numbers.
bool Subtracts(const Editor& editor, const Node& node) {
  if (node.op == "scale") {
    return node.attributes.GetFloat("scale", 1) * node.attributes.GetFloat("shift", 0) < 0;
  }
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
  if (BreaksAtZero(node.op, position)) return Subtracts(editor, *source);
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
  const PrecisionType to = editor.facts(node.outputs[0]).precision;
  return to == PRECISION(kAny) || (SetOf(to) & kFloatTypes) == 0;
}

bool HasSubgraph(const Node& node) {
  return std::ranges::any_of(node.attributes, [](const Attributes::Entry& attribute) {
    return attribute.value.kind() == Attribute::Kind::kGraph;
  });
}

}  // namespace

LastBits UseOfLastBits(const Editor& editor, const Node& node, size_t position) {
  if (Jumps(node.op, position) || (position == 0 && CastsToWholeNumbers(editor, node)) ||
      HasSubgraph(node) || MagnifiesDifference(editor, node, position)) {
    return LastBits::kMagnified;
  }
  return Blurs(node.op) || IsTrainedLayer(editor, node) || MeasuresForQuantize(editor, node)
             ? LastBits::kIgnored
             : LastBits::kPassedOn;
}

bool IsTrainedLayer(const Editor& editor, const Node& node) {
  if (!passes::IsProduct(node)) return false;
  if (editor.Producer(node.inputs[1], "dequantize") != nullptr) return true;
  const Tensor* weights = FloatConstant(editor, node.inputs[1]);
  return weights != nullptr && std::ranges::any_of(weights->values<float>(), [](float w) {
           return w * 256 != std::rint(w * 256);
         });
}

}  // namespace lite
