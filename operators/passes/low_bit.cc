// Keeps weights that are quantised by block packed, and fuses what follows their products.

#include "operators/low_bit.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "operators/checks.h"
#include "operators/gather.h"
#include "operators/passes/affine.h"
#include "operators/quantize.h"

namespace lite::passes {
namespace {

enum LowBitInput : uint8_t { kLowBitBias = 4, kLowBitResidual };

// A constant matrix under a dequantize, as lines along one of its axes.
class QuantizedMatrix {
 public:
  // Nothing unless the matrix has 4 bits or has blocks, and the fast kernels take those.
  static std::optional<QuantizedMatrix> Of(const Editor& editor, ValueId id, int depth_axis) {
    if (const Node* transpose = editor.Producer(id, "transpose")) {
      if (PermOf(editor, *transpose) != Ints{1, 0}) return std::nullopt;
      id = transpose->inputs[0];
      depth_axis = 1 - depth_axis;
    }
    const Node* node = editor.Producer(id, "dequantize");
    if (node == nullptr) return std::nullopt;
    QuantizedMatrix matrix(editor, *node, depth_axis);
    const bool has_own_zero = node->input(2) == kNoValue || matrix.zeros_ != nullptr;
    return has_own_zero && matrix.Measure(Editor::Param<QuantizeParam>(*node))
               ? std::optional(matrix)
               : std::nullopt;
  }

  int64_t bytes() const { return lines_ * (BytesOfLine(depth_) + 5 * blocks_); }

  Attributes attributes() const {
    return {{"bits", bits_}, {"block_size", block_size_}, {"depth", depth_}};
  }

  // Appends W, Scale and Zero.
  void AddTo(Editor& editor, std::vector<ValueId>& inputs) const {
    inputs.push_back(editor.AddConstant(PackLines(steps_, depth_)));
    Tensor scales(scales_->precision(), {lines_, blocks_});
    const size_t size = SizeOf(scales.precision());
    const auto* from = static_cast<const std::byte*>(scales_->raw_data());
    auto* to = static_cast<std::byte*>(scales.mutable_raw_data());
    for (int64_t i = 0; i < scales.numel(); ++i) {
      std::copy_n(from + IndexIn(*scales_, i / blocks_, i % blocks_, blocks_) * size, size,
                  to + i * size);
    }
    inputs.push_back(editor.AddConstant(scales));
    const bool is_centred = zeros_ == nullptr && IsSigned();
    inputs.push_back(is_centred ? kNoValue : editor.AddConstant(PackLines(zeros_, blocks_)));
  }

 private:
  QuantizedMatrix(const Editor& editor, const Node& dequantize, int depth_axis)
      : steps_(editor.constant(dequantize.input(0))),
        scales_(editor.constant(dequantize.input(1))),
        zeros_(editor.constant(dequantize.input(2))),
        depth_axis_(depth_axis) {}

  bool Measure(const QuantizeParam& p) {
    constexpr PrecisionSet kTypes =
        SetOf(PRECISION(kInt4), PRECISION(kUInt4), PRECISION(kInt8), PRECISION(kUInt8));
    if (steps_ == nullptr || scales_ == nullptr || steps_->rank() != 2 || steps_->numel() == 0 ||
        (SetOf(steps_->precision()) & kTypes) == 0 || !IsReal(scales_->precision()) ||
        scales_->precision() == PRECISION(kFP64) || !MayEqual(p.type, scales_->precision()) ||
        (zeros_ != nullptr &&
         (zeros_->precision() != steps_->precision() || zeros_->dims() != scales_->dims()))) {
      return false;
    }
    bits_ = ElementTypeOf(steps_->precision()).bits;
    depth_ = steps_->dims()[depth_axis_];
    lines_ = steps_->dims()[1 - depth_axis_];
    const bool along_depth = p.axis == depth_axis_ || p.axis == depth_axis_ - 2;
    if (p.block_size == 0) {
      block_size_ = RoundUp(depth_, 32);
      return bits_ == 4 &&
             (scales_->numel() == 1 || (!along_depth && scales_->dims() == DDim{lines_}));
    }
    if (!along_depth || p.block_size < 0) return false;
    block_size_ = std::min(p.block_size, RoundUp(depth_, 32));
    blocks_ = CeilDiv(depth_, block_size_);
    DDim dims = steps_->dims();
    dims[depth_axis_] = blocks_;
    return scales_->dims() == dims && block_size_ % 16 == 0;
  }

  bool IsSigned() const {
    return steps_->precision() == PRECISION(kInt4) || steps_->precision() == PRECISION(kInt8);
  }
  int64_t BytesOfLine(int64_t count) const { return CeilDiv(count * bits_, 8); }

