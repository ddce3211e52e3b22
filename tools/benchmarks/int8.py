"""Quantises float models with ONNX Runtime's tool, and times both engines on them in turns."""

import argparse
import logging
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from engines import Array, Run, load_oarlock, load_onnxruntime
from onnxruntime import quantization
from race import input_shape, warm_ms

CALIBRATION_SAMPLES = 4


class Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, name: str, values: list[Array]) -> None:
        self.feeds: Iterator[dict[str, Array]] = ({name: x} for x in values)

    def get_next(self) -> dict[str, Array] | None:
        return next(self.feeds, None)


def without_copied_weights(path: Path) -> onnx.ModelProto:
    """PyTorch writes equal weights once and copies them with Identity, which the tool skips."""
    model = onnx.load(path)
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in list(model.graph.node):
        if node.op_type == "Identity" and node.input[0] in weights:
            copy = model.graph.initializer.add()
            copy.CopyFrom(weights[node.input[0]])
            copy.name = node.output[0]
            model.graph.node.remove(node)
    return model


def quantize(path: Path, out: Path, samples: list[Array], args: argparse.Namespace) -> None:
    model = without_copied_weights(path)
    if args.dynamic:
        quantization.quantize_dynamic(model, out, per_channel=True, reduce_range=args.reduce_range)
        return
    quantization.quantize_static(
        model,
        out,
        Samples(model.graph.input[0].name, samples),
        per_channel=True,
        reduce_range=args.reduce_range,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )


def take_turns(runs: dict[str, Run], seconds: float) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in runs}
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for name, run in runs.items():
            times[name].append(warm_ms(run))
    return times


def compare(model: Path, quantized: Path, x: Array, seconds: float) -> None:
    runs = {
        "Oarlock int8": load_oarlock(quantized, x, 1),
        "Oarlock float": load_oarlock(model, x, 1),
        "ONNX Runtime int8": load_onnxruntime(quantized, x, 1, "ORT_ENABLE_ALL"),
    }
    exact = load_onnxruntime(model, x, 1, "ORT_DISABLE_ALL")()
    unoptimised = load_onnxruntime(quantized, x, 1, "ORT_DISABLE_ALL")()
    times = take_turns(runs, seconds)
    ours = times["Oarlock int8"]
    print(model.stem)
    for name, taken in times.items():
        ratio = statistics.median(a / b for a, b in zip(taken, ours, strict=True))
        distance = np.linalg.norm(runs[name]() - exact) / np.linalg.norm(unoptimised - exact)
        print(
            f"  {name:18} median {statistics.median(taken):6.2f} ms, minimum {min(taken):6.2f},"
            f" {ratio:.2f}x Oarlock int8's time, {distance:.2f}x the unoptimised error"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--dynamic", action="store_true", help="instead of static QDQ")
    parser.add_argument("--reduce_range", action="store_true", help="weights of 7 bits")
    parser.add_argument("--seconds", type=float, default=10)
    args = parser.parse_args()

    logging.disable(logging.WARNING)  # The quantiser's advice.
    rng = np.random.default_rng(0)
    for model in args.models:
        shape = (CALIBRATION_SAMPLES + 1, *input_shape(model))
        x, *samples = rng.standard_normal(shape, dtype=np.float32)
        with tempfile.TemporaryDirectory() as folder:
            quantized = Path(folder, "int8.onnx")
            quantize(model, quantized, samples, args)
            compare(model, quantized, x, args.seconds)


if __name__ == "__main__":
    main()
