"""Times text encoders on a batch of sentences that is 40% full, with and without its padding.

FOLDER holds the ONNX files that export_encoders.py writes. The rivals get the padded batch, and
then the sentences sorted by length in small batches. A full batch is timed with skip_padding and
without, or against the package of an older build. Each engine has a process of its own; they take
turns, in float32, and the best time counts.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from engines import Array, openvino_request

Feed = dict[str, Array]
SENTENCES = 32
FILL = 0.4
SMALL_BATCH = 4
FULL_ROWS = 4
RIVALS = ("onnxruntime", "openvino")


def draw_lengths(longest: int) -> Array:
    """Log-normal, and spread so that they fill the batch as wanted."""
    normal = np.random.default_rng(0).normal(size=SENTENCES)
    spreads = np.linspace(0.1, 2, 1000)[:, np.newaxis]
    candidates = np.maximum(np.rint(longest * np.exp(spreads * (normal - normal.max()))), 2)
    best = np.abs(candidates.mean(axis=1) / longest - FILL).argmin()
    return np.asarray(candidates[best], np.int64)


def batch_of(lengths: Array) -> Feed:
    mask = (np.arange(lengths.max()) < lengths[:, np.newaxis]).astype(np.int64)
    ids = np.random.default_rng(1).integers(1000, 20000, mask.shape)
    return {"input_ids": ids * mask, "attention_mask": mask}


def load(engine: str, model: str, threads: int) -> Callable[[Feed], Array]:
    if engine == "openvino":
        request = openvino_request(Path(model), threads)
        return lambda feed: request.infer(feed, share_inputs=True, share_outputs=True)[0]
    if engine == "onnxruntime":
        import onnxruntime

        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = threads
        settings.log_severity_level = 3
        settings.add_session_config_entry("session.set_denormal_as_zero", "1")
        settings.add_session_config_entry("session.force_spinning_stop", "1")
        rival = onnxruntime.InferenceSession(model, settings)
        return lambda feed: rival.run(None, feed)[0]

    import oarlock

    extra: dict[str, Any] = {"skip_padding": True} if engine == "packed" else {}
    session = oarlock.InferenceSession(model, threads=threads, **extra)
    if extra and not session.explain_padding().startswith("padding is left out"):
        raise SystemExit(f"{model}: {session.explain_padding()}")
    return lambda feed: session.run(None, feed)[0]


def serve(engine: str, model: str, threads: int, longest: int, result: str) -> None:
    """Runs the job that each line of the standard input names, and answers with the seconds."""
    run = load(engine, model, threads)
    lengths = draw_lengths(longest)
    jobs = {
        "batch": [batch_of(lengths)],
        "sorted": [batch_of(part) for part in np.sort(lengths).reshape(-1, SMALL_BATCH)],
        "full": [batch_of(np.full(FULL_ROWS, longest))],
    }
    run(batch_of(np.array([4, 2])))  # Packs the weights.
    print(0, flush=True)
    for line in sys.stdin:
        job = line.strip()
        start = time.perf_counter()
        outputs = [run(feed) for feed in jobs[job]]
        seconds = time.perf_counter() - start
        if job == "batch":
            np.save(result, outputs[0][jobs[job][0]["attention_mask"] == 1])
        print(seconds, flush=True)


class Engine:
    def __init__(self, name: str, model: Path, args: argparse.Namespace, folder: str) -> None:
        self.result = f"{folder}/{name}.npy"
        self.may_fail = name == "openvino"
        self.alive = True
        self.best: dict[str, float] = {}
        python = args.openvino_python if name == "openvino" else sys.executable
        job = json.dumps([name, str(model), args.threads, args.length, self.result])
        self.process = subprocess.Popen(
            [python, __file__, "--serve", job],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | ({"PYTHONPATH": args.before} if name == "before" else {}),
        )

    def answer(self) -> float:
        """Infinity from a rival that cannot run the model."""
        assert self.process.stdout is not None
        line = self.process.stdout.readline()
        if not line and not self.may_fail:
            raise SystemExit("an engine has failed")
        self.alive = bool(line)
        return float(line or "inf")

    def time(self, job: str) -> None:
        if self.alive:
            print(job, file=self.process.stdin, flush=True)
        self.best[job] = min(self.answer(), self.best.get(job, np.inf))

    def milliseconds(self) -> str:
        return f"{1000 * self.best['batch']:.0f}" if self.alive else "fails"


def measure(model: Path, args: argparse.Namespace, folder: str) -> list[str]:
    names = ["packed", "padded", *RIVALS, *(["before"] if args.before else [])]
    engines = {name: Engine(name, model, args, folder) for name in names}
    for engine in engines.values():
        engine.answer()
    packed, padded = engines["packed"], engines["padded"]
    before = engines.get("before", padded)
    rivals = [engines[name] for name in RIVALS]
    deadline = time.monotonic() + args.seconds
    rounds = 0
    while rounds < args.rounds or time.monotonic() < deadline:
        rounds += 1
        for engine in (packed, padded, *rivals):
            engine.time("batch")
        for engine in rivals:
            engine.time("sorted")
        for engine in (packed, before) * 3:
            engine.time("full")
    for engine in engines.values():
        engine.process.communicate()

    ours = packed.best["batch"]
    error = np.abs(np.load(packed.result) - np.load(rivals[0].result)).max()
    return [
        model.stem,
        *(engine.milliseconds() for engine in (packed, padded, *rivals)),
        f"{padded.best['batch'] / ours:.2f}",
        *(f"{min(e.best[job] for e in rivals) / ours:.2f}" for job in ("batch", "sorted")),
        f"{packed.best['full'] / before.best['full'] - 1:+.1%}",
        f"{error:.0e}",
    ]


def main() -> None:
    if sys.argv[1:2] == ["--serve"]:
        serve(*json.loads(sys.argv[2]))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="*", help="a pattern for the files' names")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--length", type=int, default=128, help="of the longest sentence")
    parser.add_argument("--seconds", type=float, default=8, help="of rounds for each model")
    parser.add_argument("--rounds", type=int, default=1, help="the least for each model")
    parser.add_argument("--openvino_python", default=sys.executable)
    parser.add_argument("--before", help="the folder that holds an older build's package")
    args = parser.parse_args()
    fill = draw_lengths(args.length).mean() / args.length
    print(f"{SENTENCES} sentences of up to {args.length} tokens, {fill:.0%} full; times in ms\n")
    columns = ["Model", "Packed", "Padded", "ONNX Runtime", "OpenVINO", "Over padded"]
    columns += ["Over best rival", "Over it, sorted", "Time on a full batch", "Largest error"]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    with tempfile.TemporaryDirectory() as folder:
        for model in sorted(args.folder.glob(f"{args.only}.onnx")):
            print("|", " | ".join(measure(model, args, folder)), "|", flush=True)


if __name__ == "__main__":
    main()
