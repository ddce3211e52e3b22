"""Runs each of programs.py's programs on ONNX Runtime and on Oarlock, and compares the results.

tools/dependents.sh installs the packages and starts this.
"""

import argparse
import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from programs import PROGRAMS, UNSTABLE

HERE = Path(__file__).resolve().parent
RTOL, ATOL_OF_LARGEST = 1e-3, 2e-4

SETTINGS = {
    "ANONYMIZED_TELEMETRY": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "YOLO_OFFLINE": "1",
    # It would install ONNX Runtime if it did not find one.
    "YOLO_AUTOINSTALL": "0",
    # rembg's import would spend a minute compiling a step that is off by default.
    "NUMBA_DISABLE_JIT": "1",
}


def share_of_tolerance(actual: Any, expected: Any) -> float:
    """Real numbers and the levels of a picture may be rounded otherwise. All else must be equal."""
    if not isinstance(expected, np.ndarray):
        return 0.0 if actual == expected else np.inf
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return np.inf
    error = np.abs(actual.astype(np.float64) - expected)
    if expected.dtype == np.uint8:
        return float(error.max())
    if expected.dtype.kind != "f":
        return np.inf if error.any() else 0.0
    allowed = RTOL * np.abs(expected) + ATOL_OF_LARGEST * np.abs(expected).max()
    return float(np.nan_to_num(error / allowed, nan=np.inf, posinf=np.inf).max())


def run(script: str, arguments: list[str], engine: Path, folder: Path) -> None:
    """Runs a script in a process that can import only this engine."""
    environment = (
        os.environ | SETTINGS | {"PYTHONPATH": str(engine), "YOLO_CONFIG_DIR": str(folder)}
    )
    command = [sys.executable, str(HERE / script), *arguments]
    subprocess.run(command, env=environment, cwd=folder, check=True, capture_output=True, text=True)


def compare(package: str, engines: dict[str, Path], folder: Path) -> tuple[bool, str]:
    """Whether the results agree, and each one's error as a share of its tolerance."""
    run("inputs.py", [package], engines["onnxruntime"], folder)
    results = []
    for name, engine in engines.items():
        saved = folder / f"{package}.{name}.pickle"
        run("programs.py", [package, name, str(saved)], engine, folder)
        results.append(pickle.loads(saved.read_bytes()))
    expected, actual = results
    if empty := [name for name, value in expected.items() if np.size(value) == 0]:
        raise SystemExit(f"{package} gives nothing to compare for {empty}")
    agree, details = True, []
    for name, value in expected.items():
        share = share_of_tolerance(actual[name], value)
        if not name.startswith(UNSTABLE) or share == np.inf:
            agree &= share <= 1
            details.append(f"{name} {share:.2f}")
        else:
            distance = np.linalg.norm(actual[name] - value) / np.linalg.norm(value)
            details.append(f"{name.removeprefix(UNSTABLE)} is {distance:.2%} away (not judged)")
    return agree, ", ".join(details)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds ONNX Runtime, in onnxruntime/")
    parser.add_argument("oarlock", type=Path, help="holds the package oarlock")
    parser.add_argument("packages", nargs="*", help=", ".join(PROGRAMS))
    options = parser.parse_args()
    if unknown := set(options.packages) - set(PROGRAMS):
        parser.error(f"there is no program for {sorted(unknown)}; choose from {list(PROGRAMS)}")
    folder = options.folder.resolve()
    engines = {"onnxruntime": folder / "onnxruntime", "oarlock": options.oarlock.resolve()}
    (folder / "work").mkdir(exist_ok=True)

    packages, failures = options.packages or list(PROGRAMS), 0
    for package in packages:
        try:
            passed, detail = compare(package, engines, folder / "work")
        except subprocess.CalledProcessError as error:
            passed, detail = False, f"{' '.join(error.cmd[1:])}\n{error.stderr[-2000:]}"
        print(f"{'ok  ' if passed else 'FAIL'} {package}: {detail}", flush=True)
        failures += not passed
    print(f"{len(packages) - failures} passed, {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
