"""Shows how much faster a model runs on several threads than on one, with the two taking turns."""

import argparse
import statistics
from pathlib import Path

import numpy as np
from engines import load_oarlock
from race import input_shape, warm_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=100)
    args = parser.parse_args()

    x = np.random.default_rng(0).standard_normal(input_shape(args.model), dtype=np.float32)
    runs = [load_oarlock(args.model, x, threads) for threads in (1, args.threads)]
    times = np.transpose([[warm_ms(run) for run in runs] for _ in range(args.rounds)])
    for name, statistic in (("median", statistics.median), ("minimum", min)):
        one, many = (statistic(taken) for taken in times)
        print(f"{name}: {one:.2f} ms on 1 thread, {many:.2f} on {args.threads}, {one / many:.2f}x")


if __name__ == "__main__":
    main()
