"""Times Oarlock and Paddle-Lite's x86 wheel in turns, on the same .nb files and on one thread.

tools/make_nb.sh makes the folder, and LITE_PYTHON names the wheel's Python. See docs/nb.md.
"""

import argparse
import os
import pickle
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import oarlock

WORKER = Path(__file__).parents[2] / "tests/python/paddle_oracle/lite_worker.py"
RUNS_IN_A_TURN = 3  # The first takes the caches back, and does not count.

Packed = tuple[str, tuple[int, ...], bytes, list[list[int]]]


def unpack(tensor: Packed) -> Any:
    return np.frombuffer(tensor[2], tensor[0]).reshape(tensor[1])


def check(engine: str, actual: Any, expected: Any) -> None:
    if not np.allclose(actual, expected, rtol=1e-3, atol=2e-4 * np.abs(expected).max()):
        raise SystemExit(f"{engine} is off Paddle's result by {np.abs(actual - expected).max()}")


def race(case: Path, rounds: int) -> None:
    feeds, expected = pickle.loads((case / "runs.pickle").read_bytes())[1][0]
    session = oarlock.InferenceSession(case / "x86.nb", threads=1)
    inputs = {session.get_inputs()[0].name: unpack(feeds[0])}
    ours: list[float] = []
    theirs: list[float] = []
    with subprocess.Popen(
        [os.environ["LITE_PYTHON"], WORKER, case / "x86.nb"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"},
    ) as rival:
        assert rival.stdin is not None
        assert rival.stdout is not None
        for _ in range(rounds):
            pickle.dump((feeds, RUNS_IN_A_TURN), rival.stdin, protocol=4)
            rival.stdin.flush()
            outputs, seconds = pickle.load(rival.stdout)
            check("Paddle-Lite", unpack(outputs[0]), unpack(expected[0]))
            theirs += seconds[1:]
            for run in range(RUNS_IN_A_TURN):
                start = time.perf_counter()
                output = session.run(None, inputs)[0]
                if run > 0:
                    ours.append(time.perf_counter() - start)
            check("Oarlock", output, unpack(expected[0]))
    our_ms, their_ms = (1e3 * statistics.median(times) for times in (ours, theirs))
    print(f"| {case.name} | {our_ms:.2f} | {their_ms:.2f} | {their_ms / our_ms:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()

    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # The rival inherits the core.
    print("| Model | Oarlock, ms | Paddle-Lite, ms | Ratio |\n|---|---|---|---|")
    for case in sorted(args.folder.iterdir()):
        race(case, args.rounds)


if __name__ == "__main__":
    main()
