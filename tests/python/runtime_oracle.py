"""Comparing a small model's outputs with ONNX Runtime's."""

import numpy as np
import oarlock
import onnxruntime
from onnx import helper
from tiny_models import make_model


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def one_node(op, inputs, constants=(), outputs=("y",), **attributes):
    """A model of one com.microsoft node, and its feeds. None is an input that is left out."""
    arrays = {f"x{i}": x for i, x in enumerate([*inputs, *constants])}
    names = ["" if x is None else name for name, x in arrays.items()]
    node = helper.make_node(op, names, outputs, domain="com.microsoft", **attributes)
    feeds = {name: np.asarray(arrays[name]) for name in names[: len(inputs)] if name}
    weights = {name: np.asarray(arrays[name]) for name in names[len(inputs) :] if name}
    declared = {name: (x.dtype, x.shape) for name, x in feeds.items()}
    return make_model([node], declared, [name for name in outputs if name], weights), feeds


def expected_of(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options).run(None, feeds)


def assert_near(actual, expected, share=1e-5):
    """Within `share` of the largest expected value."""
    atol = share * float(np.abs(expected).max()) if expected.dtype.kind == "f" else 0
    np.testing.assert_allclose(actual, expected, rtol=0, atol=atol, strict=True)


def assert_matches(model, feeds, share=1e-5):
    """On the best kernels and on the host's. Returns the expected outputs."""
    expected = expected_of(model, feeds)
    for targets in ([], ["host"]):
        session = oarlock.InferenceSession(model, threads=2, valid_targets=targets)
        for actual, wanted in zip(session.run(None, feeds), expected, strict=True):
            assert_near(actual, wanted, share)
    return expected
