"""One engine with one model, in a process of its own.

That gives it a peak memory figure, keeps its crash from ending the benchmark, and lets it be
stopped between its turns: most engines leave threads spinning, which would slow the next one.
"""

import importlib
import os
import pickle
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from engines import ENGINES, Array, Run


class Job(NamedTuple):
    engine: str
    setting: str
    model: Path
    shape: tuple[int, ...]
    threads: int


@dataclass
class Loaded:
    output: Array
    load_ms: float  # From the file to the first result, since some engines prepare lazily.


@dataclass
class Turn:
    times_ms: list[float]
    peak_mb: float  # Over an interpreter that holds NumPy and the input.


class EngineError(Exception):
    pass


class Worker:
    """The benchmark's handle on the process. Call `close` whatever happens."""

    def __init__(self, job: Job, packages: Path | None = None) -> None:
        """A package in the folder `packages` goes before one that is installed."""
        path = sys.path if packages is None else [str(packages.resolve()), *sys.path]
        self.job = job
        self.times_ms: list[float] = []
        self.peak_mb = 0.0
        self._process = subprocess.Popen(
            [sys.executable, "-c", "import worker; worker.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # NumPy's BLAS would start threads that spin.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(path)},
        )

    def load(self) -> Loaded:
        loaded: Loaded = self._ask(self.job)
        return loaded

    def take_turn(self, seconds: float) -> None:
        turn: Turn = self._ask(seconds)
        self.times_ms += turn.times_ms
        self.peak_mb = turn.peak_mb

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _ask(self, request: Job | float) -> Any:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests is not None
        assert answers is not None
        self._process.send_signal(signal.SIGCONT)
        try:
            pickle.dump(request, requests)
            requests.flush()
            answer = pickle.load(answers)
        except (EOFError, BrokenPipeError) as error:
            raise EngineError(f"ended with status {self._process.wait()}") from error
        self._process.send_signal(signal.SIGSTOP)
        if isinstance(answer, EngineError):
            raise answer
        return answer


def _memory_mb(field: str) -> float:
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024 / 1e6


def _time_runs(run: Run, seconds: float) -> list[float]:
    # Since the last turn, others have had the caches and this process's threads have slept.
    warm = time.perf_counter() + seconds / 2
    run()
    while time.perf_counter() < warm:
        run()
    times: list[float] = []
    while len(times) < 2 or sum(times) < seconds * 1e3:
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start) * 1e3)
    return times


def serve() -> None:
    # Some engines print to standard output, so the answers get a descriptor of their own.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def answer(message: Loaded | Turn | EngineError) -> None:
        pickle.dump(message, answers)
        answers.flush()

    job: Job = pickle.load(sys.stdin.buffer)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-job.threads :])
    engine = ENGINES[job.engine]
    x = np.random.default_rng(0).standard_normal(job.shape, np.float32)
    baseline_mb = _memory_mb("VmRSS")
    try:
        importlib.import_module(engine.module)
        start = time.perf_counter()
        setting = engine.half if job.setting == "half" else engine.settings[job.setting]
        run = engine.load(job.model, x, job.threads, **setting)
        output = run()
        answer(Loaded(output, (time.perf_counter() - start) * 1e3))
        del output
        while True:
            times = _time_runs(run, pickle.load(sys.stdin.buffer))
            answer(Turn(times, _memory_mb("VmHWM") - baseline_mb))
    except Exception as error:  # Every engine has exception types of its own.
        answer(EngineError(str(error)))
