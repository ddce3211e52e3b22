// Each operation becomes a chain: the rounding of its inputs, the plain operator, and then whatever
// was fused behind it. The passes fuse all this again, for our kernels.
//
// Between operations every tensor has the type that it had in the source model. So the copies and
// casts that the converter put between its kernels do nothing, and an 8-bit operator rounds its own
// inputs, as in PaddleSlim's models.

#include "lite/formats/paddle_lite/unfuse.h"

#include <algorithm>
#include <span>
#include <utility>

#include "lite/formats/paddle_lite/rewriter.h"
#include "lite/formats/paddle_lite/scales.h"

namespace lite::nb {
namespace {

constexpr std::string_view kGiveTheSource = "; give the Paddle model that it was made from";

void RefuseDeviceOperators(std::string_view type) {
  constexpr std::string_view kForCpu = ", or convert that with --valid_targets=arm";
  LITE_SUPPORTS(type != "subgraph",
                "the .nb file hands a subgraph to the driver of an NPU or another accelerator",
                kGiveTheSource, kForCpu);
  LITE_SUPPORTS(!type.starts_with("__xpu__"), "the .nb file has ", type,
                ", an operator for Kunlunxin's XPU", kGiveTheSource, kForCpu);
  LITE_SUPPORTS(type != "sparse_conv2d",
                "the .nb file has weights that are packed for Paddle-Lite's sparse kernels",
                kGiveTheSource, ", or convert that without --sparse_model");
}

// A setting of an activation, and its name on the operator that the activation was fused into.
struct FusedSetting {
  std::string_view activation;
  std::string_view name;
  std::string_view fused_name;
};

constexpr FusedSetting kConvolutionSettings[] = {
    {"relu6", "threshold", "fuse_brelu_threshold"},
    {"leaky_relu", "alpha", "leaky_relu_alpha"},
    {"hard_swish", "threshold", "hard_swish_threshold"},
    {"hard_swish", "scale", "hard_swish_scale"},
    {"hard_swish", "offset", "hard_swish_offset"},
    {"hard_sigmoid", "slope", "slope"},
    {"hard_sigmoid", "offset", "offset"},
    {"swish", "beta", "swish_scale"},
    {"prelu", "mode", "prelu_mode"}};

constexpr FusedSetting kOtherSettings[] = {{"relu6", "threshold", "alpha"},
                                           {"leaky_relu", "alpha", "alpha"},
                                           {"prelu", "mode", "prelu_mode"}};

void ThenActivation(Rewriter& op, const std::string& type,
                    std::span<const FusedSetting> settings = kOtherSettings) {
  if (type.empty()) return;
  constexpr std::string_view kKnown =
      "relu relu6 leaky_relu prelu hard_swish hard_sigmoid sigmoid swish tanh abs gelu";
  LITE_SUPPORTS(IsOneOf(type, kKnown), "the fused activation \"", type, "\" is not supported");
  op.Then(type);
  for (const FusedSetting& setting : settings) {
    if (setting.activation != type) continue;
    const bool is_given = op.MoveAttribute(setting.fused_name, setting.name);
    LITE_SUPPORTS(is_given || type != "leaky_relu",
                  "the converter left the slope of a fused leaky_relu out of the .nb file",
                  kGiveTheSource);
  }
  if (type == "prelu") op.MoveInput(op.type() == "fc" ? "Alpha" : "Prelu_alpha", "Alpha");
}

void ThenScale(Rewriter& op, std::string_view scale, std::string_view bias) {
  op.Then("scale");
  op.MoveAttribute(scale, "scale");
  op.MoveAttribute(bias, "bias");
}

void UnfuseConvolution(Rewriter& op) {
  const std::string only_relu = op.TakeFlag("fuse_relu") ? "relu" : "";  // The oldest form.
  const std::string activation = op.Take("act_type").text;
  ThenActivation(op, op.TakeFlag("with_act") ? activation : only_relu, kConvolutionSettings);
  op.Drop("fuse_brelu_threshold fuse_sigmoid fuse_tanh fuse_swish fuse_abs");
  // That of a `scale` which went into the weights.
  ThenActivation(op, op.Take("scale_activation_type").text, kConvolutionSettings);
  const std::string residual = op.Take("fuse_elementwise_op_type").text;
  if (residual.empty()) return;
  LITE_SUPPORTS(IsOneOf(residual, "elementwise_add fusion_elementwise_add_activation"), "a fused ",
                residual, " is not supported");
  op.Then("elementwise_add");
  op.MoveInput("SecondInput", "Y");
  if (residual != "elementwise_add") op.Then("relu");
}

void UnfuseFc(Rewriter& op) {
  // Made from a matmul, it works on the last axis, whatever in_num_col_dims says.
  const bool on_last_axis = op.Take("op_type").text.starts_with("matmul");
  std::vector<paddle::Argument>& inputs = op.operation().inputs;
  const auto is_bias = [](const auto& input) { return input.name == "Bias" && !input.empty(); };
  if (on_last_axis && std::ranges::any_of(inputs, is_bias)) {
    op.Then("elementwise_add");
    op.MoveInput("Bias", "Y");
  }
  ThenActivation(op, op.Take("activation_type").text);
  op.Drop("x_num_col_dims y_num_col_dims");
  if (!on_last_axis) return;
  op.operation().type = "matmul_v2";
  op.Drop("in_num_col_dims");
  for (paddle::Argument& input : inputs) {
    if (input.name == "Input") input.name = "X";
    if (input.name == "W") input.name = "Y";
  }
}

void UnfuseElementwise(Rewriter& op) {
  if (op.TakeFlag("fuse_scale")) {
    ThenScale(op, "scale", "bias");
    ThenActivation(op, op.Take("activation_type").text);
    op.Drop("alpha");
  }
  constexpr std::string_view kPrefix = "fusion_";
  if (!op.type().starts_with(kPrefix)) return;
  op.operation().type = op.type().substr(kPrefix.size(), op.type().rfind('_') - kPrefix.size());
  ThenActivation(op, op.Take("act_type").text);
}

void UnfuseOperation(Rewriter& op) {
  const std::string type = op.type();
  if (IsOneOf(type, "calib calib_once io_copy io_copy_once layout layout_once")) {
    op.operation().type = "assign";
    op.operation().attributes.clear();
    for (paddle::Argument& input : op.operation().inputs) input.name = "X";
  }
  SpellOutScales(op);
  if (IsOneOf(type, "conv2d depthwise_conv2d conv2d_transpose depthwise_conv2d_transpose")) {
    UnfuseConvolution(op);
  } else if (type == "fc" || type == "mul") {
    if (type == "fc") UnfuseFc(op);
    // These are left from the operator that it replaced, and Paddle-Lite does not read them.
    op.Drop("alpha trans_x trans_y transpose_X transpose_Y head_number");
  } else if (type == "scale" || type == "instance_norm") {
    ThenActivation(op, op.Take("activation_type").text);
    op.Drop("fuse_relu alpha");
    if (op.TakeFlag("fuse_scaleact")) ThenScale(op, "scale1", "bias1");
  } else if (type.starts_with("elementwise_") ||
             (type.starts_with("fusion_elementwise_") && type.ends_with("_activation"))) {
    UnfuseElementwise(op);
  } else if (op.TakeFlag("fuse_greater_than")) {
    op.Then("cast");  // To float32, which is its default.
  }
  op.Finish();
}

void UnfuseBlock(paddle::Block& block, paddle::Program& program, paddle::Weights& weights) {
  for (paddle::Operation& operation : std::exchange(block.operations, {})) {
    const std::string type = operation.type;
    RefuseDeviceOperators(type);
    try {
      Rewriter op(operation, block, program, weights);
      UnfuseOperation(op);
    } catch (const Error& error) {
      throw error.In(StrCat("Paddle-Lite's ", type));
    }
  }
}

}  // namespace

void Unfuse(paddle::Program& program, paddle::Weights& weights) {
  UnfuseBlock(program, program, weights);
  for (auto& [number, block] : program.sub_blocks) UnfuseBlock(block, program, weights);
}

}  // namespace lite::nb
