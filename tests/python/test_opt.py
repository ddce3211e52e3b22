"""`oarlock opt`, and the files that it writes."""

import os
import subprocess
from pathlib import Path

import numpy as np
import oarlock
import onnxruntime
import pytest

ROOT = Path(__file__).parents[2]
COMMAND = os.environ.get("OARLOCK_COMMAND", ROOT / "build/release/bin/oarlock")
DIGITS = ROOT / "examples/digits/digits.onnx"
CASES = sorted((ROOT / "tests/data/onnx_cases").glob("*/model.onnx"))


def oarlock_command(*arguments):
    return subprocess.run([COMMAND, *arguments], capture_output=True, text=True, check=False)


def opt(*arguments):
    done = oarlock_command("opt", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("from_memory", [False, True])
def test_oar_matches_onnx_runtime(tmp_path, from_memory):
    opt(DIGITS, f"--optimize_out={tmp_path}/a.oar")
    oar = tmp_path / "a.oar"
    feeds = {"picture": np.random.default_rng(0).random((1, 1, 32, 32), np.float32)}
    actual = oarlock.InferenceSession(oar.read_bytes() if from_memory else oar).run(None, feeds)
    expected = onnxruntime.InferenceSession(DIGITS).run(None, feeds)
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("model", CASES, ids=lambda model: model.parent.name)
def test_regression_case_survives_conversion(tmp_path, model):
    # A format is recognised by its bytes, so the file can stand in the ONNX test layout.
    opt(model, f"--optimize_out={tmp_path}/model.onnx")
    for data in model.parent.glob("test_data_set_*"):
        (tmp_path / data.name).symlink_to(data)
    done = oarlock_command("verify", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


def test_paddle_lite_flags_give_the_same_file_for_every_target(tmp_path):
    opt(f"--model_file={DIGITS}", f"--optimize_out={tmp_path}/a", "--valid_targets=arm")
    opt(DIGITS, f"--optimize_out={tmp_path}/b.oar", "--valid_targets=x86")
    assert (tmp_path / "a.oar").read_bytes() == (tmp_path / "b.oar").read_bytes()


@pytest.mark.parametrize(
    ("theirs", "ours", "note"),
    [
        (["--valid_targets=opencl,arm"], [], "on the CPU, not on opencl"),
        (["--enable_fp16=true"], [], "--enable_fp16 has no effect"),
        (["--record_tailoring_info=true"], [], "--tailor="),
        (["--sparse_model=true", "--sparse_threshold=0.5"], [], "--sparse_model has no effect"),
        (["--quant_model=false", "--quant_type=QUANT_INT8"], [], ""),
        (["--quant_model=true", "--quant_type=QUANT_INT8"], ["--weights=int8"], ""),
        (["--quant_model"], ["--weights=float16"], ""),
    ],
)
def test_paddle_lite_flags_stand_for_ours(tmp_path, theirs, ours, note):
    flags = ["--optimize_out_type=naive_buffer", f"--optimize_out={tmp_path}/v2.0_opt", *theirs]
    done = oarlock_command("opt", f"--model_file={DIGITS}", *flags)
    assert done.returncode == 0, done.stderr
    assert note in done.stderr
    opt(DIGITS, f"--optimize_out={tmp_path}/b.oar", *ours)
    assert (tmp_path / "v2.0_opt.nb").read_bytes() == (tmp_path / "b.oar").read_bytes()


def test_two_files_go_before_a_folder():
    model = ROOT / "tests/data/paddle_faults/conv_transpose_same_v2/m"
    files = [f"--model_file={model}.pdmodel", f"--param_file={model}.pdiparams"]
    assert "conv_transpose" in opt("--model_dir=missing", *files, "--print_model_ops")


@pytest.mark.parametrize("flag", ["--print_all_ops=true", "--print_supported_ops=true"])
def test_operators_are_listed_without_a_model(flag):
    assert "\nsequence_expand " in opt(flag, "--valid_targets=arm")


def test_converting_a_converted_file_changes_nothing(tmp_path):
    oar = tmp_path / "a.oar"
    opt(DIGITS, f"--optimize_out={oar}")
    opt(oar, f"--optimize_out={tmp_path}/b.oar")
    assert (tmp_path / "b.oar").read_bytes() == oar.read_bytes()


def test_print_model_ops_counts_nodes():
    assert ["4", "conv"] in [
        line.split()[:2] for line in opt(DIGITS, "--print_model_ops").splitlines()
    ]


def test_fixed_shapes_keep_only_the_kernels_that_are_picked(tmp_path):
    opt(DIGITS, f"--tailoring_out={tmp_path}/kept")
    kept = (tmp_path / "kept").read_text()
    assert "depthwise" in kept
    assert "conv kHost" not in kept
    assert "sequence_expand" not in kept


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([DIGITS], "--optimize_out"),
        (["--optimize_out=a.oar"], "one model"),
        ([DIGITS, "--optimize_out=a.oar", "--valid_targets=opencl"], "opencl"),
        ([DIGITS, "--optimize_out=a", "--optimize_out_type=protobuf"], "only naive_buffer"),
        ([DIGITS, "--optimize_out=a", "--quant_model", "--quant_type=INT4"], "QUANT_INT8"),
        ([DIGITS, "--optimize_out=a", "--quant_model", "--weights=int4"], "either"),
        ([DIGITS, "--optimize_out=missing/a.oar"], "missing/a.oar"),
        ([__file__, "--optimize_out=a.oar"], "test_opt.py"),
    ],
)
def test_failure_gives_a_message_and_no_file(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    done = oarlock_command("opt", *arguments)
    assert done.returncode == 1
    assert message in done.stderr
    assert not list(tmp_path.iterdir())
