// Turns float operators between dequantize and quantize into 8-bit ones. An operator first takes in
// its dequantised inputs, then what follows it, and last the quantize; so where one end is missing,
// that part just runs in float. Whether 8 bits are faster is for the picker to say.

#include <algorithm>

#include "lite/graph/eight_bit.h"
#include "operators/passes/affine.h"
#include "operators/pool.h"
#include "operators/quantize.h"
#include "operators/quantized.h"

namespace lite::passes {
namespace {

// The inputs of the 8-bit products.
enum ProductInput : uint8_t {
  kValues,
  kValueScale,
  kValueZero,
  kWeights,
  kWeightScale,
  kWeightZero,
  kRealBias,
  kOutScale,
  kOutZero,
  kByteResidual,  // Of quantized_conv alone, with its scale and zero point after it.
};

bool IsEightBit(const ValueInfo& facts) {
  return facts.precision == PRECISION(kInt8) || facts.precision == PRECISION(kUInt8);
}

bool HoldsOne(const ValueInfo& facts) {
  return facts.dims && facts.rank() <= 1 && (facts.rank() == 0 || facts.size(0) == 1);
}

// Whether a quantize or dequantize of `bytes` has one scale and zero point; or `channels` of them,
// along `axis`.
bool HasPlainCoding(const Editor& editor, const Node& node, ValueId bytes, int axis = 0,
                    int64_t channels = 1) {
  const ValueInfo& integers = editor.facts(bytes);
  const auto coding = Editor::Param<QuantizeParam>(node);
  const int64_t given = coding.axis;
  const auto fits = [&](size_t position, PrecisionType precision) {
    const ValueInfo& facts = editor.facts(node.input(position));
    return node.input(position) == kNoValue ||
           (facts.precision == precision &&
            (HoldsOne(facts) ||
             (facts.dims == DDim{channels} && (given == axis || given == axis - integers.rank()))));
  };
  return IsEightBit(integers) && coding.block_size == 0 && fits(1, PRECISION(kFloat)) &&
         fits(2, integers.precision);
}

// The dequantize that makes a value from bytes with one scale and zero point.
const Node* Dequantized(const Editor& editor, ValueId id, PrecisionType to = PRECISION(kFloat)) {
  const Node* node = editor.Producer(id, "dequantize");
  return node != nullptr && editor.facts(id).precision == to &&
                 HasPlainCoding(editor, *node, node->inputs[0])
             ? node
             : nullptr;
}

// That of a quantize, which gives an 8-bit operator's output its type.
ValueId ZeroPointOf(Editor& editor, const Node& quantize) {
  if (quantize.input(2) != kNoValue) return quantize.input(2);
  return editor.AddConstant(Tensor(editor.facts(quantize.outputs[0]).precision, {}));
}

// Rewrites `node` as the 8-bit form of `product`, if both operands of that are dequantised to
// `type`. Any but float32 asks for the sums as they are.
bool RewriteAsIntegerProduct(Editor& editor, const Node& node, const Node& product,
                             PrecisionType type) {
  const Node* x = Dequantized(editor, product.inputs[0], type);
  const Node* w = editor.Producer(product.inputs[1], "dequantize");
  const Tensor* weights = w != nullptr ? editor.constant(w->inputs[0]) : nullptr;
  const bool is_conv = product.op != "matmul";
  if (x == nullptr || weights == nullptr || editor.facts(product.inputs[1]).precision != type ||
      weights->numel() == 0 || (is_conv ? weights->rank() < 3 : weights->rank() != 2) ||
      AsMatMul(product).transpose_x || AsMatMul(product).alpha != 1 ||
      product.input(3) != kNoValue) {
    return false;
  }
  const int axis = WeightAxisOf(product);
  const int64_t filters = weights->dims()[axis];
  if (!HasPlainCoding(editor, *w, w->inputs[0], axis, filters) ||
      (w->input(2) != kNoValue && editor.constant(w->input(2)) == nullptr)) {
    return false;
  }
  Attributes attributes = product.attributes;
  attributes.Erase("alpha");
  attributes.Erase("transpose_x");
  if (type != PRECISION(kFloat)) {
    editor.Rewrite(node, "integer_" + product.op,
                   {x->input(0), x->input(2), w->input(0), w->input(2)}, attributes);
    return true;
  }
  editor.Rewrite(node, "quantized_" + product.op,
                 {x->input(0), x->input(1), x->input(2), w->input(0), w->input(1), w->input(2),
                  product.input(2)},
                 attributes);
  return true;
}

// Paddle's older quantised models hold the steps of their weights as floats.
bool WholeWeightsAsBytes(Editor& editor, const Node& node) {
  const Tensor* weights = FloatConstant(editor, node.inputs[1]);
  if (weights == nullptr || Dequantized(editor, node.inputs[0]) == nullptr ||
      !HoldsWholeSteps(*weights)) {
    return false;
  }
  Tensor steps(PRECISION(kInt8), weights->dims());
  std::ranges::transform(weights->values<float>(), steps.mutable_data<int8_t>(),
                         [](float w) { return static_cast<int8_t>(w); });
  std::vector<ValueId> inputs = node.inputs;
  inputs[1] = editor.Add("dequantize", {editor.AddConstant(steps)});
  editor.Rewrite(node, node.op, inputs, node.attributes);
  return true;
}

// Its newer ones first make the steps floats, and then multiply those by their size.
bool ScaledSteps(Editor& editor, const Node& node) {
  const Node* steps = Dequantized(editor, node.inputs[0]);
  const Tensor* size = FloatConstant(editor, node.inputs[1]);
  if (steps == nullptr || steps->input(1) != kNoValue || size == nullptr || size->numel() != 1 ||
      size->rank() > editor.facts(node.inputs[0]).rank() || !IsModerate(size->RealAt(0), 0)) {
    return false;
  }
  const ValueId scale = editor.AddConstant(Tensor::Scalar(*size->data<float>()));
  editor.Rewrite(node, "dequantize", {steps->input(0), scale, steps->input(2)});
  return true;
}

bool DequantizedOperands(Editor& editor, const Node& node) {
  return RewriteAsIntegerProduct(editor, node, node, PRECISION(kFloat));
}

// X, XScale, XZero, W, WScale and WZero, if `product` is a bare matmul of matrices that are
// dequantised to `type`.
std::optional<std::vector<ValueId>> ByteMatrices(const Editor& editor, const Node* product,
                                                 PrecisionType type) {
  if (product == nullptr || product->op != "matmul" || product->inputs.size() != 2) {
    return std::nullopt;
  }
  const MatMulParam p = AsMatMul(*product);
  const Node* x = Dequantized(editor, product->inputs[0], type);
  const Node* w = editor.Producer(product->inputs[1], "dequantize");
  const ValueInfo& right = editor.facts(product->inputs[1]);
  if (x == nullptr || w == nullptr || p.transpose_x || p.transpose_y || p.alpha != 1 ||
      !p.act.IsIdentity() || right.precision != type ||
      std::min(editor.facts(product->inputs[0]).rank(), right.rank()) < 2 ||
      !HasPlainCoding(editor, *w, w->inputs[0], right.rank() - 1, right.size(-1).number_or(1))) {
    return std::nullopt;
  }
  return {{x->input(0), x->input(1), x->input(2), w->input(0), w->input(1), w->input(2)}};
}

// A product of two activations, from bytes to bytes. One that ends in floats may be attention's.
bool QuantizedActivationProduct(Editor& editor, const Node& node) {
  const Node* product = editor.SoleProducer(node.inputs[0]);
  std::optional<std::vector<ValueId>> inputs = ByteMatrices(editor, product, PRECISION(kFloat));
  if (!inputs || !HasPlainCoding(editor, node, node.outputs[0])) return false;
  inputs->insert(inputs->end(), {kNoValue, node.input(1), ZeroPointOf(editor, node)});
  editor.Rewrite(node, "quantized_batch_matmul", *inputs);
  return true;
}

// MatMulInteger sums in int32, and ConvInteger in float64 with a cast to int32.
bool IntegerSums(Editor& editor, const Node& node) {
  const Node* product = node.op == "cast" ? editor.SoleProducer(node.inputs[0], "conv") : &node;
  const auto is_unscaled = [&](ValueId id) {
    const Node* operand = editor.Producer(id, "dequantize");
    return operand != nullptr && operand->input(1) == kNoValue;
  };
  if (editor.facts(node.outputs[0]).precision != PRECISION(kInt32) || product == nullptr ||
      product->inputs.size() != 2 || !std::ranges::all_of(product->inputs, is_unscaled) ||
      !FusedActivation(*product).IsIdentity()) {
    return false;
  }
  const PrecisionType type = product == &node ? PRECISION(kInt32) : PRECISION(kFP64);
  if (RewriteAsIntegerProduct(editor, node, *product, type)) return true;
  const std::optional<std::vector<ValueId>> in = ByteMatrices(editor, product, type);
  if (!in) return false;
  editor.Rewrite(node, "integer_batch_matmul",
                 {(*in)[kValues], (*in)[kValueZero], (*in)[kWeights], (*in)[kWeightZero]});
  return true;
}

// The product with constant weights that alone makes a value of int32.
const Node* SumsOfWeights(const Editor& editor, ValueId id) {
  const Node* node = editor.SoleProducer(id);
  return node != nullptr && IsOneOf(node->op, {"integer_conv", "integer_matmul"}) ? node : nullptr;
}

bool IntegerSumsAsFloats(Editor& editor, const Node& node) {
  const Node* sums = SumsOfWeights(editor, node.inputs[0]);
  if (sums == nullptr || editor.facts(node.outputs[0]).precision != PRECISION(kFloat)) return false;
  editor.Rewrite(node, sums->op == "integer_conv" ? "quantized_conv" : "quantized_matmul",
                 {sums->input(0), kNoValue, sums->input(1), sums->input(2), kNoValue,
                  sums->input(3), kNoValue},
                 Attributes(sums->attributes));
  return true;
}

// Some quantisers add the bias to those sums as int32. As floats, the pass above finds the sums.
bool IntegerBiasAsFloats(Editor& editor, const Node& node) {
  const Node* add = editor.SoleProducer(node.inputs[0], "add");
  if (add == nullptr || editor.facts(node.outputs[0]).precision != PRECISION(kFloat) ||
      editor.facts(node.inputs[0]).precision != PRECISION(kInt32)) {
    return false;
  }
  if (SumsOfWeights(editor, add->inputs[0]) == nullptr) return false;
  std::vector<ValueId> inputs = add->inputs;
  for (ValueId& id : inputs) id = editor.Add("cast", {id}, {{"to", "float32"}});
  editor.Rewrite(node, "add", inputs, add->attributes);
  return true;
}

// The 8-bit product that alone makes a value, and leaves it as floats.
const Node* OpenProduct(const Editor& editor, ValueId id) {
  const Node* node = editor.SoleProducer(id);
  return node != nullptr &&
                 IsOneOf(node->op,
                         {"quantized_conv", "quantized_conv_transpose", "quantized_matmul"}) &&
                 node->input(kOutScale) == kNoValue && node->input(kOutZero) == kNoValue &&
                 editor.facts(node->inputs[kWeights]).rank() >= 2
             ? node
             : nullptr;
}

int64_t FiltersOf(const Editor& editor, const Node& product) {
  return editor.facts(product.inputs[kWeights]).size(WeightAxisOf(product)).number_or(-1);
}

std::vector<ValueId> ProductInputs(const Node& product) {
  std::vector<ValueId> inputs = product.inputs;
  inputs.resize(std::max<size_t>(inputs.size(), kByteResidual), kNoValue);
  return inputs;
}

// Dynamic quantisation multiplies the sums by the input's scale times the weights'.
bool DynamicScales(Editor& editor, const Node& node) {
  const Node* product = OpenProduct(editor, node.inputs[0]);
  const Node* scales = editor.Producer(node.inputs[1], "mul");
  if (product == nullptr || scales == nullptr || !FusedActivation(*product).IsIdentity() ||
      !AlignsLastAxes(editor, node) || LastBitsMatter(editor, node.outputs[0])) {
    return false;
  }
  std::vector<ValueId> inputs = ProductInputs(*product);
  const ValueInfo& x = editor.facts(scales->inputs[0]);
  const ValueInfo& w = editor.facts(scales->inputs[1]);
  const bool per_column =
      product->op == "quantized_matmul" && w.dims == DDim{FiltersOf(editor, *product)};
  if (inputs[kValueScale] != kNoValue || inputs[kWeightScale] != kNoValue ||
      inputs[kRealBias] != kNoValue || inputs.size() > kByteResidual ||
      x.precision != PRECISION(kFloat) || !HoldsOne(x) || w.precision != PRECISION(kFloat) ||
      !(HoldsOne(w) || per_column)) {
    return false;
  }
  inputs[kValueScale] = scales->inputs[0];
  inputs[kWeightScale] = scales->inputs[1];
  editor.Merge(node, *product, inputs, product->attributes);
  return true;
}

// An embedding table stays 8-bit, and only the rows that are looked up become floats.
bool GatherBeforeDequantize(Editor& editor, const Node& node) {
  const Node* table = Dequantized(editor, node.inputs[0]);
  if (table == nullptr || editor.constant(table->inputs[0]) == nullptr) return false;
  std::vector<ValueId> inputs = table->inputs;
  inputs[0] = editor.Add("gather", {inputs[0], node.inputs[1]}, node.attributes);
  editor.Rewrite(node, "dequantize", inputs, table->attributes);
  return true;
}

// A scale for each channel goes into WScale, so the weights stay as they are.
bool WorkAfterIntegerProduct(Editor& editor, const Node& node) {
  const Node* product = OpenProduct(editor, VariableOf(editor, node));
  if (product == nullptr) return false;
  const Activation own = FusedActivation(*product);
  const int64_t size = FiltersOf(editor, *product);
  const auto transposed = Editor::FindParam<QuantizedConvTransposeParam>(product);
  const bool shares_scales = transposed && transposed->group != 1;
  const std::optional<Affine> affine =
      shares_scales ? std::nullopt
                    : AffineOf(editor, &node, product->op == "quantized_matmul" ? -1 : 1, size);
  std::vector<ValueId> inputs = ProductInputs(*product);
  std::optional<Activation> act = ActivationOf(&node);
  // Sums that nothing has scaled yet are whole numbers, and exact.
  const bool same_bits = LastBitsMatter(editor, product->outputs[0]) &&
                         inputs[kValueScale] == kNoValue && inputs[kWeightScale] == kNoValue;
  if (affine && !same_bits && own.IsIdentity() && product->input(kByteResidual) == kNoValue) {
    std::optional<std::vector<double>> scale = FloatsOf(editor, inputs[kWeightScale], size, 1);
    std::optional<std::vector<double>> bias = FloatsOf(editor, inputs[kRealBias], size, 0);
    if (!scale || !bias) return false;
    for (int64_t i = 0; i < size; ++i) {
      (*scale)[i] *= affine->scale[i];
      (*bias)[i] = affine->At(i, (*bias)[i]);
    }
    inputs[kWeightScale] = AddFloats(editor, *scale);
    inputs[kRealBias] = AddFloats(editor, *bias);
    act = affine->act;
  }
  if (act) act = Chain(own, *act, same_bits);
  if (act) editor.Merge(node, *product, inputs, WithActivation(product->attributes, *act));
  return act.has_value();
}

// An add whose other operand is bytes spares the convolution a rounding of its own.
bool ResidualOfBytes(Editor& editor, const Node& node) {
  for (const size_t position : {0, 1}) {
    const Node* conv = OpenProduct(editor, node.inputs[position]);
    const Node* other = Dequantized(editor, node.inputs[1 - position]);
    if (conv == nullptr || other == nullptr || conv->op != "quantized_conv" ||
        conv->input(kByteResidual) != kNoValue || !FusedActivation(*conv).IsIdentity() ||
        !AlignsLastAxes(editor, node) ||
        !HaveSameShape(editor.facts(node.inputs[0]), editor.facts(node.inputs[1]))) {
      continue;
    }
    std::vector<ValueId> inputs = ProductInputs(*conv);
    inputs.resize(kByteResidual);
    inputs.insert(inputs.end(), other->inputs.begin(), other->inputs.end());
    editor.Merge(node, *conv, inputs, conv->attributes);
    return true;
  }
  return false;
}

// ONNX's MaxPool takes bytes as they are.
bool MaxPoolOfBytes(Editor& editor, const Node& node) {
  const ValueInfo& x = editor.facts(node.inputs[0]);
  if (!IsEightBit(x) || node.outputs.size() != 1 ||
      Editor::Param<PoolParam>(node).kind != PoolParam::Kind::kMax) {
    return false;
  }
  const ValueId zero = editor.AddConstant(Tensor(x.precision, {}));
  editor.Rewrite(node, "quantized_pool", {node.inputs[0], kNoValue, kNoValue, kNoValue, zero},
                 node.attributes);
  return true;
}

bool HaveSameCoding(const Editor& editor, const Node& a, const Node& b) {
  const auto number = [&](const Node& node, size_t position) -> std::optional<double> {
    if (node.input(position) == kNoValue) return position == 1 ? 1 : 0;
    const Tensor* tensor = editor.constant(node.input(position));
    return tensor != nullptr ? std::optional(tensor->RealAt(0)) : std::nullopt;
  };
  return editor.facts(a.inputs[0]).precision == editor.facts(b.outputs[0]).precision &&
         number(a, 1) > 0 && number(a, 1) == number(b, 1) && number(a, 2) &&
         number(a, 2) == number(b, 2);
}

// quantize(move(dequantize(x))) = move(quantize(dequantize(x))), which moves bytes.
bool QuantizeBeforeMove(Editor& editor, const Node& node) {
  const Node* move = editor.SoleProducer(node.inputs[0]);
  if (move == nullptr || !(Editor::OpOf(*move).view || IsOneOf(move->op, {"transpose", "concat"})))
    return false;
  std::vector<ValueId> inputs = move->inputs;
  const std::span moved(inputs.data(), move->op == "concat" ? inputs.size() : 1);
  const auto is_ready = [&](ValueId id) {
    return Dequantized(editor, id) || OpenProduct(editor, id);
  };
  if (!std::ranges::all_of(moved, is_ready)) return false;
  for (ValueId& id : moved) {
    id = editor.Add("quantize", {id, node.input(1), node.input(2)}, node.attributes);
  }
  editor.Merge(node, *move, inputs, move->attributes);
  return true;
}

bool QuantizedResult(Editor& editor, const Node& node) {
  if (!HasPlainCoding(editor, node, node.outputs[0])) return false;
  const ValueId scale = node.input(1);
  if (const Node* product = OpenProduct(editor, node.inputs[0])) {
    std::vector<ValueId> inputs = ProductInputs(*product);
    inputs[kOutScale] = scale;
    inputs[kOutZero] = ZeroPointOf(editor, node);
    editor.Merge(node, *product, inputs, product->attributes);
    return true;
  }

  const Node* last = editor.SoleProducer(node.inputs[0]);
  const std::optional<Activation> act = ActivationOf(last);
  const ValueId source = act ? last->inputs[0] : node.inputs[0];
  const Attributes attributes = WithActivation({}, act.value_or(Activation()));
  const auto with = [&](const Node& x) {
    return std::vector{x.input(0), x.input(1), x.input(2), scale, ZeroPointOf(editor, node)};
  };
  if (const Node* x = Dequantized(editor, source)) {
    if (!act && HaveSameCoding(editor, *x, node)) {
      editor.Replace(node.outputs[0], x->inputs[0]);
    } else {
      editor.Rewrite(node, "requantize", with(*x), attributes);
    }
    return true;
  }

  const Node* inner = editor.SoleProducer(source);
  const Node* x = inner != nullptr ? Dequantized(editor, inner->input(0)) : nullptr;
  if (x != nullptr && inner->op == "pool" && !act && inner->outputs.size() == 1 &&
      Editor::Param<PoolParam>(*inner).kind != PoolParam::Kind::kLp) {
    editor.Rewrite(node, "quantized_pool", with(*x), inner->attributes);
    return true;
  }
  const Node* y =
      x != nullptr && inner->op == "add" ? Dequantized(editor, inner->inputs[1]) : nullptr;
  if (y == nullptr || !AlignsLastAxes(editor, *inner)) {
    return QuantizeBeforeMove(editor, node);
  }
  std::vector<ValueId> inputs = with(*x);
  inputs.insert(inputs.end(), y->inputs.begin(), y->inputs.end());
  editor.Rewrite(node, "quantized_add", inputs, attributes);
  return true;
}

}  // namespace

REGISTER_LITE_PASS(dequantized_operands, kQuantize, DequantizedOperands)
    .On({"conv", "conv_transpose", "matmul"})
    .Finalize();
REGISTER_LITE_PASS(whole_weights_as_bytes, kQuantize, WholeWeightsAsBytes)
    .On({"conv", "conv_transpose", "matmul"})
    .Finalize();
REGISTER_LITE_PASS(scaled_steps, kQuantize, ScaledSteps).On({"mul"}).Finalize();
REGISTER_LITE_PASS(quantized_activation_product, kQuantize, QuantizedActivationProduct)
    .On({"quantize"})
    .Finalize();
REGISTER_LITE_PASS(integer_sums, kQuantize, IntegerSums).On({"matmul", "cast"}).Finalize();
REGISTER_LITE_PASS(integer_sums_as_floats, kQuantize, IntegerSumsAsFloats).On({"cast"}).Finalize();
REGISTER_LITE_PASS(integer_bias_as_floats, kQuantize, IntegerBiasAsFloats).On({"cast"}).Finalize();
REGISTER_LITE_PASS(dynamic_scales, kQuantize, DynamicScales).On({"mul"}).Finalize();
REGISTER_LITE_PASS(gather_before_dequantize, kQuantize, GatherBeforeDequantize)
    .On({"gather"})
    .Finalize();
REGISTER_LITE_PASS(max_pool_of_bytes, kQuantize, MaxPoolOfBytes).On({"pool"}).Finalize();
REGISTER_LITE_PASS(work_after_integer_product, kFuse, WorkAfterIntegerProduct).Finalize();
REGISTER_LITE_PASS(residual_of_bytes, kFuse, ResidualOfBytes).On({"add"}).Finalize();
REGISTER_LITE_PASS(quantized_result, kFuse, QuantizedResult).On({"quantize"}).Finalize();

}  // namespace lite::passes
