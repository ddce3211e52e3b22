"""Reads the text in a picture with PP-OCR: finds the lines, turns them upright, and spells them.

Needs oarlock, onnx, pillow, scipy and huggingface_hub.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import oarlock
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage

Box = NDArray[np.float64]  # Four corners: top left, bottom left, bottom right, top right.

HUB = "SWHL/RapidOCR"
HUB_FILES = {
    "det": "PP-OCRv4/ch_PP-OCRv4_det_infer.onnx",
    "cls": "PP-OCRv1/ch_ppocr_mobile_v2.0_cls_infer.onnx",
    "rec": "PP-OCRv4/ch_PP-OCRv4_rec_infer.onnx",
}
SHORT_SIDE, LONGEST_SIDE = 736, 2000  # Of the detector's input.
LINE_HEIGHT = 48
CLASSIFIER_WIDTH = 192


def find_model(folder: Path | None, part: str) -> Path:
    if folder is None:
        return Path(hf_hub_download(HUB, HUB_FILES[part]))
    files = [file for file in folder.glob("*.onnx") if part in re.split(r"[_.-]", file.stem)]
    if len(files) != 1:
        raise SystemExit(
            f'{folder} needs one ONNX file with "{part}" in its name, not {len(files)}'
        )
    return files[0]


def read_alphabet(recogniser: Path, characters: Path | None) -> list[str]:
    """The recogniser's classes: a blank, the characters, and a space."""
    if characters:
        text = characters.read_text(encoding="utf-8-sig")
    else:
        metadata = {entry.key: entry.value for entry in onnx.load(recogniser).metadata_props}
        if "character" not in metadata:
            raise SystemExit(f"{recogniser} does not list its characters; give --characters")
        text = metadata["character"]
    return ["", *text.splitlines(), " "]


def run(
    session: oarlock.InferenceSession, image: Image.Image, width: int = 0
) -> NDArray[np.float32]:
    """All three models take BGR from -1 to 1. The picture is padded on the right to `width`."""
    pixels = np.asarray(image, np.float32)[..., ::-1].transpose(2, 0, 1) / 127.5 - 1
    pixels = np.pad(pixels, [(0, 0), (0, 0), (0, max(width - image.width, 0))])
    return session.run(None, {session.get_inputs()[0].name: pixels[np.newaxis]})[0][0]


def enclose(points: NDArray[np.float64]) -> Box:
    """A rectangle along the points' long axis, grown by the margin that the detector leaves out."""
    centre = points.mean(axis=0)
    spreads, axes = np.linalg.eigh(np.cov(points.T))
    along = axes[:, 1] if spreads[1] > 4 * spreads[0] else np.array([1.0, 0.0])
    along = along if along.sum() >= 0 else -along
    frame = np.array([along, [-along[1], along[0]]])
    local = (points - centre) @ frame.T
    size = np.ptp(local, axis=0) + 1
    margin = 1.6 * size.prod() / (2 * size.sum())
    (left, top), (right, bottom) = local.min(axis=0) - margin, local.max(axis=0) + margin
    return np.array([[left, top], [left, bottom], [right, bottom], [right, top]]) @ frame + centre


def detect(detector: oarlock.InferenceSession, image: Image.Image) -> Iterator[Box]:
    zoom = min(max(SHORT_SIDE / min(image.size), 1), LONGEST_SIDE / max(image.size))
    width, height = (max(round(side * zoom / 32), 1) * 32 for side in image.size)
    (likelihood,) = run(detector, image.resize((width, height), Image.Resampling.BILINEAR))
    regions, _ = ndimage.label(ndimage.maximum_filter(likelihood > 0.3, 2))
    for rows, columns in ndimage.value_indices(regions, ignore_value=0).values():
        if len(rows) >= 16 and likelihood[rows, columns].mean() > 0.5:
            box = enclose(np.column_stack([columns, rows]) + 0.5)
            yield box * image.size / (width, height)


def in_reading_order(boxes: list[Box]) -> Iterator[list[Box]]:
    """Rows from the top down, each from left to right."""
    rest = sorted(boxes, key=lambda box: box[:, 1].mean())
    while rest:
        limit = rest[0][:, 1].mean() + np.linalg.norm(rest[0][1] - rest[0][0]) / 2
        count = sum(box[:, 1].mean() <= limit for box in rest)
        yield sorted(rest[:count], key=lambda box: box[:, 0].min())
        rest = rest[count:]


def cut_out(classifier: oarlock.InferenceSession, image: Image.Image, box: Box) -> Image.Image:
    width, height = (max(round(np.linalg.norm(box[i] - box[0])), 1) for i in (3, 1))
    corners = box.ravel().tolist()
    line = image.transform((width, height), Image.Transform.QUAD, corners, Image.Resampling.BICUBIC)
    line = line.resize((max(width * LINE_HEIGHT // height, 1), LINE_HEIGHT))
    sample = line.crop((0, 0, min(line.width, CLASSIFIER_WIDTH), LINE_HEIGHT))
    _, upside_down = run(classifier, sample, CLASSIFIER_WIDTH)
    return line.rotate(180) if upside_down > 0.9 else line


def spell(recogniser: oarlock.InferenceSession, line: Image.Image, alphabet: list[str]) -> str:
    """Takes the likeliest class of each column, once for each run of equal ones."""
    scores = run(recogniser, line, width=320)
    if scores.shape[1] != len(alphabet):
        raise SystemExit(f"the model has {scores.shape[1] - 2} characters, not {len(alphabet) - 2}")
    classes = scores.argmax(axis=1)
    return "".join(alphabet[c] for c in classes[np.diff(classes, prepend=-1) != 0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--models", type=Path, help=f"a folder of ONNX files; by default, {HUB}")
    parser.add_argument("--characters", type=Path, help="the recogniser's characters, one a line")
    args = parser.parse_args()
    try:
        image = ImageOps.exif_transpose(Image.open(args.picture)).convert("RGBA")
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
        paths = {part: find_model(args.models, part) for part in HUB_FILES}
        detector, classifier, recogniser = map(oarlock.InferenceSession, paths.values())
        alphabet = read_alphabet(paths["rec"], args.characters)
    except (oarlock.Error, OSError, UnicodeError) as error:
        raise SystemExit(error) from error
    for row in in_reading_order(list(detect(detector, image))):
        print(*(spell(recogniser, cut_out(classifier, image, box), alphabet) for box in row))


if __name__ == "__main__":
    main()
