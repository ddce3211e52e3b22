// ONNX Runtime's own attention operators. They mean what its CPU kernels compute.

#include <cstdint>
#include <vector>

#include "lite/formats/onnx/mapping.h"
#include "lite/formats/onnx/scaled_product.h"

namespace lite::onnx {
namespace {

int64_t HeadCount(NodeImporter& node, const char* name) {
  const int64_t heads = node.Get(name).AsInt();
  LITE_ENSURE(heads > 0 && heads <= INT32_MAX, name, " is ", heads, ", but must be positive");
  return heads;
}

void RefuseInputs(const NodeImporter& node, size_t first, size_t end, const char* what) {
  for (size_t i = first; i < end; ++i) LITE_SUPPORTS(!node.has_input(i), what, " is not supported");
}

Attributes HeadsAndScale(NodeImporter& node) {
  const float scale = node.Float("scale", 0);
  return {{"heads", HeadCount(node, "num_heads")},
          {"scale", scale == 0 ? 1 : scale},
          {"scale_by_size", scale == 0}};
}

// Cuts the last axis of [batch, length, features] into parts of so many heads each.
std::vector<ValueId> SplitByHeads(NodeImporter& node, ValueId x, const Ints& heads) {
  const ValueId features = node.Add("shape", {x}, {{"start", -1}});
  const ValueId size =
      node.Add("div", {features, node.IntsConstant({heads[0] + heads[1] + heads[2]})});
  return node.AddMulti("split", {x, node.Add("mul", {size, node.IntsConstant(heads)})}, 3,
                       {{"axis", 2}});
}

// What Attention and MultiHeadAttention share, once K and V hold all keys and values.
std::vector<ValueId> AddMaskedAttention(NodeImporter& node, const std::vector<ValueId>& qkv,
                                        ValueId padding, ValueId bias, ValueId past, bool scores) {
  const float hidden = node.Float("mask_filter_value", -10000);
  if (padding != kNoValue) {
    padding = node.Add("padding_bias", {qkv[1], padding}, {{"hidden", hidden}});
    bias = bias == kNoValue ? padding : node.Add("add", {bias, padding});
  }
  Attributes attributes = HeadsAndScale(node);
  attributes.Set("causal", node.Int("unidirectional", 0));
  attributes.Set("last_query_sees_all", true);
  attributes.Set("scores_stage", "masked");
  return node.AddMulti("attention", {qkv[0], qkv[1], qkv[2], bias, kNoValue, past}, scores ? 2 : 1,
                       attributes);
}

// What Attention and QAttention do once they have projected their input.
void EmitSelfAttention(NodeImporter& node, std::vector<ValueId> qkv, ValueId padding, ValueId bias,
                       ValueId past) {
  LITE_SUPPORTS(node.Int("do_rotary", 0) == 0, "do_rotary is not supported");
  LITE_SUPPORTS(node.Int("past_present_share_buffer", 0) == 0,
                "past_present_share_buffer is not supported");
  const int64_t heads = HeadCount(node, "num_heads");
  if (past != kNoValue || node.has_output(1)) {
    // The past and the present hold the keys and then the values, along a first axis.
    std::vector<ValueId> present;
    for (const int64_t i : {0, 1}) {
      ValueId& part = qkv[i + 1];
      part = node.Add("split_heads", {part}, {{"heads", heads}});
      if (past != kNoValue) {
        const ValueId earlier = node.Add("gather", {past, node.Constant(Tensor::Scalar(i))});
        part = node.Add("concat", {earlier, part}, {{"axis", 2}});
      }
      present.push_back(node.Add("unsqueeze", {part, node.IntsConstant({0})}));
    }
    node.SetOutput(1, node.Add("concat", present, {{"axis", 0}}));
  }
  node.SetOutput(0, AddMaskedAttention(node, qkv, padding, bias, past, false)[0]);
}

// Q, K and V of GroupQueryAttention, each [batch, length, heads * size].
std::vector<ValueId> GroupQueryOperands(NodeImporter& node, int64_t heads, int64_t kv_heads) {
  LITE_ENSURE(heads % kv_heads == 0, "num_heads must be a multiple of kv_num_heads");
  LITE_ENSURE(node.has_input(1) == node.has_input(2), "key and value must be given together");
  if (node.has_input(1)) return {node.input(0), node.input(1), node.input(2)};
  return SplitByHeads(node, node.input(0), {heads, kv_heads, kv_heads});
}

}  // namespace

REGISTER_ONNX_OP_IN("com.microsoft", GroupQueryAttention) {
  RefuseInputs(node, 12, 14, "a quantised cache");
  RefuseInputs(node, 14, 16, "normalising Q and K inside the operator");
  RefuseInputs(node, 16, node.inputs().size(), "query_seqlens");
  LITE_SUPPORTS(node.String("k_quant_type", "NONE") == "NONE" &&
                    node.String("v_quant_type", "NONE") == "NONE",
                "a quantised cache is not supported");
  LITE_SUPPORTS(node.Int("sliding_window_cache", 0) == 0, "sliding_window_cache is not supported");
  node.Ignore({"kv_cache_bit_width", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"});
  const int64_t heads = HeadCount(node, "num_heads");
  const int64_t kv_heads = HeadCount(node, "kv_num_heads");
  std::vector<ValueId> qkv = GroupQueryOperands(node, heads, kv_heads);
  const std::vector<ValueId> span = node.AddMulti("cache_span", {node.input(5), node.input(0)}, 2);
  const ValueId starts = span[0];
  const ValueId length = node.input(6);

  const int64_t interleaved = node.Int("rotary_interleaved", 0);
  for (size_t i = 0; i < 2 && node.Int("do_rotary", 0) != 0; ++i) {
    qkv[i] =
        node.Add("rotary_embedding",
                 {qkv[i], node.input(7), node.input(8), node.has_input(9) ? node.input(9) : starts,
                  node.has_input(9) ? length : kNoValue},
                 {{"heads", i == 0 ? heads : kv_heads}, {"interleaved", interleaved}});
  }
  for (const size_t i : {1, 2}) {
    qkv[i] = node.Add("cache_append", {qkv[i], node.input(i + 2), starts, length},
                      {{"heads", kv_heads}});
    node.SetOutput(i, qkv[i]);
  }

  ValueId sinks = node.input(11);
  if (node.Int("smooth_softmax", 0) == 1 && sinks == kNoValue) {
    sinks = node.Add("expand", {node.ScalarLike(0, qkv[0]), node.IntsConstant({heads})});
  }
  const int64_t window = node.Int("local_window_size", -1);
  LITE_SUPPORTS(window != 0, "local_window_size is 0, which hides every key; -1 means no window");
  const int64_t scores = node.Int("qk_output", 0);
  LITE_ENSURE(!node.has_output(3) || scores == 1 || scores == 2, "qk_output must be 1 or 2");
  Attributes attributes = HeadsAndScale(node);
  attributes.Set("causal", node.Int("causal", 1));
  attributes.Set("left_window", window > 0 ? window - 1 : -1);
  attributes.Set("softcap", node.Float("softcap", 0));
  attributes.Set("short_mask", true);
  attributes.Set("hidden_to_zero", true);
  attributes.Set("scores_stage", scores == 2 ? "softmax" : "capped");
  const std::vector<ValueId> outputs = node.AddMulti(
      "attention",
      {qkv[0], qkv[1], qkv[2], node.input(10), span[1], kNoValue, length, starts, sinks},
      node.has_output(3) ? 2 : 1, attributes);
  node.SetOutput(0, outputs[0]);
  node.SetOutput(3, outputs.back());
}

REGISTER_ONNX_OP_IN("com.microsoft", MultiHeadAttention) {
  LITE_SUPPORTS(node.has_input(1) && node.has_input(2), "packed Q, K and V are not supported");
  RefuseInputs(node, 8, 10, "a cache that is shared between beams");
  const int64_t heads = HeadCount(node, "num_heads");
  std::vector<ValueId> qkv = {node.input(0), node.input(1), node.input(2)};
  if (node.has_input(3)) {
    qkv = node.AddMulti("qkv_bias", {qkv[0], qkv[1], qkv[2], node.input(3)}, 3);
  }
  for (const size_t i : {1, 2}) {
    if (!node.has_input(i + 5) && !node.has_output(i)) continue;
    qkv[i] = node.Add("split_heads", {qkv[i]}, {{"heads", heads}});
    if (node.has_input(i + 5))
      qkv[i] = node.Add("concat", {node.input(i + 5), qkv[i]}, {{"axis", 2}});
    node.SetOutput(i, qkv[i]);
  }
  const std::vector<ValueId> outputs = AddMaskedAttention(node, qkv, node.input(4), node.input(5),
                                                          node.input(6), node.has_output(3));
  node.SetOutput(0, outputs[0]);
  node.SetOutput(3, outputs.back());
}

namespace microsoft {  // The default domain has mappings of these names too.

REGISTER_ONNX_OP_IN("com.microsoft", Attention) {
  LITE_SUPPORTS(!node.has_input(6), "past_present_share_buffer is not supported");
  node.Ignore({"rotary_embedding_dim"});
  const Ints sizes = node.IntList("qkv_hidden_sizes");
  LITE_ENSURE(sizes.empty() || sizes.size() == 3, "qkv_hidden_sizes needs three sizes");
  // The weights are cut once, rather than the product in every run.
  const auto thirds = [&](size_t input) {
    return node.AddMulti("split",
                         {node.input(input), sizes.empty() ? kNoValue : node.IntsConstant(sizes)},
                         3, {{"axis", -1}});
  };
  std::vector<ValueId> qkv = thirds(1);
  for (ValueId& part : qkv) part = node.Add("matmul", {node.input(0), part});
  if (node.has_input(2)) {
    const std::vector<ValueId> biases = thirds(2);
    for (size_t i = 0; i < 3; ++i) qkv[i] = node.Add("add", {qkv[i], biases[i]});
  }
  EmitSelfAttention(node, qkv, node.input(3), node.input(5), node.input(4));
}

REGISTER_ONNX_OP_IN("com.microsoft", QAttention) {
  const ValueId projected =
      ScaledProduct(node, {node.input(0), node.input(3), node.input(6)},
                    {node.input(1), node.input(4), node.input(7)}, node.input(2));
  EmitSelfAttention(node, node.AddMulti("split", {projected}, 3, {{"axis", -1}}), node.input(5),
                    kNoValue, node.input(8));
}

REGISTER_ONNX_OP_IN("com.microsoft", RotaryEmbedding) {
  LITE_SUPPORTS(node.Int("is_packed_batching", 0) == 0, "is_packed_batching is not supported");
  node.Ignore({"scale"});  // ONNX Runtime reads it, and does nothing with it.
  LITE_ENSURE(node.has_input(1), "position_ids is missing");
  node.Emit("rotary_embedding", {node.input(0), node.input(2), node.input(3), node.input(1)},
            {{"heads", node.Int("num_heads", 0)},
             {"rotated", node.Int("rotary_embedding_dim", 0)},
             {"interleaved", node.Int("interleaved", 0)}});
}

}  // namespace microsoft
}  // namespace lite::onnx
