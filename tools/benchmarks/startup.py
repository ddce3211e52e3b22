"""Compare the start-up of Oarlock from .oar with that of ONNX Runtime from ONNX.

Each engine loads the model in a new process, on one thread, turn by turn. The time is that of
creating a session. The memory is the peak after one run, less what the process held before, when it
had imported the engine.
"""

import argparse
import importlib
import multiprocessing
import re
import statistics
import time
from pathlib import Path

import numpy as np


def _status_mb(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3


def _start(engine: str, model: str) -> tuple[float, float]:
    module = importlib.import_module(engine)
    options = {"threads": 1}
    if engine == "onnxruntime":
        settings = module.SessionOptions()
        settings.intra_op_num_threads = 1
        options = {"sess_options": settings}
    before_mb = _status_mb("VmRSS")
    start = time.perf_counter()
    session = module.InferenceSession(model, **options)
    load_ms = (time.perf_counter() - start) * 1e3
    session.run(None, {x.name: np.zeros(x.shape, np.float32) for x in session.get_inputs()})
    return load_ms, _status_mb("VmHWM") - before_mb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("onnx", help="a model with float inputs of fixed shapes")
    parser.add_argument("oar", help="the same, from `oarlock opt`")
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()

    turns = [("oarlock", options.oar), ("onnxruntime", options.onnx)] * options.rounds
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = pool.starmap(_start, turns, chunksize=1)
    for column, title in enumerate(["load, ms", "peak memory, MB"]):
        ours, theirs = (statistics.median(r[column] for r in results[i::2]) for i in (0, 1))
        print(f"{title}: Oarlock {ours:.1f}, ONNX Runtime {theirs:.1f}, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
