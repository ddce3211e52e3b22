"""Holds the libraries to their sizes, and runs a tailored Arm runtime against ONNX Runtime.

This builds for arm64, so it is not among the default tests: tools/test_python.sh tests/shipping
"""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).parents[2]
# Expansion, width, repeats and stride, from table 2 of Sandler et al., "MobileNetV2" (2018).
STAGES = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
]


def mobilenet_v2():
    random = np.random.default_rng(0)
    nodes, weights = [], []

    def constant(values):
        weights.append(numpy_helper.from_array(np.asarray(values, np.float32), f"w{len(weights)}"))
        return weights[-1].name

    def add(op, *inputs, **attributes):
        nodes.append(helper.make_node(op, inputs, [f"v{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def parameters(*shape):
        scale = np.prod(shape[1:]) ** -0.5
        return constant(random.normal(0, scale, shape)), constant(random.normal(0, 0.1, shape[0]))

    def conv(x, inputs, outputs, size, stride=1, group=1):
        window = {"strides": [stride] * 2, "pads": [size // 2] * 4, "group": group}
        return add("Conv", x, *parameters(outputs, inputs // group, size, size), **window)

    def relu6(x):
        return add("Clip", x, constant(0), constant(6))

    x, width = relu6(conv("x", 3, 32, 3, 2)), 32
    for expansion, outputs, repeats, stride in STAGES:
        for repeat in range(repeats):
            hidden = width * expansion
            y = relu6(conv(x, width, hidden, 1)) if expansion > 1 else x
            y = relu6(conv(y, hidden, hidden, 3, 1 if repeat else stride, hidden))
            y = conv(y, hidden, outputs, 1)
            x, width = add("Add", x, y) if repeat else y, outputs
    x = add("Flatten", add("GlobalAveragePool", relu6(conv(x, width, 1280, 1))))
    x = add("Gemm", x, *parameters(1000, 1280), transB=1)

    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("x", [1, 3, 224, 224]), (x, [1, 1000]))
    ]
    graph = helper.make_graph(nodes, "mobilenet_v2", *ends, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def run(*command, check=True):
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def run_tailored(runtime, *arguments, check=True):
    return run("tools/emulate.sh", "arm64", runtime / "bin/oarlock", *arguments, check=check)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("a model") / "mobilenet_v2.onnx"
    onnx.save(mobilenet_v2(), path)
    return path


@pytest.fixture(scope="module")
def runtime(model):
    folder = model.parent / "runtime"
    run("tools/build.sh", "arm64", f"--tailor={model}", f"--out={folder}")
    return folder


def test_full_library_is_at_most_5_mb(tmp_path):
    run("strip", "build/release/lib/liboarlock.so", "-o", tmp_path / "stripped.so")
    assert (tmp_path / "stripped.so").stat().st_size <= 5_000_000


def test_tailored_library_is_at_most_400_kb(runtime):
    assert (runtime / "lib/liboarlock.so").stat().st_size <= 400_000


@pytest.mark.parametrize("file", ["lib/liboarlock.so", "bin/oarlock"])
def test_tailored_runtime_needs_no_third_party_library(runtime, file):
    needed = run("readelf", "-d", runtime / file).stdout
    assert "libstdc++" in needed
    assert not any(name in needed for name in ("libglog", "libgflags", "libexif", "libxxhash"))


def test_tailored_runtime_matches_onnx_runtime(runtime, model, tmp_path):
    x = np.random.default_rng(1).normal(size=(1, 3, 224, 224)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    oar = runtime / "models/mobilenet_v2.oar"
    run_tailored(runtime, "run", oar, tmp_path / "x.npy", f"--output_dir={tmp_path}")
    (expected,) = onnxruntime.InferenceSession(model).run(None, {"x": x})
    actual = np.load(tmp_path / "output_0.npy")
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=2e-4 * abs(expected).max())


def test_tailored_runtime_names_what_another_model_lacks(runtime, tmp_path):
    oar = tmp_path / "digits.oar"
    run("build/release/bin/oarlock", "opt", "examples/digits/digits.onnx", f"--optimize_out={oar}")
    result = run_tailored(runtime, "bench", oar, check=False)
    assert result.returncode == 1
    assert "softmax" in result.stderr
    assert "--tailor" in result.stderr


def test_tailored_runtime_says_how_to_convert_an_onnx_model(runtime, model):
    result = run_tailored(runtime, "bench", model, check=False)
    assert result.returncode == 1
    assert "oarlock opt" in result.stderr


def test_tailored_runtime_lowers_float16_and_opens_version_1(tmp_path):
    """It keeps the passes that widening needs, and those that an old file's migration does."""
    stored = ROOT / "tests/formats/version1"
    half = onnx.load(stored / "block.onnx")
    for value in (*half.graph.input, *half.graph.output):
        value.type.tensor_type.elem_type = TensorProto.FLOAT16
    for weights in half.graph.initializer:
        narrow = numpy_helper.to_array(weights).astype(np.float16)
        weights.CopyFrom(numpy_helper.from_array(narrow, weights.name))
    onnx.save(half, tmp_path / "half.onnx")
    runtime = tmp_path / "runtime"
    models = f"{tmp_path}/half.onnx,{stored}/plain.oar,{stored}/quantized.oar"
    run("tools/build.sh", "arm64", f"--tailor={models}", f"--out={runtime}")

    def read(name):
        return numpy_helper.to_array(onnx.load_tensor(stored / f"{name}.pb"))

    names = ("plain", "float16_weights", "int8_weights", "quantized", "float16")
    files = [(stored / f"{name}.oar", name) for name in names]
    for file, name in [*files, (runtime / "models/half.oar", "float16")]:
        expected = read(name)
        np.save(tmp_path / "x.npy", read("input").astype(expected.dtype))
        run_tailored(runtime, "run", file, tmp_path / "x.npy", f"--output_dir={tmp_path}")
        tolerance = {"quantized": 2e-3, "float16": 5e-4}.get(name, 2e-6)
        np.testing.assert_allclose(np.load(tmp_path / "output_0.npy"), expected, atol=tolerance)
