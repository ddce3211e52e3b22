"""1,000 seeded random convolutions, transposed convolutions and pools against a NumPy oracle."""

from typing import NamedTuple

import numpy as np
import oarlock
import onnxruntime
import pytest
import window_oracle
from onnx import helper
from tiny_models import make_model

# Counts on both sides of a vector's width and of a tile's.
CHANNELS = [1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 17, 24, 33, 48]
LARGEST_SIZE = {1: 90, 2: 22, 3: 7}
LARGEST_KERNEL = {1: 11, 2: 5, 3: 3}
SESSIONS = {
    "host": {"valid_targets": ["host"], "threads": 1},
    "vector": {"threads": 1},
    "vector, three threads": {"threads": 3},
}
if "x86" in oarlock.available_targets():
    SESSIONS["128-bit vector"] = {"isa": "sse2", "threads": 1}


class Case(NamedTuple):
    op_type: str
    attributes: dict
    x: np.ndarray
    constants: dict
    expected: list

    def model(self, dynamic=False):
        outputs = ["y", "indices"][: len(self.expected)]
        node = helper.make_node(self.op_type, ["x", *self.constants], outputs, **self.attributes)
        shape = [n if axis == 1 or not dynamic else None for axis, n in enumerate(self.x.shape)]
        return make_model([node], {"x": (np.float32, shape)}, outputs, self.constants)


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def draw_window(rng):
    """A kernel, its dilated span, and the attributes that all three operators share."""
    rank = rng.choice([1, 2, 2, 3])

    def sizes(choices):
        return np.broadcast_to(rng.choice(choices, rng.choice([1, rank])), rank).tolist()

    kernel = sizes([1, 3, 3, *range(1, LARGEST_KERNEL[rank] + 1)])
    attributes = {"kernel_shape": kernel}
    for name, choices in (("strides", [1, 2, 2, 3, 4]), ("dilations", [1, 1, 2, 3])):
        if rng.random() < 0.6:
            attributes[name] = sizes(choices)
    padding = rng.choice(["none", "pads", "pads", "pads", "VALID", "SAME_UPPER", "SAME_LOWER"])
    if padding == "pads":
        attributes["pads"] = rng.integers(0, np.array(kernel * 2)).tolist()
    elif padding != "none":
        attributes["auto_pad"] = str(padding)
    return kernel, (np.array(kernel) - 1) * attributes.get("dilations", 1) + 1, attributes


def draw_input(rng, channels, spans, attributes):
    """An input in which the window fits at least once."""
    padding = np.reshape(attributes.get("pads", [0, 0]), (2, -1)).sum(0)
    smallest = 1 if "SAME" in attributes.get("auto_pad", "") else spans - padding
    size = np.maximum(rng.integers(1, LARGEST_SIZE[len(spans)] + 1, len(spans)), smallest)
    return normal(rng, rng.choice([1, 1, 2, 3]), channels, *size)


def draw_groups(rng):
    """The number of groups, and the channels into and out of each."""
    kind = rng.choice(["dense", "dense", "grouped", "depthwise"])
    if kind == "depthwise":
        return int(rng.choice(CHANNELS)), 1, rng.choice([1, 1, 2, 3])
    if kind == "grouped":
        return int(rng.integers(2, 5)), *rng.choice(CHANNELS[:11], 2)
    return 1, *rng.choice(CHANNELS, 2)


def weighted_case(rng, op_type, oracle, x, weights, outputs, attributes):
    constants = {"w": weights} | ({"b": normal(rng, outputs)} if rng.random() < 0.7 else {})
    if rng.random() < 0.5:
        del attributes["kernel_shape"]
    return Case(
        op_type, attributes, x, constants, [oracle(x, weights, constants.get("b"), attributes)]
    )


def draw_conv(rng):
    kernel, spans, attributes = draw_window(rng)
    groups, inputs, outputs = draw_groups(rng)
    attributes["group"] = groups
    if "pads" in attributes and rng.random() < 0.2:  # Some windows then see padding alone.
        attributes["pads"] = rng.integers(0, np.tile(spans, 2) + 2).tolist()
    x = draw_input(rng, groups * inputs, spans, attributes)
    weights = normal(rng, groups * outputs, inputs, *kernel)
    return weighted_case(rng, "Conv", window_oracle.conv, x, weights, groups * outputs, attributes)


