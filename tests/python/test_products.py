"""Products that run on kernels of their own, against NumPy and ONNX Runtime."""

import numpy as np
import oarlock
import onnxruntime
import pytest
from onnx.helper import make_node
from test_onnx_layers import Draw, check
from tiny_models import make_model


def run(nodes, feeds, constants, op=None):
    """The output y. With `op`, a vector kernel of that operator must have run."""
    declared = {name: (x.dtype, x.shape) for name, x in feeds.items()}
    model = make_model(nodes, declared, ["y"], constants, opset=21)
    session = oarlock.InferenceSession(model, threads=2)
    (y,) = session.run(None, feeds)
    if op and oarlock.available_targets() != ["host"]:
        assert any(s.kernel.startswith((f"{op}/x86", f"{op}/arm")) for s in session.explain())
    return y, model


def by_onnxruntime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options).run(None, feeds)[0]


@pytest.mark.parametrize(
    "equation",
    [
        *("...qd,...kd->...qk", "...ij,...jk", "ji,kj", "bn,anm,bm->ba", "bii,bij->bj", "bhij->jb"),
        *("bi,bj->bij", "bld,bld->bl", "ab,bc,cd,de", "aibj,jcai", "iij,jkk,kl", "ab,cd,bd"),
    ],
)
def test_einsum_at_sizes_that_fill_tiles(equation):
    for d in map(Draw, range(3)):
        sizes = {letter: d.int(5, 19) for letter in sorted(set(equation))} | {".": 3}
        terms = equation.split("->")[0].replace("...", "..").split(",")
        inputs = [d.reals(*(sizes[letter] for letter in term)) / 2 for term in terms]
        exact = np.einsum(equation, *(x.astype(float) for x in inputs), optimize=True)
        check("Einsum", inputs, [exact.astype(np.float32)], equation=equation)


@pytest.mark.parametrize("equation", ["ij->j", "ji->j", "ij,ij->j"])
def test_long_einsum_does_not_drift(equation):
    x = np.full((400_000, 4), 0.1, np.float32)
    inputs = [x.T.copy()] if equation == "ji->j" else [x] * (equation.count(",") + 1)
    expected = np.einsum(equation, *(x.astype(float) for x in inputs))
    check("Einsum", inputs, [expected.astype(np.float32)], equation=equation)


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint32", "uint64"])
@pytest.mark.parametrize("sizes", [(1, 70, 37), (150, 300, 45), (9, 70, 1)])
def test_integer_matmul_wraps_round(dtype, sizes):
    d = Draw(0)
    a, b = d.ints(dtype, 2, *sizes[:2]), d.ints(dtype, *sizes[1:])
    check("MatMul", [a, b], [a @ b])


@pytest.mark.parametrize("types", [("uint8", "uint8"), ("uint8", "int8"), ("int8", "int8")])
@pytest.mark.parametrize("op", ["integer_matmul", "integer_batch_matmul"])
def test_matmul_integer_is_exact(types, op):
    d = Draw(1)
    a, b = d.ints(types[0], 2, 1, 150, 1001), d.ints(types[1], 3, 1001, 37)
    constants = {"a_zero": d.ints(types[0]), "b_zero": d.ints(types[1], 37)}
    feeds = {"a": a, "b": b}
    if op == "integer_matmul":
        b = constants["b"] = feeds.pop("b")[0]
    y, _ = run(
        [make_node("MatMulInteger", ["a", "b", "a_zero", "b_zero"], ["y"])], feeds, constants, op
    )
    exact = (a.astype(float) - constants["a_zero"]) @ (b.astype(float) - constants["b_zero"])
    np.testing.assert_array_equal(y, exact.astype(np.int32), strict=True)


