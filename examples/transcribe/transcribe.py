"""Writes down what is said in a sound file, with Whisper from Hugging Face.

Needs oarlock, optimum-onnx, soundfile and soxr.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import oarlock
import soundfile
import soxr
from huggingface_hub import cached_assets_path
from transformers import GenerationConfig, WhisperProcessor

MAX_TOKENS = 224  # For half a minute of speech: half of the decoder's context.


def exported(model: str) -> Path:
    """The folder of the model's ONNX export, which is made on first use."""
    if Path(model).is_dir():
        return Path(model)
    folder = Path(cached_assets_path("oarlock", model, "transcribe")) / "export"
    if not folder.exists():
        print(f"Exporting {model} to {folder}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=folder.parent) as work:
            exporter = [sys.executable, "-m", "optimum.exporters.onnx", "--model", model]
            task = ["--task", "automatic-speech-recognition-with-past"]
            subprocess.run([*exporter, *task, f"{work}/out"], check=True, stdout=subprocess.DEVNULL)
            Path(work, "out").rename(folder)
    return folder


def first_tokens(settings: GenerationConfig, language: str) -> list[int]:
    """What tells Whisper to transcribe this language, without timestamps."""
    task = []
    if settings.is_multilingual:
        if f"<|{language}|>" not in settings.lang_to_id:
            raise SystemExit(f"the model knows no language {language!r}; give a code such as en")
        task = [settings.lang_to_id[f"<|{language}|>"], settings.task_to_id["transcribe"]]
    return [settings.decoder_start_token_id, *task, settings.no_timestamps_token_id]


def transcribe(args: argparse.Namespace) -> None:
    channels, rate = soundfile.read(args.sound, dtype="float32", always_2d=True)
    folder = exported(args.model)
    processor = WhisperProcessor.from_pretrained(folder)
    settings = GenerationConfig.from_pretrained(folder)
    generator = oarlock.Generator(folder)
    extractor = processor.feature_extractor
    sound = soxr.resample(channels.mean(axis=1), rate, extractor.sampling_rate)
    for start in range(0, len(sound), extractor.n_samples):
        piece = sound[start : start + extractor.n_samples]
        features = extractor(piece, sampling_rate=extractor.sampling_rate, return_tensors="np")
        tokens = generator.generate(
            first_tokens(settings, args.language),
            MAX_TOKENS,
            inputs={"input_features": features.input_features},
            suppress_tokens=settings.suppress_tokens or (),
        )
        print(processor.decode(list(tokens), skip_special_tokens=True).strip(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sound", help="a WAV, FLAC, Ogg or MP3 file")
    parser.add_argument("--language", default="en")
    parser.add_argument(
        "--model",
        default="openai/whisper-base",
        help="a Hugging Face repository, or a folder with Optimum's ONNX export",
    )
    failures = (oarlock.Error, OSError, soundfile.SoundFileError, subprocess.CalledProcessError)
    try:
        transcribe(parser.parse_args())
    except failures as error:
        raise SystemExit(error) from error


if __name__ == "__main__":
    main()
