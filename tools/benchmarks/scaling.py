"""Shows how Oarlock's time and working memory follow the size of a model's input.

For ten times the batch and ten times the length or pixels, 1.00 means growth in step with the
input. The last column is a run just after the shape changed, over a run that repeats its shape.
"""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
import oarlock
import onnx
from race import input_shape

Shape = tuple[int, ...]
FACTOR = 10


def with_free_shapes(model: Path) -> bytes:
    proto = onnx.load(model)
    del proto.graph.value_info[:]
    for value in (*proto.graph.input, *proto.graph.output):
        for dim in value.type.tensor_type.shape.dim:
            dim.Clear()
    return proto.SerializeToString()


def resized(shape: Shape, axis: int, size: int) -> Shape:
    sizes = list(shape)
    sizes[axis] = size
    return tuple(sizes)


def seconds_to_run(session: oarlock.InferenceSession, shape: Shape, runs: int) -> list[float]:
    feeds = {session.get_inputs()[0].name: np.random.default_rng(0).random(shape, np.float32)}
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    return times


def growth(model: bytes, shape: Shape, axis: int, threads: int, rounds: int) -> str:
    small, large = (oarlock.InferenceSession(model, threads=threads) for _ in range(2))
    large_shape = resized(shape, axis, FACTOR * shape[axis])
    try:
        seconds_to_run(large, large_shape, 1)
    except oarlock.InvalidError:
        return "- | -"  # The model has this size built in.
    ratios = [
        seconds_to_run(large, large_shape, 1)[0] / min(seconds_to_run(small, shape, 3))
        for _ in range(rounds)
    ]
    memory = large.workspace_bytes / small.workspace_bytes
    return f"{statistics.median(ratios) / FACTOR:.2f} | {memory / FACTOR:.2f}"


def cost_of_change(model: bytes, shape: Shape, axis: int, threads: int, rounds: int) -> str:
    session = oarlock.InferenceSession(model, threads=threads)
    # No size comes twice, so a cache of earlier plans could not hide the cost.
    sizes = shape[axis] + 8 * np.random.default_rng(0).permutation(4 * rounds)
    try:
        seconds_to_run(session, resized(shape, axis, sizes.max() + 8), 1)
        pairs = [seconds_to_run(session, resized(shape, axis, size), 2) for size in sizes]
    except oarlock.InvalidError:
        return "-"
    return f"{statistics.median(changed / same for changed, same in pairs):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="ONNX files")
    parser.add_argument("--axis", type=int, default=-1, help="the input's axis of length or width")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print("| | Batch: time | memory | Length: time | memory | Change of shape |")
    print("| --- |" + " ---: |" * 5)
    for path in args.models:
        model, shape = with_free_shapes(path), input_shape(path)
        cells = [growth(model, shape, axis, args.threads, args.rounds) for axis in (0, args.axis)]
        cells.append(cost_of_change(model, shape, args.axis, args.threads, args.rounds))
        print(f"| {path.stem} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
