"""Weights of 2, 4 and 8 bits in blocks, against ONNX Runtime and against their definition."""

from pathlib import Path

import numpy as np
import oarlock
import pytest
from ml_dtypes import int4, uint4
from onnx import TensorProto, helper
from runtime_oracle import assert_matches, assert_near, expected_of, normal, one_node
from tiny_models import make_model


def pack(digits, bits):
    """Along the last axis, with the first digit in the low bits."""
    planes = np.unpackbits(digits.astype(np.uint8)[..., None], -1, bits, "little")
    return np.packbits(planes.reshape(*digits.shape[:-1], -1), -1, "little")


class Weights:
    def __init__(self, rng, columns, depth, bits=4, block=32, zero_form=None):
        blocks = -(-depth // block)
        digits = rng.integers(2**bits, size=(columns, blocks, block))
        scales = normal(rng, columns, blocks) / 2**bits
        zeros = rng.integers(2**bits, size=scales.shape) if zero_form else 2 ** (bits - 1)
        if zero_form == "real":
            zeros = (zeros * 0.9).astype(np.float32)
        stored_zeros = pack(zeros, bits) if zero_form == "packed" else zeros if zero_form else None
        self.inputs = [pack(digits, bits), scales, stored_zeros]
        self.attributes = {"K": depth, "N": columns, "bits": bits, "block_size": block}
        reals = (digits - np.asarray(zeros)[..., None]) * scales[..., None].astype(np.float64)
        self.matrix = reals.reshape(columns, -1)[:, :depth].T

    def model(self, x, *more, **attributes):
        return one_node("MatMulNBits", [x], [*self.inputs, *more], **self.attributes | attributes)


def rounded_by_block(x, block):
    parts = np.split(x, range(block, x.shape[-1], block), -1)
    largest = [np.abs(part).max(-1, keepdims=True) for part in parts]
    return np.concatenate(
        [np.rint(p * (127 / m)) * (m / 127) for p, m in zip(parts, largest, strict=True)], -1
    )


def run(model, feeds, **options):
    return oarlock.InferenceSession(model, **options).run(None, feeds)[0]


def kernels_of(model, feeds):
    session = oarlock.InferenceSession(model)
    session.run(None, feeds)
    return [step.kernel for step in session.explain()]


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("block", [16, 32, 128])
@pytest.mark.parametrize("zero_form", [None, "packed", "real"])
def test_matmul_nbits_is_its_definition(bits, block, zero_form):
    rng = np.random.default_rng(bits + block)
    weights = Weights(rng, 37, 203, bits, block, zero_form)
    bias = normal(rng, 37)
    for shape in [(203,), (2, 203), (3, 7, 203)]:
        x = normal(rng, *shape)
        for level, operand in [(0, x), (4, rounded_by_block(x, block))]:
            expected = (operand @ weights.matrix + bias).astype(np.float32)
            model, feeds = weights.model(x, None, bias, accuracy_level=level)
            assert_near(run(model, feeds, threads=2), expected)
            assert_near(run(model, feeds, valid_targets=["host"]), expected)


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("zero_form", [None, "packed"])
def test_matmul_nbits_matches_onnxruntime(bits, zero_form):
    rng = np.random.default_rng(bits)
    assert_matches(*Weights(rng, 20, 150, bits, 32, zero_form).model(normal(rng, 5, 150)))


@pytest.mark.parametrize("block", [16, 32, 128])
def test_rows_are_rounded_as_onnxruntime_rounds_them(block):
    rng = np.random.default_rng(block)
    weights, x = Weights(rng, 20, 256, 4, block), normal(rng, 5, 256)
    model, feeds = weights.model(x, accuracy_level=4)
    (expected,) = expected_of(model, feeds)
    if np.allclose(expected, x @ weights.matrix, atol=1e-4):
        pytest.skip("ONNX Runtime has no 8-bit kernel for this CPU")
    assert_near(run(model, feeds), expected)


def test_the_largest_products_do_not_overflow():
    for bits in (4, 8):
        digits = np.full((16, 2, 4 * bits), 255, np.uint8)
        constants = [digits, np.ones((16, 2), np.float32), np.zeros((16, bits // 4), np.uint8)]
        attributes = {"K": 64, "N": 16, "bits": bits, "block_size": 32, "accuracy_level": 4}
        for x in (np.full((1, 64), 127, np.float32), np.full((5, 64), -127, np.float32)):
            y = run(*one_node("MatMulNBits", [x], constants, **attributes))
            np.testing.assert_array_equal(y, 64 * (2**bits - 1) * x[:, :16])


@pytest.mark.parametrize("level", [0, 4])
@pytest.mark.parametrize("rows", [1, 5])
def test_rows_up_to_the_documented_size_do_not_overflow(level, rows):
    scales = np.full((16, 2), 1 / 255, np.float32)
    constants = [np.full((16, 2, 32), 255, np.uint8), scales, np.zeros((16, 2), np.uint8)]
    attributes = {"K": 64, "N": 16, "bits": 8, "block_size": 32, "accuracy_level": level}
    x = np.full((rows, 64), 1e34, np.float32)
    assert_near(run(*one_node("MatMulNBits", [x], constants, **attributes)), 64 * x[:, :16])


def test_precision_half_rounds_the_rows():
    rng = np.random.default_rng(0)
    weights, x = Weights(rng, 16, 64), normal(rng, 4, 64)
    expected = (rounded_by_block(x, 32) @ weights.matrix).astype(np.float32)
    assert_near(run(*weights.model(x), precision="half"), expected)


def test_a_float16_model_keeps_its_weights_packed():
    rng = np.random.default_rng(0)
    weights = Weights(rng, 16, 64)
    weights.inputs[1] = weights.inputs[1].astype(np.float16)
    model, feeds = weights.model(normal(rng, 4, 64).astype(np.float16))
    assert_matches(model, feeds, share=2e-3)
    assert any(k.startswith("low_bit_matmul") and "host" not in k for k in kernels_of(model, feeds))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bits": 3}, "bits is 3"),
        ({"bits": 8}, r"ask for \[16,2,32\]"),
        ({"bits": 2}, r"ask for \[16,2,8\]"),
        ({"K": 63}, "63 rows"),
        ({"block_size": 16}, r"ask for \[16,4,8\]"),
        ({"block_size": 0}, "block_size"),
        ({"weight_prepacked": 1}, "GPU"),
    ],
)
def test_weights_that_do_not_fit_are_refused(change, message):
    rng = np.random.default_rng(0)
    with pytest.raises(oarlock.Error, match=message):
        run(*Weights(rng, 16, 64).model(normal(rng, 4, 64), **change))


def test_blocks_must_be_in_order():
    rng = np.random.default_rng(0)
    weights, x = Weights(rng, 16, 64), normal(rng, 4, 64)
    block_of_row = np.arange(64, dtype=np.int32) // 32
    assert_matches(*weights.model(x, block_of_row))
    with pytest.raises(oarlock.UnsupportedError, match="g_idx"):
        run(*weights.model(x, block_of_row[::-1]))


def gather_model(table, indices, scales, zeros, **attributes):
    constants = {"table": table, "scales": scales} | ({} if zeros is None else {"zeros": zeros})
    names = ["table", "i", *list(constants)[1:]]
    node = helper.make_node(
        "GatherBlockQuantized", names, ["y"], domain="com.microsoft", **attributes
    )
    return make_model([node], {"i": (indices.dtype, None)}, ["y"], constants, 21), {"i": indices}


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize("lines", [(9,), (9, 2)])
def test_gather_from_packed_bytes(bits, has_zeros, lines):
    rng = np.random.default_rng(bits)
    table = pack(rng.integers(2**bits, size=(*lines, 48)), bits)
    zeros = pack(rng.integers(2**bits, size=(*lines, 3)), bits) if has_zeros else None
    attributes = {"bits": bits, "block_size": 16, "quantize_axis": len(lines)}
    indices = np.array([[3, -1], [0, 8]], np.int32)
    model, feeds = gather_model(table, indices, normal(rng, *lines, 3), zeros, **attributes)
    assert_matches(model, feeds)
    with pytest.raises(oarlock.InvalidError, match="index 9 is out of range"):
        run(model, {"i": indices + 1})


def steps_of(rng, dtype, shape):
    least = {int4: -8, np.int8: -128}.get(dtype, 0)
    return (rng.integers(16 if dtype in (int4, uint4) else 256, size=shape) + least).astype(dtype)


@pytest.mark.parametrize("dtype", [int4, uint4])
@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(("gather_axis", "block_axis"), [(0, 1), (1, 0), (0, 0), (1, 1)])
def test_gather_from_four_bit_integers(dtype, has_zeros, gather_axis, block_axis):
    rng = np.random.default_rng(0)
    scales = normal(rng, *[(3, 35), (41, 3)][block_axis])
    zeros = steps_of(rng, dtype, scales.shape) if has_zeros else None
    attributes = {"block_size": 16, "gather_axis": gather_axis, "quantize_axis": block_axis}
    table = steps_of(rng, dtype, (41, 35))
    assert_matches(*gather_model(table, np.array([34, 0, -2]), scales, zeros, **attributes))


CONSUMERS = {
    "MatMul": (0, [helper.make_node("MatMul", ["x", "w"], ["y"])]),
    "Gemm": (1, [helper.make_node("Gemm", ["x", "w", "c"], ["y"], transB=1)]),
    "Gemm of a matrix": (1, [helper.make_node("Gemm", ["x", "w", "x"], ["y"], transB=1)]),
    "Transpose": (
        1,
        [
            helper.make_node("Transpose", ["w"], ["t"]),
            helper.make_node("MatMul", ["x", "t"], ["y"]),
        ],
    ),
    "Gather": (1, [helper.make_node("Gather", ["w", "i"], ["y"])]),
}


@pytest.mark.parametrize("consumer", CONSUMERS)
@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(
    ("dtype", "block"),
    [(int4, 32), (uint4, 16), (np.int8, 32), (np.uint8, 128), (int4, 0), (int4, 6)],
)
def test_dequantised_weights_stay_packed(consumer, has_zeros, dtype, block):
    rng = np.random.default_rng(block)
    axis, nodes = CONSUMERS[consumer]
    scale_shape = np.roll([-(-75 // block), 75], axis) if block else [75]
    constants = {"q": steps_of(rng, dtype, (75, 75)), "s": normal(rng, *scale_shape)}
    if has_zeros:
        constants["z"] = steps_of(rng, dtype, scale_shape)
    coding = {"axis": axis if block else 1 - axis, "block_size": block}
    nodes = [helper.make_node("DequantizeLinear", list(constants), ["w"], **coding), *nodes]
    feeds = {"x": normal(rng, 3, 75), "i": np.array([74, 0, 5])}
    inputs = {name: (x.dtype, x.shape) for name, x in feeds.items()}
    model = make_model(nodes, inputs, ["y"], constants | {"c": normal(rng, 75)}, 21)
    assert_matches(model, feeds)
    assert any(k.startswith("low_bit") for k in kernels_of(model, feeds)) == (block % 16 == 0)


@pytest.mark.parametrize("dtype", [int4, uint4])
@pytest.mark.parametrize("block", [0, 2])
def test_activations_of_four_bits_saturate(dtype, block):
    rng = np.random.default_rng(0)
    shape = (3, 3) if block else (5,)
    constants = {"s": np.abs(normal(rng, *shape)) / 4, "z": steps_of(rng, dtype, shape)}
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "s", "z"], ["q"], block_size=block),
        helper.make_node("DequantizeLinear", ["q", "s", "z"], ["y"], block_size=block),
        helper.make_node("Cast", ["q"], ["steps"], to=TensorProto.INT32),
    ]
    model = make_model(nodes, {"x": (np.float32, None)}, ["y", "steps"], constants, 21)
    assert_matches(model, {"x": normal(rng, 3, 5)})


@pytest.mark.parametrize("real", [np.float16, np.float32])
@pytest.mark.parametrize(("to", "least"), [(TensorProto.INT4, -8), (TensorProto.UINT4, 0)])
def test_a_cast_to_four_bits_rounds_to_even_and_wraps(real, to, least):
    nodes = [
        helper.make_node("Cast", ["x"], ["q"], to=to),
        helper.make_node("Cast", ["q"], ["y"], to=TensorProto.INT32),
    ]
    model = make_model(nodes, {"x": (real, None)}, ["y"], opset=21)
    x = np.arange(-20, 20, 0.25, real)
    np.testing.assert_array_equal(run(model, {"x": x}), (np.rint(x) - least) % 16 + least)
    assert_matches(model, {"x": np.array([-9, -0.6, 0.6, 2.7, 300, np.inf, np.nan], real)})


@pytest.mark.parametrize("dtype", [int4, uint4])
@pytest.mark.parametrize("is_constant", [False, True])
def test_four_bit_integers_are_transposed_and_padded(dtype, is_constant):
    steps = steps_of(np.random.default_rng(0), dtype, (3, 5))
    constants = {"s": np.float32(1), "z": np.zeros((), dtype), "fill": np.array(5, dtype)}
    constants |= {"pads": np.array([1, 0, 0, 2]), "w": steps}
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "s", "z"], ["q"]),
        helper.make_node("Transpose", ["w" if is_constant else "q"], ["t"]),
        helper.make_node("Pad", ["t", "pads", "fill"], ["p"]),
        helper.make_node("DequantizeLinear", ["p", "s"], ["y"]),
    ]
    model = make_model(nodes, {"x": (np.float32, None)}, ["y"], constants, 21)
    x = steps.astype(np.float32)
    assert_near(run(model, {"x": x}), np.pad(x.T, [(1, 0), (0, 2)], constant_values=5))


