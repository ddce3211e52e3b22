"""What the tests of this folder share."""

import subprocess
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).parents[2]
# Expansion, width, repeats and stride, from table 2 of Sandler et al., "MobileNetV2" (2018).
STAGES = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
]


def mobilenet_v2():
    random = np.random.default_rng(0)
    nodes, weights = [], []

    def constant(values):
        weights.append(numpy_helper.from_array(np.asarray(values, np.float32), f"w{len(weights)}"))
        return weights[-1].name

    def add(op, *inputs, **attributes):
        nodes.append(helper.make_node(op, inputs, [f"v{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def parameters(*shape):
        scale = np.prod(shape[1:]) ** -0.5
        return constant(random.normal(0, scale, shape)), constant(random.normal(0, 0.1, shape[0]))

    def conv(x, inputs, outputs, size, stride=1, group=1):
        window = {"strides": [stride] * 2, "pads": [size // 2] * 4, "group": group}
        return add("Conv", x, *parameters(outputs, inputs // group, size, size), **window)

    def relu6(x):
        return add("Clip", x, constant(0), constant(6))

    x, width = relu6(conv("x", 3, 32, 3, 2)), 32
    for expansion, outputs, repeats, stride in STAGES:
        for repeat in range(repeats):
            hidden = width * expansion
            y = relu6(conv(x, width, hidden, 1)) if expansion > 1 else x
            y = relu6(conv(y, hidden, hidden, 3, 1 if repeat else stride, hidden))
            y = conv(y, hidden, outputs, 1)
            x, width = add("Add", x, y) if repeat else y, outputs
    x = add("Flatten", add("GlobalAveragePool", relu6(conv(x, width, 1280, 1))))
    x = add("Gemm", x, *parameters(1000, 1280), transB=1)

    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("x", [1, 3, 224, 224]), (x, [1, 1000]))
    ]
    graph = helper.make_graph(nodes, "mobilenet_v2", *ends, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def run(*command, check=True, folder=ROOT):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result
