"""Measures one session under a server's load: sizes that change, runs side by side, and stopping.

The model takes one float picture, [1, 3, height, width], of any size.
"""

import argparse
import os
import re
import signal
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event, Timer

import numpy as np
import oarlock
from race import warm_ms

LARGE = 2048


def runner(session: oarlock.InferenceSession, side: int) -> Callable[..., np.ndarray]:
    picture = np.random.default_rng(0).standard_normal((1, 3, side, side), np.float32)
    feeds = {session.get_inputs()[0].name: picture}
    return lambda **options: session.run(None, feeds, **options)[0]


def resident_mb() -> float:
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return int(re.findall(r"VmRSS:\s*(\d+) kB", status)[0]) * 1024 / 1e6


def after_a_small_input(model: Path, threads: int) -> None:
    for side in (224, 640):
        fresh, used = (oarlock.InferenceSession(model, threads=threads) for _ in range(2))
        runner(used, 32)()
        runs = [runner(session, side) for session in (fresh, used)]
        times = np.median([[warm_ms(run) for run in runs] for _ in range(7)], axis=0)
        print(f"  {side}x{side} after 32x32: {times[1] / times[0]:.2f} of a fresh session's time")


def after_a_large_input(session: oarlock.InferenceSession) -> None:
    small, large = runner(session, 224), runner(session, LARGE)
    small()
    before = resident_mb()
    large()
    most = resident_mb()
    for _ in range(300):
        small()
    print(f"  {before:.0f} MB, {most:.0f} after a large run, {resident_mb():.0f} after 300 small")


def beside_a_long_run(session: oarlock.InferenceSession) -> None:
    small, large, done = runner(session, 224), runner(session, LARGE), Event()

    def keep_running() -> None:
        while not done.is_set():
            large()

    alone = statistics.median(warm_ms(small) for _ in range(20))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(keep_running)
        time.sleep(0.2)
        beside = statistics.median(warm_ms(small) for _ in range(20))
        done.set()
    print(f"  a short run: {alone:.1f} ms alone, {beside / alone:.2f}x that beside a long one")


def stopping(session: oarlock.InferenceSession) -> None:
    large = runner(session, LARGE)
    ways: dict[str, Callable[[], None] | None] = {
        "timeout": None,
        "cancel": session.cancel,
        "Ctrl-C": lambda: os.kill(os.getpid(), signal.SIGINT),
    }
    for name, stop in ways.items():
        delays = []
        for after in (0.05, 0.15, 0.25, 0.35):
            start = time.perf_counter()
            if stop:
                Timer(after, stop).start()
            with suppress(oarlock.CancelledError, KeyboardInterrupt):
                large(timeout=None if stop else after)
            delays.append(time.perf_counter() - start - after)
        print(f"  {name} takes effect within {1000 * max(delays):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    args = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for threads in args.threads:
        print(f"Threads: {threads}")
        after_a_small_input(args.model, threads)
        session = oarlock.InferenceSession(args.model, threads=threads)
        for measure in (after_a_large_input, beside_a_long_run, stopping):
            measure(session)


if __name__ == "__main__":
    main()
