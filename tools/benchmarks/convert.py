"""Converts ONNX models for the rivals that have a format of their own, and keeps the results.

compare.py converts on demand; running this first takes that work out of its way.
"""

import argparse
import importlib.util
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np


class ConversionError(Exception):
    pass


def _call(command: list[str], folder: Path) -> None:
    """Runs a converter in `folder`. Whether it worked shows in the files that it leaves."""
    program = shutil.which(command[0])
    if program is None:
        raise ConversionError(f"{command[0]} is not installed")
    with (folder / "log.txt").open("wb") as log:
        subprocess.run([program, *command[1:]], cwd=folder, stdout=log, stderr=log, check=False)


def _package_folder(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        raise ConversionError(f"{name} is not installed")
    return Path(spec.origin).parent


def _to_ncnn(folder: Path) -> None:
    # The pnnx command imports PyTorch; the program inside its package needs nothing.
    program = _package_folder("pnnx") / "pnnx"
    _call([str(program), "model.onnx", "fp16=0"], folder)


def _to_mnn(folder: Path) -> None:
    # The mnnconvert command would also send a usage report; this is the converter that it wraps.
    _package_folder("MNN")
    script = "import sys, _tools; _tools.mnnconvert(sys.argv)"
    flags = ["-f", "ONNX", "--modelFile", "model.onnx", "--MNNModel", "model.mnn"]
    _call([sys.executable, "-c", script, *flags], folder)


def _to_litert(folder: Path) -> None:
    # onnx2tf downloads sample pictures unless it finds this file.
    samples = np.random.default_rng(0).random((20, 128, 128, 3), np.float32)
    np.save(folder / "calibration_image_sample_data_20x128x128x3_float32.npy", samples)
    # Strict mode checks each node, which takes time; the benchmark checks the output anyway.
    flags = ["--non_verbose", "--disable_strict_mode"]
    _call(["onnx2tf", "-i", "model.onnx", "-o", ".", *flags], folder)


# For each engine: its converter, and the files to keep. The engine is given the first.
CONVERTERS: dict[str, tuple[Callable[[Path], None], list[str]]] = {
    "ncnn": (_to_ncnn, ["model.ncnn.param", "model.ncnn.bin"]),
    "mnn": (_to_mnn, ["model.mnn"]),
    "xnnpack": (_to_litert, ["model_float32.tflite"]),
}


def converted(model: Path, engine: str) -> Path:
    """The file that `engine` loads for `model`. Failures are remembered as well."""
    if engine not in CONVERTERS:
        return model
    convert, files = CONVERTERS[engine]
    cache = model.parent / "converted" / model.stem / engine
    log = cache / "log.txt"
    if not log.exists() or log.stat().st_mtime < model.stat().st_mtime:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            shutil.copyfile(model, folder / "model.onnx")
            convert(folder)
            shutil.rmtree(cache, ignore_errors=True)
            cache.mkdir(parents=True)
            for name in [*files, log.name]:
                if (folder / name).exists():
                    shutil.copyfile(folder / name, cache / name)
    if not all((cache / name).exists() for name in files):
        raise ConversionError(f"does not convert; see {log}")
    return cache / files[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="ONNX files")
    parser.add_argument("--engines", nargs="+", choices=list(CONVERTERS), default=list(CONVERTERS))
    args = parser.parse_args()
    for model in args.models:
        for engine in args.engines:
            try:
                print(converted(model, engine), flush=True)
            except ConversionError as error:
                print(f"{model.stem}, {engine}: {error}", flush=True)


if __name__ == "__main__":
    main()
