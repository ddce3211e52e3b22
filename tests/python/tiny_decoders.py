"""Tiny decoders with random weights, in the forms that exporters write."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from tiny_models import declare

VOCABULARY = 50
CONTEXT = 700
HEADS, KV_HEADS, SIZE = 4, 2, 16
WIDTH = HEADS * SIZE
LAYERS = 2


class Builder:
    """Collects a graph's nodes. Weights of one name are the same in every graph."""

    def __init__(self, dtype=np.float32, prefix="", constants=None):
        self.dtype, self.prefix = dtype, prefix
        self.constants = {} if constants is None else constants
        self.nodes, self.inputs, self.outputs = [], [], []

    def __call__(self, op, *inputs, outputs=1, **attributes):
        names = [f"{self.prefix}{op}{len(self.nodes)}_{i}" for i in range(outputs)]
        inputs = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        self.nodes.append(helper.make_node(op, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def constant(self, value, name=None):
        array = np.asarray(value)
        name = name or f"constant{len(self.constants)}"
        self.constants[name] = array.astype(self.dtype) if array.dtype.kind == "f" else array
        return name

    def weights(self, name, *shape, scale=None):
        values = np.random.default_rng(list(name.encode())).standard_normal(shape)
        return self.constant(values * (scale or shape[0] ** -0.5), name)

    def linear(self, x, name, columns=WIDTH):
        return self("MatMul", x, self.weights(name, WIDTH, columns))

    def heads(self, x, name, count=HEADS):
        by_head = self("Reshape", self.linear(x, name, count * SIZE), [0, 0, count, SIZE])
        return self("Transpose", by_head, perm=[0, 2, 1, 3])

    def size(self, x, axis):
        return self("Gather", self("Shape", x), axis)

    def input(self, name, shape, dtype=None):
        self.inputs.append(declare(name, dtype or self.dtype, shape))
        return name

    def output(self, name, value, shape):
        self.nodes.append(helper.make_node("Identity", [value], [self.prefix + name]))
        self.outputs.append(declare(self.prefix + name, self.dtype, shape))

    def finish_layer(self, x, attended, layer):
        x = self("Add", x, self.linear(attended, f"out{layer}"))
        return self("Add", x, self("Tanh", self.linear(x, f"mlp{layer}")))

    def logits(self, x):
        x = self("LayerNormalization", x, self.weights("norm", WIDTH, scale=1))
        self.output("logits", self.linear(x, "head", VOCABULARY), ["batch", "count", VOCABULARY])

    def model(self):
        weights = [numpy_helper.from_array(array, name) for name, array in self.constants.items()]
        graph = helper.make_graph(self.nodes, "tiny", self.inputs, self.outputs, weights)
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def embed(b, start=None):
    """With `start`, it adds the embeddings of the positions from there on."""
    x = b("Gather", b.weights("embedding", VOCABULARY, WIDTH, scale=1), "input_ids")
    if start is None:
        return x
    positions = b("Range", start, b("Add", start, b.size("input_ids", 1)), 1)
    return b("Add", x, b("Gather", b.weights("positions", CONTEXT, WIDTH, scale=1), positions))


def spelt_attention(b, q, k, v, causal_from=None):
    scores = b("Mul", b("MatMul", q, b("Transpose", k, perm=[0, 1, 3, 2])), 0.25)
    if causal_from is not None:
        rows = b("Unsqueeze", b("Range", causal_from, b.size(k, 2), 1), [1])
        later = b("Greater", b("Range", 0, b.size(k, 2), 1), rows)
        scores = b("Add", scores, b("Where", later, np.finfo(b.dtype).min, 0.0))
    return merge_heads(b, b("MatMul", b("Softmax", scores), v))


def merge_heads(b, x):
    return b("Reshape", b("Transpose", x, perm=[0, 2, 1, 3]), [0, 0, WIDTH])


def repeat_heads(b, x):
    batch, keys = (b("Unsqueeze", b.size(x, axis), [0]) for axis in (0, 2))
    sizes = b("Concat", batch, [KV_HEADS, HEADS // KV_HEADS], keys, [SIZE], axis=0)
    sizes = b("Where", b("Equal", sizes, [-1] * 5), [1] * 5, sizes)
    copies = b("Expand", b("Unsqueeze", x, [2]), sizes)
    return b("Reshape", copies, b("Concat", batch, [HEADS], keys, [SIZE], axis=0))


def angle_tables(b, factor=1):
    angles = np.outer(np.arange(CONTEXT), factor * 0.5 ** np.arange(SIZE // 2))
    return b.constant(np.cos(angles)), b.constant(np.sin(angles))


def long_rope_tables(b):
    """As the model builder picks them: by the length of the whole text."""
    branches = {}
    for name, factor in (("then_branch", 0.25), ("else_branch", 1)):
        part = Builder(prefix=f"{name}{len(b.nodes)}", constants=b.constants)
        for kind, table in zip(("cos", "sin"), angle_tables(part, factor), strict=True):
            part.output(kind, table, [CONTEXT, SIZE // 2])
        branches[name] = helper.make_graph(part.nodes, name, [], part.outputs)
    return b("If", b("Greater", b.size("attention_mask", 1), 500), outputs=2, **branches)


def builder_layer(b, x, layer, past, tables=angle_tables):
    last = b("Sub", b("ReduceSum", "attention_mask", [1], keepdims=0), [1])
    lengths = [b("Cast", n, to=TensorProto.INT32) for n in (last, b.size("attention_mask", 1))]
    qkv = b.linear(x, f"qkv{layer}", (HEADS + 2 * KV_HEADS) * SIZE)
    inputs = [qkv, "", "", *past, *lengths, *tables(b)]
    attributes = {"num_heads": HEADS, "kv_num_heads": KV_HEADS, "do_rotary": 1}
    return b("GroupQueryAttention", *inputs, outputs=3, domain="com.microsoft", **attributes)


def projections(b, x, layer):
    counts = {"q": HEADS, "k": KV_HEADS, "v": KV_HEADS}
    return [b.heads(x, f"{name}{layer}", count) for name, count in counts.items()]


def plain_layer(b, x, layer, past):
    q, *new = projections(b, x, layer)
    k, v = (b("Concat", *pair, axis=-2) for pair in zip(past, new, strict=True))
    return spelt_attention(b, q, repeat_heads(b, k), repeat_heads(b, v), b.size(past[0], 2)), k, v


def standard_layer(b, x, layer, past):
    y, k, v = b("Attention", *projections(b, x, layer), "", *past, outputs=3, is_causal=1)
    return merge_heads(b, y), k, v


def scaled_layer(b, x, layer, past):
    """The keys fade from step to step, so they cannot be appended to in place."""
    return plain_layer(b, x, layer, [b("Mul", past[0], 0.9), past[1]])


LAYER_FORMS = {
    "builder": builder_layer,
    "plain": plain_layer,
    "standard": standard_layer,
    "scaled": scaled_layer,
}


def decoder(form, dtype=np.float32, make_layer=None, mask=None):
    """`mask` is the shape and the type of an attention_mask."""
    b = Builder(dtype)
    b.input("input_ids", ["batch", "count"], np.int64)
    if form == "builder":
        b.input("attention_mask", ["batch", "total"], np.int64)
    elif mask:
        b.input("attention_mask", *mask)
    shape = ["batch", KV_HEADS, "past", "size" if form == "builder" else SIZE]
    x = embed(b, None if form == "builder" else b.size("past_key_values.0.key", 2))
    for layer in range(LAYERS):
        names = [f"{layer}.key", f"{layer}.value"]
        past = [b.input(f"past_key_values.{name}", shape) for name in names]
        attended, *present = (make_layer or LAYER_FORMS[form])(b, x, layer, past)
        for name, value in zip(names, present, strict=True):
            b.output(f"present.{name}", value, ["batch", KV_HEADS, "total", SIZE])
        x = b.finish_layer(x, attended, layer)
    b.logits(x)
    return b.model()


def fixed_logits(logits):
    """A decoder without a cache, which gives the same logits after every token."""
    b = Builder()
    b.input("input_ids", [1, "count"], np.int64)
    table = np.tile(np.float32(logits), (len(logits), 1))
    b.output("logits", b("Gather", table, "input_ids"), [1, "count", len(logits)])
    return b.model()


CROSS_STATES = [f"0.{side}.{kind}" for side in ("decoder", "encoder") for kind in ("key", "value")]
CROSS_SHAPE = ["batch", HEADS, None, SIZE]


def cross_decoder(b, cached):
    """One layer. With a cache it has no mask, as when it is traced with one token."""
    past = [f"past_key_values.{name}" for name in CROSS_STATES]
    x = embed(b, b.size(past[0], 2) if cached else 0)
    own = [b.heads(x, name) for name in ("k", "v")]
    if cached:
        own = [b("Concat", past[i], own[i], axis=2) for i in range(2)]
    x = b.finish_layer(x, spelt_attention(b, b.heads(x, "q"), *own, None if cached else 0), 0)
    other = past[2:] if cached else [b.heads("encoder_hidden_states", name) for name in "KV"]
    b.logits(b.finish_layer(x, spelt_attention(b, b.heads(x, "Q"), *other), 1))
    unused = [b("Identity", np.zeros((0, HEADS, 1, SIZE))) for _ in range(2)]
    for name, value in zip(CROSS_STATES, own + (unused if cached else other), strict=True):
        b.output(f"present.{name}", value, [None, HEADS, None, SIZE])
    return b


def cross_inputs(cached):
    b = Builder()
    b.input("input_ids", ["batch", "count"], np.int64)
    b.input("encoder_hidden_states", ["batch", "frames", WIDTH])
    for name in CROSS_STATES if cached else ():
        b.input(f"past_key_values.{name}", CROSS_SHAPE)
    return b


def merged_decoder():
    b = cross_inputs(cached=True)
    branches = {}
    for name, cached in (("then_branch", True), ("else_branch", False)):
        part = cross_decoder(Builder(prefix=name, constants=b.constants), cached)
        branches[name] = helper.make_graph(part.nodes, name, [], part.outputs)
    results = b("If", b.input("use_cache_branch", [1], bool), outputs=5, **branches)
    b.output("logits", results[0], ["batch", "count", VOCABULARY])
    for name, value in zip(CROSS_STATES, results[1:], strict=True):
        b.output(f"present.{name}", value, [None, HEADS, None, SIZE])
    return b.model()


def encoder(text):
    b = Builder()
    if text:
        b.input("input_ids", ["batch", "frames"], np.int64)
    x = embed(b, 0) if text else b.input("input_features", ["batch", "frames", WIDTH])
    b.output("last_hidden_state", b.linear(x, "encoder"), ["batch", "frames", WIDTH])
    return b.model()


def write_encoder_decoder(folder, *, merged, text):
    """As Optimum does."""
    files = {
        "encoder_model": encoder(text),
        "decoder_model": cross_decoder(cross_inputs(cached=False), cached=False).model(),
        "decoder_with_past_model": cross_decoder(cross_inputs(cached=True), cached=True).model(),
    }
    if merged:
        files["decoder_model_merged"] = merged_decoder()
    for name, model in files.items():
        (folder / f"{name}.onnx").write_bytes(model)
    (folder / "config.json").write_text(json.dumps({"decoder_start_token_id": 7}))