def test_a_convolution_takes_four_bit_weights():
    rng = np.random.default_rng(0)
    nodes = [
        helper.make_node("DequantizeLinear", ["q", "s"], ["w"], axis=0),
        helper.make_node("Conv", ["x", "w"], ["y"]),
    ]
    constants = {"q": steps_of(rng, int4, (5, 3, 3, 3)), "s": normal(rng, 5)}
    model = make_model(nodes, {"x": (np.float32, None)}, ["y"], constants, 21)
    assert_matches(model, {"x": normal(rng, 1, 3, 6, 6)})


def test_a_table_that_is_also_the_last_layer_is_stored_once(tmp_path):
    weights = Weights(np.random.default_rng(0), 2000, 64)
    digits, scales, _ = weights.inputs
    microsoft = {"domain": "com.microsoft"}
    nodes = [
        helper.make_node("Reshape", ["w", "shape"], ["table"]),
        helper.make_node(
            "GatherBlockQuantized", ["table", "i", "s"], ["x"], block_size=32, **microsoft
        ),
        helper.make_node("MatMulNBits", ["x", "w", "s"], ["y"], **weights.attributes, **microsoft),
    ]
    constants = {"w": digits, "s": scales, "shape": np.array([2000, 32])}
    model = make_model(nodes, {"i": (np.int64, ["n"])}, ["y"], constants)
    out = Path(tmp_path, "m.oar")
    oarlock.quantize(model, None, out, weights="int4")
    assert out.stat().st_size < 1.1 * len(model)
    feeds = {"i": np.array([1999, 3])}
    assert_near(run(out, feeds), expected_of(model, feeds)[0])


