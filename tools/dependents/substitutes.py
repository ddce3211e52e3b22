"""Networks of the architectures whose trained files rembg, insightface and ultralytics download.

Their weights are seeded noise. Their batch normalisations are then fitted to a real picture, so
that values keep a trained network's range and the results depend on the input.
"""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from programs import sample
from torch import Tensor, nn


def picture(package: str, name: str, side: int) -> Tensor:
    """Levels from 0 to 1, as a batch of one."""
    levels = np.array(Image.open(sample(package, name)).convert("RGB").resize((side, side)))
    return torch.from_numpy(levels).permute(2, 0, 1)[None] / 255


def fit_normalisations(model: nn.Module, batch: Tensor) -> None:
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.momentum = 1.0
            # A deep random network of zero biases is chaotic: it magnifies every rounding error.
            nn.init.normal_(layer.bias, 1, 0.2)
            nn.init.uniform_(layer.weight, 0.5, 1)
    with torch.no_grad():
        model.train()(batch)
    model.eval()


def write(model: nn.Module, batch: Tensor, path: Path, free_axes: dict[int, str]) -> None:
    """In opset 11, like the packages' own files."""
    torch.onnx.export(
        model,
        (batch[:1],),
        path,
        input_names=["input.1"],
        dynamic_axes={"input.1": free_axes},
        opset_version=11,
        dynamo=False,
    )


def conv(
    inputs: int, outputs: int, size: int = 3, then: nn.Module | None = None, **options: int
) -> nn.Module:
    options.setdefault("padding", size // 2 * options.get("dilation", 1))
    layer = nn.Conv2d(inputs, outputs, size, **options)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), then or nn.ReLU())


def resized_like(x: Tensor, other: Tensor, mode: str = "bilinear") -> Tensor:
    return F.interpolate(x, size=other.shape[2:], mode=mode)


def halved(x: Tensor) -> Tensor:
    return F.max_pool2d(x, 2, ceil_mode=True)


