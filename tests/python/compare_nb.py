"""Compares the .nb files that tools/make_nb.sh made with their sources in Paddle. See docs/nb.md.

Usage: compare_nb.py FOLDER_OF_CASES...
"""

import os
import pickle
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import oarlock
from test_paddle import HERE, SETTINGS, compare, unpack

# Files into which the converter wrote another model than their source.
SPOILT = {
    "conv_scale_leaky_relu/arm": "it lacks the slope",
    "conv/opencl+arm": "it fetches a batch norm's mean",
    "transposed/opencl+arm": "it fetches a batch norm's mean",
    "instance_norm/opencl+arm": "it fetches the norm's mean",
}
# Files whose only oracle is Paddle-Lite, which gives NaN for them.
UNJUDGED = {"rec_v4/x86-w8", "rec_v4/x86-w16"}


def runs_in(path):
    return pickle.loads(path.read_bytes())[1]


def in_paddle_lite(file, feeds):
    command = [os.environ["LITE_PYTHON"], HERE / "paddle_oracle/lite_worker.py", file]
    done = subprocess.run(command, input=pickle.dumps((feeds, 1), 4), capture_output=True)
    assert done.returncode == 0, done.stderr
    return pickle.loads(done.stdout)[0]


def float_result(case):
    """For an int8 network of lite_networks.py or slim.py, what it gave before it was quantised."""
    paths = [case / "float_runs.pickle"]
    if not case.name.startswith(("float", "weights")):
        paths.append(case.parent / "float/runs.pickle")
    return next((unpack(*runs_in(path)[0][1][0]) for path in paths if path.exists()), None)


def compare_int8_network(actual, expected, in_float, file):
    """One value that tips to the next step changes all later layers. So the bound is a quarter of
    what quantising did in Paddle. Where the source rounds the input of every operator, most of that
    is not in the .nb file, and the bound is all of it."""
    ours, theirs = (float(np.linalg.norm(np.asarray(y - expected))) for y in (actual, in_float))
    print(f"{file.parent.name}/{file.stem}: {ours / theirs:.2f} of quantising's own error")
    assert ours <= (theirs if file.parent.name.endswith("_full") else theirs / 4)


def check(file):
    runs = runs_in(file.parent / "runs.pickle")
    if file.stem in ("x86-w8", "x86-w16"):  # These have other weights than their source.
        runs = [(runs[0][0], in_paddle_lite(file, runs[0][0]))]
    in_float = float_result(file.parent)
    for settings in SETTINGS[:2]:
        session = oarlock.InferenceSession(file, **settings)
        names = [info.name for info in session.get_inputs()]
        for feeds, outputs in runs:
            inputs = {name: unpack(*value) for name, value in zip(names, feeds, strict=True)}
            for actual, expected in zip(session.run(None, inputs), outputs, strict=True):
                if in_float is not None:
                    compare_int8_network(actual, unpack(*expected), in_float, file)
                else:
                    compare(actual, unpack(*expected), str(settings))


def verdict_on(file):
    name = f"{file.parent.name}/{file.stem}"
    if not file.exists():
        return "refused by the converter"
    if name in SPOILT:
        return "spoilt by the converter"
    if name in UNJUDGED:
        return "without an oracle"
    try:
        check(file)
    except (AssertionError, oarlock.Error) as error:
        print(f"{name}: {error}")
        return "wrong"
    return "right"


if __name__ == "__main__":
    logs = sorted(log for folder in sys.argv[1:] for log in Path(folder).glob("*/*.log"))
    counts = Counter(verdict_on(log.with_suffix(".nb")) for log in logs)
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    sys.exit(1 if counts["wrong"] or not counts["right"] else 0)
