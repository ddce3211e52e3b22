"""Exports the benchmark's models as ONNX: batch 1, opset 17, seeded random weights.

Writes OUT/zoo, the models that kernels are tuned on, and OUT/heldout, which they are not.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import networks
import onnx
import torch
import torchvision
from torch import nn

Shape = tuple[int, ...]
Recipe = tuple[Callable[[], nn.Module], Shape]


def classifier(name: str, **options: float) -> Recipe:
    return partial(torchvision.models.get_model, name, **options), (1, 3, 224, 224)


SUITES: dict[str, dict[str, Recipe]] = {
    "zoo": {
        "mobilenet_v2": classifier("mobilenet_v2"),
        "mobilenet_v3_small": classifier("mobilenet_v3_small"),
        "resnet18": classifier("resnet18"),
        "resnet50": classifier("resnet50"),
        "squeezenet1_1": classifier("squeezenet1_1"),
        "shufflenet_v2_x1_0": classifier("shufflenet_v2_x1_0"),
        "efficientnet_b0": classifier("efficientnet_b0"),
        "unet": (networks.unet, (1, 3, 256, 256)),
        "vocoder": (networks.vocoder, (1, 80, 128)),
        "minilm_l6": (networks.minilm_l6, (1, 128, 384)),
    },
    "heldout": {
        "densenet121": classifier("densenet121"),
        "googlenet": classifier("googlenet", aux_logits=False, init_weights=False),
        "regnet_y_400mf": classifier("regnet_y_400mf"),
        # At the default scale of 1e-6 a wrong block would not show in the output.
        "convnext_tiny": classifier("convnext_tiny", layer_scale=0.5),
        "mnasnet1_0": classifier("mnasnet1_0"),
    },
}
PPOCR_SHAPES = {"det": (1, 3, 640, 640), "rec": (1, 3, 48, 320), "cls": (1, 3, 48, 192)}


def settle_statistics(model: nn.Module, shape: Shape) -> None:
    """Gives batch norms the statistics of a random batch, so that activations keep their scale."""
    norms = [layer for layer in model.eval().modules() if isinstance(layer, nn.BatchNorm2d)]
    if not norms:
        return
    with torch.no_grad():
        for norm in norms:
            norm.train().momentum = 1.0
            # The exporter would store equal biases once, which no trained model allows.
            nn.init.normal_(norm.bias, std=0.1)
        model(torch.randn(4, *shape[1:]))
    model.eval()


def export(recipe: Recipe, path: Path) -> None:
    build, shape = recipe
    torch.manual_seed(0)
    model = build()
    settle_statistics(model, shape)
    names = {"input_names": ["input"], "output_names": ["output"]}
    torch.onnx.export(model, (torch.randn(shape),), path, opset_version=17, dynamo=False, **names)


def copy_ppocr(source: Path, out: Path) -> None:
    """Copies PP-OCR's models with fixed input shapes, which some rivals' converters need."""
    for part, shape in PPOCR_SHAPES.items():
        files = sorted(source.glob(f"*_{part}*.onnx"))
        if len(files) != 1:
            raise SystemExit(f"{source} should hold one *_{part}*.onnx, and holds {len(files)}")
        model = onnx.load(files[0])
        for dim, size in zip(model.graph.input[0].type.tensor_type.shape.dim, shape, strict=True):
            dim.dim_value = size
        onnx.save(model, out / f"ppocr_{part}.onnx")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--suite", choices=list(SUITES), help="export this suite alone")
    parser.add_argument("--ppocr", type=Path, help="a folder with PP-OCR's three ONNX files")
    args = parser.parse_args()
    for suite in [args.suite] if args.suite else SUITES:
        folder = args.out / suite
        folder.mkdir(parents=True, exist_ok=True)
        for name, recipe in SUITES[suite].items():
            export(recipe, folder / f"{name}.onnx")
        if suite == "zoo" and args.ppocr:
            copy_ppocr(args.ppocr, folder)


if __name__ == "__main__":
    main()
