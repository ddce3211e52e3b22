"""Builds examples/opencl against the installed package, and runs it on PoCL."""

import numpy as np
import onnxruntime
import pytest
from shipping import run

OARLOCK = "build/release/bin/oarlock"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("opencl")
    run("tools/setup.sh", "test", "opencl")
    run("tools/build.sh")
    run("cmake", "--install", "build/release", "--prefix", folder / "prefix")
    run(
        "cmake",
        "-S",
        "examples/opencl",
        "-B",
        folder,
        "-G",
        "Ninja",
        f"-DCMAKE_PREFIX_PATH={folder}/prefix",
    )
    run("cmake", "--build", folder, "--parallel", "2", "--target", "opencl")
    return f"--plugin={folder}/libopencl.so"


def test_its_kernels_pass_the_check(built):
    assert ", 0 failed" in run(OARLOCK, "check", "--valid_targets=opencl", built).stdout


def test_mobilenet_v2_is_copied_in_once_and_out_once(built, model):
    summary = run(OARLOCK, "explain", model, "--brief", built).stdout.splitlines()[-2:]
    # 52 convolutions, a pooling, a flatten and a product.
    assert summary == [
        "steps: 57, inserted conversions: 0, on host kernels: 0",
        "on opencl: 55, copies in: 1, copies out: 1",
    ]


def test_mobilenet_v2_matches_onnx_runtime_and_the_host_node_by_node(built, model, tmp_path):
    x = np.random.default_rng(1).normal(size=(1, 3, 224, 224)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    flags = [built, "--valid_targets=opencl", "--compare_with_host", f"--output_dir={tmp_path}"]
    run(OARLOCK, "run", model, tmp_path / "x.npy", *flags)
    (expected,) = onnxruntime.InferenceSession(model).run(None, {"x": x})
    actual = np.load(tmp_path / "output_0.npy")
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=2e-4 * abs(expected).max())


def test_the_cpu_takes_over_where_there_is_no_driver(built, monkeypatch, tmp_path):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    digit = ["run", "examples/digits/digits.onnx", "examples/digits/digit.png", "--top=1", built]
    result = run(OARLOCK, *digit)
    assert result.stdout.startswith("7 ")
    assert "running without it" in result.stderr
    assert "no OpenCL driver" in run(OARLOCK, *digit, "--valid_targets=opencl", check=False).stderr


def test_the_product_knows_nothing_of_it():
    # Paddle-Lite's interface has names for its own OpenCL backend, which programs must still find.
    files = run("git", "grep", "-il", "opencl", "--", ":!*paddle_lite*").stdout.split()
    assert {file.split("/")[0] for file in files} <= {"examples", "tests", "tools", "docs"}