  // Where value k of a line of `count` lies.
  int64_t IndexIn(const Tensor& values, int64_t line, int64_t k, int64_t count) const {
    if (values.numel() == 1) return 0;
    return depth_axis_ == 1 ? line * count + k : k * lines_ + line;
  }

  // Signed numbers become digits by adding half their range. An absent tensor gives zeros.
  Tensor PackLines(const Tensor* values, int64_t count) const {
    constexpr int64_t kTogether = 64;  // A piece of each line in turn suits the cache.
    const int64_t pitch = BytesOfLine(count);
    Tensor packed(PRECISION(kUInt8), {lines_, pitch});
    if (values == nullptr) return packed;
    const auto* from = static_cast<const uint8_t*>(values->raw_data());
    auto* to = packed.mutable_data<uint8_t>();
    const int flip = IsSigned() ? 1 << (bits_ - 1) : 0;
    for (int64_t first = 0; first < count; first += kTogether) {
      for (int64_t line = 0; line < lines_; ++line) {
        for (int64_t k = first; k < std::min(first + kTogether, count); ++k) {
          const int digit = LowBitDigit(from, IndexIn(*values, line, k, count), bits_) ^ flip;
          to[line * pitch + k * bits_ / 8] |= static_cast<uint8_t>(digit << (k * bits_ % 8));
        }
      }
    }
    return packed;
  }

