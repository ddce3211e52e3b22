"""Exports five models whose time lies off the usual paths, and products as single operators.

The weights are seeded random numbers. Needs torch, transformers and onnxruntime. Each NAME.onnx has
its inputs in NAME.npz. The files are what awkward.py races.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxruntime import quantization
from torch import nn
from torch.nn import functional

Feeds = dict[str, Any]


class Net(nn.Module):  # type: ignore[misc]
    """A function of the input and the layers."""

    def __init__(self, run: Callable[..., Any], *layers: Any) -> None:
        super().__init__()
        self.run = run
        self.layers = nn.ModuleList(layers)

    def forward(self, x: Any) -> Any:
        return self.run(x, *self.layers)


def conv(a: int, b: int, k: int, act: Any, stride: int = 1, rate: int = 1, groups: int = 1) -> Any:
    layer = nn.Conv2d(a, b, k, stride, k // 2 * rate, rate, groups)
    nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    return nn.Sequential(layer, act())


def inverted_residual(a: int, k: int, wide: int, b: int, gated: int, stride: int, rate: int) -> Any:
    act = nn.Hardswish if wide >= 184 else nn.ReLU
    layers = [conv(a, wide, 1, act)] if wide != a else []
    layers.append(conv(wide, wide, k, act, stride, rate, wide))
    if gated:
        gate = [conv(wide, gated, 1, nn.ReLU), conv(gated, wide, 1, nn.Hardsigmoid)]
        layers.append(Net(lambda x, f: x * f(x), nn.Sequential(nn.AdaptiveAvgPool2d(1), *gate)))
    body = nn.Sequential(*layers, conv(wide, b, 1, nn.Identity))
    return Net(lambda x, f: x + f(x), body) if stride == 1 and a == b else body


def deeplab() -> Any:
    """DeepLabV3 on MobileNetV3-Large, at an output stride of 16."""
    blocks = [
        (16, 3, 16, 16, 0, 1, 1),
        (16, 3, 64, 24, 0, 2, 1),
        (24, 3, 72, 24, 0, 1, 1),
        (24, 5, 72, 40, 24, 2, 1),
        *[(40, 5, 120, 40, 32, 1, 1)] * 2,
        (40, 3, 240, 80, 0, 2, 1),
        (80, 3, 200, 80, 0, 1, 1),
        *[(80, 3, 184, 80, 0, 1, 1)] * 2,
        (80, 3, 480, 112, 120, 1, 1),
        (112, 3, 672, 112, 168, 1, 1),
        (112, 5, 672, 160, 168, 1, 2),
        *[(160, 5, 960, 160, 240, 1, 2)] * 2,
    ]

    def run(image: Any, backbone: Any, head: Any, pooled: Any, *branches: Any) -> Any:
        x = backbone(image)
        whole = functional.interpolate(pooled(x), x.shape[2:], mode="bilinear")
        classes = head(torch.cat([*(branch(x) for branch in branches), whole], 1))
        return functional.interpolate(classes, image.shape[2:], mode="bilinear")

    return Net(
        run,
        nn.Sequential(
            conv(3, 16, 3, nn.Hardswish, 2),
            *(inverted_residual(*block) for block in blocks),
            conv(160, 960, 1, nn.Hardswish),
        ),
        nn.Sequential(
            conv(1280, 256, 1, nn.ReLU), conv(256, 256, 3, nn.ReLU), conv(256, 21, 1, nn.Identity)
        ),
        nn.Sequential(nn.AdaptiveAvgPool2d(1), conv(960, 256, 1, nn.ReLU)),
        conv(960, 256, 1, nn.ReLU),
        *(conv(960, 256, 3, nn.ReLU, rate=rate) for rate in (12, 24, 36)),
    )


def yolo() -> Any:
    """YOLOv8n, with its decoding of distances."""

    def silu(a: int, b: int, k: int = 3, stride: int = 1) -> Any:
        return conv(a, b, k, nn.SiLU, stride)

    def stage(a: int, b: int, repeats: int = 1, adds: bool = False) -> Any:
        def run(x: Any, first: Any, last: Any, *bodies: Any) -> Any:
            parts = list(first(x).split(b // 2, 1))
            for body in bodies:
                parts.append(parts[-1] + body(parts[-1]) if adds else body(parts[-1]))
            return last(torch.cat(parts, 1))

        bodies = [nn.Sequential(silu(b // 2, b // 2), silu(b // 2, b // 2)) for _ in range(repeats)]
        return Net(run, silu(a, b, 1), silu((2 + repeats) * b // 2, b, 1), *bodies)

    def pyramid(x: Any, first: Any, last: Any) -> Any:
        parts = [first(x)]
        for _ in range(3):
            parts.append(functional.max_pool2d(parts[-1], 5, 1, 2))
        return last(torch.cat(parts, 1))

    def head(a: int) -> Any:
        towers = [
            nn.Sequential(silu(a, b), silu(b, b), conv(b, b, 1, nn.Identity)) for b in (64, 80)
        ]
        return Net(lambda x, f, g: torch.cat([f(x), g(x)], 1).reshape(1, 144, -1), *towers)

    def run(x: Any, *f: Any) -> Any:
        p3 = f[0](x)
        p4 = f[1](p3)
        p5 = f[2](p4)
        p4 = f[3](torch.cat([functional.interpolate(p5, scale_factor=2.0), p4], 1))
        p3 = f[4](torch.cat([functional.interpolate(p4, scale_factor=2.0), p3], 1))
        p4 = f[6](torch.cat([f[5](p3), p4], 1))
        p5 = f[8](torch.cat([f[7](p4), p5], 1))
        boxes, classes = torch.cat([f[9](p3), f[10](p4), f[11](p5)], 2).split([64, 80], 1)
        distances = f[12](boxes.reshape(1, 4, 16, -1).transpose(2, 1).softmax(1))
        return torch.cat([distances.reshape(1, 4, -1), classes.sigmoid()], 1)

    return Net(
        run,
        nn.Sequential(
            silu(3, 16, 3, 2),
            silu(16, 32, 3, 2),
            stage(32, 32, 1, True),
            silu(32, 64, 3, 2),
            stage(64, 64, 2, True),
        ),
        nn.Sequential(silu(64, 128, 3, 2), stage(128, 128, 2, True)),
        nn.Sequential(
            silu(128, 256, 3, 2),
            stage(256, 256, 1, True),
            Net(pyramid, silu(256, 128, 1), silu(512, 256, 1)),
        ),
        *(stage(384, 128), stage(192, 64)),
        *(silu(64, 64, 3, 2), stage(192, 128), silu(128, 128, 3, 2), stage(384, 256)),
        *(head(64), head(128), head(256), conv(16, 1, 1, nn.Identity)),
    )


def unet3d(trilinear: bool) -> Any:
    def twice(a: int, b: int) -> Any:
        return nn.Sequential(
            *(nn.Conv3d(a, b, 3, padding=1), nn.InstanceNorm3d(b, affine=True), nn.LeakyReLU()),
            *(nn.Conv3d(b, b, 3, padding=1), nn.InstanceNorm3d(b, affine=True), nn.LeakyReLU()),
        )

    def run(x: Any, down: Any, inner: Any, grow: Any, up: Any) -> Any:
        x = down(x)
        return up(torch.cat([x, grow(inner(functional.max_pool3d(x, 2)))], 1))

    net = twice(64, 128)
    for a, b in ((32, 64), (16, 32), (1, 16)):
        grow = nn.ConvTranspose3d(2 * b, b, 2, 2)
        if trilinear:
            grow = nn.Sequential(nn.Conv3d(2 * b, b, 1), nn.Upsample(None, 2, "trilinear"))
        net = Net(run, twice(a, b), net, grow, twice(2 * b, b))
    return nn.Sequential(net, nn.Conv3d(16, 3, 1))


def export(net: Any, x: Any, path: Path, **options: Any) -> Feeds:
    torch.onnx.export(net.eval(), (x,), path, input_names=["x"], dynamo=False, **options)
    return {"x": x.numpy()}


def export_yolo(path: Path) -> Feeds:
    with tempfile.TemporaryDirectory() as folder:
        floats = Path(folder) / "yolo.onnx"
        feeds = export(yolo(), torch.rand(1, 3, 320, 320), floats, opset_version=17)
        samples = iter([feeds])
        reader = type("Reader", (), {"get_next": lambda _: next(samples, None)})()
        quantization.quantize_static(
            floats,
            path,
            reader,
            quantization.QuantFormat.QOperator,
            activation_type=quantization.QuantType.QUInt8,
        )
    return feeds


def export_deberta(path: Path) -> Feeds:
    import transformers

    config = transformers.DebertaV2Config(
        vocab_size=8000,
        hidden_size=384,
        num_hidden_layers=6,
        num_attention_heads=6,
        intermediate_size=1536,
        relative_attention=True,
        position_buckets=256,
        pos_att_type=["p2c", "c2p"],
        share_att_key=True,
        norm_rel_ebd="layer_norm",
        position_biased_input=False,
    )
    net = Net(lambda x, f: f(x, (x > 0).long())[0], transformers.DebertaV2Model(config))
    axes = {"x": {0: "batch", 1: "length"}}
    return export(net, torch.randint(1, 8000, (1, 128)), path, dynamic_axes=axes, opset_version=17)


def link_whisper(path: Path, decoder: Path) -> Feeds:
    """The inputs of one step, after 20 tokens."""
    path.unlink(missing_ok=True)
    path.symlink_to(decoder.resolve())
    feeds: Feeds = {"input_ids": np.array([[440]]), "use_cache_branch": np.array([True])}
    for value in onnx.load(decoder).graph.input:
        if value.name == "cache_position":
            feeds[value.name] = np.array([20])
        elif value.name not in feeds:
            shape = [1, *(d.dim_value for d in value.type.tensor_type.shape.dim[1:])]
            shape[-2] = 20 if ".decoder." in value.name else 1500
            feeds[value.name] = torch.randn(shape).numpy()
    return feeds


def single(path: Path, op: str, inputs: list[Any], fed: int, **attributes: Any) -> None:
    """The first `fed` inputs are the model's, and the others constants."""
    named = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs)}
    feeds: Feeds = dict(list(named.items())[:fed])
    graph = helper.make_graph(
        [helper.make_node(op, list(named), ["y"], **attributes)],
        op,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ],
        [helper.make_empty_tensor_value_info("y")],
        [numpy_helper.from_array(x, name) for name, x in named.items() if name not in feeds],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 22)], ir_version=10)
    onnx.save(onnx.shape_inference.infer_shapes(model), path)
    np.savez(path.with_suffix(".npz"), **feeds)


