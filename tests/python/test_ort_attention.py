"""ONNX Runtime's own attention operators, against ONNX Runtime."""

import numpy as np
import oarlock
import onnxruntime
import pytest
from onnx import helper
from tiny_models import make_model

RNG = np.random.default_rng(18)


def reals(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


def ints(values):
    return np.array(values, np.int32)


def one_node(op, inputs, outputs, **attributes):
    """The model and its feed. An input that is None is left out."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    feed = {name: x for name, x in zip(names, inputs, strict=True) if name}
    results = [f"y{i}" for i in range(outputs)]
    node = helper.make_node(op, names, results, domain="com.microsoft", **attributes)
    declared = {name: (x.dtype, x.shape) for name, x in feed.items()}
    return make_model([node], declared, dict.fromkeys(results, (inputs[0].dtype, None))), feed


def compare(op, inputs, outputs=1, tolerance=2e-5, **attributes):
    model, feed = one_node(op, inputs, outputs, **attributes)
    expected = onnxruntime.InferenceSession(model).run(None, feed)
    for options in ({"threads": 2}, {"valid_targets": ["host"], "optimize": False}):
        actual = oarlock.InferenceSession(model, **options).run(None, feed)
        for got, wanted in zip(actual, expected, strict=True):
            np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance, strict=True)


def grouped(lengths, tokens, rows, *, packed=False, pairs=16):
    """The first nine inputs for 6 heads of size 32 that share 2, over a past of `rows` rows."""
    batch = len(lengths)
    qkv = [reals(batch, tokens, heads * 32) for heads in (6, 2, 2)]
    if packed:
        qkv = [np.concatenate(qkv, axis=2), None, None]
    past = [None if rows is None else reals(batch, 2, rows, 32) for _ in range(2)]
    angles = reals(400, pairs)
    return [*qkv, *past, ints(lengths) - 1, ints(max(lengths)), np.cos(angles), np.sin(angles)]


def compare_grouped(inputs, outputs=3, **attributes):
    attributes |= {"num_heads": 6, "kv_num_heads": 2, "do_rotary": 1}
    compare("GroupQueryAttention", inputs, outputs, **attributes)


STEPS = {
    "prompt": ([210], 210, 0),
    "prompt without a past": ([5], 5, None),
    "padded prompts": ([7, 3], 7, 0),
    "one token": ([300], 1, 299),
    "one token each": ([40, 9], 1, 39),
    "more of a prompt": ([170], 30, 140),
    "a cache with room": ([20], 3, 64),
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("packed", [False, True])
def test_group_query_attention(step, packed):
    compare_grouped(grouped(*STEPS[step], packed=packed))


@pytest.mark.parametrize("step", ["prompt", "one token", "more of a prompt"])
@pytest.mark.parametrize(
    "attributes",
    [
        {"local_window_size": 5},
        {"softcap": 1.5, "scale": 0.3},
        {"rotary_interleaved": 1},
        {"smooth_softmax": 1},
        {"causal": 0},
    ],
    ids=str,
)
def test_group_query_attributes(step, attributes):
    compare_grouped(grouped(*STEPS[step], pairs=8), **attributes)


@pytest.mark.parametrize("step", ["prompt", "one token each", "more of a prompt"])
def test_group_query_positions_bias_and_sinks(step):
    lengths, tokens, _ = STEPS[step]
    positions = RNG.integers(0, 100, (len(lengths), tokens))
    bias = reals(1, 6, tokens, max(lengths))
    compare_grouped([*grouped(*STEPS[step]), positions, bias, reals(6)])


def test_group_query_weights():
    compare_grouped(grouped([9], 4, 5), 4, qk_output=2)


def test_group_query_in_float16():
    inputs = [x.astype(np.float16) if x.dtype.kind == "f" else x for x in grouped([9], 1, 8)]
    compare_grouped(inputs, tolerance=5e-3)


@pytest.mark.parametrize(
    ("step", "words"),
    [(([9], 1, 4), "the cache holds 4"), (([401], 1, 400), "context of 400"), (([0], 1, 0), "")],
)
def test_group_query_refuses_lengths_that_do_not_fit(step, words):
    model, feed = one_node(
        "GroupQueryAttention", grouped(*step), 3, num_heads=6, kv_num_heads=2, do_rotary=1
    )
    with pytest.raises(oarlock.InvalidError, match=words or "total length is 0"):
        oarlock.InferenceSession(model).run(None, feed)


def test_group_query_refuses_a_window_of_no_keys():
    model, _ = one_node(
        "GroupQueryAttention",
        grouped([3], 3, 0),
        3,
        num_heads=6,
        kv_num_heads=2,
        local_window_size=0,
    )
    with pytest.raises(oarlock.UnsupportedError, match="local_window_size is 0"):
        oarlock.InferenceSession(model)


def masks(keys):
    return {
        "none": None,
        "lengths": ints([keys, 2]),
        "flags": ints(RNG.random((2, keys)) < 0.7) | ints(np.arange(keys) == 0),
        "for each query": ints(RNG.random((2, 5, keys)) < 0.7) | ints(np.arange(keys) == 0),
    }


@pytest.mark.parametrize("mask", masks(1))
@pytest.mark.parametrize("past", [0, 6])
@pytest.mark.parametrize("causal", [0, 1])
def test_multi_head_attention(mask, past, causal):
    cache = [reals(2, 3, past, 16) if past else None for _ in range(2)]
    qkv = [reals(2, 5, 48) for _ in range(3)]
    inputs = [*qkv, reals(144), masks(5 + past)[mask], reals(1, 3, 5, 5 + past), *cache]
    compare("MultiHeadAttention", inputs, 3, num_heads=3, unidirectional=causal)


@pytest.mark.parametrize(("queries", "keys"), [(1, 3), (3, 5), (4, 2), (50, 70)])
@pytest.mark.parametrize("past", [0, 2])
def test_causal_multi_head_attention_with_more_or_fewer_keys(queries, keys, past):
    cache = [reals(2, 3, past, 16) if past else None for _ in range(2)]
    qkv = [reals(2, length, 48) for length in (queries, keys, keys)]
    compare(
        "MultiHeadAttention",
        [*qkv, None, None, None, *cache],
        num_heads=3,
        unidirectional=1,
        outputs=3,
    )


@pytest.mark.parametrize("queries", [1, 4])
def test_multi_head_cross_attention(queries):
    q = reals(2, queries, 48)
    compare("MultiHeadAttention", [q, reals(2, 70, 48), reals(2, 70, 24), reals(120)], num_heads=3)
    cached = [reals(2, 3, 70, 16) for _ in range(2)]
    compare("MultiHeadAttention", [q, *cached, reals(144)], num_heads=3, scale=0.1)
    model, _ = one_node("MultiHeadAttention", [q, *cached, reals(144)], 1, num_heads=3)
    assert "qkv_bias" not in [step.op for step in oarlock.InferenceSession(model).explain()]


@pytest.mark.parametrize("mask", [*masks(1), "ends and starts"])
@pytest.mark.parametrize("past", [0, 6])
def test_attention(mask, past):
    padding = (masks(5 + past) | {"ends and starts": ints([5, 4, 0, 2])})[mask]
    cache = reals(2, 2, 3, past, 8) if past else None
    inputs = [reals(2, 5, 10), reals(10, 72) / 3, reals(72), padding, cache]
    compare("Attention", inputs, 2 if past else 1, num_heads=3, unidirectional=int(past > 0))


def test_attention_with_narrower_values():
    inputs = [reals(2, 5, 10), reals(10, 60) / 3, reals(60), None, None, reals(2, 1, 5, 5)]
    compare("Attention", inputs, num_heads=3, qkv_hidden_sizes=[24, 24, 12])


@pytest.mark.parametrize("shape", [(2, 5, 96), (2, 3, 5, 32)])
@pytest.mark.parametrize("positions", [[3], [[4, 0, 9, 2, 2], [1, 2, 3, 4, 5]]], ids=["one", "all"])
@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotary_embedding(shape, positions, interleaved):
    inputs = [reals(*shape), np.array(positions), reals(10, 16), reals(10, 16)]
    compare("RotaryEmbedding", inputs, interleaved=interleaved)
    inputs[2:] = [reals(10, 5), reals(10, 5)]
    compare(
        "RotaryEmbedding", inputs, interleaved=interleaved, num_heads=3, rotary_embedding_dim=10
    )
