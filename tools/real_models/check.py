"""Checks trained models against ONNX Runtime, each at several input sizes in one session.

The folder is the one that fetch.py filled. Any other ONNX file or folder is run on random input
of its declared shape.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import oarlock
import onnxruntime
from numpy.typing import NDArray

Feeds = dict[str, NDArray[Any]]
# Outputs that become inputs of the next run. Each engine carries its own, so errors add up.
CARRIED = {"stateN": "state"}
RTOL, ATOL_OF_LARGEST = 1e-3, 2e-4

rng = np.random.default_rng(0)


def pictures(name: str, *shapes: tuple[int, int, int]) -> Iterator[Feeds]:
    """Dark strokes on a light ground, so that text models have something to find."""
    for batch, height, width in shapes:
        blocks = rng.random((batch, 1, height // 4 + 1, width // 4 + 1)) < 0.35
        strokes = blocks.repeat(4, 2).repeat(4, 3)[..., :height, :width]
        lines = (np.arange(height) % 48 > 15)[:, np.newaxis]
        noise = rng.normal(0, 0.1, (batch, 3, height, width))
        yield {name: (0.8 - 1.6 * (strokes & lines) + noise).astype(np.float32)}


def sentences() -> Iterator[Feeds]:
    for shape in ((1, 9), (3, 40), (2, 128)):
        mask = np.arange(shape[1]) < rng.integers(shape[1] // 2, shape[1] + 1, (shape[0], 1))
        yield {
            "input_ids": rng.integers(1000, 30000, shape),
            "attention_mask": mask.astype(np.int64),
            "token_type_ids": np.zeros(shape, np.int64),
        }


def phonemes() -> Iterator[Feeds]:
    for length in (15, 41):
        ids = np.where(np.arange(length) % 2, 0, rng.integers(14, 60, length))
        # The scales are noise, speed and the durations' noise.
        scales = np.array([0, 1, 0], np.float32)
        yield {"input": ids[np.newaxis], "input_lengths": np.array([length]), "scales": scales}


def speech() -> Iterator[Feeds]:
    """Chunks of a voiced sound, each with the samples of context that Silero's model expects."""
    for rate, batch, samples in ((16000, 1, 576), (8000, 2, 288), (16000, 3, 576)):
        for chunk in range(8):
            t = (np.arange(samples) + chunk * samples) / rate
            voice = sum(np.sin(2 * np.pi * 140 * k * t * (1 + t)) / k for k in range(1, 12))
            audio = 0.2 * voice + rng.normal(0, 0.01, (batch, samples))
            feeds = {"input": audio.astype(np.float32), "sr": np.array(rate)}
            yield feeds if chunk else feeds | {"state": np.zeros((2, batch, 128), np.float32)}


INPUTS: dict[str, Callable[[], Iterator[Feeds]]] = {
    "ppocr_det": lambda: pictures("x", (1, 160, 224), (2, 96, 64), (1, 320, 480)),
    "ppocr_rec": lambda: pictures("x", (1, 48, 320), (3, 48, 97), (1, 48, 700)),
    "ppocr_cls": lambda: pictures("x", (1, 48, 192), (4, 48, 100)),
    "minilm": sentences,
    "piper": phonemes,
    "silero_vad": speech,
    "resnet50": lambda: pictures("pixel_values", (1, 224, 224), (2, 224, 224)),
    "vit": lambda: pictures("pixel_values", (1, 224, 224), (2, 224, 224)),
    "detr": lambda: pictures("pixel_values", (1, 224, 288), (2, 130, 97)),
}


def feeds_for(model: Path, session: onnxruntime.InferenceSession) -> Iterator[Feeds]:
    shapes = {arg.name: arg.shape for arg in session.get_inputs()}
    if all(isinstance(size, int) for shape in shapes.values() for size in shape):
        return ({n: rng.standard_normal(s, np.float32) for n, s in shapes.items()} for _ in "12")
    if model.stem not in INPUTS:
        raise SystemExit(f"{model} has no fixed input shape, and is not one of {list(INPUTS)}")
    return INPUTS[model.stem]()


def share_of_tolerance(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return np.inf
    allowed = RTOL * np.abs(expected) + ATOL_OF_LARGEST * np.abs(expected).max()
    return float(np.nan_to_num(np.abs(actual - expected) / allowed, nan=np.inf).max())


def check(model: Path, options: dict[str, Any]) -> tuple[int, float]:
    """The number of runs, and the largest error as a share of the tolerance."""
    reference = onnxruntime.InferenceSession(model)
    sessions = [oarlock.InferenceSession(model, **options), reference]
    names = [arg.name for arg in reference.get_outputs()]
    states: list[Feeds] = [{}, {}]
    errors = []
    for feeds in feeds_for(model, reference):
        results = [s.run(names, state | feeds) for s, state in zip(sessions, states, strict=True)]
        errors.append(max(map(share_of_tolerance, *results)))
        states = [
            {CARRIED[name]: x for name, x in zip(names, result, strict=True) if name in CARRIED}
            for result in results
        ]
    return len(errors), max(errors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="ONNX files, or folders of them")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--valid_targets", nargs="+", default=[])
    parser.add_argument("--isa", default="")
    options = vars(parser.parse_args())
    onnxruntime.set_default_logger_severity(3)
    failures = 0
    for path in options.pop("models"):
        for model in sorted(path.glob("*.onnx")) if path.is_dir() else [path]:
            try:
                runs, error = check(model, options)
                passed, detail = error <= 1, f"{runs} runs, {error:.3f} of the tolerance"
            except oarlock.Error as refusal:
                passed, detail = False, str(refusal)
            print(f"{'ok  ' if passed else 'FAIL'} {model.stem}: {detail}", flush=True)
            failures += not passed
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
