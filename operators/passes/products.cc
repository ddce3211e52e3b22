// Moves the work around a conv, conv_transpose or matmul into it. All three compute
// act(product(X, W) + Bias + Residual), with their inputs in that order.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "operators/conv.h"
#include "operators/pad.h"
#include "operators/passes/affine.h"
#include "operators/passes/last_bits.h"

namespace lite::passes {
namespace {

enum Input : uint8_t { kX, kW, kBias, kResidual };

// The product that alone makes a value.
const Node* SoleProduct(const Editor& editor, ValueId id) {
  const Node* node = editor.SoleProducer(id);
  return node != nullptr && IsProduct(*node) && editor.facts(id).precision == PRECISION(kFloat)
             ? node
             : nullptr;
}

// Whether the product may round otherwise than it does.
bool MayReorder(const Editor& editor, const Node& product) {
  return !LastBitsMatter(editor, product.outputs[0]) || IsTrainedLayer(editor, product);
}

bool AreFinite(const Tensor& weights) {
  return std::ranges::all_of(weights.values<float>(), [](float w) { return std::isfinite(w); });
}

// The weights of a product as [groups, rows, columns, taps], where either the rows or the columns
// are the outputs of a group, and the others its inputs.
struct Weights {
  int64_t inputs() const { return groups * (outputs_first ? columns : rows); }
  int64_t outputs() const { return groups * (outputs_first ? rows : columns); }

  // Calls visit(offset of the first tap, input channel, output channel).
  template <class Visit>
  void ForEach(Visit visit) const {
    for (int64_t row = 0; row < groups * rows; ++row) {
      const int64_t first_column = row / rows * columns;
      for (int64_t j = 0; j < columns; ++j) {
        visit((row * columns + j) * taps, outputs_first ? first_column + j : row,
              outputs_first ? row : first_column + j);
      }
    }
  }

