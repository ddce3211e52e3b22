"""Races Oarlock, llama.cpp and onnxruntime-genai at reading a prompt and at decoding.

Each engine reads the same random prompt and then picks tokens greedily, in a process of its own.
They take turns, and only one works at a time. generation_models.py makes the files.
"""

import argparse
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

# Yields the tokens that follow a prompt.
Generate = Callable[[list[int]], Iterator[int]]
# Tokens a second: of the prompt, up to the first new token, and then of decoding.
Speeds = tuple[float, float]

# llama.cpp's default. It reads a longer prompt in several calls.
LLAMA_BATCH = 2048
# The threads of the engine before may still be spinning.
PAUSE_SECONDS = 0.25


@dataclass(frozen=True)
class Setting:
    folder: Path
    gguf: Path
    threads: int
    prompt_tokens: int
    new_tokens: int

    @property
    def context(self) -> int:
        return self.prompt_tokens + self.new_tokens + 1


def load_oarlock(setting: Setting) -> Generate:
    import oarlock

    generator = oarlock.Generator(setting.folder, threads=setting.threads)
    return lambda prompt: generator.generate(prompt, setting.new_tokens + 1, stop_tokens=[])


def load_llama(flash_attention: bool, setting: Setting) -> Generate:
    import llama_cpp

    llama = llama_cpp.Llama(
        str(setting.gguf),
        n_ctx=setting.context,
        n_batch=LLAMA_BATCH,
        n_threads=setting.threads,
        n_threads_batch=setting.threads,
        flash_attn=flash_attention,
        verbose=False,
    )

    # Through the C interface, since the class copies logits and samples in Python.
    def generate(prompt: list[int]) -> Iterator[int]:
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(llama.ctx), False)
        while True:
            for first in range(0, len(prompt), LLAMA_BATCH):
                part = prompt[first : first + LLAMA_BATCH]
                tokens = (llama_cpp.llama_token * len(part))(*part)
                if llama_cpp.llama_decode(
                    llama.ctx, llama_cpp.llama_batch_get_one(tokens, len(part))
                ):
                    raise RuntimeError("llama_decode failed")
            logits = llama_cpp.llama_get_logits_ith(llama.ctx, -1)
            prompt = [int(np.ctypeslib.as_array(logits, (llama.n_vocab(),)).argmax())]
            yield prompt[0]

    return generate


def load_genai(setting: Setting) -> Generate:
    import json

    import onnxruntime_genai as genai

    config = genai.Config(str(setting.folder))
    options = {"session_options": {"intra_op_num_threads": setting.threads}}
    config.overlay(json.dumps({"model": {"decoder": options}}))
    model = genai.Model(config)
    params = genai.GeneratorParams(model)
    params.set_search_options(min_length=setting.context, max_length=setting.context)
    generator = genai.Generator(model, params)

    def generate(prompt: list[int]) -> Iterator[int]:
        generator.rewind_to(0)
        generator.append_tokens(np.array(prompt, np.int32))
        while True:
            generator.generate_next_token()
            yield int(generator.get_next_tokens()[0])

    return generate


ENGINES: dict[str, Callable[[Setting], Generate]] = {
    "Oarlock": load_oarlock,
    "llama.cpp": partial(load_llama, False),
    "llama.cpp, flash attention": partial(load_llama, True),
    "onnxruntime-genai": load_genai,
}


def measure(generate: Generate, prompt: list[int], new_tokens: int) -> Speeds:
    start = time.perf_counter()
    tokens = generate(prompt)
    next(tokens)
    first = time.perf_counter()
    count = len(list(islice(tokens, new_tokens)))
    return len(prompt) / (first - start), count / (time.perf_counter() - first)


def serve(engine: str, setting: Setting, pipe: Connection) -> None:
    generate = ENGINES[engine](setting)
    prompt = np.random.default_rng(0).integers(100, 30000, setting.prompt_tokens).tolist()
    measure(generate, prompt[:16], 2)
    pipe.send(None)
    while pipe.recv():
        pipe.send(measure(generate, prompt, setting.new_tokens))


class Engine:
    def __init__(self, name: str, setting: Setting) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(name, setting, theirs), daemon=True)
        self.process.start()
        theirs.close()
        self.pipe.recv()

    def run(self) -> Speeds:
        time.sleep(PAUSE_SECONDS)
        self.pipe.send(True)
        speeds: Speeds = self.pipe.recv()
        return speeds

    def close(self) -> None:
        self.process.terminate()
        self.process.join()


def race(setting: Setting, names: list[str], seconds: float) -> dict[str, list[Speeds]]:
    """Goes round until `seconds` have passed, and at least once."""
    with ExitStack() as stack:
        engines = {name: stack.enter_context(closing(Engine(name, setting))) for name in names}
        runs: dict[str, list[Speeds]] = {name: [] for name in names}
        deadline = time.monotonic() + seconds
        while not runs[names[0]] or time.monotonic() < deadline:
            for name, engine in engines.items():
                runs[name].append(engine.run())
        return runs


def report(setting: Setting, runs: dict[str, list[Speeds]]) -> None:
    medians = {
        name: [statistics.median(x) for x in zip(*r, strict=True)] for name, r in runs.items()
    }
    rounds = len(next(iter(runs.values())))
    print(f"prompt of {setting.prompt_tokens}, threads {setting.threads}, rounds {rounds}")
    for name, (prompt, decoding) in medians.items():
        print(f"  {name:28}{prompt:8.1f}{decoding:8.1f} tokens a second: prompt, decoding")
    ours = medians.pop("Oarlock", None)
    if ours and medians:
        prompt, decoding = (ours[i] / max(rival[i] for rival in medians.values()) for i in (0, 1))
        print(f"  {'Oarlock over the best rival':28}{prompt:8.2f}{decoding:8.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what the model builder wrote")
    parser.add_argument("gguf", type=Path, help="the same model for llama.cpp")
    parser.add_argument("--prompt_tokens", type=int, nargs="+", default=[128, 2048])
    parser.add_argument("--new_tokens", type=int, default=64)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=25, help="for each setting")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    args = parser.parse_args()
    for prompt_tokens in args.prompt_tokens:
        for threads in args.threads:
            setting = Setting(args.folder, args.gguf, threads, prompt_tokens, args.new_tokens)
            report(setting, race(setting, args.engines, args.seconds))


if __name__ == "__main__":
    main()
