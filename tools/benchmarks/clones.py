"""Compare the memory of eight clones with that of one session and of eight separate ones.

Each count is taken in a new process, after all its sessions have run at once on the same input and
given the same bits. It is the resident memory, less what the process held before loading.
"""

import argparse
import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import oarlock


def _resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def _measure(model: str, count: int, cloned: bool) -> tuple[float, float]:
    """The megabytes in all, and those of the workspaces."""
    random = np.random.default_rng(0)
    before_mb = _resident_mb()
    first = oarlock.InferenceSession(model, threads=1)
    sessions = [first]
    while len(sessions) < count:
        sessions.append(first.clone() if cloned else oarlock.InferenceSession(model, threads=1))
    feed = {x.name: random.random(np.array(x.shape), np.float32) for x in first.get_inputs()}
    alone = first.run(None, feed)
    with ThreadPoolExecutor(count) as pool:
        for outputs in pool.map(lambda session: session.run(None, feed), sessions):
            if not all(map(np.array_equal, outputs, alone)):
                raise RuntimeError("the sessions disagree")
    return _resident_mb() - before_mb, sum(session.workspace_bytes for session in sessions) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a model with float inputs of fixed shapes")
    model = parser.parse_args().model

    rows = {"One session": (1, False), "Eight clones": (8, True), "Eight sessions": (8, False)}
    print("| | Resident, MB | Workspaces, MB | The rest, MB |\n|---|---|---|---|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for title, setting in rows.items():
            total, workspaces = pool.apply(_measure, (model, *setting))
            print(f"| {title} | {total:.0f} | {workspaces:.0f} | {total - workspaces:.0f} |")


if __name__ == "__main__":
    main()
