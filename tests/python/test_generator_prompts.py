"""However a generator reads a prompt, it gets what ONNX Runtime makes of the whole at once."""

import json
import subprocess
from functools import partial

import numpy as np
import oarlock
import onnx
import onnxruntime
import pytest
import tiny_decoders as tiny
from test_generator import COMMAND, by_onnx_runtime, follow, random_tokens


def layer_with(weigh):
    """A layer whose scores go through weigh(b, scores, past_length, total_length)."""

    def make_layer(b, x, layer, past):
        q, *new = tiny.projections(b, x, layer)
        k, v = (b("Concat", *pair, axis=2) for pair in zip(past, new, strict=True))
        keys = b("Transpose", tiny.repeat_heads(b, k), perm=[0, 1, 3, 2])
        scores = b("Mul", b("MatMul", q, keys), 0.25)
        weights = weigh(b, scores, b.size(past[0], 2), b.size(k, 2))
        return tiny.merge_heads(b, b("MatMul", weights, tiny.repeat_heads(b, v))), k, v

    return make_layer


def causal(b, scores, past, total):
    rows = b("Unsqueeze", b("Range", past, total, 1), [1])
    later = b("Greater", b("Range", 0, total, 1), rows)
    return b("Softmax", b("Add", scores, b("Where", later, -1e4, 0.0)))


def padding_only(b, scores, _, total):
    return b("Softmax", b("Add", scores, b("Mul", b("Cast", b("Range", 0, total, 1), to=1), 0.0)))


def tokens_per_step(folder, count):
    """In the last step of a prompt."""
    flags = [f"--prompt_tokens={count}", "--new_tokens=2", "--profile", "--json"]
    steps = json.loads(subprocess.check_output([COMMAND, "bench", folder, *flags]))
    shapes = next(s["shapes"] for s in steps["prompt_profile"] if s["kernel"].startswith("matmul"))
    return json.loads(shapes[shapes.rindex("[") :])[1]


def scaled_by_length(b, scores, past, total):
    return causal(b, b("Mul", scores, b("Log", b("Cast", total, to=1))), past, total)


@pytest.mark.parametrize(
    ("form", "make_layer"),
    [
        ("builder", partial(tiny.builder_layer, tables=tiny.long_rope_tables)),
        ("plain", layer_with(scaled_by_length)),
    ],
)
def test_graph_that_depends_on_the_whole_length(form, make_layer):
    model = tiny.decoder(form, make_layer=make_layer)
    follow(oarlock.Generator(model), by_onnx_runtime(model), random_tokens(600), 2)


def test_reads_in_pieces_where_that_changes_nothing(tmp_path):
    (tmp_path / "model.onnx").write_bytes(tiny.decoder("builder"))
    assert tokens_per_step(tmp_path, 400) in (384, 16)


@pytest.mark.parametrize("name", ["model", "decoder_with_past_model"])
@pytest.mark.parametrize(
    "weigh",
    [
        lambda b, scores, *_: b("Softmax", scores),
        padding_only,
        lambda b, scores, *_: b("Softmax", b("Clip", scores, -1e3, 1e3)),  # No pass fuses this.
        lambda b, scores, *_: b("Softmax", b("Reshape", scores, [1, tiny.HEADS, 1, -1])),
    ],
    ids=["no mask", "padding only", "not fused", "one query only"],
)
def test_decoder_without_a_causal_mask(name, weigh, tmp_path):
    (tmp_path / f"{name}.onnx").write_bytes(tiny.decoder("plain", make_layer=layer_with(weigh)))
    generator, reference = oarlock.Generator(tmp_path), by_onnx_runtime(tiny.decoder("plain"))
    unread = follow(generator, reference, [5], 2)
    follow(generator, reference, random_tokens(8), 2, unread=unread, resume=True)
    follow(generator, by_onnx_runtime(tiny.decoder("plain")), random_tokens(8), 2)


def test_causal_decoder_that_was_traced_with_one_position(tmp_path, monkeypatch):
    reference = by_onnx_runtime(tiny.decoder("plain"))
    embed = tiny.embed

    def embed_at_one_position(b, start):
        table = b.weights("positions", tiny.CONTEXT, tiny.WIDTH, scale=1)
        return b("Add", embed(b), b("Gather", table, start))

    monkeypatch.setattr(tiny, "embed", embed_at_one_position)
    (tmp_path / "decoder_with_past_model.onnx").write_bytes(tiny.decoder("plain"))
    follow(oarlock.Generator(tmp_path), reference, random_tokens(8), 2)


