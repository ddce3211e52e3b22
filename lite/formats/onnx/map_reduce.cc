// Reductions, softmax, normalisations and losses.

#include "lite/formats/onnx/mapping.h"

namespace lite::onnx {
namespace {

void MapReduction(NodeImporter& node, const char* op) {
  Attributes attributes = node.Take({"axes", "noop_with_empty_axes"});
  attributes.Set("keep_dims", node.Int("keepdims", 1));
  const Tensor* axes = node.constant(1);
  if (axes != nullptr && axes->precision() == PRECISION(kInt64)) {
    attributes.Set("axes", axes->ToDims().Vectorize());
    node.Emit(op, {node.input(0)}, attributes);
  } else {
    node.Emit(op, node.inputs(), attributes);
  }
}

void MapArgReduction(NodeImporter& node, const char* op) {
  Attributes attributes = node.Take({"axis", "select_last_index"});
  attributes.Set("keep_dims", node.Int("keepdims", 1));
  node.Emit(op, node.inputs(), attributes);
}

void MapSoftmax(NodeImporter& node, const char* op) {
  const bool old = node.opset() < 13;
  const int64_t axis = node.Int("axis", old ? 1 : -1);
  node.Emit(op, node.inputs(), {{"axis", axis}, {"flatten", old && axis != -1}});
}

// Normalises by the batch's own statistics, and moves the running ones towards them.
void MapTrainingBatchNorm(NodeImporter& node) {
  const Attributes over_batch = {{"axes", Ints{0, 2}}};
  const ValueId x = node.Add("reshape", {node.input(0), node.IntsConstant({0, 0, -1})});
  const ValueId mean = node.Add("reduce_mean", {x}, over_batch);
  const ValueId centered = node.Add("sub", {x, mean});
  const ValueId var = node.Add("reduce_mean", {node.Add("mul", {centered, centered})}, over_batch);
  const float momentum = node.Float("momentum", 0.9F);
  std::vector<ValueId> inputs = {node.input(0), node.input(1), node.input(2)};
  for (const ValueId statistic : {mean, var}) {
    const ValueId running = node.input(inputs.size());
    const ValueId current = node.Add("reshape", {statistic, node.IntsConstant({-1})});
    const ValueId kept = node.Add("scale", {running}, {{"scale", momentum}});
    const ValueId added =
        node.Add("scale", {node.Add("cast", {current, running})}, {{"scale", 1 - momentum}});
    node.SetOutput(inputs.size() - 2, node.Add("add", {kept, added}));
    inputs.push_back(current);
  }
  node.SetOutput(0, node.Add("batch_norm", inputs, node.Take({"epsilon"})));
}

}  // namespace

REGISTER_ONNX_OP(ReduceSum) { MapReduction(node, "reduce_sum"); }
REGISTER_ONNX_OP(ReduceMean) { MapReduction(node, "reduce_mean"); }
REGISTER_ONNX_OP(ReduceMax) { MapReduction(node, "reduce_max"); }
REGISTER_ONNX_OP(ReduceMin) { MapReduction(node, "reduce_min"); }
REGISTER_ONNX_OP(ReduceProd) { MapReduction(node, "reduce_prod"); }
REGISTER_ONNX_OP(ReduceL1) { MapReduction(node, "reduce_l1"); }
REGISTER_ONNX_OP(ReduceL2) { MapReduction(node, "reduce_l2"); }
REGISTER_ONNX_OP(ReduceSumSquare) { MapReduction(node, "reduce_sum_square"); }
REGISTER_ONNX_OP(ReduceLogSum) { MapReduction(node, "reduce_log_sum"); }
REGISTER_ONNX_OP(ReduceLogSumExp) { MapReduction(node, "reduce_log_sum_exp"); }
REGISTER_ONNX_OP(ArgMax) { MapArgReduction(node, "arg_max"); }
REGISTER_ONNX_OP(ArgMin) { MapArgReduction(node, "arg_min"); }
REGISTER_ONNX_RENAME(CumSum, "cum_sum", "exclusive", "reverse");
REGISTER_ONNX_RENAME(CumProd, "cum_prod", "exclusive", "reverse");

REGISTER_ONNX_OP(LogCumSumExp) {
  node.Emit("cum_log_sum_exp", {node.input(0), node.IntsConstant({node.Int("axis", 0)})});
}

REGISTER_ONNX_OP(TopK) {
  node.Ignore({"sorted"});
  node.Emit("top_k", {node.input(0), node.InputOrInts(1, "k")}, node.Take({"axis", "largest"}));
}

REGISTER_ONNX_OP(Softmax) { MapSoftmax(node, "softmax"); }
REGISTER_ONNX_OP(LogSoftmax) { MapSoftmax(node, "log_softmax"); }
REGISTER_ONNX_OP(Hardmax) { MapSoftmax(node, "hardmax"); }

REGISTER_ONNX_OP(BatchNormalization) {
  // The operator tells spatial from per-element statistics by their shape.
  node.Ignore({"spatial", "momentum", "is_test", "consumed_inputs"});
  if (node.Int("training_mode", 0) != 0) return MapTrainingBatchNorm(node);
  node.SetOutput(0, node.Add("batch_norm", node.inputs(), node.Take({"epsilon"})));
}

// stash_type asks for statistics in float at least, which is what every kernel has.
REGISTER_ONNX_OP(LayerNormalization) {
  node.Ignore({"stash_type"});
  node.Emit("layer_norm", node.inputs(), node.Take({"axis", "epsilon"}));
}

REGISTER_ONNX_OP(RMSNormalization) {
  node.Ignore({"stash_type"});
  node.Emit("rms_norm", node.inputs(), node.Take({"axis", "epsilon"}));
}

REGISTER_ONNX_OP(GroupNormalization) {
  node.Ignore({"stash_type"});
  Attributes attributes = node.Take({"epsilon"});
  const int64_t groups = node.Get("num_groups").AsInt();
  LITE_ENSURE(groups > 0, "num_groups is ", groups, ", but must be positive");
  attributes.Set("groups", groups);
  node.Emit("group_norm", node.inputs(), attributes);
}

REGISTER_ONNX_RENAME(InstanceNormalization, "group_norm", "epsilon");
REGISTER_ONNX_RENAME(LRN, "lrn", "size", "alpha", "beta", "bias");

REGISTER_ONNX_OP(LpNormalization) {
  const int64_t p = node.Int("p", 2);
  LITE_ENSURE(p == 1 || p == 2, "p is ", p, ", but must be 1 or 2");
  const ValueId x = node.input(0);
  const ValueId norm =
      node.Add(p == 1 ? "reduce_l1" : "reduce_l2", {x}, {{"axes", node.Int("axis", -1)}});
  const ValueId vanishes = node.Add("equal", {norm, node.ScalarLike(0, x)});
  node.Emit("div", {x, node.Add("where", {vanishes, node.ScalarLike(1, x), norm})});
}

// Before opset 9 it was experimental, with two switches in place of the axes.
REGISTER_ONNX_OP(MeanVarianceNormalization) {
  const bool old = node.opset() < 9;
  const Ints usual = old && node.Int("across_channels", 0) != 0 ? Ints{0, 1, 2, 3} : Ints{0, 2, 3};
  const Attribute* axes = node.Find("axes");
  const Attributes over_axes = {{"axes", axes != nullptr ? *axes : usual}};
  const ValueId x = node.input(0);
  const ValueId centered = node.Add("sub", {x, node.Add("reduce_mean", {x}, over_axes)});
  if (old && node.Int("normalize_variance", 1) == 0) return node.SetOutput(0, centered);
  const ValueId var = node.Add("reduce_mean", {node.Add("mul", {centered, centered})}, over_axes);
  const ValueId epsilon = node.ScalarLike(node.Float("epsilon", 1e-9F), x);
  node.Emit("div", {centered, node.Add("add", {node.Add("sqrt", {var}), epsilon})});
}

REGISTER_ONNX_RENAME(NegativeLogLikelihoodLoss, "nll_loss", "ignore_index", "reduction");

REGISTER_ONNX_OP(SoftmaxCrossEntropyLoss) {
  const ValueId log_prob = node.Add("log_softmax", {node.input(0)}, {{"axis", 1}});
  node.SetOutput(0, node.Add("nll_loss", {log_prob, node.input(1), node.input(2)},
                             node.Take({"ignore_index", "reduction"})));
  node.SetOutput(1, log_prob);
}

}  // namespace lite::onnx
