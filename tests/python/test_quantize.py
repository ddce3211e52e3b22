"""oarlock.quantize. test_int8.py has more on the quantiser itself, through the command."""

import os
from pathlib import Path

import numpy as np
import oarlock
import pytest
from onnx.helper import make_node
from test_command import call, in_scratch_folder, save  # noqa: F401
from tiny_models import identity, make_model

RANDOM = np.random.default_rng(1)
W = RANDOM.normal(size=(64, 48)).astype(np.float32)
SAMPLES = list(RANDOM.normal(size=(8, 16, 64)).astype(np.float32))
ROWS = (np.float32, ["n", 64])
MODEL = make_model([make_node("MatMul", ["x", "w"], ["y"], "dense")], {"x": ROWS}, ["y"], {"w": W})
TWO_INPUTS = make_model(
    [make_node("Sub", ["a", "b"], ["x"]), make_node("MatMul", ["x", "w"], ["y"])],
    {"a": ROWS, "b": ROWS},
    ["y"],
    {"w": W},
)


def distance_of(path, feed, expected):
    (actual,) = oarlock.InferenceSession(path).run(None, feed)
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def test_the_reported_error_is_the_distance_from_float():
    ((layer, error),) = oarlock.quantize(MODEL, SAMPLES, "m.oar")
    x = np.concatenate(SAMPLES)
    assert "dense" in layer and 0.002 < error < 0.03
    assert error == pytest.approx(distance_of("m.oar", {"x": x}, x @ W), rel=0.01)
    assert "quantized_matmul" in call("opt", "m.oar", "--print_model_ops")


def through_one_buffer():
    buffer = np.empty_like(SAMPLES[0])
    for x in SAMPLES:
        buffer[:] = x
        yield {"x": buffer}


def test_every_form_of_samples_gives_the_commands_file():
    Path("samples").mkdir()
    for index, x in enumerate(SAMPLES):
        save(f"samples/{index}.npy", x)
    model = save("m.onnx", MODEL)
    call("opt", model, "--quantize", "--calibration=samples", "--optimize_out=command.oar")
    for samples in (
        SAMPLES,
        np.stack(SAMPLES),
        [x.tolist() for x in SAMPLES],
        map(np.asfortranarray, SAMPLES),
        through_one_buffer(),
    ):
        oarlock.quantize(Path(model), samples, Path("m.oar"), threads=1)
        assert Path("m.oar").read_bytes() == Path("command.oar").read_bytes()


def test_feeds_go_by_name():
    feeds = [{"b": x, "a": 3 * x} for x in SAMPLES]
    oarlock.quantize(TWO_INPUTS, feeds, "m.oar")
    assert distance_of("m.oar", feeds[0], 2 * SAMPLES[0] @ W) < 0.03


@pytest.mark.parametrize(
    ("weights", "size", "bound"),
    [("float16", 0.6, 1e-3), ("int8", 0.4, 0.02), ("int4", 0.25, 0.12)],
)
def test_weights_alone_need_no_samples(weights, size, bound):
    assert oarlock.quantize(MODEL, None, "m.oar", weights=weights) == []
    assert Path("m.oar").stat().st_size < size * W.nbytes
    assert 0 < distance_of("m.oar", {"x": SAMPLES[0]}, SAMPLES[0] @ W) < bound


@pytest.mark.parametrize(
    ("model", "samples", "options", "message"),
    [
        (MODEL, [], {}, "no samples"),
        (MODEL, None, {}, "give samples"),
        (MODEL, "folder", {}, "iterable of feeds"),
        (MODEL, {"x": SAMPLES[0]}, {}, "iterable of feeds"),
        (MODEL, SAMPLES, {"weights": "int2"}, "int2"),
        (MODEL, SAMPLES, {"limits": oarlock.Limits(max_file_bytes=9)}, "max_file_bytes"),
        (MODEL, [SAMPLES[0], {"z": SAMPLES[0]}], {}, r"sample 2: .*inputs are \['x'\]"),
        (MODEL, [SAMPLES[0], SAMPLES[0][:, :5]], {}, 'sample 2: input "x"'),
        (MODEL, [SAMPLES[0].astype(np.float64)], {}, "sample 1: .*float64"),
        (MODEL, ["picture.png"], {}, 'sample 1: input "x"'),
        (MODEL, [SAMPLES[0], SAMPLES[0] * np.nan], {}, "sample 2: .*nan"),
        (TWO_INPUTS, SAMPLES, {}, "give a dict"),
        (identity(), SAMPLES, {}, "nothing to quantise"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_gives_a_message_and_no_file(model, samples, options, message):
    with pytest.raises((oarlock.Error, TypeError), match=message):
        oarlock.quantize(model, samples, "m.oar", **options)
    assert not os.listdir()


def test_the_model_is_not_overwritten():
    call("opt", save("m.onnx", MODEL), "--optimize_out=m.oar")
    for model in map(Path, ("m.onnx", "m.oar")):
        before = model.read_bytes()
        Path(f"{model}.link").symlink_to(model)
        with pytest.raises(oarlock.FileError, match="overwrite a source"):
            oarlock.quantize(model, SAMPLES, f"{model}.link")
        assert model.read_bytes() == before