def export_products(folder: Path) -> None:
    rng = np.random.default_rng(0)

    def draw(*shape: int, kind: str = "f4") -> Any:
        if kind[0] == "f":
            return rng.normal(size=shape).astype(kind)
        return rng.integers(0, 256, shape).astype(kind)

    def add(name: str, op: str, inputs: list[Any], fed: int = 8, **attributes: Any) -> None:
        single(folder / f"{name}.onnx", op, inputs, fed, **attributes)

    equations: list[tuple[str, str, Any]] = [
        ("ellipsis", "...qd,...kd->...qk", [(2, 8, 128, 64)] * 2),
        ("implicit", "ij,jk", [(256, 256)] * 2),
        ("three", "bn,anm,bm->ba", [(64, 96), (32, 96, 96), (64, 96)]),
        ("diagonal", "bii,bij->bj", [(64, 96, 96)] * 2),
        ("sum", "bhij->bj", [(8, 8, 128, 128)]),
        ("outer", "bi,bj->bij", [(32, 128)] * 2),
        ("dots", "bld,bld->bl", [(8, 256, 256)] * 2),
    ]
    for name, equation, shapes in equations:
        add(f"einsum_{name}", "Einsum", [draw(*shape) for shape in shapes], equation=equation)
    for kind in ("f8", "i4", "i8"):
        add(f"matmul_{np.dtype(kind)}", "MatMul", [draw(256, 256, kind=kind) for _ in "ab"])
    add("matmul_float64_row", "MatMul", [draw(1, 512, kind="f8"), draw(512, 512, kind="f8")], 1)
    zero, scale = np.uint8(120), np.float32(0.02)
    a, b = draw(12, 128, 64, kind="u1"), draw(12, 64, 128, kind="u1")
    add("matmul_integer", "MatMulInteger", [a, b, zero, zero], 2)
    add("matmul_qlinear", "QLinearMatMul", [a, scale, zero, b, scale, zero, scale * 50, zero], 4)
    a, b = draw(128, 512, kind="u1"), draw(512, 512, kind="u1")
    add("matmul_integer_weights", "MatMulInteger", [a, b, zero, zero], 1)
    x, w = draw(1, 64, 56, 56, kind="u1"), draw(64, 64, 3, 3, kind="u1")
    add("conv_integer", "ConvInteger", [x, w, zero, zero], 1, pads=[1] * 4)
    w = draw(64, 1, 3, 3, kind="u1")
    add("conv_integer_depthwise", "ConvInteger", [x, w, zero, zero], 1, pads=[1] * 4, group=64)
    inputs = [draw(1, 64, 40, 40), draw(64, 64, 3, 3), draw(1, 18, 40, 40), draw(64)]
    add("conv_deformable", "DeformConv", [*inputs, draw(1, 9, 40, 40)], 1, pads=[1] * 4)
    for rate in (6, 12, 24):
        inputs = [draw(1, 320, 16, 21), draw(256, 320, 3, 3)]
        add(f"conv_dilation{rate}", "Conv", inputs, 1, pads=[rate] * 4, dilations=[rate] * 2)
    add("conv_3d", "Conv", [draw(1, 32, 16, 32, 32), draw(32, 32, 3, 3, 3)], 1, pads=[1] * 6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--whisper", type=Path, help="Optimum's decoder_model_merged.onnx")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    export_products(args.folder)
    models: dict[str, Callable[[Path], Feeds]] = {
        "deeplab": lambda path: export(deeplab(), torch.randn(1, 3, 256, 336), path),
        "yolo": export_yolo,
        "unet3d": lambda path: export(unet3d(False), torch.randn(1, 1, 32, 48, 48), path),
        "unet3d_trilinear": lambda path: export(unet3d(True), torch.randn(1, 1, 32, 48, 48), path),
        "deberta": export_deberta,
    }
    if args.whisper:
        models["whisper"] = lambda path: link_whisper(path, args.whisper)
    for name, write in models.items():
        torch.manual_seed(0)
        path = args.folder / f"model_{name}.onnx"
        np.savez(path.with_suffix(".npz"), **write(path))


if __name__ == "__main__":
    main()