def layer(weights, table):
    """A table, and a product with bias, residual and activation."""
    nodes = [
        helper.make_node("Gather", ["table", "i"], ["x"]),
        helper.make_node("Gemm", ["x", "w", "b"], ["product"], alpha=0.5),
        helper.make_node("Add", ["product", "x"], ["sum"]),
        helper.make_node("Relu", ["sum"], ["y"]),
    ]
    constants = {"table": table, "w": weights, "b": weights[0]}
    return make_model(nodes, {"i": (np.int64, ["n"])}, ["y"], constants)


def test_weights_that_four_bits_hold_are_stored_without_loss(tmp_path):
    rng = np.random.default_rng(0)
    steps = rng.integers(-7, 8, (2, 200, 200)).astype(np.float32)
    steps[:, ::32] = steps[:, :, ::32] = -8  # Each block has its largest step.
    model = layer(steps[0] / 64, steps[1] / -4)
    out = Path(tmp_path, "m.oar")
    oarlock.quantize(model, None, out, weights="int4")
    assert out.stat().st_size < steps.nbytes / 5.5
    feeds = {"i": np.array([199, 3, 0])}
    assert_near(run(out, feeds), expected_of(model, feeds)[0])
    assert [k.split("/")[0] for k in kernels_of(out, feeds)] == ["low_bit_gather", "low_bit_matmul"]
