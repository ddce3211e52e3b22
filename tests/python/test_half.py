"""precision="half" through Python and the command, against NumPy in float64."""

import json
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import oarlock
import pytest
from onnx import TensorProto, helper, numpy_helper
from test_command import call
from tiny_models import make_model

WIDTH = 512
PEAK = """
import re, sys, oarlock
def peak():
    return int(re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0]) * 1024
before = peak()
session = oarlock.InferenceSession(sys.argv[1], precision="half", threads=1)
print(peak() - before, any("16" in step.kernel for step in session.explain()))
"""


def layers(count, rows=8, dtype=np.float32):
    """A model's bytes, an input, and the right output."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((8, WIDTH)).astype(np.float32)
    shape = (WIDTH, WIDTH)
    weights = {
        f"w{i}": (rng.standard_normal(shape) / WIDTH**0.5).astype(dtype) for i in range(count)
    }
    narrow = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    nodes = [helper.make_node("Cast", ["x"], ["h0"], to=narrow)]
    y = x.astype(dtype).astype(float)
    for i, w in enumerate(weights.values()):
        nodes.append(helper.make_node("MatMul", [f"h{i}", f"w{i}"], [f"p{i}"]))
        nodes.append(helper.make_node("Tanh", [f"p{i}"], [f"h{i + 1}"]))
        y = np.tanh(y @ w.astype(float))
    nodes.append(helper.make_node("Cast", [f"h{count}"], ["y"], to=TensorProto.FLOAT))
    declared = (np.float32, [rows, WIDTH])
    return make_model(nodes, {"x": declared}, {"y": declared}, weights), x, y


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_an_unknown_precision_is_refused():
    with pytest.raises(oarlock.InvalidError, match="float32, half"):
        oarlock.InferenceSession(layers(1)[0], precision="fp16")


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("rows", [8, "rows"])
def test_a_model_runs_after_its_file_is_overwritten(tmp_path, dtype, rows):
    model, x, expected = layers(3, rows, dtype)
    path = tmp_path / "model.onnx"
    path.write_bytes(model)
    session = oarlock.InferenceSession(path, precision="half")
    path.write_bytes(b"gone")
    for runner in (session, session.clone()):
        np.testing.assert_allclose(runner.run(None, {"x": x})[0], expected, atol=1e-2)


@pytest.mark.parametrize("cut", [1, 1000, 300_000, 1_100_000])
def test_a_file_that_is_cut_short_gets_the_same_error_in_both_precisions(tmp_path, cut):
    path = tmp_path / "model.onnx"
    path.write_bytes(layers(2)[0][:-cut])
    messages = set()
    for precision in ("float32", "half"):
        with pytest.raises(oarlock.Error) as error:
            oarlock.InferenceSession(path, precision=precision)
        messages.add(str(error.value))
    assert len(messages) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_weights_are_never_in_memory_in_float32_all_at_once(tmp_path, dtype):
    (tmp_path / "model.onnx").write_bytes(layers(48, dtype=dtype)[0])
    command = [sys.executable, "-c", PEAK, tmp_path / "model.onnx"]
    output = subprocess.check_output(command, cwd=Path(oarlock.__file__).parents[1], text=True)
    peak, narrowed = output.split()
    if narrowed == "False":
        pytest.skip("this CPU has no 16-bit kernel that beats float32")
    assert int(peak) < 0.75 * 48 * WIDTH * WIDTH * 4


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_narrow_table_is_widened_only_where_it_is_looked_up(dtype):
    table = np.random.default_rng(0).standard_normal((1000, 96)).astype(dtype)
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["rows"]),
        helper.make_node("Relu", ["rows"], ["kept"]),
        helper.make_node("Cast", ["kept"], ["y"], to=TensorProto.FLOAT),
    ]
    model = make_model(
        nodes, {"ids": (np.int64, [3])}, {"y": (np.float32, [3, 96])}, {"table": table}
    )
    session = oarlock.InferenceSession(model, precision="half")
    (y,) = session.run(None, {"ids": np.array([5, 999, -3])})
    np.testing.assert_array_equal(y, np.maximum(table[[5, 999, -3]].astype(np.float32), 0))
    assert [step.kernel.split("/")[0] for step in session.explain()][:2] == ["gather", "cast"]


def test_bench_gives_both_times_and_the_error(tmp_path):
    model, x, _ = layers(2)
    (tmp_path / "model.onnx").write_bytes(model)
    np.save("x.npy", x)
    report = json.loads(call("bench", "model.onnx", "x.npy", "--precision=half", "--json"))
    exact, half = (
        oarlock.InferenceSession(model, precision=name, threads=1).run(None, {"x": x})[0]
        for name in ("float32", "half")
    )
    assert report["error"] == pytest.approx(abs(half - exact).max() / abs(exact).max(), rel=1e-3)
    assert report["float32_median_ms"] > 0
    assert "float32 takes" in call("bench", "model.onnx", "--precision=half")


def test_a_tuning_file_serves_only_its_own_precision(tmp_path, capfd):
    (tmp_path / "model.onnx").write_bytes(layers(1)[0])
    call("tune", "model.onnx", "--precision=half", "--repeats=1", "--tuning_out=half.txt")
    oarlock.InferenceSession("model.onnx", precision="half", tuning_file="half.txt")
    assert "ignored" not in capfd.readouterr().err
    oarlock.InferenceSession("model.onnx", tuning_file="half.txt")
    assert "another model or precision" in capfd.readouterr().err


def test_tailoring_keeps_16_bit_kernels_only_when_asked(tmp_path):
    (tmp_path / "model.onnx").write_bytes(layers(1, "rows")[0])
    kept = {}
    for name in ("float32", "half"):
        call("opt", "model.onnx", f"--precision={name}", f"--tailoring_out={name}.txt")
        kept[name] = set((tmp_path / f"{name}.txt").read_text().splitlines())
    assert kept["float32"] < kept["half"]
    assert kept["half"] - kept["float32"] == {line for line in kept["half"] if "16_" in line}


def test_bfloat16_inputs_and_outputs_cross_python_and_the_command(tmp_path):
    declared = (ml_dtypes.bfloat16, [2])
    two = {"two": np.array(2, ml_dtypes.bfloat16)}
    model = make_model(
        [helper.make_node("Mul", ["x", "two"], ["y"])], {"x": declared}, {"y": declared}, two
    )
    session = oarlock.InferenceSession(model)
    assert session.get_inputs()[0].type == "tensor(bfloat16)"
    (y,) = session.run(None, {"x": np.array([1.5, -(2.0**100)], ml_dtypes.bfloat16)})
    assert (y.dtype, y.astype(float).tolist()) == (ml_dtypes.bfloat16, [3, -(2.0**101)])
    with pytest.raises(oarlock.InvalidError, match="was given uint16"):
        session.run(None, {"x": np.zeros(2, np.uint16)})

    (tmp_path / "model.onnx").write_bytes(model)
    np.save("x.npy", np.array([1.5, -4], np.float32))
    call("opt", "model.onnx", "--optimize_out=model.oar")
    call("run", "model.oar", "x.npy", "--output_dir=.")
    assert np.load("output_0.npy").tolist() == [3, -8]


@pytest.mark.parametrize("precision", ["float32", "half"])
def test_operators_make_bfloat16_when_an_attribute_asks(precision):
    value = numpy_helper.from_array(np.array([1.5], ml_dtypes.bfloat16))
    nodes = [
        helper.make_node("ConstantOfShape", ["shape"], ["filled"], value=value),
        helper.make_node("RandomUniformLike", ["filled"], ["drawn"], dtype=TensorProto.BFLOAT16),
        helper.make_node("HannWindow", ["size"], ["window"], output_datatype=TensorProto.BFLOAT16),
    ]
    outputs = dict.fromkeys(["filled", "drawn", "window"], (ml_dtypes.bfloat16, None))
    model = make_model(nodes, {"shape": (np.int64, [1]), "size": (np.int64, [])}, outputs)
    results = oarlock.InferenceSession(model, precision=precision).run(
        None, {"shape": [2000], "size": 4}
    )
    filled, drawn, window = (result.astype(float) for result in results)
    assert (filled == 1.5).all()
    assert 0 <= drawn.min() < 0.1 < 0.9 < drawn.max() < 1
    np.testing.assert_allclose(window, [0, 0.5, 1, 0.5], atol=1e-6)
