"""Compare the time to load a graph of 100,000 nodes with that for one of 10,000.

A load is all that it takes to get the first result: reading, the passes, picking kernels, planning
memory and one run. Each model is loaded twice in a new process, so with a cold heap and then a warm
one. The two sizes take turns. It prints their median processor times, and the median of the ratios
within a round, which a machine whose speed drifts disturbs least.
"""

import argparse
import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import oarlock
import paddle_chain
from numpy.typing import NDArray

SIZES = (10_000, 100_000)
SHAPE = (1, 8, 4, 4)
PADDLE_CHAINS = {".pdmodel": paddle_chain.program_desc, ".json": paddle_chain.pir}


class _Builder:
    """An ONNX graph from the input "x"."""

    def __init__(self) -> None:
        import onnx  # Slow to import, and of no use to the processes that measure.

        self._onnx = onnx
        x = onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, SHAPE)
        self._graph = onnx.helper.make_graph([], "large", [x], [])
        self._random = np.random.default_rng(0)

    def __len__(self) -> int:
        return len(self._graph.node)

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"/layer{len(self)}/{op}"
        output = f"{name}_output"
        self._graph.node.append(
            self._onnx.helper.make_node(op, inputs, [output], name, **attributes)
        )
        return output

    def constant(self, values: NDArray[np.float32]) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(self._onnx.numpy_helper.from_array(values, name))
        return name

    def weights(self, *shape: int) -> str:
        return self.constant(self._random.uniform(0.1, 0.2, shape).astype(np.float32))

    def save(self, output: str, path: Path) -> None:
        helper = self._onnx.helper
        self._graph.output.append(
            helper.make_tensor_value_info(output, self._onnx.TensorProto.FLOAT, None)
        )
        model = helper.make_model(self._graph, opset_imports=[helper.make_opsetid("", 17)])
        self._onnx.save(model, path)


def _chain(graph: _Builder, nodes: int) -> str:
    x = "x"
    while len(graph) < nodes:
        x = graph.add("Neg", graph.add("Tanh", x))
    return x


def _fan_out(graph: _Builder, nodes: int) -> str:
    """Every node reads the input, and one concat reads them all."""
    parts = [graph.add("Max", "x", graph.weights(8, 1, 1)) for _ in range(nodes - 1)]
    return graph.add("Concat", *parts, axis=1)


def _fusable(graph: _Builder, nodes: int) -> str:
    """Residual blocks that each become one convolution."""
    x = "x"
    while len(graph) < nodes:
        y = graph.add("Conv", x, graph.weights(8, 8, 1, 1))
        y = graph.add("BatchNormalization", y, *(graph.weights(8) for _ in range(4)))
        x = graph.add("Relu", graph.add("Add", y, x))
    return x


def _constants(graph: _Builder, nodes: int) -> str:
    """A sum of constants, which folds into one."""
    total = graph.weights(*SHAPE)
    while len(graph) < nodes - 1:
        total = graph.add("Add", total, graph.weights(4))
    return graph.add("Add", "x", total)


def _segments(graph: _Builder, nodes: int) -> str:
    """Every third node has a shape that depends on data."""
    x = "x"
    while len(graph) < nodes:
        x = graph.add("ReduceMax", graph.add("Cast", graph.add("NonZero", x), to=1))
    return x


GRAPHS: dict[str, Callable[[_Builder, int], str]] = {
    build.__name__[1:]: build for build in (_chain, _fan_out, _fusable, _constants, _segments)
}


def _model(folder: Path, name: str, nodes: int, suffix: str) -> Path:
    """Writes the model, unless an earlier call has."""
    path = folder / f"{name}_{nodes}{suffix}"
    if path.exists():
        return path
    if suffix == ".oar":
        source = _model(folder, name, nodes, ".onnx")
        command = [sys.executable, "-m", "oarlock", "opt", str(source), f"--optimize_out={path}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    elif suffix in PADDLE_CHAINS:
        path.write_bytes(PADDLE_CHAINS[suffix](SHAPE, nodes))
    else:
        graph = _Builder()
        graph.save(GRAPHS[name](graph, nodes), path)
    return path


def _load_ms(model: Path) -> float:
    start = time.thread_time()
    session = oarlock.InferenceSession(model, threads=1)
    session.run(None, {"x": np.ones(SHAPE, np.float32)})
    return (time.thread_time() - start) * 1e3


def _cold_and_warm_ms(model: Path) -> tuple[float, float]:
    return _load_ms(model), _load_ms(model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the models are written, and found again")
    parser.add_argument("--graphs", nargs="+", choices=GRAPHS, default=list(GRAPHS))
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    print("| Graph | File | Cold, ms | Ratio | Warm, ms | Ratio |\n|---|---|---|---|---|---|")
    for name in options.graphs:
        for suffix in (".onnx", ".oar", *(PADDLE_CHAINS if name == "chain" else ())):
            turns = [_model(options.folder, name, n, suffix) for n in SIZES] * options.rounds
            with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
                results = pool.map(_cold_and_warm_ms, turns, chunksize=1)
            small, large = np.array(results[0::2]).T, np.array(results[1::2]).T
            cells = [
                f"{np.median(a):.0f}, {np.median(b):.0f} | {np.median(b / a):.1f}"
                for a, b in zip(small, large, strict=True)
            ]
            print(f"| {name} | `{suffix}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
