"""The oarlock command, as a user calls it."""

import io
import json
import os
import re
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from onnx import helper, numpy_helper
from tiny_models import counting_loop, identity, make_model, sum_and_difference

ROOT = Path(__file__).parents[2]
COMMAND = os.environ.get("OARLOCK_COMMAND", ROOT / "build/release/bin/oarlock")
DIGITS = ROOT / "examples/digits"
MODEL, PICTURE = DIGITS / "digits.onnx", DIGITS / "digit.png"
EXPAND = ROOT / "examples/plugin/expand.onnx"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def call(*arguments, status=0):
    """Standard output on success, and the message on failure."""
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def save(name, content):
    if isinstance(content, np.ndarray):
        np.save(name, content)
    else:
        Path(name).write_bytes(content)
    return name


def output_of(model, *arguments):
    call("run", save("model.onnx", model), *arguments, "--output_dir=out/new")
    return np.load("out/new/output_0.npy")


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def png(pixels):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    height, width, channels = pixels.shape
    header = struct.pack(">IIBBxxx", width, height, 8, {1: 0, 3: 2, 4: 6}[channels])
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + rows) + chunk(b"IEND")


def random_pixels(*shape):
    return np.random.default_rng(1).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f8", ">f2", ">i8", "<u2", "i1", "?"])
def test_reads_npy_in_any_order(dtype, order):
    array = (np.arange(24) % 7).reshape(2, 3, 4).astype(dtype, order)
    native = array.dtype.newbyteorder("=")
    result = output_of(identity(native), save("x.npy", array))
    np.testing.assert_array_equal(result, array.astype(native), strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (3,), (0, 2)])
def test_reads_every_npy_version_and_odd_shapes(shape, version):
    array = np.full(shape, 1.5, np.float32)
    result = output_of(identity(), save("x.npy", npy(array, version)))
    np.testing.assert_array_equal(result, array, strict=True)


def test_refuses_a_cut_npy():
    whole = npy(np.zeros(3, np.float32))
    save("model.onnx", identity())
    for length in [0, 5, 9, 40, len(whole) - 1]:
        assert "x.npy" in call("run", "model.onnx", save("x.npy", whole[:length]), status=1)


def test_named_files_go_first_and_the_others_fill_the_gaps():
    a, b = np.float32([[1, 2]]), np.float32([[10, 30]])
    proto = numpy_helper.from_array(b).SerializeToString()
    output_of(sum_and_difference(), save("b.pb", proto), "a=" + save("k=1.npy", a))
    np.testing.assert_array_equal(np.load("out/new/output_1.npy"), a - b)


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("channels_last", [False, True])
def test_normalises_a_picture(channels, channels_last):
    pixels = random_pixels(5, 7, channels)
    mean, std = [0.1, 0.2, 0.3], [0.5, 0.25, 2]
    model = identity(shape=[1, 5, 7, 3] if channels_last else ["n", 3, "h", "w"])
    result = output_of(model, save("x.png", png(pixels)), "--mean=0.1,0.2,0.3", "--std=0.5,0.25,2")
    expected = (pixels[None, :, :, :3] / 255 - mean) / std
    expected = expected if channels_last else expected.transpose(0, 3, 1, 2)
    np.testing.assert_allclose(result, expected, atol=1e-5)


def test_crops_the_middle_and_swaps_to_bgr():
    pixels = random_pixels(6, 10, 3)
    model = identity(np.uint8, [1, 3, 2, 2])
    result = output_of(model, save("x.png", png(pixels)), "--resize=6", "--bgr")
    np.testing.assert_array_equal(result[0], pixels[2:4, 4:6, ::-1].transpose(2, 0, 1))


def test_resizing_keeps_a_ramp_straight():
    ramp = np.broadcast_to(np.arange(0, 256, 4, np.uint8)[None, :, None], (8, 64, 1))
    result = output_of(identity(shape=[1, 1, 2, 16]), save("x.png", png(ramp)), "--pixel_max=255")
    np.testing.assert_allclose(result[0, 0, 0, 1:-1], np.arange(1, 15) * 16 + 6, atol=0.51)


def test_lod_goes_in_and_comes_out():
    x = save("x.npy", np.float32([[1, 1], [2, 2], [3, 3]]))
    y = save("y.npy", np.zeros((4, 1), np.float32))
    result = output_of(EXPAND.read_bytes(), x, y, "--lod=x:0,1,3;y:0,2/0,2,4")
    assert result[:, 0].tolist() == [1, 1, 2, 3, 2, 3]
    assert json.loads(Path("out/new/output_0.lod.json").read_text()) == [[0, 1, 2, 4, 6]]


