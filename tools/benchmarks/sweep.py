"""Races every operator against ONNX Runtime on one thread, and prints the slow ones.

The operators are those of docs/operators.md, which is written from the registry. Their cases are in
sweep_cases.py. It fails if a case is slow or wrong, or if an operator has none.
"""

import argparse
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import oarlock
import onnxruntime
from sweep_cases import NOT_RACED, Case, all_cases

OPERATOR_TABLE = Path(__file__).resolve().parents[2] / "docs" / "operators.md"
LEAST_SPEED = 0.8
LEAST_MICROSECONDS = 50


def fastest_microseconds(runs: list[Callable[[], Any]], seconds: float) -> list[float]:
    """The runs take turns of two calls. Processor time leaves out what other programs take."""
    best = [float("inf")] * len(runs)
    deadline = time.thread_time() + seconds
    while time.thread_time() < deadline:
        for index, run in enumerate(runs):
            for _ in range(2):
                start = time.thread_time()
                run()
                best[index] = min(best[index], 1e6 * (time.thread_time() - start))
    return best


def agrees(actual: Any, expected: Any) -> bool:
    """Engines round 8-bit results differently, so those may be one step apart."""
    if actual.shape != expected.shape:
        return False
    if expected.dtype.kind != "f":
        steps = 1 if expected.dtype in (np.int8, np.uint8) else 0
        return bool(np.abs(actual.astype(np.int64) - expected).max(initial=0) <= steps)
    share = 1e-2 if expected.dtype == np.float16 else 1e-3
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    return np.allclose(actual, expected, rtol=share, atol=share * largest, equal_nan=True)


def race(case: Case, seconds: float, show_all: bool) -> bool:
    """Whether the case passes."""
    model, feed = case.build()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        rival = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        expected = rival.run(None, feed)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        print(f"ONNX Runtime cannot run {case}: {str(error)[:160]}")
        return False
    try:
        ours = oarlock.InferenceSession(model, threads=1)
        actual = ours.run(None, feed)
    except oarlock.Error as error:
        print(f"Oarlock cannot run {case}: {error}")
        return False
    right = not case.compared or all(map(agrees, actual, expected))
    runs: list[Callable[[], Any]] = [lambda: ours.run(None, feed), lambda: rival.run(None, feed)]
    our_time, rival_time = fastest_microseconds(runs, seconds)
    slow = rival_time > LEAST_MICROSECONDS and rival_time < LEAST_SPEED * our_time
    if slow or show_all or not right:
        kernels = dict.fromkeys(step.kernel for step in ours.explain())
        print(
            f"{rival_time / our_time:6.2f} {our_time:9.0f} {rival_time:9.0f}  {case}"
            f"{'' if right else '  DIFFERS'}  [{' '.join(kernels)}]",
            flush=True,
        )
    return right and not slow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", help="as the registry names them; by default all")
    parser.add_argument("--seconds", type=float, default=0.2, help="for timing each case")
    parser.add_argument("--all", action="store_true", help="prints the fast cases too")
    arguments = parser.parse_args()
    registered = re.findall(r"^\| `(\w+)` \|", OPERATOR_TABLE.read_text(), re.MULTILINE)
    if unknown := set(arguments.operators) - set(registered):
        parser.error(f"no such operator: {', '.join(sorted(unknown))}")
    wanted = set(arguments.operators or registered)
    cases = [case for case in all_cases() if case.operator in wanted]

    print(" speed   ours µs  rival µs  case  [kernels]")
    failures = sum(not race(case, arguments.seconds, arguments.all) for case in cases)
    print(f"{failures} of {len(cases)} cases are under {LEAST_SPEED}x, differ or do not run")
    missing = wanted - {case.operator for case in cases} - NOT_RACED
    if missing:
        print("No case for:", ", ".join(sorted(missing)))
    raise SystemExit(1 if failures or missing else 0)


if __name__ == "__main__":
    main()
