"""Quantises ResNet-18 and all-MiniLM-L6-v2 with `oarlock opt`, and compares them with float.

Needs pillow, scikit-image for its photographs, tokenizers 1 and huggingface_hub. The photographs
and the sentences that calibrate are not those that judge.
"""

import argparse
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import oarlock
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image, ImageOps
from tokenizers import Tokenizer

Feeds = dict[str, NDArray[Any]]

CALIBRATING = [
    "astronaut.png",
    "brick.png",
    "ihc.png",
    "motorcycle_right.png",
    "grass.png",
    "retina.jpg",
]
JUDGING = ["chelsea.png", "coffee.png", "rocket.jpg", "camera.png", "coins.png"]
SAMPLES = 48
MINILM = "Xenova/all-MiniLM-L6-v2"
LICENCE = Path(__file__).parents[2] / "LICENSE"


def crops(names: list[str], count: int, rng: np.random.Generator) -> Iterator[Feeds]:
    photographs = [
        ImageOps.exif_transpose(Image.open(str(files("skimage") / "data" / name))).convert("RGB")
        for name in names
    ]
    for index in range(count):
        photograph = photographs[index % len(photographs)]
        side = int(min(photograph.size) * rng.uniform(0.6, 1))
        x, y = (int(rng.integers(size - side + 1)) for size in photograph.size)
        pixels = np.asarray(photograph.resize((224, 224), box=(x, y, x + side, y + side))) / 255
        image = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        yield {"image": image.transpose(2, 0, 1)[np.newaxis].astype(np.float32)}


def sentences(text: str) -> list[Feeds]:
    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json")).compile()
    found = re.findall(r"[A-Z][A-Za-z ,]{30,300}[.;:]", " ".join(text.split()))
    encoded = (tokenizer.encode(line, padding=None) for line in found[:SAMPLES])
    return [
        {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        for ids in (np.array([encoding.ids], np.int64) for encoding in encoded)
    ]


def float_and_int8(
    command: str, model: Path, samples: Iterable[Feeds], inputs: list[Feeds]
) -> tuple[list[NDArray[Any]], ...]:
    """Each model's first output for each of the inputs."""
    with tempfile.TemporaryDirectory() as name:
        folder, small = Path(name, "samples"), Path(name, "int8.oar")
        for index, feeds in enumerate(samples):
            (folder / str(index)).mkdir(parents=True)
            for key, values in feeds.items():
                np.save(folder / str(index) / f"{key}.npy", values)
        flags = ["--quantize", f"--calibration={folder}", f"--optimize_out={small}"]
        subprocess.run([command, "opt", model, *flags], check=True, stdout=subprocess.DEVNULL)
        print(f"{model.name}: {small.stat().st_size / model.stat().st_size:.1%} of the size")
        sessions = [oarlock.InferenceSession(path) for path in (model, small)]
        return tuple([s.run(None, feeds)[0][0] for feeds in inputs] for s in sessions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("resnet18", type=Path, help="the file of examples/resnet18/export.py")
    parser.add_argument("--oarlock", default="oarlock", help="the command")
    parser.add_argument("--seed", type=int, default=0, help="of the crops")
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    samples, inputs = list(crops(CALIBRATING, SAMPLES, rng)), list(crops(JUDGING, 200, rng))
    exact, rounded = map(np.array, float_and_int8(args.oarlock, args.resnet18, samples, inputs))
    agreement = np.mean(exact.argmax(axis=1) == rounded.argmax(axis=1))
    print(f"  the same top class for {agreement:.1%} of {len(inputs)} crops")
    print(f"  logits off by {np.sqrt(np.mean((exact - rounded) ** 2)):.3f}, root mean square")

    minilm = Path(hf_hub_download(MINILM, "onnx/model.onnx"))
    samples, inputs = sentences(topics["execmodel"]), sentences(LICENCE.read_text("utf-8"))
    outputs = float_and_int8(args.oarlock, minilm, samples, inputs)
    a, b = (np.array([tokens.mean(axis=0) for tokens in output]) for output in outputs)
    cosines = (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    print(
        f"  cosine at least {cosines.min():.4f}, mean {cosines.mean():.4f}, of {len(a)} sentences"
    )


if __name__ == "__main__":
    main()
