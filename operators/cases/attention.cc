// Attention and recurrent layers.

#include <utility>

#include "operators/cases/common.h"

namespace lite::check {
namespace {

// An input that is `dims` once the attribute `perm_name` has transposed it.
void TransposedInput(Case& c, const DDim& dims, const char* perm_name) {
  const Ints perm =
      c.Pick<Ints>({{0, 1, 2, 3}, {0, 2, 1, 3}, {0, 2, 3, 1}, {0, 1, 3, 2}, {2, 0, 1, 3}});
  DDim stored = dims;
  for (size_t axis = 0; axis < perm.size(); ++axis) stored[perm[axis]] = dims[axis];
  c.Input(stored);
  c.Attr(perm_name, perm);
}

}  // namespace

REGISTER_LITE_CASES(attention, "attention") {
  const int64_t batch = c.Size(1, 2);
  const int64_t kv_heads = c.Int(1, 3);
  const int64_t heads = kv_heads * c.Int(1, 2);
  const int64_t queries = c.Size(1, 150);
  const int64_t keys = c.Size(1, 130);
  const int64_t size = c.Size(1, 24);
  const int64_t value_size = c.Size(1, 40);
  if (c.Chance(0.3)) {
    c.Input({batch, queries, heads * size});
    c.Input({batch, keys, kv_heads * size});
    c.Input({batch, keys, kv_heads * value_size});
    c.Attr("heads", heads);
    c.Attr("kv_heads", kv_heads);
  } else {
    DDim k{c.Chance(0.2) ? 1 : batch, kv_heads, keys, size};
    const bool transposed = c.Chance(0.5);
    if (transposed) std::swap(k[2], k[3]);
    TransposedInput(c, {batch, heads, queries, size}, "q_perm");
    TransposedInput(c, k, "k_perm");
    TransposedInput(c, {batch, kv_heads, keys, value_size}, "v_perm");
    c.Attr("transposed_k", transposed);
    c.Attr("out_perm", c.Pick<Ints>({{}, {0, 2, 1, 3}, {0, 1, 3, 2}, {2, 0, 1, 3}}));
  }
  const bool short_mask = c.Chance(0.1);
  const DDim mask = DrawBroadcast(c, {batch, heads, queries, short_mask ? c.Size(1, keys) : keys});
  if (c.Chance(0.3)) {
    c.Absent();
  } else {
    c.Input(mask).Type(c.Chance(0.3) ? PRECISION(kBool) : c.precision());
  }
  if (c.Chance(0.2)) c.Input({batch}).Type(PRECISION(kInt64)).Range(0, static_cast<double>(keys));
  c.Attr("short_mask", short_mask);
  if (c.Chance(0.3)) c.Attr("masked_score", c.Pick({-1e9F, -2.0F}));
  c.Attr("scale", c.Real(0, 2));
  c.Attr("scale_by_size", true);
  c.Attr("causal", c.Chance(0.3));
  c.Attr("nan_to_zero", c.Chance(0.5));
  c.Attr("hidden_to_zero", c.Chance(0.5));
  if (c.Chance(0.3)) c.Attr("left_window", c.Int(0, 40));
  if (c.Chance(0.3)) c.Attr("right_window", c.Int(0, 40));
  if (c.Chance(0.2)) c.Attr("softcap", c.Real(0.5F, 4));
}

// As in generation: a few queries, or a part of a prompt, over a cache that has room to spare.
REGISTER_LITE_CASES(cached_attention, "attention") {
  const int64_t batch = c.Size(1, 2);
  const int64_t kv_heads = c.Int(1, 2);
  const int64_t heads = kv_heads * c.Int(1, 5);
  const bool few = c.Chance(0.85);
  const int64_t queries = c.Size(1, few ? 4 : 400);
  const int64_t keys = c.Size(1, few ? 600 : 270);
  const int64_t size = 16 * c.Int(1, few ? 5 : 1);
  const DDim cache{batch, kv_heads, keys + c.Size(0, 3), size};
  const PrecisionType stored = c.Pick({c.precision(), PRECISION(kFP16), PRECISION(kBF16)});
  c.Input({batch, queries, heads * size});
  for (int i = 0; i < 2; ++i) c.Input(cache).Type(stored);
  if (c.Chance(0.3)) {
    const DDim mask = DrawBroadcast(c, {batch, heads, queries, keys});
    c.Input(mask).Type(c.Chance(0.5) ? PRECISION(kBool) : c.precision());
  } else {
    c.Absent();
  }
  const auto maybe_positions = [&] {
    if (!c.Chance(0.5)) return c.Absent();
    c.Input({batch}).Type(PRECISION(kInt64)).Range(0, static_cast<double>(keys));
  };
  maybe_positions();
  c.Absent();
  c.GivenInts({keys});
  maybe_positions();
  if (c.Chance(0.3)) c.Input({heads});
  c.Attr("heads", heads);
  c.Attr("scale_by_size", true);
  c.Attr("causal", c.Chance(0.6));
  c.Attr("hidden_to_zero", c.Chance(0.5));
  if (c.Chance(0.3)) c.Attr("left_window", c.Int(0, 140));
  if (c.Chance(0.2)) c.Attr("softcap", c.Real(0.5F, 4));
}

REGISTER_LITE_CASES(rotary_tables, "rotary_embedding") {
  const int64_t heads = c.Int(1, 3);
  const int64_t pairs = c.Int(1, 40);
  const int64_t size = 2 * pairs + c.Int(0, 3);
  const int64_t batch = c.Size(1, 2);
  const int64_t length = c.Size(1, 9);
  c.Input(c.Chance(0.5) ? DDim{batch, heads, length, size} : DDim{batch, length, heads * size});
  for (int i = 0; i < 2; ++i) c.Input({20, pairs});
  c.Input(c.Pick<DDim>({{1}, {batch}, {batch, length}})).Type(PRECISION(kInt64)).Range(0, 10);
  c.Attr("heads", heads);
  c.Attr("interleaved", c.Chance(0.5));
}

REGISTER_LITE_CASES(cache_append, "cache_append") {
  const int64_t batch = c.Size(1, 2);
  const int64_t heads = c.Int(1, 3);
  const int64_t length = c.Size(1, 5);
  const int64_t past = c.Size(0, 9);
  const int64_t size = c.Int(1, 9);
  const int64_t latest = c.Size(0, past);
  c.Input(c.Chance(0.5) ? DDim{batch, heads, length, size} : DDim{batch, length, heads * size});
  c.Input({batch, heads, past, size}).Type(c.Pick({c.precision(), PRECISION(kFP16)}));
  c.Input({batch}).Type(PRECISION(kInt64)).Range(0, static_cast<double>(latest));
  c.GivenInts({latest + length});
  c.Attr("heads", heads);
  c.Exact();
}

REGISTER_LITE_CASES(cache_span, "cache_span") {
  const int64_t batch = c.Size(1, 3);
  c.Input({batch}).Range(0, 20);
  c.Input({batch, c.Size(1, 9)});
}

REGISTER_LITE_CASES(padding_bias, "padding_bias") {
  const int64_t batch = c.Size(1, 3);
  const int64_t keys = c.Size(1, 9);
  c.Input({batch, keys, 2}).Type(PRECISION(kFloat));
  const DDim mask = c.Pick<DDim>({{batch}, {2 * batch}, {batch, keys}, {batch, 3, keys}});
  c.Input(mask).Type(PRECISION(kInt32)).Range(0, 4);
}

REGISTER_LITE_CASES(qkv_bias, "qkv_bias") {
  const int64_t features = c.Int(1, 9);
  const DDim dims{c.Size(1, 2), c.Size(1, 5), features};
  for (int i = 0; i < 3; ++i) c.Input(dims);
  c.Input({3 * features});
}

REGISTER_LITE_CASES(heads, "split_heads rotary_embedding linear_attention") {
  const int64_t heads = c.Int(1, 3);
  const int64_t pairs = c.Int(1, 6);
  const DDim dims{c.Size(1, 2), c.Size(1, 9), heads * pairs * 2};
  c.Input(dims);
  c.Attr("heads", heads);
  if (c.op() == "rotary_embedding") {
    for (int i = 0; i < 2; ++i) c.Input({dims[0], dims[1], pairs});
    c.Attr("interleaved", c.Chance(0.5));
  } else if (c.op() == "linear_attention") {
    for (int i = 0; i < 2; ++i) c.Input(dims);
    c.Attr("kv_heads", heads);
  }
}

REGISTER_LITE_CASES(rnn, "rnn_simple rnn_gru rnn_lstm") {
  const bool lstm = c.op() == "rnn_lstm";
  const int64_t gates = lstm ? 4 : c.op() == "rnn_gru" ? 3 : 1;
  const int64_t hidden = c.Int(1, 40);
  const int64_t features = c.Int(1, 20);
  const int64_t steps = c.Size(1, 6);
  const int64_t batch = c.Size(1, 9);
  const std::string_view direction = c.Pick({"forward", "reverse", "bidirectional"});
  const int64_t directions = direction == "bidirectional" ? 2 : 1;
  const bool batch_first = c.Chance(0.3);
  const DDim state =
      batch_first ? DDim{batch, directions, hidden} : DDim{directions, batch, hidden};
  const auto maybe = [&](const DDim& dims) { c.Chance(0.6) ? void(c.Input(dims)) : c.Absent(); };
  c.Input(batch_first ? DDim{batch, steps, features} : DDim{steps, batch, features});
  c.Input({directions, gates * hidden, features}).Range(-0.5, 0.5).Constant(c.Chance(0.8));
  c.Input({directions, gates * hidden, hidden}).Range(-0.2, 0.2).Constant(c.Chance(0.8));
  maybe({directions, 2 * gates * hidden});
  if (c.Chance(0.5)) {
    c.Input({batch}).Type(PRECISION(kInt32)).Range(0, static_cast<double>(steps));
  } else {
    c.Absent();
  }
  maybe(state);
  if (lstm) {
    maybe(state);
    maybe({directions, 3 * hidden});
  }
  c.Attr("direction", direction);
  c.Attr("layout", batch_first);
  if (gates == 3) c.Attr("linear_before_reset", c.Chance(0.5));
  if (c.Chance(0.3)) {
    Strings functions(directions * (gates == 1 ? 1 : gates - 1));
    for (std::string& name : functions)
      name = gates == 1 ? c.Pick({"Relu", "LeakyRelu"}) : c.Pick({"Sigmoid", "HardSigmoid"});
    c.Attr("activations", functions);
  }
  c.Outputs(c.Int(1, lstm ? 3 : 2));
}

}  // namespace lite::check
