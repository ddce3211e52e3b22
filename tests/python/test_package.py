"""The package around the session: the command, the ONNX backend and other libraries."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import oarlock
import onnx
import pytest
from oarlock import backend
from tiny_models import identity, sum_and_difference

ROOT = Path(__file__).parents[2]


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


def test_the_wheel_has_the_librarys_version():
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    assert f'\nversion = "{oarlock.__version__}"\n' in project


def test_loads_what_the_command_optimises(tmp_path):
    source, optimised = tmp_path / "model.onnx", tmp_path / "model.oar"
    source.write_bytes(sum_and_difference())
    result = python("-m", "oarlock", "opt", source, f"--optimize_out={optimised}")
    assert result.returncode == 0, result.stderr
    for model in (optimised, optimised.read_bytes()):
        results = oarlock.InferenceSession(model).run(None, {"a": [[5, 7]], "b": [[1, 2]]})
        np.testing.assert_array_equal(results, [[[6, 9]], [[4, 5]]])


def test_the_command_fails_with_a_message():
    result = python("-m", "oarlock", "run", "absent.onnx")
    assert result.returncode == 1
    assert "absent.onnx" in result.stderr


@pytest.mark.parametrize("modules", ["oarlock, onnxruntime", "onnxruntime, oarlock"])
def test_runs_beside_onnx_runtime(modules):
    script = f"""import {modules}
for engine in ({modules}):
    print(engine.InferenceSession({identity()!r}).run(None, {{"x": [2.0]}})[0])"""
    result = python("-c", script)
    assert (result.returncode, result.stdout) == (0, "[2.]\n[2.]\n"), result.stderr


def test_the_backend_takes_lists_and_mappings():
    prepared = backend.prepare(onnx.load_from_string(sum_and_difference()))
    a, b = np.float32([[5, 7]]), np.float32([[1, 2]])
    for inputs in ([a, b], {"b": b, "a": a}):
        outputs = prepared.run(inputs)
        np.testing.assert_array_equal([outputs[0], outputs["difference"]], [a + b, a - b])


def test_the_backend_runs_a_node_with_an_omitted_input():
    node = onnx.helper.make_node("Clip", ["x", "", "max"], ["y"])
    (y,) = backend.run_node(node, [np.float32([-5, 5]), np.float32(1)])
    np.testing.assert_array_equal(y, [-5, 1])


def test_the_backend_refuses_a_gpu():
    assert not backend.supports_device("CUDA:0")
    with pytest.raises(oarlock.UnsupportedError, match="CUDA"):
        backend.prepare(onnx.load_from_string(identity()), "CUDA")
