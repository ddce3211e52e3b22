"""ONNX's own node tests: all that use the default domain and tensors of NumPy's types.

Each must give the expected values, or be listed in onnx_refusals.txt and be refused.
"""

from pathlib import Path

import numpy as np
import oarlock
import onnx
import pytest
from onnx import TensorProto, numpy_helper

ROOT = Path(onnx.__file__).parent / "backend/test/data/node"
NUMPY_TYPES = set(range(TensorProto.FLOAT, TensorProto.UINT64 + 1)) - {TensorProto.STRING}
LISTED = (Path(__file__).parent / "onnx_refusals.txt").read_text().splitlines()
REFUSALS = {line for line in LISTED if line and not line.startswith("#")}
# ONNX drew their expected values from NumPy's generator, which the specification does not ask for.
RANDOM = {
    f"test_bernoulli{case}{form}" for case in ("", "_double", "_seed") for form in ("", "_expanded")
}


def in_scope(folder):
    graph = onnx.load(folder / "model.onnx").graph
    return all(node.domain in ("", "ai.onnx") for node in graph.node) and all(
        value.type.tensor_type.elem_type in NUMPY_TYPES for value in [*graph.input, *graph.output]
    )


NAMES = [folder.name for folder in sorted(ROOT.iterdir()) if in_scope(folder)]


def load(folder, kind):
    count = len(list(folder.glob(f"{kind}_*.pb")))
    return [
        numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{i}.pb")) for i in range(count)
    ]


def run(name, **options):
    """Yields each output with its expected value."""
    session = oarlock.InferenceSession(ROOT / name / "model.onnx", threads=1, **options)
    names = [arg.name for arg in session.get_inputs()]
    for folder in sorted((ROOT / name).glob("test_data_set_*")):
        outputs = session.run(None, dict(zip(names, load(folder, "input"), strict=True)))
        yield from zip(outputs, load(folder, "output"), strict=True)


@pytest.mark.parametrize("name", sorted(set(NAMES) - REFUSALS - RANDOM))
def test_gives_the_expected_values(name):
    for options in ({}, {"valid_targets": ["host"], "optimize": False}):
        for actual, expected in run(name, **options):
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-5, strict=True)
            else:
                np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("name", sorted(RANDOM))
def test_draws_zeros_and_ones_of_the_expected_type_and_shape(name):
    for actual, expected in run(name):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        assert np.isin(actual, [0, 1]).all()


@pytest.mark.parametrize("name", sorted(REFUSALS))
def test_is_refused(name):
    with pytest.raises(oarlock.UnsupportedError):
        list(run(name))
