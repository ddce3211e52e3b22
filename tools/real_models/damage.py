"""Runs truncated and byte-changed copies of real models through `oarlock bench`.

Each run must end by itself, in a result or a message, within 10 seconds of CPU time and 4 GB of
address space. Every model is also converted to .oar, and that is damaged too. The same seed and
models give the same files.
"""

import argparse
import random
import resource
import shutil
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import xxhash

ROOT = Path(__file__).resolve().parents[2]
CPU_SECONDS = 10
ADDRESS_SPACE = 4 * 10**9
# Catches a run that waits, and so uses no CPU.
WALL_SECONDS = 120
# magic, version, graph bytes, weight bytes, checksum
OAR_HEADER = struct.Struct("<8sIIQQ")
FORMATS = {".onnx": "ONNX", ".json": "PIR", ".oar": ".oar"}


def take_varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        value |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            return value, at
    raise ValueError("not a varint")


def protobuf_structure(data: bytes, at: int, end: int) -> Iterator[int]:
    """The positions in a message, but for those inside weights and Paddle's stack traces."""
    while at < end:
        start = at
        key, at = take_varint(data, at)
        size = {1: 8, 5: 4}.get(key & 7, 0)
        if key & 7 == 0:
            _, at = take_varint(data, at)
        elif key & 7 == 2:
            size, at = take_varint(data, at)
        elif size == 0:
            raise ValueError("not a message")
        if key < 8 or at + size > end:
            raise ValueError("not a message")
        yield from range(start, at + (size if size <= 64 else 0))
        if size > 64 and not data.startswith(b"\x0a\x0cop_callstack", at):
            try:
                yield from list(protobuf_structure(data, at, at + size))
            except (ValueError, IndexError):
                yield at
        at += size


@dataclass
class Model:
    path: Path
    flags: list[str]

    def __post_init__(self) -> None:
        self.format = FORMATS.get(self.path.suffix, "Paddle")
        self.data = self.path.read_bytes()
        if self.format == "PIR":
            self.structure = [i for i, byte in enumerate(self.data) if byte in b"-0123456789"]
        elif self.format == ".oar":
            self.structure = list(range(OAR_HEADER.size + OAR_HEADER.unpack_from(self.data)[2]))
        else:
            self.structure = list(protobuf_structure(self.data, 0, len(self.data)))


def with_checksum(data: bytearray) -> bytearray:
    """Puts a .oar file's checksum right, so that the damage reaches the reader behind it."""
    *fields, _ = OAR_HEADER.unpack_from(data)
    checksum = xxhash.xxh64_intdigest(bytes(data[OAR_HEADER.size :]), seed=fields[2])
    OAR_HEADER.pack_into(data, 0, *fields, checksum)
    return data


def damaged_program(model: Model, rng: random.Random) -> bytearray:
    data = bytearray(model.data)
    if rng.random() < 0.15:
        return data[: rng.choice([rng.choice(model.structure), rng.randrange(len(data))])]
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        anywhere = rng.random() < 0.1
        at = rng.randrange(len(data)) if anywhere else rng.choice(model.structure)
        old = data[at]
        values = [old ^ 1 << rng.randrange(8), old + 1, old - 1, 0, 0x7F, 0xFF, rng.randrange(256)]
        if model.format == "PIR" and not anywhere:
            values = list(b"-0123456789")
        data[at] = rng.choice([value % 256 for value in values if value % 256 != old])
    return with_checksum(data) if model.format == ".oar" and rng.random() < 0.9 else data


def write_damaged(model: Model, folder: Path, rng: random.Random) -> Path:
    """Fills `folder` with the model and what lies beside it, with one of the files damaged."""
    weights = model.path.with_suffix(".pdiparams")
    if model.format in ("Paddle", "PIR") and weights.exists() and rng.random() < 0.1:
        data = bytearray(weights.read_bytes())
        if rng.random() < 0.5:
            del data[rng.randrange(len(data)) :]
        else:
            data[rng.randrange(40)] ^= rng.randrange(1, 256)  # In the first tensor's header.
        (folder / weights.name).write_bytes(data)
    else:
        (folder / model.path.name).write_bytes(damaged_program(model, rng))
    if model.format in ("Paddle", "PIR"):
        for beside in model.path.parent.iterdir():
            if not (folder / beside.name).exists():
                (folder / beside.name).symlink_to(beside.resolve())
    return folder / model.path.name


def set_limits() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS + 1))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(oarlock: Path, path: Path, flags: list[str]) -> tuple[str, float]:
    """How the run ended, and its CPU time."""
    command = [str(oarlock), "bench", str(path), "--warmup=0", "--repeats=1", *flags]
    before = children_seconds()
    try:
        done = subprocess.run(
            command, capture_output=True, preexec_fn=set_limits, timeout=WALL_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        return "too slow", children_seconds() - before
    seconds = children_seconds() - before
    if done.returncode == 0:
        return "result", seconds
    if done.returncode == 1 and done.stderr:
        return "message", seconds
    return "too slow" if seconds > CPU_SECONDS - 1 else "crash", seconds


def load_models(arguments: list[str], oarlock: Path, folder: Path) -> list[Model]:
    models = []
    for index, argument in enumerate(arguments):
        path, *flags = argument.split("@")
        oar = folder / f"{index}_{Path(path).stem}.oar"
        command = [str(oarlock), "opt", path, f"--optimize_out={oar}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        models += [Model(Path(path), flags), Model(oar, flags)]
    for model in models:
        if run(oarlock, model.path, model.flags)[0] != "result":
            sys.exit(f"{model.path} does not run even as it is; does it need @--input_shape=...?")
    return models


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="FILE[@FLAG...]", help="with flags for bench")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--oarlock", type=Path, default=ROOT / "build/release/bin/oarlock")
    parser.add_argument("--keep", type=Path, default=ROOT / "build/damaged", help="for failures")
    options = parser.parse_args()

    endings: Counter[tuple[str, str]] = Counter()
    slowest = 0.0
    with tempfile.TemporaryDirectory() as temporary:
        models = load_models(options.models, options.oarlock, Path(temporary))
        formats = sorted({model.format for model in models})
        for case in range(options.count):
            rng = random.Random(f"{options.seed}/{case}")
            model = rng.choice([m for m in models if m.format == formats[case % len(formats)]])
            with tempfile.TemporaryDirectory() as folder:
                path = write_damaged(model, Path(folder), rng)
                ending, seconds = run(options.oarlock, path, model.flags)
                if ending not in ("result", "message"):
                    kept = shutil.copytree(folder, options.keep / str(case), dirs_exist_ok=True)
                    print(f"{ending}: {kept / path.name}", *model.flags, flush=True)
            endings[model.format, ending] += 1
            slowest = max(slowest, seconds)

    columns = ("result", "message", "too slow", "crash")
    print(f"{'':8}" + "".join(f"{column:>10}" for column in columns))
    for name in formats:
        print(f"{name:8}" + "".join(f"{endings[name, column]:10}" for column in columns))
    print(f"The slowest run took {slowest:.2f} s of CPU time.")
    return any(ending in columns[2:] for _, ending in endings)


if __name__ == "__main__":
    sys.exit(main())
