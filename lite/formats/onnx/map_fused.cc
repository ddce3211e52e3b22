// The float operators that ONNX Runtime's optimiser and model builder write in its own domain. Each
// is taken apart, so that our passes can fuse the parts in their own way.

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "lite/core/names.h"
#include "lite/formats/onnx/mapping.h"
#include "lite/formats/onnx/window.h"

namespace lite::onnx {
namespace {

#define LITE_FUSED_OP(op_type) REGISTER_ONNX_OP_IN("com.microsoft", op_type)

// x plus input `position`, if the node has that.
ValueId PlusOptional(NodeImporter& node, ValueId x, size_t position) {
  return node.has_input(position) ? node.Add("add", {x, node.input(position)}) : x;
}

Attributes EpsilonOf(NodeImporter& node) { return {{"epsilon", node.Float("epsilon", 1e-12F)}}; }

// Normalises input + bias + skip. The outputs are the result, the two statistics, and that sum.
void MapSkipNormalization(NodeImporter& node, const char* op, ValueId shift, size_t bias) {
  node.Ignore({"stash_type"});
  const ValueId sum = node.Add("add", {PlusOptional(node, node.input(0), bias), node.input(1)});
  const size_t count = node.has_output(1) || node.has_output(2) ? 3 : 1;
  const std::vector<ValueId> outputs =
      node.AddMulti(op, {sum, node.input(2), shift}, count, EpsilonOf(node));
  for (size_t i = 0; i < count; ++i) node.SetOutput(i, outputs[i]);
  node.SetOutput(3, sum);
}

LITE_FUSED_OP(SkipLayerNormalization) {
  MapSkipNormalization(node, "layer_norm", node.input(3), 4);
}

LITE_FUSED_OP(SkipSimplifiedLayerNormalization) {
  MapSkipNormalization(node, "rms_norm", kNoValue, 3);
}

// BERT's first layer. Its second output counts the tokens that the mask keeps in each row.
LITE_FUSED_OP(EmbedLayerNormalization) {
  node.Ignore({"mask_index_type"});  // It only says whether that output is there.
  const ValueId ids = node.input(0);
  ValueId positions = node.input(8);
  if (positions == kNoValue) {
    const ValueId length = node.Add("squeeze", {node.Add("shape", {ids}, {{"start", 1}})});
    const auto number = [&](int64_t value) { return node.Constant(Tensor::Scalar(value)); };
    positions = node.Add("range", {number(0), length, number(1)});
  }
  ValueId sum = node.Add("add", {node.Add("gather", {node.input(2), ids}),
                                 node.Add("gather", {node.input(3), positions})});
  if (node.has_input(1)) {
    sum = node.Add("add", {sum, node.Add("gather", {node.input(4), node.input(1)})});
  }
  node.SetOutput(0, node.Add("layer_norm", {sum, node.input(5), node.input(6)}, EpsilonOf(node)));
  node.SetOutput(2, sum);
  if (!node.has_output(1)) return;
  const ValueId mask =
      node.has_input(7) ? node.input(7) : node.Add("mul", {ids, node.ScalarLike(0, ids)});
  const ValueId kept =
      node.Add("cast", {node.Add("equal", {mask, node.ScalarLike(1, mask)})}, {{"to", "int32"}});
  node.SetOutput(1, node.Add("reduce_sum", {kept}, {{"axes", Ints{1}}, {"keep_dims", false}}));
}

namespace microsoft {  // The default domain has a mapping of this name too.
LITE_FUSED_OP(Gelu) { node.Emit("gelu", node.inputs()); }
}  // namespace microsoft

LITE_FUSED_OP(BiasGelu) { node.Emit("gelu", {node.Add("add", node.inputs())}); }
LITE_FUSED_OP(FastGelu) { node.Emit("gelu_tanh", {PlusOptional(node, node.input(0), 1)}); }

LITE_FUSED_OP(QuickGelu) {
  node.Emit("swish", node.inputs(), {{"alpha", node.Float("alpha", 1.702F)}});
}

// [rows, batch..., columns] as [batch..., rows, columns], whatever the rank.
ValueId BatchAxesFirst(NodeImporter& node, ValueId x) {
  const auto sizes = [&](int64_t start, int64_t end) {
    return node.Add("shape", {x}, {{"start", start}, {"end", end}});
  };
  const ValueId shape = node.Add("concat", {sizes(1, -1), sizes(0, 1), sizes(-1, kMaxRank)});
  const ValueId merged = node.Add("merge_axes", {x}, {{"start", 1}, {"stop", -2}});
  const ValueId swapped = node.Add("transpose", {merged}, {{"perm", Ints{1, 0, 2}}});
  return node.Add("reshape", {swapped, shape}, {{"allowzero", true}});
}

Attributes ProductOf(NodeImporter& node) {
  return {{"transpose_x", node.Int("transA", 0) != 0},
          {"transpose_y", node.Int("transB", 0) != 0},
          {"alpha", node.Float("alpha", 1)}};
}

LITE_FUSED_OP(FusedMatMul) {
  const auto operand = [&](size_t position, const char* moves_batch) {
    const ValueId x = node.input(position);
    return node.Int(moves_batch, 0) != 0 ? BatchAxesFirst(node, x) : x;
  };
  node.Emit("matmul", {operand(0, "transBatchA"), operand(1, "transBatchB")}, ProductOf(node));
}

struct FusedActivation {
  std::string_view name;
  std::string_view op;
  size_t parameters = 0;
  bool is_between_factors = false;  // Then it is alpha * op(beta * x).
};

FusedActivation FusedActivationOf(NodeImporter& node) {
  static constexpr auto kAll = std::to_array<FusedActivation>({
      {"Relu", "relu"},
      {"Tanh", "tanh"},
      {"Sigmoid", "sigmoid"},
      {"Softplus", "softplus"},
      {"Softsign", "softsign"},
      {"HardSwish", "hard_swish"},
      {"LeakyRelu", "leaky_relu", 1},
      {"Elu", "elu", 1},
      {"ThresholdedRelu", "thresholded_relu", 1},
      {"HardSigmoid", "hard_sigmoid", 2},
      {"Clip", "clamp", 2},
      {"Selu", "elu", 2},
      {"ScaledTanh", "tanh", 2, true},
      {"ParametricSoftplus", "softplus", 2, true},
  });
  const std::string name = node.String("activation");
  if (name.empty()) return {"", "identity"};
  std::array<std::string_view, kAll.size()> names;
  std::ranges::transform(kAll, names.begin(), &FusedActivation::name);
  return kAll[IndexOfName(names, name, "activation")];
}

void EmitActivation(NodeImporter& node, const FusedActivation& act, ValueId x, float alpha,
                    float beta) {
  if (act.is_between_factors) {
    const ValueId inner = node.Add(act.op, {node.Add("scale", {x}, {{"scale", beta}})});
    return node.Emit("scale", {inner}, {{"scale", alpha}});
  }
  Attributes parameters;
  if (act.parameters >= 1) parameters.Set("alpha", alpha);
  if (act.parameters >= 2) parameters.Set("beta", beta);
  node.Emit(act.op, {x}, parameters);
}

// The fourth input is added before the activation.
LITE_FUSED_OP(FusedConv) {
  const Attribute* given = node.Find("activation_params");
  Floats parameters = given != nullptr ? given->AsFloats() : Floats();
  const FusedActivation act = FusedActivationOf(node);
  LITE_ENSURE(parameters.size() >= act.parameters, act.name, " needs ", act.parameters,
              " activation_params");
  parameters.resize(2);
  const ValueId product =
      node.Add("conv", {node.input(0), node.input(1), node.input(2)}, WindowOf(node, {"group"}));
  EmitActivation(node, act, PlusOptional(node, product, 3), parameters[0], parameters[1]);
}

LITE_FUSED_OP(FusedGemm) {
  ValueId y = node.Add("matmul", {node.input(0), node.input(1)}, ProductOf(node));
  if (const float beta = node.Float("beta", 1); beta != 0 && node.has_input(2)) {
    y = node.Add("add", {y, node.Add("scale", {node.input(2)}, {{"scale", beta}})});
  }
  const FusedActivation act = FusedActivationOf(node);
  if (act.name == "Selu") {
    return EmitActivation(node, act, y, node.Get("activation_alpha").AsFloat(),
                          node.Get("activation_gamma").AsFloat());
  }
  EmitActivation(node, act, y, node.Float("activation_alpha", 0.01F),
                 node.Float("activation_beta", 0));
}

}  // namespace
}  // namespace lite::onnx
