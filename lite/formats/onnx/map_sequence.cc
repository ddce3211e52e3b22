// Recurrent layers, attention and signal processing.

#include <cstdint>

#include "lite/formats/onnx/mapping.h"

namespace lite::onnx {
namespace {

void MapRecurrent(NodeImporter& node, const char* op) {
  node.Emit(
      op, node.inputs(),
      node.Take({"hidden_size", "direction", "layout", "clip", "activations", "activation_alpha",
                 "activation_beta", "input_forget", "linear_before_reset"}));
}

// A sum of cosines, with these coefficients.
void MapCosineWindow(NodeImporter& node, const Floats& coefficients) {
  node.Emit("cosine_window", node.inputs(),
            {{"coefficients", coefficients},
             {"periodic", node.Int("periodic", 1)},
             {"type", ToString(ToPrecision(node.Int("output_datatype", 1)))}});
}

int64_t WindowSize(NodeImporter& node, const char* name) {
  const int64_t size = node.Int(name, -1);
  LITE_ENSURE(size >= -1, name, " is ", size, ", but must be -1 or more");
  return size;
}

}  // namespace

REGISTER_ONNX_OP(RNN) { MapRecurrent(node, "rnn_simple"); }
REGISTER_ONNX_OP(GRU) { MapRecurrent(node, "rnn_gru"); }
REGISTER_ONNX_OP(LSTM) { MapRecurrent(node, "rnn_lstm"); }

REGISTER_ONNX_OP(Attention) {
  node.Ignore({"softmax_precision"});  // It is never below float.
  const int64_t kv_heads = node.Int("kv_num_heads", 0);
  std::vector<ValueId> inputs = {node.input(0), node.input(1), node.input(2),
                                 node.input(3), node.input(6), node.input(4)};
  // Input 1 is K, input 4 its past and output 1 its present. V's come next to each.
  for (const size_t i : {1, 2}) {
    if (!node.has_input(i + 3) && !node.has_output(i)) continue;
    inputs[i] = node.Add("split_heads", {inputs[i]}, {{"heads", kv_heads}});
    if (node.has_input(i + 3)) {
      inputs[i] = node.Add("concat", {node.input(i + 3), inputs[i]}, {{"axis", 2}});
    }
    node.SetOutput(i, inputs[i]);
  }

  static constexpr const char* kStages[] = {"product", "capped", "masked", "softmax"};
  const int64_t stage = node.Int("qk_matmul_output_mode", 0);
  LITE_ENSURE(stage >= 0 && stage <= 3, "qk_matmul_output_mode must be from 0 to 3");
  const std::vector<ValueId> outputs =
      node.AddMulti("attention", inputs, node.has_output(3) ? 2 : 1,
                    {{"heads", node.Int("q_num_heads", 0)},
                     {"kv_heads", kv_heads},
                     {"scale", node.Float("scale", 1)},
                     {"scale_by_size", node.Find("scale") == nullptr},
                     {"causal", node.Int("is_causal", 0)},
                     {"left_window", WindowSize(node, "left_window_size")},
                     {"right_window", WindowSize(node, "right_window_size")},
                     {"hidden_to_zero", true},
                     {"short_mask", node.opset() >= 24},
                     {"softcap", node.Float("softcap", 0)},
                     {"scores_stage", kStages[stage]}});
  node.SetOutput(0, outputs[0]);
  node.SetOutput(3, outputs.back());
}

REGISTER_ONNX_OP(LinearAttention) {
  node.Ignore({"chunk_size"});
  const char* implied = node.has_input(4) ? (node.has_input(5) ? "gated_delta" : "gated")
                                          : (node.has_input(5) ? "delta" : "linear");
  const std::string rule = node.String("update_rule", "gated_delta");
  LITE_ENSURE(rule == implied, "update_rule is ", rule, ", but the inputs are those of ", implied);
  node.Emit("linear_attention", node.inputs(),
            {{"heads", node.Get("q_num_heads")},
             {"kv_heads", node.Get("kv_num_heads")},
             {"value_heads", node.Int("v_num_heads", 0)},
             {"scale", node.Float("scale", 0)}});
}

REGISTER_ONNX_OP(RotaryEmbedding) {
  const auto angles = [&](size_t cache) {
    return node.has_input(3) ? node.Add("gather", {node.input(cache), node.input(3)})
                             : node.input(cache);
  };
  node.Emit("rotary_embedding", {node.input(0), angles(1), angles(2)},
            {{"heads", node.Int("num_heads", 0)},
             {"rotated", node.Int("rotary_embedding_dim", 0)},
             {"interleaved", node.Int("interleaved", 0)}});
}

// A depthwise convolution over the state followed by the input.
REGISTER_ONNX_OP(CausalConvWithState) {
  LITE_ENSURE(node.has_input(1), "the weights are missing");
  const DDim weights = node.constant(1) != nullptr
                           ? node.constant(1)->dims()
                           : node.graph().value(node.input(1)).dims.value_or(DDim());
  LITE_SUPPORTS(weights.rank() == 3 && weights[0] > 0 && weights[2] > 0,
                "the weights need a shape [channels,1,taps] that is known when the model loads");
  const std::string activation = node.String("activation", "none");
  LITE_ENSURE(activation == "none" || activation == "silu" || activation == "swish",
              "activation is ", activation, ", but must be none, silu or swish");
  const int64_t dilation = node.Int("dilation", 1);
  LITE_ENSURE(dilation > 0, "dilation is ", dilation, ", but must be positive");
  const int64_t kept = CheckedMul(weights[2] - 1, dilation);
  const ValueId x =
      node.has_input(3)
          ? node.Add("concat", {node.input(3), node.input(0)}, {{"axis", 2}})
          : node.Add("pad", {node.input(0), node.IntsConstant({0, 0, kept, 0, 0, 0})});
  // A convolution cannot have an empty result, so it takes one step more, which is cut off.
  ValueId y =
      node.Add("conv", {x, node.input(1), node.input(2)},
               {{"group", weights[0]}, {"dilations", Ints{dilation}}, {"pads", Ints{0, 1}}});
  if (activation != "none") y = node.Add("swish", {y}, {{"alpha", 1}});
  node.SetOutput(0, node.Add("slice", {y, node.IntsConstant({0}), node.IntsConstant({-1}),
                                       node.IntsConstant({2})}));
  node.SetOutput(1, node.Add("slice", {x, node.IntsConstant({-kept}),
                                       node.IntsConstant({kept > 0 ? INT64_MAX : 0}),
                                       node.IntsConstant({2})}));
}

REGISTER_ONNX_OP(DFT) {
  const ValueId axis = node.has_input(2)
                           ? node.input(2)
                           : node.IntsConstant({node.opset() < 20 ? node.Int("axis", 1) : -2});
  node.Emit("dft", {node.input(0), axis, node.input(1)}, node.Take({"inverse", "onesided"}));
}

REGISTER_ONNX_RENAME(STFT, "stft", "onesided");
REGISTER_ONNX_OP(HannWindow) { MapCosineWindow(node, {0.5F, -0.5F}); }
REGISTER_ONNX_OP(BlackmanWindow) { MapCosineWindow(node, {0.42F, -0.5F, 0.08F}); }

REGISTER_ONNX_OP(HammingWindow) {
  if (node.opset() < 29) return MapCosineWindow(node, {25.0F / 46, -21.0F / 46});
  MapCosineWindow(node, {node.Float("alpha", 0.54F), -node.Float("beta", 0.46F)});
}

REGISTER_ONNX_OP(MelWeightMatrix) {
  node.Emit("mel_weights", node.inputs(),
            {{"type", ToString(ToPrecision(node.Int("output_datatype", 1)))}});
}

}  // namespace lite::onnx
