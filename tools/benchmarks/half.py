"""Times precision="half" in turns with float32 and with OpenVINO as it comes.

An error is the largest difference from ONNX Runtime's float32 result, over its largest value.
"""

import argparse
import statistics
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from race import REFERENCE, input_shape, take_turns
from worker import Job, Worker

ENTRIES = [("oarlock", "default"), ("oarlock", "half"), ("openvino", "half")]


def race(model: Path, threads: int, seconds: float) -> tuple[float, float]:
    """Prints a row, and returns half's speed as a multiple of float32's and of OpenVINO's."""
    shape = input_shape(model)
    with closing(Worker(Job(REFERENCE, "default", model, shape, threads))) as reference:
        expected = reference.load().output
    with ExitStack() as stack:
        jobs = [Job(engine, setting, model, shape, threads) for engine, setting in ENTRIES]
        workers = [stack.enter_context(closing(Worker(job))) for job in jobs]
        errors = [abs(w.load().output - expected).max() / np.abs(expected).max() for w in workers]
        take_turns(workers, seconds)
    exact, half, rival = (statistics.median(worker.times_ms) for worker in workers)
    cells = [model.stem, *(f"{ms:.3g}" for ms in (exact, half, rival))]
    cells += [f"{exact / half:.2f}x", f"{rival / half:.2f}x", *(f"{e:.0e}" for e in errors)]
    cells += [f"{worker.peak_mb:.0f}" for worker in workers[:2]]
    print(f"| {' | '.join(cells)} |", flush=True)
    return exact / half, rival / half


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="ONNX files, or folders of them")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--seconds", type=float, default=3, help="for each model and thread count")
    args = parser.parse_args()
    models = [m for p in args.models for m in (sorted(p.glob("*.onnx")) if p.is_dir() else [p])]
    for threads in args.threads:
        print(
            f"\n| Threads: {threads} | float32, ms | half, ms | OpenVINO, ms | vs float32 "
            "| vs OpenVINO | float32's error | half's | OpenVINO's | float32, MB | half, MB |"
        )
        print("|---" + "|---:" * 10 + "|")
        gains = zip(*(race(model, threads, args.seconds) for model in models), strict=True)
        means = " | ".join(f"{statistics.geometric_mean(column):.2f}x" for column in gains)
        print(f"| Geometric mean | | | | {means} | | | | | |")


if __name__ == "__main__":
    main()
