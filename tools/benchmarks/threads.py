"""Shows how much faster a model runs on several threads than on one, with the two taking turns."""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
import oarlock
from race import input_shape


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=100)
    args = parser.parse_args()

    sessions = [oarlock.InferenceSession(args.model, threads=n) for n in (1, args.threads)]
    values = np.random.default_rng(0).standard_normal(input_shape(args.model), dtype=np.float32)
    feeds = {sessions[0].get_inputs()[0].name: values}
    times: list[list[float]] = [[], []]
    for _ in range(args.rounds):
        for session, taken in zip(sessions, times, strict=True):
            session.run(None, feeds)  # Untimed: the other session has had the caches.
            start = time.perf_counter()
            session.run(None, feeds)
            taken.append(1000 * (time.perf_counter() - start))
    for name, statistic in (("median", statistics.median), ("minimum", min)):
        one, many = (statistic(taken) for taken in times)
        print(f"{name}: {one:.2f} ms on 1 thread, {many:.2f} on {args.threads}, {one / many:.2f}x")


if __name__ == "__main__":
    main()
