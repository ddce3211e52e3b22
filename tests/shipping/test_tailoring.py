"""Holds the libraries to their sizes, and runs a tailored Arm runtime against ONNX Runtime.

This builds for arm64, so it is not among the default tests: tools/test_python.sh tests/shipping
"""

import os
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper
from shipping import ROOT, run
from tiny_encoders import Encoder

STORED = ROOT / "tests/formats/version1"


def run_tailored(runtime, *arguments, check=True):
    return run("tools/emulate.sh", "arm64", runtime / "bin/oarlock", *arguments, check=check)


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
    assert not any(name in needed for name in ("libglog", "libgflags", "libxxhash"))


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


def check_padding_is_left_out(runtime, folder):
    mask = np.array([[1, 1, 0, 0], [0, 1, 1, 1]], np.int64)
    feed = {"ids": np.arange(8).reshape(2, 4), "types": mask * 0, "mask": mask}
    for name, array in feed.items():
        np.save(folder / f"{name}.npy", array)
    (padded,) = onnxruntime.InferenceSession(folder / "encoder.onnx").run(None, feed)
    files = [runtime / "models/encoder.oar", *(folder / f"{name}.npy" for name in feed)]
    for flags, expected in [([], padded), (["--skip_padding"], padded * mask[..., None])]:
        run_tailored(runtime, "run", *files, *flags, f"--output_dir={folder}")
        np.testing.assert_allclose(np.load(folder / "output_0.npy"), expected, atol=1e-4)


@pytest.fixture(scope="module")
def mixed_runtime(tmp_path_factory):
    """Tailored to many small models at once, since each build takes a minute."""
    folder = tmp_path_factory.mktemp("mixed")
    (folder / "encoder.onnx").write_bytes(Encoder().model())
    half = onnx.load(STORED / "block.onnx")
    for value in (*half.graph.input, *half.graph.output):
        value.type.tensor_type.elem_type = TensorProto.FLOAT16
    for weights in half.graph.initializer:
        narrow = numpy_helper.to_array(weights).astype(np.float16)
        weights.CopyFrom(numpy_helper.from_array(narrow, weights.name))
    onnx.save(half, folder / "half.onnx")
    models = [folder / "half.onnx", STORED / "plain.oar", STORED / "quantized.oar"]
    models += [folder / "encoder.onnx", "examples/digits/digits.onnx", "tests/data/small_detector"]
    lac = Path(os.environ.get("OARLOCK_TEST_MODELS", "/"), "lac_seg")
    models += [lac] if lac.is_dir() else []
    runtime = folder / "runtime"
    run("tools/build.sh", "arm64", f"--tailor={','.join(map(str, models))}", f"--out={runtime}")
    return runtime


@pytest.mark.parametrize("interface", ["c", "paddle_lite"])
def test_example_programs_run_on_a_tailored_runtime(mixed_runtime, interface, tmp_path):
    run(ROOT / f"tests/package/{interface}_test.sh", mixed_runtime, "arm64", folder=tmp_path)


def test_tailored_runtime_lowers_float16_skips_padding_and_opens_version_1(mixed_runtime, tmp_path):
    """It keeps the passes that widening, packing and an old file's migration need."""
    runtime = mixed_runtime
    check_padding_is_left_out(runtime, runtime.parent)

    def read(name):
        return numpy_helper.to_array(onnx.load_tensor(STORED / f"{name}.pb"))

    names = ("plain", "float16_weights", "int8_weights", "quantized", "float16")
    files = [(STORED / f"{name}.oar", name) for name in names]
    for file, name in [*files, (runtime / "models/half.oar", "float16")]:
        expected = read(name)
        np.save(tmp_path / "x.npy", read("input").astype(expected.dtype))
        run_tailored(runtime, "run", file, tmp_path / "x.npy", f"--output_dir={tmp_path}")
        tolerance = {"quantized": 2e-3, "float16": 5e-4}.get(name, 2e-6)
        np.testing.assert_allclose(np.load(tmp_path / "output_0.npy"), expected, atol=tolerance)


def test_tailored_runtime_holds_a_plugin_and_stays_under_400_kb(model, tmp_path):
    """MobileNetV2, and after it an outside operator and an outside kernel for a built-in one."""
    capped = onnx.load(model)
    logits = capped.graph.output[0].name
    capped.graph.node.extend(
        [
            onnx.helper.make_node(
                "CapLogits", [logits], ["capped"], domain="com.example", limit=0.5
            ),
            onnx.helper.make_node("Softsign", ["capped"], ["y"]),
        ]
    )
    capped.graph.output[0].name = "y"
    capped.opset_import.append(onnx.helper.make_opsetid("com.example", 1))
    onnx.save(capped, tmp_path / "capped.onnx")
    runtime = tmp_path / "runtime"
    names = ("soft_cap", "soft_cap_onnx", "vector_softsign", "sse_abs")
    plugin = ",".join(f"examples/plugin/{name}.cc" for name in names)
    run(
        "tools/build.sh",
        "arm64",
        f"--tailor={tmp_path}/capped.onnx",
        f"--plugin={plugin}",
        f"--out={runtime}",
    )
    assert (runtime / "lib/liboarlock.so").stat().st_size <= 400_000

    x = np.random.default_rng(1).normal(size=(1, 3, 224, 224)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    oar = runtime / "models/capped.oar"
    run_tailored(runtime, "run", oar, tmp_path / "x.npy", f"--output_dir={tmp_path}")
    (scores,) = onnxruntime.InferenceSession(model).run(None, {"x": x})
    scores = 0.5 * np.tanh(scores / 0.5)
    np.testing.assert_allclose(
        np.load(tmp_path / "output_0.npy"), scores / (1 + abs(scores)), atol=1e-4
    )
    # Its own kernel stands in for the built-in one.
    library = (runtime / "lib/liboarlock.so").read_bytes()
    assert b"vector_softsign.cc" in library
    assert "softsign k" not in (ROOT / "build/arm64-tailored/kept.txt").read_text()
