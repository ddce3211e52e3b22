"""ONNX's own node tests: all that use the default domain and tensors of NumPy's types.

Each must give the expected values, or be listed in onnx_refusals.txt and be refused.
"""

import re
import warnings
from pathlib import Path

import numpy as np
import oarlock
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

NUMPY_TYPES = set(range(TensorProto.FLOAT, TensorProto.UINT64 + 1)) - {TensorProto.STRING}
NUMPY_TYPES.add(TensorProto.BFLOAT16)  # Through ml_dtypes.
LISTED = (Path(__file__).parent / "onnx_refusals.txt").read_text().splitlines()
REFUSALS = {line for line in LISTED if line and not line.startswith("#")}
# ONNX drew their expected values from NumPy's generator, which the specification does not ask for.
RANDOM = {
    f"test_bernoulli{case}{form}" for case in ("", "_double", "_seed") for form in ("", "_expanded")
}
# No arithmetic of the type that their graphs name is sure to give the expected values: the first
# kind adds tiny numbers to 1, and the second's were themselves rounded to float16 at every step.
ROUNDED = re.compile(
    r"test_logsoftmax_small_log_probability_.*_expanded(_ver18)?"
    r"|test_attention_4d_causal_fp16_expanded"
)
# Its expected values count what a window reaches past the padding. PyTorch and ONNX Runtime do not.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


def in_scope(graph):
    return all(node.domain in ("", "ai.onnx") for node in graph.node) and all(
        value.type.tensor_type.elem_type in NUMPY_TYPES for value in [*graph.input, *graph.output]
    )


with warnings.catch_warnings(action="ignore"):  # The generators overflow on purpose.
    CASES = {case.name: case for case in collect_testcases() if in_scope(case.model.graph)}


def arrays(values):
    return [
        numpy_helper.to_array(x) if isinstance(x, TensorProto) else np.asarray(x) for x in values
    ]


def run(name, **options):
    """Yields each output with its expected value."""
    model = CASES[name].model.SerializeToString()
    session = oarlock.InferenceSession(model, threads=1, **options)
    names = [arg.name for arg in session.get_inputs()]
    for inputs, expected in CASES[name].data_sets:
        outputs = session.run(None, dict(zip(names, arrays(inputs), strict=True)))
        yield from zip(outputs, arrays(expected), strict=True)


@pytest.mark.parametrize("name", sorted(set(CASES) - REFUSALS - RANDOM - {DISPUTED}))
def test_gives_the_expected_values(name):
    for options in ({}, {"valid_targets": ["host"], "optimize": False}):
        for actual, expected in run(name, **options):
            if expected.dtype.name == "bfloat16":  # ONNX's own runner allows it 2^-6.
                assert actual.dtype == expected.dtype
                np.testing.assert_allclose(actual.astype("f"), expected.astype("f"), rtol=2**-6)
            elif expected.dtype.kind == "f":
                atol = 1e-5 if CASES[name].atol > 0 else 0
                if ROUNDED.fullmatch(name):
                    atol = np.finfo(expected.dtype).eps
                np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=atol, strict=True)
            else:
                np.testing.assert_array_equal(actual, expected, strict=True)


def test_the_disputed_average_is_that_of_onnxruntime():
    oracle = onnxruntime.InferenceSession(CASES[DISPUTED].model.SerializeToString())
    [([x], _)] = CASES[DISPUTED].data_sets
    [(actual, _)] = run(DISPUTED)
    np.testing.assert_allclose(actual, oracle.run(None, {"x": x})[0], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("name", sorted(RANDOM))
def test_draws_zeros_and_ones_of_the_expected_type_and_shape(name):
    for actual, expected in run(name):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        assert np.isin(actual, [0, 1]).all()


@pytest.mark.parametrize("name", sorted(REFUSALS))
def test_is_refused(name):
    with pytest.raises(oarlock.UnsupportedError):
        list(run(name))