def test_merged_decoder_that_is_causal_reads_a_prompt_at_once(tmp_path):
    model = onnx.load_from_string(tiny.decoder("plain"))
    reference = by_onnx_runtime(model.SerializeToString())
    graph = model.graph
    results = [onnx.helper.make_empty_tensor_value_info(f"{o.name}_") for o in graph.output]
    for node in graph.node:
        if node.output[0] in [output.name for output in graph.output]:
            node.output[0] += "_"
    branch = onnx.helper.make_graph(graph.node, "branch", [], results)
    names = [output.name for output in graph.output]
    del graph.node[:]
    branches = {"then_branch": branch, "else_branch": branch}
    graph.node.append(onnx.helper.make_node("If", ["use_cache_branch"], names, **branches))
    graph.input.append(tiny.declare("use_cache_branch", bool, [1]))
    onnx.save(model, tmp_path / "decoder_model_merged.onnx")
    follow(oarlock.Generator(tmp_path), reference, random_tokens(9), 2)
    assert tokens_per_step(tmp_path, 9) == 9


def decoder_with_length_first(shape):
    b = tiny.Builder()
    b.input("input_ids", ["batch", "count"], np.int64)
    x = tiny.embed(b)
    past = [b.input(f"past_key_values.0.{kind}", shape) for kind in ("key", "value")]
    past = [b("Transpose", cache, perm=[1, 2, 0, 3]) for cache in past]
    attended, *present = tiny.plain_layer(b, x, 0, past)
    for kind, cache in zip(("key", "value"), present, strict=True):
        b.output(f"present.0.{kind}", b("Transpose", cache, perm=[2, 0, 1, 3]), [None, *shape[1:]])
    b.logits(b.finish_layer(x, attended, 0))
    return b.model()


@pytest.mark.parametrize("axes", [("past_sequence_length", 1), ("n", "Batch"), ("seq", None)])
def test_cache_with_its_length_first(axes):
    model = decoder_with_length_first([*axes, tiny.KV_HEADS, tiny.SIZE])
    reference = by_onnx_runtime(model)
    reference.cache = {name: x.transpose(2, 0, 1, 3) for name, x in reference.cache.items()}
    follow(oarlock.Generator(model), reference, random_tokens(3), 3)


def test_refuses_a_length_that_it_took_for_the_batch():
    generator = oarlock.Generator(decoder_with_length_first([None, 1, tiny.KV_HEADS, tiny.SIZE]))
    with pytest.raises(oarlock.UnsupportedError, match="name its open axes"):
        next(generator.generate([1, 2, 3]))


def added(b, scores, *_):
    return b("Softmax", b("Add", scores, "attention_mask"))


def selected(b, scores, *_):
    return b("Softmax", b("Where", "attention_mask", scores, -np.inf))


@pytest.mark.parametrize(
    ("weigh", "shape", "dtype"),
    [
        (added, ["batch", 1, "count", "total"], np.float32),
        (added, ["batch", 1, "count", "total"], np.float16),
        (added, ["batch", 1, 1, "total"], np.float32),
        (added, ["count", "total"], np.float32),
        (selected, [1, "count", "total"], bool),
    ],
)
def test_mask_with_a_row_for_each_query(weigh, shape, dtype):
    real = np.float16 if dtype is np.float16 else np.float32
    model = tiny.decoder("plain", real, layer_with(weigh), (shape, dtype))
    reference = by_onnx_runtime(tiny.decoder("plain", real))
    tolerance = 1e-2 if real is np.float16 else 1e-4
    follow(oarlock.Generator(model), reference, random_tokens(8), 3, tolerance)


def test_additive_mask_without_a_cache():
    b = tiny.Builder()
    b.input("input_ids", [1, "count"], np.int64)
    b.input("attention_mask", [1, 1, "count", "count"])
    x = tiny.embed(b)
    for layer in range(2):
        q, k, v = (b.heads(x, f"{name}{layer}") for name in "qkv")
        weights = added(b, b("MatMul", q, b("Transpose", k, perm=[0, 1, 3, 2])))
        x = b.finish_layer(x, tiny.merge_heads(b, b("MatMul", weights, v)), layer)
    b.logits(x)
    prompt = random_tokens(8)
    mask = np.triu(np.full((1, 1, 8, 8), -1e9, np.float32), 1)
    feed = {"input_ids": [prompt], "attention_mask": mask}
    expected = onnxruntime.InferenceSession(b.model()).run(None, feed)[0][0, -1]
    follow(oarlock.Generator(b.model()), lambda _: expected, prompt, 1)


def test_refuses_a_mask_whose_meaning_it_cannot_tell():
    def inverted(b, scores, *_):
        return b("Softmax", b("Add", scores, b("Mul", b("Sub", 1.0, "attention_mask"), -1e4)))

    mask = ([1, 1, "count", "total"], np.float32)
    with pytest.raises(oarlock.UnsupportedError, match='what input "attention_mask" must hold'):
        oarlock.Generator(tiny.decoder("plain", np.float32, layer_with(inverted), mask))