  const Tensor* steps_;
  const Tensor* scales_;
  const Tensor* zeros_;
  int depth_axis_;
  int bits_ = 0;
  int64_t lines_ = 0;
  int64_t depth_ = 0;
  int64_t block_size_ = 0;
  int64_t blocks_ = 1;
};

bool LowBitProduct(Editor& editor, const Node& node) {
  const MatMulParam p = AsMatMul(node);
  const auto weights = QuantizedMatrix::Of(editor, node.inputs[1], p.transpose_y ? 1 : 0);
  if (!weights || p.transpose_x || p.alpha != 1 || !p.act.IsIdentity() ||
      !editor.Afford(weights->bytes())) {
    return false;
  }
  std::vector<ValueId> inputs = {node.inputs[0]};
  weights->AddTo(editor, inputs);
  inputs.push_back(node.input(2));
  if (node.input(3) == kNoValue) {
    editor.Rewrite(node, "low_bit_matmul", inputs, weights->attributes());
  } else {  // It may broadcast.
    editor.Rewrite(node, "add",
                   {editor.Add("low_bit_matmul", inputs, weights->attributes()), node.inputs[3]});
  }
  return true;
}

bool LowBitTable(Editor& editor, const Node& node) {
  const int64_t axis = Editor::Param<GatherParam>(node).axis;
  const auto table = QuantizedMatrix::Of(editor, node.inputs[0], 1);
  if (!table || (axis != 0 && axis != -2) || !editor.Afford(table->bytes())) return false;
  std::vector<ValueId> inputs = {node.inputs[1]};
  table->AddTo(editor, inputs);
  editor.Rewrite(node, "low_bit_gather", inputs, table->attributes());
  return true;
}

// Other weights of 4 bits become bytes, which the 8-bit operators take and which fold into floats.
bool FourBitsAsBytes(Editor& editor, const Node& node) {
  const Tensor* steps = editor.constant(node.inputs[0]);
  if (steps == nullptr || ElementTypeOf(steps->precision()).bits != 4) return false;
  const Attributes to = {{"to", steps->precision() == PRECISION(kInt4) ? "int8" : "uint8"}};
  std::vector<ValueId> inputs = node.inputs;
  for (const size_t position : {0, 2}) {
    if (node.input(position) != kNoValue)
      inputs[position] = editor.Add("cast", {inputs[position]}, to);
  }
  editor.Rewrite(node, "dequantize", inputs, node.attributes);
  return true;
}

bool FourBitFiltersAsBytes(Editor& editor, const Node& node) {
  const auto convolves = [](const Editor::Use& use) {
    return IsOneOf(use.node->op, {"conv", "conv_transpose"});
  };
  return std::ranges::all_of(editor.Uses(node.outputs[0]), convolves) &&
         FourBitsAsBytes(editor, node);
}

// No kernel moves half bytes about, so they are moved as whole ones. Of a constant, all this folds.
bool MoveFourBitsAsBytes(Editor& editor, const Node& node) {
  const PrecisionType type = editor.facts(node.inputs[0]).precision;
  if (ElementTypeOf(type).bits != 4) return false;
  std::vector<ValueId> inputs = node.inputs;
  for (ValueId& id : inputs) {
    if (id != kNoValue && editor.facts(id).precision == type) {
      id = editor.Add("cast", {id}, {{"to", "int8"}});
    }
  }
  editor.Rewrite(node, "cast", {editor.Add(node.op, inputs, node.attributes)},
                 {{"to", ToString(type)}});
  return true;
}

// The product that alone makes a value, and has no activation yet.
const Node* OpenLowBitProduct(const Editor& editor, ValueId id) {
  const Node* node = editor.SoleProducer(id, "low_bit_matmul");
  return node != nullptr && editor.facts(id).precision == PRECISION(kFloat) &&
                 Editor::Param<LowBitMatMulParam>(*node).act.IsIdentity()
             ? node
             : nullptr;
}

bool AddAfterLowBitProduct(Editor& editor, const Node& node) {
  if (!AlignsLastAxes(editor, node) || AddsOnlyDenormals(editor, node)) return false;
  for (const size_t position : {0, 1}) {
    const Node* product = OpenLowBitProduct(editor, node.inputs[position]);
    if (product == nullptr) continue;
    const ValueId other = node.inputs[1 - position];
    const ValueInfo& addend = editor.facts(other);
    const ValueInfo& weights = editor.facts(product->inputs[1]);
    const bool is_bias = addend.rank() == 1 && addend.IsStatic() && weights.rank() >= 2 &&
                         addend.size(0) == weights.size(0);
    const size_t slot = is_bias ? kLowBitBias : kLowBitResidual;
    if (product->input(slot) != kNoValue || addend.precision != PRECISION(kFloat) ||
        !(is_bias || HaveSameShape(addend, editor.facts(node.inputs[position])))) {
      continue;
    }
    std::vector<ValueId> inputs = product->inputs;
    inputs.resize(kLowBitResidual + 1, kNoValue);
    inputs[slot] = other;
    editor.Merge(node, *product, inputs, product->attributes);
    return true;
  }
  return false;
}

bool ActivationAfterLowBitProduct(Editor& editor, const Node& node) {
  const Node* product = OpenLowBitProduct(editor, node.input(0));
  const std::optional<Activation> act = product != nullptr ? ActivationOf(&node) : std::nullopt;
  if (act) editor.Merge(node, *product, product->inputs, WithActivation(product->attributes, *act));
  return act.has_value();
}

// A table that is also the last layer's weights reaches the two in different shapes. With one value
// for both, a file stores it once.
bool ShareTiedTable(Editor& editor, const Node& node) {
  const Tensor* own = editor.constant(node.inputs[1]);
  for (const Editor::Use& use : editor.Uses(node.inputs[2])) {
    const Tensor* table =
        use.node->op == "low_bit_gather" ? editor.constant(use.node->input(1)) : nullptr;
    if (own == nullptr || table == nullptr || table == own ||
        table->raw_data() != own->raw_data() || table->precision() != own->precision() ||
        table->numel() != own->numel() || table->rank() != 2 || own->rank() != 3 ||
        table->dims()[0] != own->dims()[0]) {
      continue;
    }
    std::vector<ValueId> inputs = node.inputs;
    inputs[1] = use.node->inputs[1];
    editor.Rewrite(node, node.op, inputs, node.attributes);
    return true;
  }
  return false;
}

// Whoever lets operands be rounded lets these be rounded by block.
bool RoundLowBitOperands(Editor& editor, const Node& node) {
  if (editor.kernels().arithmetic != Arithmetic::kHalf ||
      Editor::Param<LowBitMatMulParam>(node).round_x) {
    return false;
  }
  Attributes attributes = node.attributes;
  attributes.Set("round_x", true);
  editor.Rewrite(node, node.op, node.inputs, attributes);
  return true;
}

}  // namespace

REGISTER_LITE_PASS(move_four_bits_as_bytes, kSimplify, MoveFourBitsAsBytes)
    .On({"transpose", "pad"})
    .Finalize();
REGISTER_LITE_PASS(low_bit_product, kQuantize, LowBitProduct).On({"matmul"}).Finalize();
REGISTER_LITE_PASS(low_bit_table, kQuantize, LowBitTable).On({"gather"}).Finalize();
REGISTER_LITE_PASS(four_bit_filters_as_bytes, kSimplify, FourBitFiltersAsBytes)
    .On({"dequantize"})
    .Finalize();
REGISTER_LITE_PASS(four_bits_as_bytes, kRecognize, FourBitsAsBytes)
    .On({"dequantize"})
    .Order(-2)
    .Finalize();
REGISTER_LITE_PASS(add_after_low_bit_product, kFuse, AddAfterLowBitProduct).On({"add"}).Finalize();
REGISTER_LITE_PASS(activation_after_low_bit_product, kFuse, ActivationAfterLowBitProduct)
    .Finalize();
REGISTER_LITE_PASS(share_tied_table, kFuse, ShareTiedTable).On({"low_bit_matmul"}).Finalize();
REGISTER_LITE_PASS(round_low_bit_operands, kLower, RoundLowBitOperands)
    .On({"low_bit_matmul"})
    .Finalize();

}  // namespace lite::passes
