"""Writes OUT/ops: one ONNX model for each of the benchmark's single operators.

Inputs and outputs are channels first, so an engine pays for any change of layout that it wants.
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Operator(NamedTuple):
    op_type: str
    shape: tuple[int, ...]
    attributes: dict[str, Any]
    weights: tuple[int, ...] | None = None
    outputs: int = 0


def window(shape: tuple[int, ...], kernel: int, stride: int, pad: int) -> dict[str, Any]:
    rank = len(shape) - 1
    return {"kernel_shape": [kernel] * rank, "strides": [stride] * rank, "pads": [pad] * 2 * rank}


def conv(
    shape: tuple[int, ...], kernel: int, stride: int = 1, dilation: int = 1, groups: int = 1
) -> Operator:
    attributes = window(shape, kernel, stride, dilation * (kernel // 2))
    attributes |= {"dilations": [dilation] * (len(shape) - 1), "group": groups}
    weights = (shape[0], shape[0] // groups, *attributes["kernel_shape"])
    return Operator("Conv", shape, attributes, weights, shape[0])


def transposed(shape: tuple[int, ...], kernel: int, stride: int) -> Operator:
    attributes = window(shape, kernel, stride, (kernel - stride) // 2)
    weights = (shape[0], shape[0] // 2, *attributes["kernel_shape"])
    return Operator("ConvTranspose", shape, attributes, weights, shape[0] // 2)


def pool(op_type: str, shape: tuple[int, ...], kernel: int, stride: int) -> Operator:
    return Operator(op_type, shape, window(shape, kernel, stride, (kernel - 1) // 2))


OPERATORS = {
    "conv1d_k7_d3": conv((64, 4096), 7, dilation=3),
    "conv1d_k11_d5": conv((16, 16384), 11, dilation=5),
    "conv1d_k41_s2_g16": conv((256, 1024), 41, stride=2, groups=16),
    "depthwise1d_k31": conv((256, 512), 31, groups=256),
    "depthwise_k3": conv((144, 56, 56), 3, groups=144),
    "depthwise_k3_s2": conv((96, 112, 112), 3, stride=2, groups=96),
    "depthwise_k5": conv((240, 28, 28), 5, groups=240),
    "transposed1d_k16_s8": transposed((128, 512), 16, 8),
    "transposed_k2_s2": transposed((64, 64, 64), 2, 2),
    "transposed_k4_s2": transposed((64, 64, 64), 4, 2),
    "max_pool_k3_s2": pool("MaxPool", (64, 112, 112), 3, 2),
    "max_pool3d_k3_s2": pool("MaxPool", (32, 16, 56, 56), 3, 2),
    "average_pool3d_k2_s2": pool("AveragePool", (32, 16, 56, 56), 2, 2),
    "l2_pool_k3_s2": pool("LpPool", (64, 112, 112), 3, 2),
}


def build(name: str, operator: Operator) -> onnx.ModelProto:
    rng = np.random.default_rng(0)
    shapes = {"weights": operator.weights, "bias": (operator.outputs,)} if operator.weights else {}
    constants = [
        numpy_helper.from_array(rng.normal(0, 0.1, shape).astype(np.float32), slot)
        for slot, shape in shapes.items()
    ]
    graph = helper.make_graph(
        [helper.make_node(operator.op_type, ["input", *shapes], ["output"], **operator.attributes)],
        name,
        [helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, (1, *operator.shape))],
        [helper.make_tensor_value_info("output", onnx.TensorProto.FLOAT, None)],
        constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return onnx.shape_inference.infer_shapes(model, strict_mode=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    folder = parser.parse_args().out / "ops"
    folder.mkdir(parents=True, exist_ok=True)
    for name, operator in OPERATORS.items():
        onnx.save(build(name, operator), folder / f"{name}.onnx")


if __name__ == "__main__":
    main()