def draw_conv_transpose(rng):
    kernel, spans, attributes = draw_window(rng)
    groups, inputs, outputs = draw_groups(rng)
    attributes["group"] = groups
    rank = len(kernel)
    strides = np.array(attributes.get("strides", [1] * rank))
    if rng.random() < 0.5:
        attributes["output_padding"] = rng.integers(0, strides).tolist()
    size = rng.integers(1, LARGEST_SIZE[rank] // 2 + 2, rank)
    full = strides * (size - 1) + spans + attributes.get("output_padding", 0)
    if "pads" not in attributes and attributes.get("auto_pad") != "VALID" and rng.random() < 0.4:
        attributes["output_shape"] = np.maximum(full - rng.integers(0, spans + 1), 1).tolist()
    elif "SAME" in attributes.get("auto_pad", "") and (full < size * strides).any():
        return None  # The specification does not say where a negative pad goes.
    if (full <= np.reshape(attributes.get("pads", [0, 0]), (2, -1)).sum(0)).any():
        return None
    x = normal(rng, rng.choice([1, 1, 2, 3]), groups * inputs, *size)
    weights = normal(rng, groups * inputs, outputs, *kernel)
    oracle = window_oracle.conv_transpose
    return weighted_case(rng, "ConvTranspose", oracle, x, weights, groups * outputs, attributes)


def draw_pool(rng):
    _, spans, attributes = draw_window(rng)
    op_type, option, choices = [
        ("MaxPool", "storage_order", [0, 1]),
        ("AveragePool", "count_include_pad", [0, 1]),
        ("LpPool", "p", [1, 2, 2, 3, 4]),
    ][rng.integers(3)]
    attributes[option] = int(rng.choice(choices))
    if attributes.get("auto_pad") != "VALID":
        attributes["ceil_mode"] = int(rng.integers(2))
    x = draw_input(rng, rng.choice(CHANNELS), spans, attributes)
    if not window_oracle.every_window_meets_the_input(x.shape[2:], attributes):
        return None  # The specification gives such a window no value.
    expected = window_oracle.pool(op_type, x, attributes)
    return Case(op_type, attributes, x, {}, expected[: rng.choice([1, 1, 2])])


def cases(draw, seed, count):
    rng = np.random.default_rng(seed)
    while count:
        if case := draw(rng):
            count -= 1
            yield case


def assert_matches(results, case, where):
    for actual, expected in zip(results, case.expected, strict=True):
        # Indices are exact. Rounding in a sum grows with the size of its terms.
        rtol, atol = (0, 0) if actual.dtype == np.int64 else (1e-4, 2e-5 * np.abs(expected).max())
        shapes = {name: array.shape for name, array in case.constants.items()}
        what = f"{where}: {case.op_type} of {case.x.shape} with {shapes} and {case.attributes}"
        assert actual.shape == expected.shape, what
        np.testing.assert_allclose(actual, expected, rtol, atol, equal_nan=False, err_msg=what)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("draw", "count"), [(draw_conv, 40), (draw_conv_transpose, 30), (draw_pool, 30)]
)
def test_random_configurations_agree_with_the_oracle(draw, count, seed):
    for index, case in enumerate(cases(draw, seed, count)):
        model = case.model(dynamic=index % 2)
        for name, options in SESSIONS.items():
            session = oarlock.InferenceSession(model, **options)
            assert_matches(session.run(None, {"x": case.x}), case, name)


@pytest.mark.parametrize("draw", [draw_conv, draw_conv_transpose, draw_pool])
def test_the_oracle_agrees_with_onnx_runtime_under_explicit_pads(draw):
    # Its blocked AveragePool counts the overhang of ceil_mode as padding.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    for case in cases(draw, seed=0, count=100):
        if not {"auto_pad", "output_shape"} & case.attributes.keys():
            session = onnxruntime.InferenceSession(case.model(), options)
            assert_matches(session.run(None, {"x": case.x}), case, "ONNX Runtime")
