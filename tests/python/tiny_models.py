"""Small ONNX models, as bytes."""

import numpy as np
from onnx import helper, numpy_helper


def declare(name, dtype, shape):
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, shape)


def make_model(nodes, inputs, outputs, constants=None, opset=19):
    """`inputs` maps names to a dtype and a shape. So may `outputs`, or it lists names alone."""
    graph = helper.make_graph(
        nodes,
        "test",
        [declare(name, *info) for name, info in inputs.items()],
        [
            declare(name, *outputs[name])
            if isinstance(outputs, dict)
            else helper.make_empty_tensor_value_info(name)
            for name in outputs
        ],
        [numpy_helper.from_array(array, name) for name, array in (constants or {}).items()],
    )
    opsets = [helper.make_opsetid(domain, 1) for domain in {n.domain for n in nodes} - {""}]
    opsets.append(helper.make_opsetid("", opset))
    return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()


def identity(dtype=np.float32, shape=None):
    return make_model([helper.make_node("Identity", ["x"], ["y"])], {"x": (dtype, shape)}, ["y"])


def sum_and_difference():
    nodes = [
        helper.make_node("Add", ["a", "b"], ["sum"]),
        helper.make_node("Sub", ["a", "b"], ["difference"]),
    ]
    inputs = {"a": (np.float32, ["rows", 2]), "b": (np.float32, [None, 2])}
    return make_model(nodes, inputs, dict.fromkeys(["sum", "difference"], inputs["a"]))


def counting_loop():
    """Adds 1 to `x`, `steps` times."""
    body = helper.make_graph(
        [
            helper.make_node("Identity", ["go"], ["go_on"]),
            helper.make_node("Add", ["count", "one"], ["next"]),
        ],
        "body",
        [declare("i", np.int64, []), declare("go", bool, []), declare("count", np.int64, [])],
        [declare("go_on", bool, []), declare("next", np.int64, [])],
    )
    loop = helper.make_node("Loop", ["steps", "", "x"], ["y"], body=body)
    inputs = dict.fromkeys(["steps", "x"], (np.int64, []))
    return make_model([loop], inputs, ["y"], {"one": np.array(1, np.int64)})