  const Tensor* tensor = nullptr;  // Null unless they are a constant, and a matrix for matmul.
  int64_t groups = 1;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t taps = 1;
  bool outputs_first = true;
};

// With no outputs if their number is not known.
Weights WeightsOf(const Editor& editor, const Node& product) {
  const ValueInfo& w = editor.facts(product.inputs[kW]);
  const Tensor* tensor = FloatConstant(editor, product.inputs[kW]);
  if (product.op == "matmul") {
    if (w.rank() < 2) return {};
    return {.tensor = w.rank() == 2 ? tensor : nullptr,
            .rows = w.size(-2).number_or(0),
            .columns = w.size(-1).number_or(0),
            .outputs_first = AsMatMul(product).transpose_y};
  }
  if (!w.IsStatic() || w.rank() < 3) return {};
  const int64_t groups = GroupsOf(product);
  const DDim dims = w.shape().numbers();
  return {tensor, groups, dims[0] / groups, dims[1], dims.count(2), product.op == "conv"};
}

std::vector<ValueId> AllInputs(const Node& product) {
  std::vector<ValueId> inputs = product.inputs;
  inputs.resize(kResidual + 1, kNoValue);
  return inputs;
}

// Multiplies each input or output channel of the product by its scale. The weights are copied,
// since other nodes may use them, and their memory may be a read-only file.
bool ScaleChannels(Editor& editor, const Node& product, const Affine& affine, bool of_outputs,
                   std::vector<ValueId>& inputs, Attributes& attributes) {
  if (!affine.Scales()) return true;
  const double alpha = AsMatMul(product).alpha * affine.scale[0];
  if (product.op == "matmul" && affine.IsUniform() && IsMildFactor(alpha)) {
    attributes.Set("alpha", alpha);
    return true;
  }
  Weights weights = WeightsOf(editor, product);
  // Weights may yet be stored as int8, where all the inputs of a filter share a step, and so do the
  // groups of a conv_transpose.
  const bool shares_steps = !of_outputs || (product.op == "conv_transpose" && weights.groups > 1);
  if (weights.tensor == nullptr || (shares_steps && !affine.IsEven()) ||
      !editor.Afford(weights.tensor->bytes())) {
    return false;
  }
  if (of_outputs == weights.outputs_first) weights.taps *= std::exchange(weights.columns, 1);
  Tensor scaled;
  scaled.Resize(weights.tensor->dims());
  const auto* from = weights.tensor->data<float>();
  auto* to = scaled.mutable_data<float>();
  uint32_t largest = 0;  // As bits, which order like the numbers and compare faster.
  weights.ForEach([&](int64_t offset, int64_t input, int64_t output) {
    const auto scale = static_cast<float>(affine.scale[of_outputs ? output : input]);
    for (int64_t i = offset; i < offset + weights.taps; ++i) {
      to[i] = from[i] * scale;
      largest = std::max(largest, std::bit_cast<uint32_t>(std::abs(to[i])));
    }
  });
  // The weights may have overflowed, or all be close to underflow.
  const auto peak = std::bit_cast<float>(largest);
  if (!std::isfinite(peak) || peak < 1e-20F) return false;
  inputs[kW] = editor.AddConstant(scaled);
  return true;
}

bool AffineAfterProduct(Editor& editor, const Node& node) {
  const Node* product = SoleProduct(editor, VariableOf(editor, node));
  if (product == nullptr || !FusedActivation(*product).IsIdentity() ||
      !MayReorder(editor, *product)) {
    return false;
  }
  const int64_t size = WeightsOf(editor, *product).outputs();
  const int axis = product->op == "matmul" ? -1 : 1;
  const std::optional<Affine> affine = AffineOf(editor, &node, axis, size);
  if (!affine || product->input(kResidual) != kNoValue || !AffordFloats(editor, size)) return false;
  std::optional<std::vector<double>> bias = FloatsOf(editor, product->input(kBias), size, 0);
  std::vector<ValueId> inputs = AllInputs(*product);
  Attributes attributes = WithActivation(product->attributes, affine->act);
  if (!bias || !ScaleChannels(editor, *product, *affine, true, inputs, attributes)) return false;
  if (inputs[kBias] != kNoValue || affine->Centers() || affine->Shifts()) {
    for (int64_t i = 0; i < size; ++i) (*bias)[i] = affine->At(i, (*bias)[i]);
    inputs[kBias] = AddFloats(editor, *bias);
  }
  editor.Merge(node, *product, inputs, attributes);
  return true;
}

bool ActivationAfterProduct(Editor& editor, const Node& node) {
  const Node* product = SoleProduct(editor, node.input(0));
  const std::optional<Activation> act = product != nullptr ? ActivationOf(&node) : std::nullopt;
  if (!act) return false;
  const std::optional<Activation> both =
      Chain(FusedActivation(*product), *act, !MayReorder(editor, *product));
  if (!both) return false;
  editor.Merge(node, *product, product->inputs, WithActivation(product->attributes, *both));
  return true;
}

bool ResidualAfterProduct(Editor& editor, const Node& node) {
  if (AddsOnlyDenormals(editor, node)) return false;
  for (const size_t position : {0, 1}) {
    const Node* product = SoleProduct(editor, node.inputs[position]);
    const ValueId residual = node.inputs[1 - position];
    if (product == nullptr || product->input(kResidual) != kNoValue ||
        !FusedActivation(*product).IsIdentity() || !AlignsLastAxes(editor, node) ||
        !MayBeFloat(editor, residual) || !MayReorder(editor, *product) ||
        IsSeenToBroadcast(editor.facts(node.inputs[position]), editor.facts(residual))) {
      continue;
    }
    std::vector<ValueId> inputs = AllInputs(*product);
    inputs[kResidual] = residual;
    editor.Merge(node, *product, inputs, product->attributes);
    return true;
  }
  return false;
}

// A conv's pads as all the beginnings and then all the ends, unless they depend on the input.
std::optional<Ints> ExplicitPads(const Editor& editor, const Node& conv) {
  const int rank = editor.facts(conv.inputs[kW]).rank() - 2;
  using enum WindowAttrs::AutoPad;
  const WindowAttrs window = Editor::Param<ConvParam>(conv).attrs;
  Ints pads = window.pads;
  if (rank < 1 || (window.auto_pad != kExplicit && (window.auto_pad != kValid || !pads.empty())))
    return std::nullopt;
  const auto axes = static_cast<size_t>(rank);
  if (pads.size() <= 1) pads.resize(axes, pads.empty() ? 0 : int64_t{pads[0]});
  for (size_t i = 0, given = pads.size(); given == axes && i < axes; ++i) pads.push_back(pads[i]);
  const auto in_range = [](int64_t pad) { return pad >= 0 && pad <= INT32_MAX; };
  if (pads.size() != 2 * axes || !std::ranges::all_of(pads, in_range)) return std::nullopt;
  return pads;
}

bool AffineBeforeProduct(Editor& editor, const Node& node) {
  const Weights weights = WeightsOf(editor, node);
  const bool is_matmul = node.op == "matmul";
  const Node* inner = editor.SoleProducer(node.inputs[kX]);
  if (weights.tensor == nullptr || inner == nullptr || LastBitsMatter(editor, node.inputs[kX]) ||
      AsMatMul(node).transpose_x) {
    return false;
  }
  const int axis = is_matmul ? -1 : 1;
  const std::optional<Affine> affine = AffineOf(editor, inner, axis, weights.inputs());
  if (!affine || !affine->act.IsIdentity() ||
      (inner->op != "scale" && editor.facts(affine->x).size(axis) != weights.inputs())) {
    return false;
  }
  // Sums of values that are far from centred lose the digits in which those differ.
  const auto is_small = [](double shift) { return std::abs(shift) <= kSmallShift; };
  if (affine->Centers() || !std::ranges::all_of(affine->shift, is_small)) return false;
  // Padding is not shifted, and the outputs of a transposed convolution differ in their taps.
  if (affine->Shifts() && !is_matmul &&
      (node.op != "conv" || ExplicitPads(editor, node) != Ints(2 * weights.tensor->rank() - 4))) {
    return false;
  }
  std::optional<std::vector<double>> bias =
      FloatsOf(editor, node.input(kBias), weights.outputs(), 0);
  std::vector<ValueId> inputs = AllInputs(node);
  Attributes attributes = node.attributes;
  if (!bias || !ScaleChannels(editor, node, *affine, false, inputs, attributes)) return false;
  if (affine->Shifts()) {
    if (!AreFinite(*weights.tensor)) return false;
    const auto* w = weights.tensor->data<float>();
    const double alpha = AsMatMul(node).alpha;
    weights.ForEach([&](int64_t offset, int64_t input, int64_t output) {
      for (int64_t i = offset; i < offset + weights.taps; ++i) {
        (*bias)[output] += alpha * w[i] * affine->shift[input];
      }
    });
    inputs[kBias] = AddFloats(editor, *bias);
  }
  inputs[kX] = affine->x;
  editor.Rewrite(node, node.op, inputs, attributes);
  return true;
}

bool PadBeforeConv(Editor& editor, const Node& node) {
  const Node* pad = editor.Producer(node.inputs[kX], "pad");
  std::optional<Ints> pads = pad != nullptr ? ExplicitPads(editor, node) : std::nullopt;
  if (!pads || Editor::Param<PadParam>(*pad).mode != PadParam::Mode::kConstant) return false;
  const Tensor* fill = editor.constant(pad->input(2));
  if (pad->input(2) != kNoValue &&
      (fill == nullptr || fill->numel() != 1 || fill->RealAt(0) != 0)) {
    return false;
  }
  // A conv may skip its own padding, where 0 * infinity would be NaN.
  const Tensor* weights = FloatConstant(editor, node.inputs[kW]);
  if (weights != nullptr && !AreFinite(*weights)) return false;
  const int64_t spatial = std::ssize(*pads) / 2;
  Ints every_axis(spatial + 2);
  std::iota(every_axis.begin(), every_axis.end(), 0);
  const std::optional<Ints> amounts = IntsOf(editor, pad->input(1));
  const std::optional<Ints> axes = IntsOf(editor, pad->input(3), every_axis);
  if (!amounts || !axes || amounts->size() != 2 * axes->size()) return false;
  for (size_t i = 0; i < amounts->size(); ++i) {
    const int64_t amount = (*amounts)[i];
    int64_t axis = (*axes)[i % axes->size()];
    if (axis < 0) axis += spatial + 2;
    if (amount == 0) continue;
    if (amount < 0 || amount > INT32_MAX || axis < 2 || axis >= spatial + 2) return false;
    (*pads)[axis - 2 + (i < axes->size() ? 0 : spatial)] += amount;
  }
  std::vector<ValueId> inputs = node.inputs;
  inputs[kX] = pad->inputs[0];
  Attributes attributes = node.attributes;
  attributes.Erase("auto_pad");
  attributes.Set("pads", *pads);
  editor.Rewrite(node, "conv", inputs, attributes);
  return true;
}

// Gemm's C arrives as a Residual unless the importer saw that it is one constant row.
bool ResidualAsBias(Editor& editor, const Node& node) {
  const Tensor* row = FloatConstant(editor, node.input(kResidual));
  const int64_t size = row != nullptr ? WeightsOf(editor, node).outputs() : 0;
  if (size < 1 || node.inputs[kBias] != kNoValue || row->numel() != size || row->rank() == 0 ||
      row->dims().back() != size ||
      row->rank() > std::max(editor.facts(node.inputs[kX]).rank(), 1)) {
    return false;
  }
  editor.Rewrite(node, "matmul", {node.inputs[kX], node.inputs[kW], node.inputs[kResidual]},
                 node.attributes);
  return true;
}

bool SwapsLastTwoAxes(Ints perm) {
  if (perm.size() < 2) return false;
  std::swap(perm.back(), perm[perm.size() - 2]);
  return std::ranges::is_sorted(perm);
}

// Takes a transpose of an operand into matmul's flags, and a factor into its alpha.
bool MatMulOperand(Editor& editor, const Node& node) {
  for (const Input position : {kX, kW}) {
    const Node* inner = editor.SoleProducer(node.inputs[position]);
    if (inner == nullptr) continue;
    Attributes attributes = node.attributes;
    const MatMulParam param = AsMatMul(node);
    const double alpha = double{param.alpha} * FactorOf(inner).value_or(0);
    if (inner->op == "transpose" && SwapsLastTwoAxes(PermOf(editor, *inner))) {
      position == kX ? attributes.Set("transpose_x", !param.transpose_x)
                     : attributes.Set("transpose_y", !param.transpose_y);
    } else if (IsMildFactor(alpha) && MayBeFloat(editor, node.outputs[0]) &&
               !LastBitsMatter(editor, node.inputs[position])) {
      attributes.Set("alpha", alpha);
    } else {
      continue;
    }
    std::vector<ValueId> inputs = node.inputs;
    inputs[position] = inner->inputs[0];
    editor.Rewrite(node, "matmul", inputs, attributes);
    return true;
  }
  return false;
}

}  // namespace

REGISTER_LITE_PASS(residual_as_bias, kSimplify, ResidualAsBias).On({"matmul"}).Finalize();
REGISTER_LITE_PASS(affine_after_product, kFuse, AffineAfterProduct).Order(-1).Finalize();
REGISTER_LITE_PASS(activation_after_product, kFuse, ActivationAfterProduct).Finalize();
REGISTER_LITE_PASS(residual_after_product, kFuse, ResidualAfterProduct).On({"add"}).Finalize();
REGISTER_LITE_PASS(affine_before_product, kFuse, AffineBeforeProduct)
    .On({"conv", "conv_transpose", "matmul"})
    .Finalize();
REGISTER_LITE_PASS(pad_before_conv, kFuse, PadBeforeConv).On({"conv"}).Finalize();
REGISTER_LITE_PASS(matmul_operand, kFuse, MatMulOperand).On({"matmul"}).Finalize();

}  // namespace lite::passes
