"""Times two builds of Oarlock in turns on ONNX models, and prints how fast the new one is.

A build is a folder that holds its Python package, such as build/release/python. Exits with 1 if the
outputs differ, or if the geometric mean of the run speeds is below --least.
"""

import argparse
import statistics
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from race import check_output, input_shape, take_turns
from worker import EngineError, Job, Worker

COLUMNS = ("Old, ms", "New, ms", "Speed", "Old load, ms", "New load, ms", "Old MB", "New MB")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("old", type=Path)
    add("new", type=Path)
    add("models", type=Path, nargs="+", help="ONNX files, or folders of them")
    add("--threads", type=int, default=1)
    add("--seconds", type=float, default=1, help="timing per model and start (default 1)")
    add("--starts", type=int, default=3, help="fresh processes per build and model (default 3)")
    add("--statistic", choices=["median", "min"], default="median")
    add("--least", type=float, default=0.98, help="the speed to keep (default 0.98)")
    args = parser.parse_args()
    for build in (args.old, args.new):
        if not (build / "oarlock").is_dir():
            parser.error(f"{build} holds no oarlock package; build it with OARLOCK_BUILD_PYTHON=ON")
    return args


def measure(model: Path, args: argparse.Namespace) -> list[float]:
    """The figures for COLUMNS. A process's luck with memory sways its speed, so several start."""
    job = Job("oarlock", "default", model, input_shape(model), args.threads)
    runs: list[list[float]] = [[], []]
    loads: list[list[float]] = [[], []]
    for start in range(args.starts):
        with ExitStack() as stack:
            workers = [stack.enter_context(closing(Worker(job, b))) for b in (args.old, args.new)]
            loaded = {i: workers[i].load() for i in (start % 2, 1 - start % 2)}
            check_output(loaded[1].output, loaded[0].output)
            take_turns(workers, args.seconds)
            for i, worker in enumerate(workers):
                runs[i] += worker.times_ms
                loads[i].append(loaded[i].load_ms)

    def pick(times: list[float]) -> float:
        return min(times) if args.statistic == "min" else statistics.median(times)

    old, new = map(pick, runs)
    return [old, new, old / new, *map(pick, loads), *(worker.peak_mb for worker in workers)]


def main() -> int:
    args = parse_arguments()
    print("| Model |", " | ".join(COLUMNS), "|\n|---|" + "---:|" * len(COLUMNS))
    speeds, load_speeds = [], []
    for path in args.models:
        for model in sorted(path.glob("*.onnx")) if path.is_dir() else [path]:
            try:
                figures = measure(model, args)
            except EngineError as error:
                raise SystemExit(f"{model}: {error}") from error
            print(f"| {model.stem} |", " | ".join(f"{x:.4g}" for x in figures), "|", flush=True)
            speeds.append(figures[2])
            load_speeds.append(figures[3] / figures[4])
    speed, load_speed = map(statistics.geometric_mean, (speeds, load_speeds))
    print(f"\nGeometric means: the new build runs at {speed:.3f} and loads at {load_speed:.3f}.")
    return int(speed < args.least)


if __name__ == "__main__":
    sys.exit(main())
