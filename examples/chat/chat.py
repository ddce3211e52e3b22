"""Chats with a language model from Hugging Face, in 4 bits.

Needs oarlock, transformers 5, and for the first run torch, onnx-ir and onnxruntime-genai.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import oarlock
from huggingface_hub import cached_assets_path, snapshot_download
from transformers import AutoTokenizer, TextStreamer


def exported(model: str) -> Path:
    """The folder of the model's ONNX export, which is made on first use."""
    if Path(model).is_dir():
        return Path(model)
    folder = Path(cached_assets_path("oarlock", model, "chat")) / "int4"
    if not folder.exists():
        print(f"Exporting {model} to {folder}", file=sys.stderr)
        source = snapshot_download(model, allow_patterns=["*.json", "*.safetensors", "*.jinja"])
        with tempfile.TemporaryDirectory(dir=folder.parent) as work:
            builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
            options = ["-i", source, "-o", f"{work}/out", "-c", work, "-p", "int4", "-e", "cpu"]
            subprocess.run(builder + options, check=True, stdout=subprocess.DEVNULL)
            Path(work, "out").rename(folder)
    return folder


def typed_lines() -> Iterator[str]:
    while True:
        try:
            yield input("> ")
        except EOFError:
            return


def chat(args: argparse.Namespace) -> None:
    folder = exported(args.model)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    generator = oarlock.Generator(folder)
    messages = []
    for question in args.questions or typed_lines():
        messages.append({"role": "user", "content": question})
        text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        prompt = tokenizer.encode(text, add_special_tokens=False)
        # Unless the template has rewritten the earlier turns, only the new one need be read.
        known = generator.tokens
        resume = prompt[: len(known)] == known
        streamer = TextStreamer(tokenizer, skip_special_tokens=True)
        answer = []
        for token in generator.generate(
            prompt[len(known) :] if resume else prompt,
            args.max_new_tokens,
            temperature=args.temperature,
            top_p=0.9,
            resume=resume,
        ):
            answer.append(token)
            streamer.put(np.array([token]))
        streamer.end()
        content = tokenizer.decode(answer, skip_special_tokens=True)
        messages.append({"role": "assistant", "content": content})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", nargs="*", help="by default, they are typed in")
    parser.add_argument(
        "--model",
        default="HuggingFaceTB/SmolLM2-135M-Instruct",
        help="a Hugging Face repository, or a folder with an ONNX export and its tokeniser",
    )
    parser.add_argument("--max_new_tokens", type=int, default=256)
    parser.add_argument("--temperature", type=float, default=0)
    try:
        chat(parser.parse_args())
    except (oarlock.Error, OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(error) from error


if __name__ == "__main__":
    main()