@pytest.mark.parametrize(
    "text", ["cat\ndog\nöl\n", "\ufeffcat\r\ndog\r\nöl\r\n\r\n", "cat\ndog\nöl"]
)
def test_ranks_scores_with_labels(text):
    files = save("model.onnx", identity()), save("x.npy", np.float32([[2, np.nan, 3]]))
    printed = call("run", *files, "--top=2", "--labels=" + save("labels.txt", text.encode()))
    assert printed.split() == ["2", "3.0000", "öl", "0", "2.0000", "cat"]


def test_bench_profiles_and_traces_under_any_name():
    name = 'a "b" \\ c\n'
    node = helper.make_node("Exp", ["x"], ["y"], name=name)
    model = save("model.onnx", make_model([node], {"x": (np.float32, ["n", 4])}, ["y"]))
    flags = "--input_shape=5,4", "--json", "--profile", "--trace=trace.json"
    result = json.loads(call("bench", model, *flags))
    assert 0 < result["min_ms"] <= result["median_ms"] <= result["p90_ms"]
    assert result["load_ms"] > 0
    assert result["arena_bytes"] >= 5 * 4 * 4
    assert [node["name"] for node in result["profile"]] == [name]
    assert json.loads(Path("trace.json").read_text())["traceEvents"][0]["name"] == name
    assert r"a \"b\" \\ c\n" in call("explain", model, "--dot")


def test_bench_makes_up_integers_and_sequences():
    assert "median" in call("bench", save("model.onnx", counting_loop()), "--profile")
    assert "median" in call("bench", EXPAND, "--input_shape=16,2:16,1", "--lod=x:0,16;y:0,16")
    assert "median" in call("bench", EXPAND)


def test_verify_tells_a_wrong_output_from_a_right_one():
    for case, expected in [("good", 100.05), ("wrong", 101)]:
        data = Path("cases", case, "test_data_set_0")
        data.mkdir(parents=True)
        save(data.parent / "model.onnx", identity())
        save(data / "input_0.npy", np.float32([1, 100]))
        save(data / "output_0.npy", np.float32([1, expected]))
    assert "1 passed, 0 failed" in call("verify", "cases/good")
    assert "[1] is 100, but should be 101" in call("verify", "cases", status=1)
    shutil.rmtree("cases/good/test_data_set_0")
    assert "no test_data_set_N" in call("verify", "cases/good", status=1)


def test_explain_shows_fusions_picks_and_rejections():
    printed = call("explain", MODEL, "--valid_targets=host")
    assert "fused     " in printed
    assert "picked    conv/host/" in printed
    assert ": its place is not among the valid ones" in printed


def test_explain_and_the_profile_mark_plain_reference_kernels():
    nodes = [
        helper.make_node("Shape", ["x"], ["shape"]),
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("Relu", ["flat"], ["positive"]),
        helper.make_node("Det", ["positive"], ["y"]),
    ]
    model = save("model.onnx", make_model(nodes, {"x": (np.float32, ["n", 2, 2])}, ["y", "shape"]))
    for command, flag in [("explain", "--brief"), ("bench", "--profile")]:
        lines = call(command, model, flag, "--input_shape=4,2,2").splitlines()
        marked = [line for line in lines if "(plain reference)" in line]
        assert marked
        assert all("det/host/" in line for line in marked)


def test_explain_shows_which_steps_work_in_place():
    nodes = [helper.make_node("Sin", ["x"], ["t"]), helper.make_node("Cos", ["t"], ["y"])]
    model = save("model.onnx", make_model(nodes, {"x": (np.float32, [8])}, ["y"]))
    sine, cosine = call("explain", model).split('cos "')
    assert "in place" not in sine
    assert "in place  Out overwrites X" in cosine


def test_compares_each_node_with_the_host():
    assert "agree with the host" in call("run", MODEL, PICTURE, "--compare_with_host")
    exact = "--rtol=0", "--atol=0"
    assert "first node to depart" in call(
        "run", MODEL, PICTURE, "--compare_with_host", *exact, status=1
    )


