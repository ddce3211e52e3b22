"""Every mapped Paddle operator, over random attributes, gives what Paddle Inference gives.

paddle_oracle/sweep.py makes the cases. docs/paddle.md says how to ask for more, or for others.
"""

import json
import os
import pickle
import re
import subprocess
from pathlib import Path

import numpy as np
import oarlock
import pytest
from test_paddle import HERE, SETTINGS, check_case, paddle_python, run_script, unpack

SEED = os.environ.get("OARLOCK_PADDLE_SEED", "0")
DRAWS = os.environ.get("OARLOCK_PADDLE_DRAWS", "4")
OPERATORS = os.environ.get("OARLOCK_PADDLE_OPERATORS", "").split()

# Older models have these, but neither Paddle can run them on a CPU. pad2d is still compared, as
# the pad3d that Paddle 3 makes of it, and sync_batch_norm shares the mapping of batch_norm.
WITHOUT_ORACLE = {"cos_sim", "pad2d", "sync_batch_norm"}
# The operators in these mean nothing alone, and are drawn in whole programs.
CONTROL_FLOW = {"map_arrays.cc", "map_control_flow.cc"}
# The settings that are drawn although Oarlock says that it does not support them.
REFUSALS = (
    "a threshold below 10|porder must be|decimals must be|value must be 0|"
    "is supported only as a constant"
)


def mapped_operators(control_flow=False):
    files = (HERE.parents[1] / "lite/formats/paddle").glob("*.cc")
    sources = "".join(f.read_text() for f in files if (f.name in CONTROL_FLOW) == control_flow)
    lists = re.findall(r'^REGISTER_PADDLE_OP\(\w+,((?:\s*"[^"]*")+)', sources, re.MULTILINE)
    assert len(lists) == sources.count("\nREGISTER_PADDLE_OP(")
    return set(" ".join(lists).replace('"', " ").split())


def operators_in(folder, model):
    """The names under which a case's operators may be mapped."""
    if not model.endswith(".json"):
        return {folder.name.split("-")[0]}
    ops = json.loads(Path(model).read_text())["program"]["regions"][0]["blocks"][0]["ops"]
    names = {op["#"].split(".")[-1].rstrip("_") for op in ops}
    return names | {f"pd_op.{name}" for name in names}


def compare(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert getattr(actual, "lod", []) == expected.lod
    actual, expected = np.asarray(actual), np.asarray(expected)
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected)
        return
    largest = np.abs(expected[np.abs(expected) < 1e30]).max(initial=0)
    # Paddle's own tails of gelu and logsigmoid cancel to a few roundings of a number near 1.
    np.testing.assert_allclose(actual, expected, 1e-3, 2e-4 * largest + 5e-7)


def check(model, feed, expected):
    for settings in SETTINGS:
        session = oarlock.InferenceSession(model, **settings)
        names = [info.name for info in session.get_inputs()]
        results = session.run(None, dict(zip(names, feed, strict=True)))
        for pair in zip(results, expected, strict=True):
            compare(*pair)


def make_regression_case(folder, feed, expected):
    """Leaves the folder as tests/formats/paddle_cases_test.cc reads it."""
    (folder / "runs.pickle").unlink()
    for stem, arrays in (("x", feed), ("y", expected)):
        for index, array in enumerate(arrays):
            np.save(folder / f"{stem}{index or ''}.npy", np.asarray(array))


def sweep(version, root):
    """Returns the operators that were compared, and a line for each difference."""
    script = HERE / "paddle_oracle/sweep.py"
    command = [paddle_python(version), script, root, SEED, DRAWS, *OPERATORS]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr
    compared, differences = set(), []
    for folder in sorted(root.iterdir()):
        model, [run] = pickle.loads((folder / "runs.pickle").read_bytes())
        feed, expected = ([unpack(*value) for value in values] for values in run)
        try:
            check(model, feed, expected)
            compared |= operators_in(folder, model)
        except (AssertionError, oarlock.Error) as error:
            if not (
                isinstance(error, oarlock.UnsupportedError) and re.search(REFUSALS, str(error))
            ):
                make_regression_case(folder, feed, expected)
                differences.append(f"{folder}: {error}")
    return compared, differences


def test_every_mapped_operator_agrees_over_random_attributes(tmp_path):
    older, newer = (sweep(version, tmp_path / f"v{version}") for version in (2, 3))
    if differences := older[1] + newer[1]:
        pytest.fail("\n".join(differences))
    wanted = set(OPERATORS) or mapped_operators()
    left_out = wanted - older[0] - newer[0] - WITHOUT_ORACLE
    assert not left_out, "these need a function in paddle_oracle/draws, or more draws"


def test_control_flow_agrees_over_random_programs(tmp_path, subtests):
    for version in (2, 3):
        for folder in run_script(version, "control_flow.py", tmp_path / f"v{version}", SEED, DRAWS):
            with subtests.test(f"{folder.name}, Paddle {version}"):
                check_case(folder)
    compared = {
        name for path in tmp_path.glob("*/*/operators") for name in path.read_text().split()
    }
    assert not mapped_operators(control_flow=True) - compared
