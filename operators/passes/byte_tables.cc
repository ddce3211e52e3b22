// Elementwise work that leads from one 8-bit tensor to another has only 256 results, however many
// operators spell it. The same nodes are applied to a constant of all the bytes, which folds into
// the table of a `lookup`. So it rounds just as the graph as written does.

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "operators/binary.h"
#include "operators/passes/match.h"
#include "operators/quantize.h"

namespace lite::passes {
namespace {

// The nodes from some bytes to a quantize.
class ByteFunction {
 public:
  explicit ByteFunction(Editor& editor) : editor_(editor) {}

  bool HoldsBytes(ValueId id) const {
    const PrecisionType type = editor_.facts(id).precision;
    return type == PRECISION(kInt8) || type == PRECISION(kUInt8);
  }

  // Follows the inputs of `node` back, and returns whether one tensor of bytes is all that varies.
  bool Trace(const Node& node) {
    if (std::ranges::count(nodes_, &node) > 0) return true;
    if (++visited_ > kMostNodes || node.outputs.size() != 1) return false;
    if (node.op == "quantize" || node.op == "dequantize") {
      const auto fixed = [&](size_t position) { return IsNumber(node.input(position)); };
      if (Editor::Param<QuantizeParam>(node).block_size != 0 || !fixed(1) || !fixed(2))
        return false;
      if (!TraceValue(node.inputs[0])) return false;
    } else if (node.op == "lookup") {
      if (!TraceValue(node.inputs[0])) return false;
    } else {
      const OpInfo& op = Editor::OpOf(node);
      const auto binary = Editor::FindParam<BinaryParam>(&node);
      if (!op.elementwise || op.impure ||
          editor_.facts(node.outputs[0]).precision != PRECISION(kFloat) ||
          (binary && binary->axis != -1) ||
          !std::ranges::all_of(node.inputs, [&](ValueId id) { return TraceValue(id); })) {
        return false;
      }
      // The 8-bit operators clamp at no cost.
      pays_ |= !IsOneOf(node.op, {"relu", "clip", "clamp"});
    }
    nodes_.push_back(&node);
    return true;
  }

  // A constant of one axis would give a scalar that axis, which a lookup does not.
  bool SuitsTable() const {
    return pays_ && source_ != kNoValue && (!has_vector_ || editor_.facts(source_).rank() >= 1);
  }
  ValueId source() const { return source_; }

  ValueId AddTable() {
    Tensor bytes(editor_.facts(source_).precision, {256});
    std::iota(static_cast<uint8_t*>(bytes.mutable_raw_data()),
              static_cast<uint8_t*>(bytes.mutable_raw_data()) + 256, uint8_t{0});
    std::vector<std::pair<ValueId, ValueId>> copies = {{source_, editor_.AddConstant(bytes)}};
    for (const Node* node : nodes_) {
      std::vector<ValueId> inputs = node->inputs;
      for (const auto& [original, copy] : copies) std::ranges::replace(inputs, original, copy);
      copies.emplace_back(node->outputs[0], editor_.Add(node->op, inputs, node->attributes));
    }
    return copies.back().second;
  }

 private:
  static constexpr int kMostNodes = 24;

  // Or absent.
  bool IsNumber(ValueId id) const {
    const Tensor* tensor = editor_.constant(id);
    return id == kNoValue || (tensor != nullptr && tensor->numel() == 1 && tensor->rank() <= 1);
  }

  bool TraceValue(ValueId id) {
    if (IsNumber(id)) {
      has_vector_ |= editor_.facts(id).rank() == 1;
      return true;
    }
    if (editor_.constant(id) != nullptr) return false;
    const Node* producer = editor_.Producer(id);
    if (!HoldsBytes(id) || (producer != nullptr && producer->op == "lookup")) {
      return producer != nullptr && Trace(*producer);
    }
    if (source_ == kNoValue) source_ = id;
    return id == source_;
  }

  Editor& editor_;
  std::vector<const Node*> nodes_;  // Each after those that it reads.
  ValueId source_ = kNoValue;
  int visited_ = 0;
  bool pays_ = false;
  bool has_vector_ = false;
};

bool ByteTable(Editor& editor, const Node& node) {
  ByteFunction function(editor);
  if (!function.HoldsBytes(node.outputs[0]) || !function.Trace(node) || !function.SuitsTable()) {
    return false;
  }
  editor.Rewrite(node, "lookup", {function.source(), function.AddTable()});
  return true;
}

}  // namespace

REGISTER_LITE_PASS(byte_table, kQuantize, ByteTable).On({"quantize"}).Finalize();

}  // namespace lite::passes
