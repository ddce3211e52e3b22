"""A network that Paddle's own tools quantised gives what Paddle gives, on the 8-bit kernels."""

import pickle
import re

import numpy as np
import oarlock
from test_command import call
from test_paddle import SETTINGS, check_case, run_script, unpack

LAYERS = ["quantized_conv"] * 3 + ["quantized_conv_transpose", "quantized_matmul"]


def read_case(folder):
    model, [([images], [scores])] = pickle.loads((folder / "runs.pickle").read_bytes())
    return model, np.asarray(unpack(*images)), np.asarray(unpack(*scores))


def check_scores(model, images, expected):
    """The last bit of a sum may tip a value to the next step, which moves that image's scores."""
    for settings in SETTINGS:
        [actual] = oarlock.InferenceSession(model, **settings).run(None, {"x": images})
        errors = np.abs(actual - expected).max(axis=1) / np.abs(expected).max()
        assert np.quantile(errors, 0.8) < 1e-5, settings
        assert errors.max() < 2 / 127, settings


def layers_of(model):
    # On layers this small, whether vector kernels prefer float depends on the CPU.
    kernels = call("explain", model, "--brief", "--input_shape=2,3,6,6", "--valid_targets=host")
    return re.findall(r"\b((?:quantized_)?(?:conv|conv_transpose|matmul))/", kernels)


def test_each_way_of_quantising_agrees_and_runs_in_8_bits(tmp_path, subtests):
    for folder in run_script(2, "slim.py", tmp_path):
        with subtests.test(folder.name):
            if folder.name.startswith(("float", "weights")):
                check_case(folder)
                continue
            model, images, expected = read_case(folder)
            check_scores(model, images, expected)
            assert layers_of(model) == LAYERS
