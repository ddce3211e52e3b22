"""Times engines on one model in turns, after checking their outputs against ONNX Runtime's."""

import statistics
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
from convert import ConversionError, converted
from engines import ENGINES, Array, Run
from worker import EngineError, Job, Worker

REFERENCE = "onnxruntime"
TURN_SECONDS = 0.03
MIN_ROUNDS = 3
# A setting this much slower than its engine's best one leaves after MIN_ROUNDS.
HOPELESS = 1.15


@dataclass
class Timing:
    setting: str
    median_ms: float
    min_ms: float
    load_ms: float
    peak_mb: float
    runs: int


@dataclass
class Race:
    suite: str
    model: str
    threads: int
    timings: dict[str, Timing] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def input_shape(model: Path) -> tuple[int, ...]:
    inputs = onnx.load(model).graph.input
    shape = tuple(dim.dim_value for dim in inputs[0].type.tensor_type.shape.dim)
    if len(inputs) != 1 or min(shape, default=0) <= 0:
        raise SystemExit(f"{model}: the benchmark needs a model with one input, of a fixed shape")
    return shape


def check_output(actual: Array, expected: Array) -> None:
    """Allows 1e-3 of each value plus 2e-4 of the largest. Axes of length 1 do not count."""
    actual, expected = actual.squeeze(), expected.squeeze()
    if actual.shape != expected.shape:
        raise EngineError(f"output has shape {actual.shape}, not {expected.shape}")
    largest = float(np.abs(expected).max())
    if not np.allclose(actual, expected, rtol=1e-3, atol=2e-4 * largest):
        worst = np.abs(actual - expected).max()
        raise EngineError(f"output is off by {worst:.3g}, where the largest is {largest:.3g}")


def warm_ms(run: Run) -> float:
    """Times one run, after an untimed one that takes the caches back from whoever ran before."""
    run()
    start = time.perf_counter()
    run()
    return 1000 * (time.perf_counter() - start)


def take_turns(workers: list[Worker], seconds: float) -> None:
    """Runs rounds of one turn each. The order is shuffled, so nobody always follows one rival."""
    rng = np.random.default_rng(0)
    deadline = time.monotonic() + seconds
    rounds = 0
    while rounds < MIN_ROUNDS or time.monotonic() < deadline:
        for index in rng.permutation(len(workers)):
            workers[index].take_turn(TURN_SECONDS)
        rounds += 1


def _still_in_the_race(workers: list[Worker]) -> list[Worker]:
    def best(engine: str) -> float:
        return min(min(w.times_ms) for w in workers if w.job.engine == engine)

    return [w for w in workers if min(w.times_ms) <= HOPELESS * best(w.job.engine)]


def race(model: Path, engines: list[str], threads: int, seconds: float, every: bool) -> Race:
    """With `every`, each rival enters once for each of its settings."""
    result = Race(model.resolve().parent.name, model.stem, threads)
    shape = input_shape(model)
    load_ms: dict[Worker, float] = {}
    expected = None
    with ExitStack() as stack:
        for engine in dict.fromkeys([REFERENCE, *engines]):
            for setting in list(ENGINES[engine].settings)[: None if every else 1]:
                try:
                    job = Job(engine, setting, converted(model, engine), shape, threads)
                    worker = stack.enter_context(closing(Worker(job)))
                    loaded = worker.load()
                    if expected is None:
                        expected = loaded.output
                    check_output(loaded.output, expected)
                    load_ms[worker] = loaded.load_ms
                except (ConversionError, EngineError) as error:
                    if expected is None:
                        raise SystemExit(f"ONNX Runtime cannot run {model}: {error}") from error
                    result.failures[engine] = str(error)
        workers = list(load_ms)
        if every:
            take_turns(workers, 0)
            workers = _still_in_the_race(workers)
            for worker in workers:
                worker.times_ms.clear()
        take_turns(workers, seconds)

    for worker in sorted(workers, key=lambda w: statistics.median(w.times_ms), reverse=True):
        times = worker.times_ms
        result.failures.pop(worker.job.engine, None)
        result.timings[worker.job.engine] = Timing(
            worker.job.setting,
            statistics.median(times),
            min(times),
            load_ms[worker],
            worker.peak_mb,
            len(times),
        )
    return result
