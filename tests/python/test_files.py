"""Models' files, the files that the command writes, and forked processes."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import oarlock
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from test_command import MODEL, PICTURE, call, in_scratch_folder, save  # noqa: F401
from tiny_models import counting_loop, identity, make_model

WEIGHTS = np.arange(5000, dtype=np.float32)
ZERO = {"x": np.zeros(1, np.float32)}
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 99\n"
PAGE = b'\xef\xbb\xbf\n\n<!DOCTYPE html>\n<html lang="en"><body>Sign in</body></html>'


def adder(name="w", weights=WEIGHTS):
    node = helper.make_node("Add", ["x", name], ["y"])
    return make_model([node], {"x": (weights.dtype, [1])}, ["y"], {name: weights})


def as_onnx():
    return [save("m.onnx", adder())]


def as_external():
    model = onnx.load_from_string(adder())
    onnx.save(model, "m.onnx", save_as_external_data=True, location="w.bin")
    return ["m.onnx", "w.bin"]


def as_oar():
    call("opt", *as_onnx(), "--optimize_out=m.oar")
    return ["m.oar"]


def as_paddle(weights_file="m.pdiparams"):
    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    def field(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value % 2**64)
        return varint(number << 3 | 2) + varint(len(value)) + value

    def floats(size):
        return field(1, 5) + field(2, size)

    def variable(name, size, is_weight):
        kind = field(1, 7) + field(3, field(1, floats(size)))
        return field(3, field(1, name) + field(2, kind) + field(3, is_weight))

    def op(kind, out, **inputs):
        slots = b"".join(field(1, field(1, k.encode()) + field(2, v)) for k, v in inputs.items())
        return field(4, slots + field(2, field(1, b"Out") + field(2, out)) + field(3, kind))

    block = field(1, 0) + field(2, -1) + variable(b"x", 1, 0) + variable(b"w", WEIGHTS.size, 1)
    block += op(b"feed", b"x") + op(b"elementwise_add", b"y", X=b"x", Y=b"w")
    header = floats(WEIGHTS.size)
    record = bytes(16) + len(header).to_bytes(4, "little") + header + WEIGHTS.tobytes()
    program = field(1, block + op(b"fetch", b"fetch", X=b"y"))
    return [save("m.pdmodel", program), save(weights_file, record)]


def as_paddle_with_separate_weights():
    return as_paddle("w")


every_format = pytest.mark.parametrize(
    "write", [as_onnx, as_external, as_oar, as_paddle, as_paddle_with_separate_weights]
)


def result(session):
    return session.run(None, ZERO)[0]


def is_mapped(name):
    return str(Path(name).resolve()) in Path("/proc/self/maps").read_text()


@every_format
def test_a_model_outlives_its_files(write):
    files = write()
    session = oarlock.InferenceSession(files[0])
    for spoil in (lambda size: b"\x40" * size, lambda size: b""):
        for file in files:
            assert not is_mapped(file)
            save(file, spoil(Path(file).stat().st_size))
        np.testing.assert_array_equal(result(session), WEIGHTS)
        np.testing.assert_array_equal(result(session.clone()), WEIGHTS)


@every_format
def test_files_are_mapped_on_request(write):
    files = write()
    session = oarlock.InferenceSession(files[0], map_files=True)
    np.testing.assert_array_equal(result(session), WEIGHTS)
    # These two align their weights, which therefore stay in the file.
    assert is_mapped(files[-1]) or write not in (as_external, as_oar)
    assert "0 1 2 3" in call("run", files[0], save("x.npy", ZERO["x"]), "--map_files")


@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.int64])
def test_weights_are_read_at_every_alignment(dtype):
    weights = WEIGHTS.astype(dtype)
    for length in range(1, 9):
        model = onnx.load_from_string(adder(weights=weights))
        model.producer_name = "p" * length
        session = oarlock.InferenceSession(save("m.onnx", model.SerializeToString()))
        np.testing.assert_array_equal(session.run(None, {"x": [0]})[0], weights)


@pytest.mark.parametrize("raw", [False, True])
def test_a_function_may_read_its_constant_twice(raw):
    values = WEIGHTS.tobytes() if raw else WEIGHTS
    tensor = helper.make_tensor("w", TensorProto.FLOAT, WEIGHTS.shape, values, raw)
    body = [
        helper.make_node("Constant", [], ["w"], value=tensor),
        helper.make_node("Add", ["a", "w"], ["b"]),
    ]
    calls = [helper.make_node("F", [a], [b], domain="local") for a, b in ("xt", "ty")]
    model = onnx.load_from_string(make_model(calls, {"x": (np.float32, [1])}, ["y"]))
    model.functions.append(helper.make_function("local", "F", "a", "b", body, model.opset_import))
    for length in range(1, 5):
        model.producer_name = "p" * length
        session = oarlock.InferenceSession(save("m.onnx", model.SerializeToString()))
        np.testing.assert_array_equal(result(session), 2 * WEIGHTS)


@pytest.mark.parametrize("offsets", [(1, 1), (0, 1), (1, 0), (20001, 1), (1, 20001), (0, 0)])
def test_external_tensors_may_overlap(offsets):
    data = np.random.default_rng(1).integers(1, 60, 40001, np.uint8).tobytes()
    save("w.bin", data)
    model = onnx.load_from_string(make_model([], {}, ["a", "b"]))
    for name, offset in zip("ab", offsets, strict=True):
        tensor = model.graph.initializer.add(name=name, data_type=TensorProto.FLOAT, dims=[5000])
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="w.bin")
        tensor.external_data.add(key="offset", value=str(offset))
    outputs = oarlock.InferenceSession(save("m.onnx", model.SerializeToString())).run(None, {})
    assert [y.tobytes() for y in outputs] == [data[at : at + 20000] for at in offsets]


PEAK = """
import re, sys, oarlock
def megabytes(key):
    return int(re.search(key + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
before = megabytes("VmRSS")
session = oarlock.InferenceSession(sys.argv[1], threads=1)
print(megabytes("VmHWM") - before)
"""


@pytest.mark.parametrize("form", ["raw", "typed", "oar"])
def test_no_weight_is_in_memory_twice_while_loading(form):
    layers, weights = 12, np.ones((1024, 1024), np.float32)
    nodes = [helper.make_node("MatMul", [f"t{i}", f"w{i}"], [f"t{i + 1}"]) for i in range(layers)]
    model = onnx.load_from_string(
        make_model(nodes, {"t0": (np.float32, [8, 1024])}, [f"t{layers}"])
    )
    tensor = numpy_helper.from_array(weights)
    if form == "typed":
        tensor = helper.make_tensor("", TensorProto.FLOAT, weights.shape, weights)
    for i in range(layers):
        tensor.name = f"w{i}"
        model.graph.initializer.append(tensor)
    path = save("m.onnx", model.SerializeToString())
    if form == "oar":
        call("opt", path, "--optimize_out=" + (path := "m.oar"))
    command = [sys.executable, "-c", PEAK, Path(path).resolve()]
    peak = float(subprocess.check_output(command, cwd=Path(oarlock.__file__).parents[1]))
    assert peak < 1.5 * 4 * layers


@every_format
@pytest.mark.parametrize("alias", ["{}", "./sub/../{}", "symbolic.oar", "hard.oar"])
def test_no_command_overwrites_a_model(write, alias):
    files = write()
    Path("sub").mkdir()
    for file in files:
        before = Path(file).read_bytes()
        Path("symbolic.oar").symlink_to(file)
        Path("hard.oar").hardlink_to(file)
        flags = [("bench", "trace"), ("tune", "tuning_out"), ("opt", "tailoring_out")]
        if "." in Path(alias.format(file)).name:  # Or opt would add .oar.
            flags.append(("opt", "optimize_out"))
        for command, flag in flags:
            message = call(command, files[0], f"--{flag}={alias.format(file)}", status=1)
            assert "overwrite a source" in message
        assert Path(file).read_bytes() == before
        Path("symbolic.oar").unlink()
        Path("hard.oar").unlink()


def test_no_command_overwrites_an_input():
    Path("in").mkdir()
    x = save("in/output_0.npy", np.ones((1, 1, 32, 32), np.float32))
    before = Path(x).read_bytes()
    for arguments in (
        ["run", MODEL, x, "--output_dir=in"],
        ["bench", MODEL, x, f"--trace={x}"],
        ["tune", MODEL, x, f"--tuning_out={x}"],
        ["opt", MODEL, "--quantize", "--calibration=in", f"--optimize_out={x}"],
    ):
        assert "overwrite a source" in call(*arguments, status=1)
    assert Path(x).read_bytes() == before
    assert "same file" in call("opt", MODEL, "--optimize_out=a.b", "--tailoring_out=a.b", status=1)


@pytest.mark.parametrize(
    "arguments",
    [
        ["opt", MODEL, "--optimize_out=output_0.npy"],
        ["opt", MODEL, "--tailoring_out=output_0.npy"],
        ["bench", MODEL, "--repeats=1", "--trace=output_0.npy"],
        ["tune", MODEL, "--repeats=1", "--tuning_out=output_0.npy"],
        ["run", MODEL, PICTURE, "--output_dir=."],
    ],
)
def test_every_command_writes_through_a_link_and_keeps_the_mode(arguments):
    private = Path(save("private", b""))
    private.chmod(0o600)
    Path("output_0.npy").symlink_to(private)
    call(*arguments)
    assert Path("output_0.npy").is_symlink()
    assert private.stat().st_size > 0 and private.stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir()) == ["output_0.npy", "private"]


def test_the_build_script_keeps_a_model_that_lies_where_it_would_write():
    Path("runtime/models").mkdir(parents=True)
    model = shutil.move(as_oar()[0], "runtime/models")
    script = Path(__file__).parents[2] / "tools/build.sh"
    done = subprocess.run([script, f"--tailor={model}", "--out=runtime"], capture_output=True)
    assert done.returncode != 0 and b"would overwrite the source" in done.stderr


@pytest.mark.parametrize("shared", [(), ("m.onnx",), ("w.bin",), ("m.onnx", "w.bin")])
def test_a_model_loads_from_hugging_faces_cache(shared):
    """Each file links to a blob of its repository, which may link to one of the whole cache."""
    folder, blobs = Path("hub/models--a--b/snapshots/1/onnx"), Path("hub/models--a--b/blobs")
    folder.mkdir(parents=True)
    blobs.mkdir()
    for index, file in enumerate(as_external()):
        (folder / file).symlink_to(f"../../../blobs/{index}")
        if file in shared:
            os.renames(file, f"hub/blobs/0{index}/{index}")
            (blobs / str(index)).symlink_to(f"../../blobs/0{index}/{index}")
        else:
            Path(file).rename(blobs / str(index))
    np.testing.assert_array_equal(result(oarlock.InferenceSession(folder / "m.onnx")), WEIGHTS)

    (blobs / "1").unlink()
    (blobs / "1").symlink_to(Path(save("hub/other", WEIGHTS.tobytes())).resolve())
    with pytest.raises(oarlock.InvalidError, match="in the model's folder"):
        oarlock.InferenceSession(folder / "m.onnx")


@every_format
@pytest.mark.parametrize(("content", "name"), [(POINTER, "Git LFS pointer"), (PAGE, "HTML")])
def test_what_a_failed_download_leaves_is_named(write, content, name):
    files = write()
    for file in reversed(files):
        with pytest.raises(oarlock.InvalidError, match=f'{file}" is an? {name}'):
            save(file, content)
            oarlock.InferenceSession(files[0])
    with pytest.raises(oarlock.InvalidError, match=name):
        oarlock.InferenceSession(content)
    assert name in call("run", MODEL, save("picture.png", content), status=1)


@pytest.mark.parametrize(("encoding", "line"), [("latin-1", 2), ("utf-16", 1)])
def test_labels_in_another_encoding_are_refused_by_line(encoding, line):
    labels = save("labels.txt", "tea\ncafé\n".encode(encoding))
    files = save("m.onnx", identity()), save("x.npy", np.float32([1, 2]))
    message = call("run", *files, f"--labels={labels}", status=1)
    assert f"not UTF-8 text at line {line}" in message and "Latin-1" in message


def status_of_child(work):
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_runs_and_drops_sessions_that_have_threads():
    sessions = [oarlock.InferenceSession(MODEL, threads=3) for _ in range(2)]
    feed = {"picture": np.ones((1, 1, 32, 32), np.float32)}
    expected = sessions[0].run(None, feed)

    def work():
        sessions.pop()
        np.testing.assert_array_equal(sessions[0].run(None, feed), expected)
        assert len(os.listdir("/proc/self/task")) == 3
        assert status_of_child(sessions.clear) == 0
        sessions.clear()

    assert status_of_child(work) == 0
    np.testing.assert_array_equal(sessions[1].run(None, feed), expected)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_refused_a_session_that_was_running():
    session = oarlock.InferenceSession(counting_loop(), threads=2)

    def run_until_cancelled():
        with pytest.raises(oarlock.CancelledError):
            session.run(None, {"steps": 2**62, "x": 0})

    def work():
        with pytest.raises(oarlock.InvalidError, match="when the process forked"):
            session.run(None, {"steps": 1, "x": 0})

    thread = threading.Thread(target=run_until_cancelled)
    thread.start()
    # Until the other thread is inside its run, the child's run succeeds.
    refused = any(status_of_child(work) == 0 for _ in range(1000))
    while thread.is_alive():
        session.cancel()
        thread.join(0.01)
    assert refused
