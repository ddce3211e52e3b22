"""Quantised models, from ONNX Runtime's quantiser and from `oarlock opt`."""

from pathlib import Path

import numpy as np
import oarlock
import onnxruntime
import pytest
from onnx.helper import make_node
from onnxruntime import quantization
from test_command import call, in_scratch_folder, save  # noqa: F401
from tiny_models import make_model

rng = np.random.default_rng(9)


def real(*shape, scale=1.0):
    return (rng.standard_normal(shape) * scale).astype(np.float32)


def network():
    """A stem, pooling, a depthwise residual block, two branches and a classifier."""
    weights = {"fc": real(10, 48, scale=0.2), "fc_bias": real(10)}

    def conv(x, y, filters, channels, size, **attributes):
        weights[f"{y}_w"] = real(filters, channels, size, size, scale=1 / size / channels**0.5)
        weights[f"{y}_b"] = real(filters, scale=0.1)
        return make_node("Conv", [x, f"{y}_w", f"{y}_b"], [y], pads=[size // 2] * 4, **attributes)

    nodes = [
        conv("x", "stem", 40, 3, 3, strides=[2, 2]),
        make_node("Relu", ["stem"], ["positive"]),
        make_node("MaxPool", ["positive"], ["pooled"], kernel_shape=[2, 2]),
        conv("pooled", "depthwise", 40, 1, 3, group=40),
        conv("depthwise", "pointwise", 40, 40, 1),
        make_node("Add", ["pointwise", "pooled"], ["sum"]),
        conv("sum", "left", 24, 40, 3),
        conv("sum", "right", 24, 20, 1, group=2),
        make_node("Concat", ["left", "right"], ["both"], axis=1),
        make_node("GlobalAveragePool", ["both"], ["mean"]),
        make_node("Flatten", ["mean"], ["row"]),
        make_node("Gemm", ["row", "fc", "fc_bias"], ["y"], transB=1),
    ]
    inputs = {"x": (np.float32, ["n", 3, "h", "w"])}
    return make_model(nodes, inputs, {"y": (np.float32, ["n", 10])}, weights)


NETWORK = network()
SAMPLES = [real(2, 3, 20, 24) for _ in range(6)]


class Reader(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = ({"x": x} for x in SAMPLES)

    def get_next(self):
        return next(self.feeds, None)


def by_onnxruntime(model, x):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options).run(None, {"x": x})[0]


def distance(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def products_of(model, shape):
    lines = call("explain", model, "--brief", f"--input_shape={shape}").split()
    ops = [word.split("/")[0] for word in lines if word.count("/") == 4]
    return {op for op in ops if op.endswith(("conv", "matmul", "pool", "add"))}


def check_against_onnxruntime(model, x):
    # Where rounding tips the other way, the output moves by a step of 1/255 of its range.
    expected = by_onnxruntime(model, x)
    for settings in ({"threads": 2}, {"valid_targets": ["host"]}, {"optimize": False}):
        (actual,) = oarlock.InferenceSession(model, **settings).run(None, {"x": x})
        np.testing.assert_allclose(actual, expected, rtol=0, atol=2.5 * np.ptp(expected) / 255)


INT8_OPS = {"quantized_conv", "quantized_matmul", "quantized_pool", "quantized_add"}


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("form", "activations", "weights"),
    [("QDQ", "QUInt8", "QUInt8"), ("QDQ", "QInt8", "QInt8"), ("QOperator", "QUInt8", "QInt8")],
)
def test_static_models_run_in_8_bits(form, activations, weights, per_channel):
    quantization.quantize_static(
        save("float.onnx", NETWORK),
        "int8.onnx",
        Reader(),
        quant_format=quantization.QuantFormat[form],
        per_channel=per_channel,
        # ONNX Runtime's own 8-bit kernels saturate on AVX2 unless the weights have 7 bits.
        reduce_range=form == "QOperator",
        activation_type=quantization.QuantType[activations],
        weight_type=quantization.QuantType[weights],
    )
    assert products_of("int8.onnx", "1,3,20,24") == INT8_OPS
    check_against_onnxruntime("int8.onnx", real(3, 3, 17, 22))


def test_transposed_convolutions_run_in_8_bits():
    weights = {"stem": real(32, 3, 3, 3, scale=0.2), "up": real(32, 16, 4, 4, scale=0.1)}
    nodes = [
        make_node("Conv", ["x", "stem"], ["small"], strides=[2, 2]),
        make_node(
            "ConvTranspose", ["small", "up", "bias"], ["large"], strides=[2, 2], pads=[1] * 4
        ),
        make_node("Relu", ["large"], ["y"]),
    ]
    inputs = {"x": (np.float32, ["n", 3, "h", "w"])}
    model = make_model(nodes, inputs, {"y": (np.float32, None)}, weights | {"bias": real(16)})
    quantization.quantize_static(save("float.onnx", model), "int8.onnx", Reader(), per_channel=True)
    assert "quantized_conv_transpose/" in call(
        "explain", "int8.onnx", "--brief", "--input_shape=1,3,20,24"
    )
    check_against_onnxruntime("int8.onnx", real(3, 3, 17, 22))


def test_dynamic_models_run_in_8_bits():
    quantization.quantize_dynamic(
        save("float.onnx", NETWORK), "int8.onnx", weight_type=quantization.QuantType.QUInt8
    )
    assert products_of("int8.onnx", "1,3,20,24") & {"conv", "matmul"} == set()
    check_against_onnxruntime("int8.onnx", real(3, 3, 17, 22))


def optimised(*flags):
    report = call("opt", save("float.onnx", NETWORK), "--optimize_out=small.oar", *flags)
    x = real(4, 3, 20, 24)
    (actual,) = oarlock.InferenceSession("small.oar").run(None, {"x": x})
    size = Path("small.oar").stat().st_size / len(NETWORK)
    return report, size, distance(actual, by_onnxruntime(NETWORK, x))


def save_samples():
    Path("samples").mkdir()
    for index, x in enumerate(SAMPLES):
        save(f"samples/{index}.npy", x)


def test_opt_quantizes_and_reports_each_layer():
    save_samples()
    report, _, error = optimised("--quantize", "--calibration=samples")
    assert products_of("small.oar", "1,3,20,24") == INT8_OPS
    assert (report.count(' conv "'), report.count(' matmul "')) == (5, 1)
    assert error < 0.02


def test_opt_adds_a_residual_before_it_rounds():
    nodes = [
        make_node("Conv", ["x", "w"], ["stem"]),
        make_node("Conv", ["stem", "inner"], ["branch"], pads=[1] * 4),
        make_node("Add", ["stem", "branch"], ["sum"]),
        make_node("Relu", ["sum"], ["positive"]),
        make_node("Conv", ["positive", "inner"], ["y"]),
    ]
    weights = {"w": real(32, 3, 1, 1), "inner": real(32, 32, 3, 3, scale=0.05)}
    inputs = {"x": (np.float32, ["n", 3, 20, 24])}
    model = make_model(nodes, inputs, {"y": (np.float32, None)}, weights)
    save_samples()
    call(
        "opt", save("m.onnx", model), "--quantize", "--calibration=samples", "--optimize_out=m.oar"
    )
    assert products_of("m.oar", "1,3,20,24") == {"quantized_conv"}
    (actual,) = oarlock.InferenceSession("m.oar").run(None, {"x": SAMPLES[0]})
    assert distance(actual, by_onnxruntime(model, SAMPLES[0])) < 0.03


@pytest.mark.parametrize("flags", [["--weights=int8"], ["--quantize", "--calibration=samples"]])
def test_features_of_very_different_sizes_survive_8_bits(flags):
    sizes = np.logspace(-2, 3, 48, dtype=np.float32)
    nodes = [make_node("Div", ["x", "sizes"], ["even"]), make_node("MatMul", ["even", "w"], ["y"])]
    inputs, outputs = {"x": (np.float32, ["n", 48])}, {"y": (np.float32, None)}
    w, x = real(48, 32), real(64, 48) * sizes
    model = make_model(nodes, inputs, outputs, {"sizes": sizes, "w": w})
    Path("samples").mkdir()
    save("samples/0.npy", x)
    call("opt", save("m.onnx", model), "--optimize_out=m.oar", *flags)
    (actual,) = oarlock.InferenceSession("m.oar").run(None, {"x": x})
    assert 0.001 < distance(actual, x / sizes @ w) < 0.02


def test_the_rounding_errors_of_a_window_sum_to_half_a_step_at_most():
    w = real(200, 1, 5, 5)
    inputs, outputs = {"x": (np.float32, [1, 1, 5, 5])}, {"y": (np.float32, None)}
    model = make_model([make_node("Conv", ["x", "w"], ["y"])], inputs, outputs, {"w": w})
    call("opt", save("m.onnx", model), "--weights=int8", "--optimize_out=m.oar")
    (sums,) = oarlock.InferenceSession("m.oar").run(None, {"x": np.ones((1, 1, 5, 5), np.float32)})
    steps = np.abs(w).max(axis=(1, 2, 3)) / 127
    assert (np.abs(sums.ravel() - w.sum(axis=(1, 2, 3))) <= 0.501 * steps).all()


@pytest.mark.parametrize(("kind", "most", "bound"), [("float16", 0.8, 1e-3), ("int8", 0.6, 0.02)])
def test_narrow_weights_shrink_the_file_and_run_in_float(kind, most, bound):
    _, size, error = optimised(f"--weights={kind}")
    assert size < most
    assert 0 < error < bound
    assert "weights" not in call("explain", "small.oar", "--brief", "--input_shape=1,3,20,24")


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        (None, "is empty"),
        (real(1, 4, 8, 8), "samples/0.npy"),
        (np.full((1, 3, 8, 8), np.inf, np.float32), "cannot be quantised"),
    ],
)
def test_opt_refuses_unfit_samples(sample, message):
    Path("samples").mkdir()
    if sample is not None:
        save("samples/0.npy", sample)
    flags = ["--quantize", "--calibration=samples", "--optimize_out=small.oar"]
    assert message in call("opt", save("float.onnx", NETWORK), *flags, status=1)
    assert not Path("small.oar").exists()