def test_a_tuning_file_sets_the_kernels():
    call("tune", MODEL, "--tuning_out=tuning.txt", "--repeats=2", "--valid_targets=host")
    assert "picked    conv/host/" not in call("explain", MODEL)
    assert "picked    conv/host/" in call("explain", MODEL, "--tuning=tuning.txt")


def test_a_warning_is_one_plain_line():
    call("tune", MODEL, "--tuning_out=tuning.txt", "--repeats=1")
    other = [COMMAND, "bench", EXPAND, "--tuning=tuning.txt", "--input_shape=3,2:5,1"]
    done = subprocess.run([*other, "--lod=y:0,2,2,5"], capture_output=True, text=True, check=True)
    assert done.stderr.startswith("oarlock: tuning.txt is ignored")


def test_says_where_each_operators_param_is_declared():
    ops = re.findall(r"^\| `(\w+)`", call("kernels", "--markdown"), re.MULTILINE)
    found = re.findall(r'Param<lite::operators::(\w+).*>\(\), from "(.+)"', call("kernels", *ops))
    assert len(found) == len(ops)
    for param, header in found:
        assert f"struct {param}" in (ROOT / header).read_text()


def test_h_asks_for_help():
    assert call("run", "-h") == call("run", "--help")


def test_a_timeout_ends_an_endless_loop():
    inputs = save("steps.npy", np.array(2**62)), save("x.npy", np.array(0))
    model = save("model.onnx", counting_loop())
    assert "timeout of 50 ms" in call("run", model, *inputs, "--timeout=0.05", status=1)


def test_the_manual_lists_the_operators_of_this_build():
    page = (ROOT / "docs/operators.md").read_text()
    assert page == call("kernels", "--markdown"), (
        "run: oarlock kernels --markdown >docs/operators.md"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a command"),
        (["walk"], 'no command "walk"'),
        (["run", "missing.onnx"], "missing.onnx"),
        (["run", MODEL], '"picture" float32'),
        (["run", MODEL, "missing.npy"], "missing.npy"),
        (["run", MODEL, f"photo={PICTURE}"], 'no input "photo"'),
        (["run", MODEL, PICTURE, PICTURE], "no input left"),
        (["run", MODEL, MODEL], "not a .npy, .pb, PNG or JPEG"),
        (["run", MODEL, PICTURE, "--fast"], "unknown command line flag"),
        (["run", MODEL, PICTURE, "--repeats=3"], "run does not take --repeats"),
        (["run", MODEL, PICTURE, "--threads=two"], "threads"),
        (["run", MODEL, PICTURE, "--threads=0"], "--threads must be at least 1"),
        (["run", MODEL, PICTURE, "--valid_targets=gpu"], "host"),
        (["run", MODEL, PICTURE, "--isa=mmx"], "mmx"),
        (["run", MODEL, PICTURE, "--plugin=missing.so"], "missing.so"),
        (["run", MODEL, PICTURE, "--std=0"], "--std"),
        (["run", MODEL, PICTURE, "--mean=128"], "--pixel_max=255"),
        (["run", MODEL, PICTURE, "--resize=16"], "too small to crop"),
        (["run", MODEL, PICTURE, "--lod=picture:0,x"], "--lod"),
        (["run", MODEL, PICTURE, "--lod=picture:0,2"], "level 0"),
        (["run", MODEL, PICTURE, f"--labels={ROOT / 'LICENSE'}"], "has 10 classes"),
        (["run", MODEL, PICTURE, f"--output_dir={MODEL}/out"], "cannot make folder"),
        (["bench", MODEL, "--input_shape=1,3"], "[1,3]"),
        (["bench", MODEL, "--input_shape=1,-1"], "--input_shape"),
        (["bench", MODEL, "--input_shape=999999,999999"], "max_memory_bytes"),
        (["bench", MODEL, "--repeats=0"], "--repeats"),
        (["verify", "."], "no model.onnx"),
        (["bench", MODEL, "--max_nodes=3"], "max_nodes of 3"),
        (["run", MODEL, PICTURE, "--timeout=-1"], "--timeout"),
        (["kernels", "convolve"], "convolve"),
        (["check", "LeakyRelu"], "called leaky_relu"),
        (["check", "relu", "--replay=x"], "not a case"),
        (["check", "relu", "--kernel=winograd"], "no kernel fits"),
    ],
)
def test_a_failure_is_a_message_and_exit_1(arguments, message):
    assert message in call(*arguments, status=1)
