"""Paddle models give what Paddle gives. Paddle runs the scripts in paddle_oracle/."""

import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import oarlock
import pytest
from test_command import call

HERE = Path(__file__).parent
SETTINGS = [
    {"valid_targets": ["host"], "optimize": False, "threads": 1},
    {"threads": 1},
    {"threads": 3},
]


def unpack(dtype, shape, data, lod):
    return oarlock.LoDTensor(np.frombuffer(data, dtype).reshape(shape), lod)


def tolerance_for(expected):
    return {"rtol": 1e-3, "atol": 2e-4 * np.abs(expected).max(initial=0)}


def compare(actual, expected, where):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), where
    assert getattr(actual, "lod", []) == expected.lod, where
    actual, expected = np.asarray(actual), np.asarray(expected)
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected, where)
        return
    assert np.isfinite(expected).all(), where
    np.testing.assert_allclose(actual, expected, **tolerance_for(expected), err_msg=where)


def check_case(folder):
    model, runs = pickle.loads((folder / "runs.pickle").read_bytes())
    large = (folder / "too_large_for_host_kernels").exists()
    for settings in SETTINGS[1:] if large else SETTINGS:
        session = oarlock.InferenceSession(model, **settings)
        names = [info.name for info in session.get_inputs()]
        for run, (feed, expected) in enumerate(runs):
            inputs = {name: unpack(*value) for name, value in zip(names, feed, strict=True)}
            for index, pair in enumerate(zip(session.run(None, inputs), expected, strict=True)):
                compare(pair[0], unpack(*pair[1]), f"run {run}, output {index}, {settings}")


def check_network(folder):
    """Random weights can let the input fade out, and then agreement says nothing of most layers."""
    check_case(folder)
    model, [([feed], outputs), *_] = pickle.loads((folder / "runs.pickle").read_bytes())
    given = unpack(*feed)
    if given.lod:
        other = oarlock.LoDTensor(np.asarray(given)[::-1], given.lod)
    else:
        # One channel, since a network that samples its input would hand any change straight on.
        other = np.array(given)
        other[:, 0] *= -1
    # A trained network may rightly be sure of most values, as of a picture's background.
    least_share = 0 if (folder / "trained").exists() else 0.5
    session = oarlock.InferenceSession(model, threads=1)
    results = session.run(None, {session.get_inputs()[0].name: other})
    for index, (result, output) in enumerate(zip(results, outputs, strict=True)):
        expected = np.asarray(unpack(*output))
        moved = ~np.isclose(np.asarray(result), expected, **tolerance_for(expected))
        assert moved.mean() > least_share, f"output {index} hardly depends on the input"


def paddle_python(version):
    python = HERE.parents[1] / f"build/paddle{version}/bin/python"
    if not python.exists():
        pytest.skip("needs `tools/setup.sh paddle`")
    return python


def run_script(version, script, root, *arguments):
    """Returns the folders of the cases that it made."""
    command = [paddle_python(version), HERE / "paddle_oracle" / script, root, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    cases = sorted(root.iterdir())
    assert cases
    return cases


@pytest.fixture
def check_script(tmp_path, subtests):
    def check(version, script, *arguments, each=check_case):
        for folder in run_script(version, script, tmp_path, *arguments):
            with subtests.test(folder.name):
                each(folder)

    return check


def test_sequence_operators_agree_on_random_ragged_batches(check_script):
    check_script(2, "sequences.py")


def test_quantised_operators_agree_and_run_in_8_bits(check_script, tmp_path):
    check_script(2, "quantized.py")
    for name in ("linear_conv", "trained_conv", "frozen_conv", "frozen_matmul"):
        model, _ = pickle.loads((tmp_path / name / "runs.pickle").read_bytes())
        # On layers this small, whether vector kernels prefer float depends on the CPU.
        kernels = call("explain", model, "--brief", "--input_shape=2,3,6,6", "--valid_targets=host")
        assert f"quantized_{name.split('_')[1]}/" in kernels


@pytest.mark.parametrize("version", [2, 3])
def test_layers_agree(check_script, version):
    check_script(version, "layers.py")


@pytest.mark.parametrize("version", [2, 3])
def test_exported_mobile_networks_agree(check_script, version):
    check_script(version, "networks.py", each=check_network)


@pytest.mark.parametrize("version", [2, 3])
def test_detectors_agree_also_when_they_find_nothing(check_script, version):
    check_script(version, "detectors.py")


@pytest.fixture
def models():
    if "OARLOCK_TEST_MODELS" not in os.environ:
        pytest.skip("OARLOCK_TEST_MODELS names no folder of models")
    return Path(os.environ["OARLOCK_TEST_MODELS"]).resolve()


@pytest.mark.parametrize("version", [2, 3])
def test_published_models_agree(check_script, models, version):
    check_script(version, "published.py", models, each=check_network)


def segment(models, text):
    command = [HERE.parents[1] / "build/release/bin/lac_segment", models / "lac_seg"]
    return subprocess.run(command, input=text, capture_output=True)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_lac_example_segments_as_lac_does(models, encoding, newline):
    expected = ["LAC / 是 / 个 / 优秀 / 的 / 分词 / 工具", "", "百度 / 是 / 一家 / 高科技 / 公司"]
    done = segment(models, f" {newline}".join(expected).replace(" / ", "").encode(encoding))
    assert done.stdout.decode().splitlines() == expected


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_lac_example_refuses_other_encodings(models, encoding):
    done = segment(models, "百度是一家高科技公司".encode(encoding))
    assert done.returncode == 1
    assert b"line 1: this is not UTF-8" in done.stderr