@pytest.mark.parametrize(("group", "stride"), [(1, 1), (1, 2), (96, 1), (2, 1)])
def test_conv_integer_is_exact(group, stride):
    d = Draw(2)
    feeds = {"x": d.ints("uint8", 1, 96, 13, 14) | 128}
    w = d.ints("uint8", 96, 96 // group, 3, 3) | 128
    constants = {"w": w, "x_zero": np.uint8(3), "w_zero": np.uint8(1)}
    attributes = {"group": group, "strides": [stride] * 2, "pads": [1] * 4}
    node = make_node("ConvInteger", ["x", *constants], ["y"], **attributes)
    y, model = run([node], feeds, constants, "integer_conv")
    np.testing.assert_array_equal(y, by_onnxruntime(model, feeds), strict=True)


def test_qlinear_matmul_of_two_activations():
    d = Draw(3)
    a, b = d.ints("uint8", 4, 50, 64), d.ints("uint8", 4, 64, 70)
    constants = {"step": np.float32(0.02), "zero": np.uint8(125), "y_step": np.float32(0.5)}
    inputs = ["a", "step", "zero", "b", "step", "zero", "y_step", "zero"]
    y, _ = run([make_node("QLinearMatMul", inputs, ["y"])], {"a": a, "b": b}, constants)
    exact = (a - 125.0) @ (b - 125.0) * 0.02**2 / 0.5 + 125
    assert np.abs(y - exact.clip(0, 255)).max() < 0.501


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_chain_between_bytes_becomes_a_table(dtype):
    least = np.iinfo(dtype).min
    x = np.arange(least, least + 256).astype(dtype).reshape(1, 4, 8, 8)
    zero, gate_zero = np.array(least + 140, dtype), np.array(least, dtype)
    steps = {
        "step": np.float32(0.047),
        "gate_step": np.float32(0.0039),
        "y_step": np.float32(0.031),
    }
    nodes = [
        make_node("DequantizeLinear", ["x", "step", "zero"], ["real"]),
        make_node("Sigmoid", ["real"], ["gate"]),
        make_node("QuantizeLinear", ["gate", "gate_step", "gate_zero"], ["bytes"]),
        make_node("DequantizeLinear", ["bytes", "gate_step", "gate_zero"], ["rounded"]),
        make_node("Mul", ["real", "rounded"], ["swish"]),
        make_node("QuantizeLinear", ["swish", "y_step", "zero"], ["y"]),
    ]
    y, model = run(nodes, {"x": x}, steps | {"zero": zero, "gate_zero": gate_zero}, "lookup")
    np.testing.assert_array_equal(y, by_onnxruntime(model, {"x": x}), strict=True)


@pytest.mark.parametrize("other", ["second", "per_channel"])
def test_no_table_where_more_than_one_byte_decides(other):
    d = Draw(4)
    feeds = {"x": d.ints("uint8", 2, 256), "z": d.ints("uint8", 2, 256)}
    constants = {"step": np.float32(1 / 16), "per_channel": d.reals(256)}
    nodes = [
        make_node("DequantizeLinear", ["x", "step"], ["first"]),
        make_node("DequantizeLinear", ["z", "step"], ["second"]),
        make_node("Mul", ["first", other], ["product"]),
        make_node("QuantizeLinear", ["product", "step"], ["y"]),
    ]
    y, model = run(nodes, feeds, constants)
    np.testing.assert_array_equal(y, by_onnxruntime(model, feeds), strict=True)


def test_convolution_whose_taps_lie_in_the_padding():
    d = Draw(5)
    inputs = [d.reals(2, 32, 16, 21), d.reals(40, 32, 3, 3) / 8, d.reals(40)]
    for rate in (12, 18, 24):
        check("Conv", inputs, dilations=[rate] * 2, pads=[rate] * 4)


@pytest.mark.parametrize("stride", [1, 2])
def test_depthwise_on_an_image_too_wide_for_the_cache(stride):
    d = Draw(stride)
    node = make_node("Conv", ["x", "w"], ["y"], group=1024, pads=[2] * 4, strides=[1, stride])
    feeds = {"x": d.reals(2, 1024, 3, 301)}
    y, model = run([node], feeds, {"w": d.reals(1024, 1, 5, 5)}, "conv")
    np.testing.assert_allclose(y, by_onnxruntime(model, feeds), atol=1e-4)
