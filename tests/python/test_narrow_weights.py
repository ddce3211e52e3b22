"""Which weights `quantize(weights=...)` rounds, and how often it stores them."""

import os

import numpy as np
import oarlock
import pytest
from onnx import helper
from runtime_oracle import assert_near, expected_of, normal
from tiny_models import declare, make_model

RNG = np.random.default_rng(0)
STEPS = np.arange(64)
LOWEST = np.finfo(np.float32).min
ROTARY = np.outer(STEPS, 1e4 ** (-np.arange(32) / 32))
FOURIER = np.cos(np.outer(STEPS, STEPS) * (2 * np.pi / 64))
COMPUTED = {
    "causal mask": np.triu(np.full((64, 64), LOWEST), 1),
    "mild mask": np.triu(np.full((64, 64), -1e4), 1) + 0.3,
    "scattered mask": np.where(RNG.random((64, 64)) < 0.5, LOWEST, normal(RNG, 64, 64)),
    "rotary": np.cos(np.hstack([ROTARY, ROTARY])),
    "rotary from 16 bits": np.sin(ROTARY).astype(np.float16),
    "positions": np.stack([np.sin(ROTARY), np.cos(ROTARY)], -1).reshape(64, 64),
    "windowed Fourier": FOURIER * np.hanning(64)[:, None],
    "triangular filters": np.maximum(0, 1 - np.abs(STEPS[:, None] - STEPS**2 / 64) / 3.3),
    "distances": -0.37 * np.abs(STEPS[:, None] - STEPS),
}


def reader_of(op, table):
    feeds = {"x": STEPS if op == "Gather" else np.eye(64, dtype=np.float32)}
    node = helper.make_node(op, ["w", "x"] if op == "Gather" else ["x", "w"], ["y"])
    inputs = {"x": (feeds["x"].dtype, feeds["x"].shape)}
    return make_model([node], inputs, ["y"], {"w": table}), feeds


@pytest.mark.parametrize("weights", ["int8", "int4"])
@pytest.mark.parametrize("op", ["Gather", "MatMul"])
@pytest.mark.parametrize("name", COMPUTED)
def test_computed_tables_are_not_rounded(weights, op, name, tmp_path):
    table = COMPUTED[name].astype(np.float32)
    model, feeds = reader_of(op, table)
    oarlock.quantize(model, None, tmp_path / "m.oar", weights=weights)
    (y,) = oarlock.InferenceSession(tmp_path / "m.oar").run(None, feeds)
    np.testing.assert_array_equal(y, table)


@pytest.mark.parametrize("op", ["Gather", "MatMul"])
def test_weights_with_an_offset_outliers_or_gaps_are_rounded(op, tmp_path):
    noise = normal(RNG, 64, 256)
    for table in (noise + 3, noise * np.exp(normal(RNG, 256)), noise * (normal(RNG, 64, 256) > 0)):
        oarlock.quantize(reader_of(op, table)[0], None, tmp_path / "m.oar", weights="int4")
        assert os.path.getsize(tmp_path / "m.oar") < table.nbytes / 5


@pytest.mark.parametrize(
    ("weights", "size", "share"), [("float16", 0.55, 1e-3), ("int8", 0.3, 0.02), ("int4", 0.2, 0.2)]
)
def test_weights_that_branches_share_are_narrowed_and_stored_once(weights, size, share, tmp_path):
    def branch(x):
        product = helper.make_node("MatMul", [x, "w"], [f"{x}w"])
        return helper.make_graph([product], x, [], [declare(f"{x}w", np.float32, None)])

    node = helper.make_node("If", ["c"], ["y"], then_branch=branch("a"), else_branch=branch("b"))
    w, (a, b) = normal(RNG, 256, 256), normal(RNG, 2, 3, 256)
    inputs = {"c": (np.bool_, []), "a": (np.float32, a.shape), "b": (np.float32, b.shape)}
    model = make_model([node], inputs, ["y"], {"w": w})
    oarlock.quantize(model, None, tmp_path / "m.oar", weights=weights)
    assert os.path.getsize(tmp_path / "m.oar") < size * w.nbytes
    session = oarlock.InferenceSession(tmp_path / "m.oar")
    for condition in (True, False, True):  # One branch frees its weights before the other runs.
        feeds = {"c": np.array(condition), "a": a, "b": b}
        assert_near(session.run(None, feeds)[0], expected_of(model, feeds)[0], share)
