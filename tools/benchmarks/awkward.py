"""Races Oarlock and ONNX Runtime, in turns, on the files that awkward_models.py wrote.

A time is the least of its runs. An error is the largest difference from ONNX Runtime's first
output, as a share of its largest value.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import oarlock
import onnxruntime


def race(model: Path, threads: int, seconds: float) -> None:
    feeds = dict(np.load(model.with_suffix(".npz")))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Or its threads would go on spinning through Oarlock's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    ours = oarlock.InferenceSession(model, threads=threads)
    theirs = onnxruntime.InferenceSession(model, options)
    found, expected = (s.run(None, feeds)[0].astype(float) for s in (ours, theirs))
    error = np.abs(found - expected).max() / np.abs(expected).max()
    least = [np.inf, np.inf]
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        for i, session in enumerate((ours, theirs)):
            for _ in range(3):
                start = time.perf_counter()
                session.run(None, feeds)
                least[i] = min(least[i], time.perf_counter() - start)
    cells = [model.stem, *(f"{t * 1e3:.3g}" for t in least), f"{least[1] / least[0]:.2f}x"]
    print(f"| {' | '.join(cells)} | {error:.0e} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="ONNX files, or folders of them")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument(
        "--seconds", type=float, default=2, help="for a model; less for an operator"
    )
    args = parser.parse_args()
    models = [m for p in args.models for m in (sorted(p.glob("*.onnx")) if p.is_dir() else [p])]
    for threads in args.threads:
        print(f"\n| Threads: {threads} | Oarlock, ms | ONNX Runtime, ms | Speed | Error |")
        print("|---" + "|---:" * 4 + "|")
        for model in models:
            race(model, threads, args.seconds / (1 if model.stem.startswith("model_") else 8))


if __name__ == "__main__":
    main()
