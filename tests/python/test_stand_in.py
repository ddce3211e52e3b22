"""install_as_onnxruntime. It changes its process for good, so each test uses a child."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import stand_in_scenarios
from tiny_models import identity

HERE = Path(__file__).parent


def python(*arguments, cwd=None):
    paths = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), HERE]
    environment = os.environ | {
        "ORT_DISABLE_TELEMETRY": "1",
        "PYTHONPATH": os.pathsep.join(os.path.abspath(path) for path in paths if path),
    }
    command = [sys.executable, *arguments]
    result = subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    results = {}
    for engine in ("onnxruntime", "oarlock"):
        folder = tmp_path_factory.mktemp(engine)
        python(stand_in_scenarios.__file__, engine, folder)
        results[engine] = json.loads((folder / "seen.json").read_text())
    return results


@pytest.mark.parametrize("name", stand_in_scenarios.SCENARIOS)
def test_behaves_as_onnx_runtime(seen, name):
    assert seen["oarlock"][name] == seen["onnxruntime"][name]


def test_refuses_what_it_cannot_honour(tmp_path):
    script = """
        import os, numpy as np, oarlock, pytest
        oarlock.install_as_onnxruntime()
        import onnxruntime as ort
        from onnx import helper
        from onnxruntime.capi import onnxruntime_pybind11_state as errors
        from stand_in_scenarios import affine, save_with_external_data
        from tiny_models import identity, make_model

        for key, value in [("session.load_model_format", "ORT"), ("ep.context_enable", "1"),
                           ("session.gqa_value_layout", "BNHS")]:
            options = ort.SessionOptions()
            options.add_session_config_entry(key, value)
            with pytest.raises(errors.NotImplemented, match=key):
                ort.InferenceSession(identity(), options)
        with pytest.raises(errors.NotImplemented, match="load_plugin"):
            ort.SessionOptions().register_custom_ops_library("ops.so")
        with pytest.raises(errors.NotImplemented, match="LoRA"):
            ort.RunOptions().add_active_adapter(None)

        options = ort.SessionOptions()
        options.optimized_model_filepath = "elsewhere/saved.onnx"
        with pytest.raises(errors.NotImplemented, match="beside that data"):
            ort.InferenceSession(save_with_external_data(affine(), "model.onnx"), options)

        options = ort.SessionOptions()
        options.add_initializer("w", ort.OrtValue.ortvalue_from_numpy(np.ones((3, 2), "f")))
        with pytest.raises(errors.Fail, match="shape"):
            ort.InferenceSession("model.onnx", options)

        node = helper.make_node("Binarizer", "x", "y", domain="ai.onnx.ml")
        with pytest.raises(errors.NotImplemented, match="ai.onnx.ml.Binarizer"):
            ort.InferenceSession(make_model([node], {"x": ("f", [1])}, "y"))

        binding = ort.InferenceSession(identity()).io_binding()
        with pytest.raises(RuntimeError, match="null pointer"):
            binding.bind_input("x", "cpu", 0, np.float32, [2], 0)
        with pytest.raises(RuntimeError, match="cuda"):
            binding.bind_output("y", "cuda")

        open("scalar.onnx", "wb").write(identity(shape=[]))
        session = ort.InferenceSession("scalar.onnx")
        open("scalar.onnx", "wb").write(affine().SerializeToString())
        with pytest.raises(errors.Fail, match="has changed"):
            session.run(None, {"x": np.ones(1, "f")})
    """
    python("-c", textwrap.dedent(script), cwd=tmp_path)


def test_a_damaged_model_loads_or_is_an_error():
    script = """
        import contextlib, random, oarlock
        oarlock.install_as_onnxruntime()
        import onnxruntime as ort
        from stand_in_scenarios import X, affine

        whole, rng, loaded = affine().SerializeToString(), random.Random(0), 0
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.add_free_dimension_override_by_name("rows", 1)
        for _ in range(500):
            model = bytearray(whole)
            model[rng.randrange(len(model))] = rng.randrange(256)
            with contextlib.suppress(oarlock.Error):
                session = ort.InferenceSession(bytes(model), options)
                loaded += 1
                with contextlib.suppress(ValueError):
                    session.run(None, {**X, "b": [1, 2, 3]})
        assert 0 < loaded < 500
    """
    python("-c", textwrap.dedent(script))


def test_does_not_need_onnx_runtime_or_onnx():
    script = f"""
        import importlib.machinery, sys, numpy, oarlock
        sys.path[:] = [entry for entry in sys.path
                       if not importlib.machinery.PathFinder.find_spec("onnx", [entry])]
        oarlock.install_as_onnxruntime()
        import importlib.metadata, onnxruntime as ort
        assert ort.InferenceSession({identity()!r}).run(None, dict(x=[2.0]))[0] == [2]
        assert importlib.metadata.version("onnxruntime") == ort.__version__
    """
    python("-c", textwrap.dedent(script))


def test_replaces_an_imported_onnx_runtime_with_a_warning():
    script = """
        import warnings, oarlock, onnxruntime as real, pytest
        with pytest.warns(RuntimeWarning, match="already imported"):
            oarlock.install_as_onnxruntime()
        import onnxruntime as first
        from onnxruntime.capi.onnxruntime_pybind11_state import Fail
        assert first is not real and issubclass(Fail, oarlock.Error)
        warnings.simplefilter("error")
        oarlock.install_as_onnxruntime()
        import onnxruntime as second
        assert second is first
    """
    python("-c", textwrap.dedent(script))