class ResidualU(nn.Module):
    """U²-Net's block: a small U-Net, which dilates where its input is too small to pool."""

    def __init__(self, inputs: int, depth: int, pools: bool) -> None:
        super().__init__()
        self.pools = pools
        dilations = [1 if pools else 2**level for level in range(depth - 1)]
        self.first = conv(inputs, 64)
        self.down = nn.ModuleList(
            conv(16 if level else 64, 16, dilation=d) for level, d in enumerate(dilations)
        )
        self.bottom = conv(16, 16, dilation=2 * dilations[-1])
        self.up = nn.ModuleList(
            conv(32, 16 if level else 64, dilation=d) for level, d in enumerate(dilations)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = first = self.first(x)
        skips: list[Tensor] = []
        for layer in self.down:
            x = layer(halved(x) if skips and self.pools else x)
            skips.append(x)
        x = self.bottom(x)
        for layer, skip in zip(self.up[::-1], skips[::-1], strict=True):
            grows = self.pools and skip is not skips[-1]
            x = layer(torch.cat([resized_like(x, skip) if grows else x, skip], 1))
        return x + first


class U2NetP(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        stages = [(7, True), (6, True), (5, True), (4, True), (4, False), (4, False)]
        self.down = nn.ModuleList(ResidualU(64 if i else 3, *s) for i, s in enumerate(stages))
        self.up = nn.ModuleList(ResidualU(128, *stage) for stage in stages[-2::-1])
        self.sides = nn.ModuleList(nn.Conv2d(64, 1, 3, padding=1) for _ in stages)
        self.merge = nn.Conv2d(len(stages), 1, 1)

    def forward(self, x: Tensor) -> list[Tensor]:
        skips: list[Tensor] = []
        for stage in self.down:
            skips.append(stage(halved(skips[-1]) if skips else x))
        levels = [skips.pop()]
        for stage, skip in zip(self.up, skips[::-1], strict=True):
            levels.append(stage(torch.cat([resized_like(levels[-1], skip), skip], 1)))
        maps = [resized_like(side(y), x) for side, y in zip(self.sides, levels, strict=True)]
        return [y.sigmoid() for y in (self.merge(torch.cat(maps, 1)), *maps[::-1])]


def export_u2netp(path: Path) -> None:
    torch.manual_seed(0)
    model, batch = U2NetP(), (picture("skimage", "data/astronaut.png", 320) - 0.45) / 0.225
    fit_normalisations(model, batch)
    write(model, batch, path, {})


def separable(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    depthwise = conv(inputs, inputs, stride=stride, groups=inputs)
    return nn.Sequential(depthwise, conv(inputs, outputs, 1))


class Scrfd(nn.Module):
    """SCRFD-500M: a MobileNet, a pyramid that merges both ways, and two anchors at each place."""

    def __init__(self) -> None:
        super().__init__()
        widths = (16, 40, 72, 152, 288)
        self.stem = nn.Sequential(conv(3, 16, stride=2), separable(16, 16))
        self.stages = nn.ModuleList(
            nn.Sequential(separable(a, b, 2), *(separable(b, b) for _ in range(blocks - 1)))
            for (a, b), blocks in zip(pairwise(widths), (2, 3, 2, 6), strict=True)
        )
        self.lateral = nn.ModuleList(nn.Conv2d(width, 16, 1) for width in widths[2:])
        self.smooth = nn.ModuleList(nn.Conv2d(16, 16, 3, padding=1) for _ in range(5))
        self.shrink = nn.ModuleList(nn.Conv2d(16, 16, 3, 2, 1) for _ in range(2))
        self.towers = nn.ModuleList(
            nn.Sequential(separable(16, 64), separable(64, 64)) for _ in range(3)
        )
        # For each anchor a score, four distances to the box's sides, and five points.
        self.heads = nn.ModuleList(nn.Conv2d(64, 2 * n, 3, padding=1) for n in (1, 4, 10))

    def forward(self, x: Tensor) -> list[Tensor]:
        features = [self.stem(x)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        levels = [layer(y) for layer, y in zip(self.lateral, features[2:], strict=True)]
        for i in (1, 0):
            levels[i] = levels[i] + resized_like(levels[i + 1], levels[i], "nearest")
        levels = [self.smooth[i](y) for i, y in enumerate(levels)]
        for i in (0, 1):
            levels[i + 1] = self.smooth[3 + i](levels[i + 1] + self.shrink[i](levels[i]))
        towers = [tower(y) for tower, y in zip(self.towers, levels, strict=True)]
        rows = [
            head(y).permute(0, 2, 3, 1).reshape(-1, head.out_channels // 2)
            for head in self.heads
            for y in towers
        ]
        return [*(y.sigmoid() for y in rows[:3]), *rows[3:]]


def export_scrfd(path: Path) -> None:
    torch.manual_seed(0)
    model, batch = Scrfd(), 2 * picture("insightface", "data/images/t1.jpg", 320) - 1
    fit_normalisations(model, batch)
    scores, boxes, points = model.heads
    # Biases that make a few anchors pass for faces, of a face's layout.
    with torch.no_grad():
        scores.bias -= torch.cat(model(batch)[:3]).logit().quantile(0.995)
        boxes.bias += 3
        points.bias += torch.tensor([-2, -2, 2, -2, 0, 0, -2, 2, 2, 2]).repeat(2)
    write(model, batch, path, {2: "?", 3: "?"})


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, wide: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.is_residual = stride == 1
        self.layers = nn.Sequential(
            conv(inputs, wide, 1, nn.PReLU(wide)),
            conv(wide, wide, 3, nn.PReLU(wide), stride=stride, groups=wide),
            conv(wide, outputs, 1, nn.Identity()),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x) if self.is_residual else self.layers(x)


def export_mobile_face_net(path: Path) -> None:
    torch.manual_seed(0)
    layers = [conv(3, 128, 3, nn.PReLU(128), stride=2), conv(128, 128, 3, nn.PReLU(128), groups=64)]
    for inputs, wide, outputs, repeats in (
        (128, 128, 128, 4),
        (128, 256, 256, 6),
        (256, 512, 256, 2),
    ):
        layers.append(Bottleneck(inputs, wide, outputs, 2))
        layers += [Bottleneck(outputs, outputs, outputs, 1) for _ in range(repeats)]
    layers += [
        conv(256, 512, 1, nn.PReLU(512)),
        conv(512, 512, 7, nn.Identity(), groups=512, padding=0),
    ]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(512, 512), nn.BatchNorm1d(512))
    whole = 2 * picture("insightface", "data/images/t1.jpg", 336) - 1
    crops = torch.cat([crop for row in whole.split(112, 2) for crop in row.split(112, 3)])
    fit_normalisations(model, crops)
    write(model, crops, path, {0: "None"})


def export_yolo(name: str, folder: Path, dynamic: bool) -> None:
    """Built from ultralytics' own description, and written by its own exporter."""
    from ultralytics import YOLO

    torch.manual_seed(0)
    detector: Any = YOLO(f"{name}.yaml")
    # The heads start out with biases that detect nothing.
    for layer in detector.model.model[-1].modules():
        if isinstance(layer, nn.Conv2d) and layer.bias is not None:
            nn.init.normal_(layer.weight, 0, 0.1)
            nn.init.constant_(layer.bias, -2 if layer.out_channels == 80 else 2)
    photos = [picture("ultralytics", f"assets/{photo}.jpg", 320) for photo in ("bus", "zidane")]
    fit_normalisations(detector.model, torch.cat(photos))
    written = detector.export(format="onnx", imgsz=320, dynamic=dynamic, simplify=False)
    Path(written).rename(folder / f"{name}.onnx")
