"""Puts the models and sounds that a package's program reads into the current folder.

Usage: inputs.py PACKAGE. Models come from Hugging Face, or are made here with seeded weights.
"""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import programs
from huggingface_hub import hf_hub_download, snapshot_download


def link(repository: str, file: str, path: Path) -> None:
    path.symlink_to(Path(hf_hub_download(repository, file)).resolve())


def minilm(out: Path) -> None:
    link("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", out / "model.onnx")
    for name in ("config", "special_tokens_map", "tokenizer", "tokenizer_config"):
        link("Xenova/all-MiniLM-L6-v2", f"{name}.json", out / f"{name}.json")
    link("Xenova/all-MiniLM-L6-v2", "vocab.txt", out / "vocab.txt")


def fused(out: Path) -> None:
    """MiniLM as fastembed's default model is published: fused by ONNX Runtime, and in float16."""
    from onnxruntime.transformers.optimizer import optimize_model

    minilm(out)
    model = optimize_model(str(out / "model.onnx"), "bert", 12, 384, opt_level=0)
    model.convert_float_to_float16(keep_io_types=True)
    model.save_model_to_file(str(out / "model_optimized.onnx"))


def chromadb(out: Path) -> None:
    """A home folder in which its model seems to have been downloaded."""
    cache = out / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
    cache.mkdir(parents=True)
    minilm(cache)


def piper(out: Path) -> None:
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium"
    for suffix in (".onnx", ".onnx.json"):
        link("rhasspy/piper-voices", voice + suffix, out / f"voice{suffix}")


def speech(out: Path) -> None:
    """Piper's voice, with pauses and a little noise."""
    from scipy.signal import resample_poly

    sentences = programs.speak(" ".join(programs.SENTENCES[:2]))
    audio = resample_poly(np.concatenate([np.pad(s, 11025) for s in sentences]), 16000, 22050)
    noise = np.random.default_rng(0).normal(0, 0.003, len(audio))
    np.save(out / "16000.npy", (0.5 * audio + noise).astype(np.float32))


def kokoro(out: Path) -> None:
    """The model, and a copy that has ONNX Runtime's result for our sentence in place of its STFT.

    The model goes on from that result's phases. Where the true value is 0, they are those of the
    rounding errors, which no two engines share.
    """
    import onnx

    link("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx", out / "model.onnx")
    model, copy = onnx.load(out / "model.onnx"), out / "fixed_stft.onnx"
    (stft,) = (node for node in model.graph.node if node.op_type == "STFT")
    model.graph.output.add(name=stft.output[0])
    onnx.save(model, copy)
    outputs: list[Any] = []

    def record(session: Any) -> None:
        run = session.run

        def recording_run(*arguments: Any) -> list[Any]:
            outputs[:] = run(*arguments)
            return outputs

        session.run = recording_run

    programs.kokoro_says(str(copy), record)
    model.graph.output.pop()
    model.graph.initializer.append(onnx.numpy_helper.from_array(outputs[-1], stft.output[0]))
    model.graph.node.remove(stft)
    onnx.save(model, copy)


def distilgpt2(out: Path) -> None:
    for name in ("config.json", "model.safetensors", "tokenizer.json", "vocab.json", "merges.txt"):
        link("distilbert/distilgpt2", name, out / name)


def t5(out: Path) -> None:
    from optimum.exporters.onnx import main_export

    source = snapshot_download("google-t5/t5-small", allow_patterns=["*.json", "*.safetensors"])
    main_export(source, out, "text2text-generation-with-past", do_validation=False)


def rembg(out: Path) -> None:
    import substitutes

    substitutes.export_u2netp(out / "u2netp.onnx")


def faces(out: Path) -> None:
    import substitutes

    substitutes.export_scrfd(out / "detector.onnx")
    substitutes.export_mobile_face_net(out / "recogniser.onnx")


def yolo(out: Path) -> None:
    import substitutes

    substitutes.export_yolo("yolo11n", out, dynamic=True)
    substitutes.export_yolo("yolo26n", out, dynamic=False)


# Each fills the folder of its name. The other packages bring their own models.
NEEDS: dict[str, list[Callable[[Path], None]]] = {
    "chromadb": [chromadb],
    "fastembed": [minilm, fused],
    "faster-whisper": [piper, speech],
    "insightface": [faces],
    "kokoro-onnx": [kokoro],
    "magika": [minilm],
    "optimum": [minilm, distilgpt2, t5],
    "piper": [piper],
    "rembg": [rembg],
    "silero-vad": [piper, speech],
    "ultralytics": [yolo],
}


def main() -> None:
    for fill in NEEDS.get(sys.argv[1], []):
        done, partial = Path(fill.__name__), Path("partial")
        if not done.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(done)


if __name__ == "__main__":
    main()
