"""Vector kernels whose last bits matter, against NumPy."""

import numpy as np
import oarlock
import pytest
from onnx import TensorProto, helper
from tiny_models import make_model


def run(op_type, *arrays, **attributes):
    feed = {f"x{i}": x for i, x in enumerate(arrays)}
    node = helper.make_node(op_type, list(feed), ["y"], **attributes)
    inputs = {name: (x.dtype.type, list(x.shape)) for name, x in feed.items()}
    model = make_model([node], inputs, ["y"])
    return oarlock.InferenceSession(model, threads=1).run(None, feed)[0]


def ulps(actual, exact):
    return np.max(np.abs(actual - exact) / np.spacing(np.abs(exact).astype(np.float32)))


def test_every_float16_widens_and_every_tie_narrows():
    halves = np.arange(65536).astype(np.uint16).view(np.float16)
    np.testing.assert_array_equal(run("Cast", halves, to=TensorProto.FLOAT), halves)
    finite = np.append(halves[:0x7C00].astype(np.float32), np.float32(65536))
    ties = (finite[1:] + finite[:-1]) / 2
    floats = np.concatenate([finite, ties, -ties, np.nextafter(ties, 0), np.nextafter(ties, 1e9)])
    with np.errstate(over="ignore"):
        expected = floats.astype(np.float16)
    np.testing.assert_array_equal(run("Cast", floats, to=TensorProto.FLOAT16), expected)


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_inverse_trigonometry_is_within_4_ulp(name):
    x = np.concatenate([np.linspace(-1, 1, 100000), np.geomspace(1e-30, 1, 10000)])
    x = (np.append(x, 1 / x) if name == "tan" else x).astype(np.float32)
    assert ulps(run(f"A{name}", x), getattr(np, f"arc{name}")(x.astype(float))) <= 4


def test_pow_is_within_1_ulp_whatever_the_exponent():
    rng = np.random.default_rng(0)
    x = np.exp(rng.uniform(-8, 8, 50000)).astype(np.float32)
    y = (rng.uniform(-80, 80, x.size) / np.log(x)).astype(np.float32)
    assert ulps(run("Pow", x, y), x.astype(float) ** y.astype(float)) <= 1


def test_integer_quotients_are_exact():
    rng = np.random.default_rng(0)
    x = rng.integers(-(2**31), 2**31, 5000)
    y = rng.choice([-1, 1], x.size) * (2 ** rng.uniform(0, 30.9, x.size)).astype(np.int64)
    x[:50], y[:50] = -(2**31), -1
    expected = (np.sign(x) * np.sign(y) * (np.abs(x) // np.abs(y))).astype(np.int32)
    np.testing.assert_array_equal(run("Div", x.astype(np.int32), y.astype(np.int32)), expected)
