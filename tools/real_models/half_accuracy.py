"""Compares precision="half" with float32 on trained models and real inputs.

Needs what quantized.py does, and the folder that fetch.py fills.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import oarlock
from numpy.typing import NDArray
from quantized import CALIBRATING, JUDGING, LICENCE, Feeds, crops, sentences


def in_both_precisions(model: Path, inputs: list[Feeds]) -> list[list[NDArray[Any]]]:
    sessions = (oarlock.InferenceSession(model, precision=name) for name in ("float32", "half"))
    return [[session.run(None, feeds)[0][0] for feeds in inputs] for session in sessions]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    images = [
        feeds["image"] for feeds in crops(CALIBRATING + JUDGING, 200, np.random.default_rng(0))
    ]
    for name in ("resnet50", "vit"):
        inputs = [{"pixel_values": image} for image in images]
        exact, half = map(np.array, in_both_precisions(folder / f"{name}.onnx", inputs))
        agreement = np.mean(exact.argmax(axis=1) == half.argmax(axis=1))
        error = (abs(exact - half).max(axis=1) / abs(exact).max(axis=1)).max()
        print(f"{name}: the same top class for {agreement:.1%} of {len(images)} crops", end="; ")
        print(f"off by at most {error:.1e} of the largest logit")

    outputs = in_both_precisions(folder / "minilm.onnx", sentences(LICENCE.read_text("utf-8")))
    a, b = (np.array([tokens.mean(axis=0, dtype=float) for tokens in output]) for output in outputs)
    cosines = (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    print(f"minilm: cosine at least {cosines.min():.8f}, of {len(a)} sentences")


if __name__ == "__main__":
    main()
