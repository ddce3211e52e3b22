"""Races ONNX Runtime on a decoder that is driven through `run`, with its cache fed back by hand.

The two take turns token by token, from a made-up cache of each length. Their logits are compared.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import oarlock
import onnxruntime
from numpy.typing import NDArray

WARM_STEPS = 3


def decoder(session: Any, context: int, head_size: int) -> Callable[[], NDArray[Any]]:
    """A function that reads one more token, and returns its logits."""
    rng = np.random.default_rng(0)
    names = [arg.name for arg in session.get_inputs()]
    cache = {}
    for arg in session.get_inputs():
        if arg.name.startswith("past"):
            size = arg.shape[3] if isinstance(arg.shape[3], int) else head_size
            cache[arg.name] = rng.standard_normal((1, arg.shape[1], context, size), np.float32)
    outputs = ["logits", *(name.replace("past_key_values", "present") for name in cache)]

    def step() -> NDArray[Any]:
        position = next(iter(cache.values())).shape[2]
        known = {
            "input_ids": np.array([[position % 100]]),
            "position_ids": np.array([[position]]),
            "attention_mask": np.ones((1, position + 1), np.int64),
        } | cache
        logits, *presents = session.run(outputs, {name: known[name] for name in names})
        cache.update(zip(list(cache), presents, strict=True))
        return np.asarray(logits)

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--contexts", type=int, nargs="+", default=[16, 250, 1000, 4000])
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--head_size", type=int, default=64, help="where the model leaves it open")
    args = parser.parse_args()

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = args.threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # On Oarlock's turn.
    sessions = [
        oarlock.InferenceSession(args.model, threads=args.threads),
        onnxruntime.InferenceSession(args.model, options),
    ]
    print(
        "| Context | Oarlock, ms | ONNX Runtime, ms | Ratio | Difference |\n|---|---|---|---|---|"
    )
    for context in args.contexts:
        steps = [decoder(session, context, args.head_size) for session in sessions]
        times: list[list[float]] = [[], []]
        for _ in range(WARM_STEPS + args.steps):
            logits = []
            for step, taken in zip(steps, times, strict=True):
                start = time.perf_counter()
                logits.append(step())
                taken.append(1000 * (time.perf_counter() - start))
        ours, theirs = (statistics.median(taken[WARM_STEPS:]) for taken in times)
        difference = abs(logits[0] - logits[1]).max() / abs(logits[1]).max()
        print(f"| {context} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.2f} | {difference:.0e} |")


if __name__ == "__main__":
    main()
