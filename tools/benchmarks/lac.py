"""Times lac_seg on batches of sentences of mixed length, in turns with Paddle Inference.

Run it with Paddle 2's Python, after `tools/test_python.sh`:

  PYTHONPATH=build/release/python build/paddle2/bin/python tools/benchmarks/lac.py MODEL_FOLDER
"""

import argparse
import statistics
import time
from collections.abc import Callable
from itertools import accumulate, cycle
from typing import Any

import numpy as np
import oarlock
import paddle.inference
from numpy.typing import NDArray

Engine = Callable[[NDArray[Any], list[int]], NDArray[Any]]


def paddle_engine(folder: str, threads: int, *, passes: bool, onednn: bool) -> Engine:
    config = paddle.inference.Config(folder)
    config.disable_glog_info()
    config.set_cpu_math_library_num_threads(threads)
    config.switch_ir_optim(passes)
    if onednn:
        config.enable_mkldnn()
    predictor = paddle.inference.create_predictor(config)
    words = predictor.get_input_handle(predictor.get_input_names()[0])
    tags = predictor.get_output_handle(predictor.get_output_names()[0])

    def run(ids: NDArray[Any], offsets: list[int]) -> NDArray[Any]:
        words.copy_from_cpu(ids)
        words.set_lod([offsets])
        predictor.run()
        return np.asarray(tags.copy_to_cpu())

    return run


def oarlock_engine(folder: str, threads: int) -> Engine:
    session = oarlock.InferenceSession(folder, threads=threads)
    name = session.get_inputs()[0].name
    return lambda ids, offsets: session.run(None, {name: oarlock.LoDTensor(ids, [offsets])})[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--sentences", type=int, default=64)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=40)
    args = parser.parse_args()

    # The lengths change from run to run, as they do in use.
    rng = np.random.default_rng(0)
    lengths = rng.integers(5, 61, (8, args.sentences)).tolist()
    batches = [(rng.integers(0, 8224, (sum(row), 1)), [0, *accumulate(row)]) for row in lengths]
    engines = {
        "Oarlock": oarlock_engine(args.folder, args.threads),
        "Paddle": paddle_engine(args.folder, args.threads, passes=True, onednn=False),
        "Paddle, oneDNN": paddle_engine(args.folder, args.threads, passes=True, onednn=True),
        "Paddle, no passes": paddle_engine(args.folder, args.threads, passes=False, onednn=False),
    }
    for batch in batches:
        expected = engines["Paddle, no passes"](*batch)
        for name, engine in engines.items():
            if not np.array_equal(engine(*batch), expected):
                raise SystemExit(f"{name} gives other tags than Paddle without its passes")

    seconds: dict[str, list[float]] = {name: [] for name in engines}
    for _, batch in zip(range(args.rounds), cycle(batches), strict=False):
        for name, engine in engines.items():
            start = time.perf_counter()
            engine(*batch)
            seconds[name].append(time.perf_counter() - start)
    ours = statistics.median(seconds["Oarlock"])
    for name, times in seconds.items():
        median = statistics.median(times)
        print(f"{name:18} {median * 1e3:8.3f} ms  {median / ours:5.2f} x")


if __name__ == "__main__":
    main()
