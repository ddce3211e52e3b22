"""A case of the sweep: one ONNX node, and how to make its inputs."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import helper, numpy_helper


@dataclass(frozen=True)
class Random:
    """An input with values in [low, high). A constant one is stored in the model."""

    shape: tuple[int, ...]
    dtype: str = "float32"
    low: Any = None  # A number, or one for each position along the last axis.
    high: Any = None
    constant: bool = False

    def draw(self, rng: np.random.Generator) -> Any:
        if self.dtype == "bool":
            return rng.random(self.shape) < 0.5
        low, high = (-2, 2) if self.dtype.startswith("float") else (1, 100)
        low_end = low if self.low is None else self.low
        high_end = high if self.high is None else self.high
        return np.asarray(rng.uniform(low_end, high_end, self.shape)).astype(self.dtype)

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}".replace(" ", "")


class Case:
    """An input is a Random, a tuple for one of floats, None if absent, or else a constant's value.

    `operator` is the registry's name, where that is not the ONNX name in snake case. With
    `after_conv`, a depthwise convolution comes first, so the node meets each engine's own layout.
    Unless `compared`, the two engines may give different results.
    """

    def __init__(
        self,
        op_type: str,
        *inputs: Any,
        operator: str = "",
        outputs: int = 1,
        opset: int = 21,
        after_conv: bool = False,
        compared: bool = True,
        **attributes: Any,
    ) -> None:
        self.op_type = op_type
        self.inputs = [Random(x) if isinstance(x, tuple) else x for x in inputs]
        self.operator = operator or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", op_type).lower()
        self.outputs = outputs
        self.opset = opset
        self.after_conv = after_conv
        self.attributes = attributes
        self.compared = compared

    def __str__(self) -> str:
        words = [self.op_type, *(str(x).replace(" ", "") for x in self.inputs if x is not None)]
        words += [f"{name}={value}".replace(" ", "") for name, value in self.attributes.items()]
        return " ".join(words + ["after a convolution"] * self.after_conv)

    def build(self) -> tuple[bytes, dict[str, Any]]:
        """The model and its feed."""
        rng = np.random.default_rng(0)
        names = ["" if x is None else f"input{i}" for i, x in enumerate(self.inputs)]
        feed: dict[str, Any] = {}
        constants: dict[str, Any] = {}
        for name, x in zip(names, self.inputs, strict=True):
            if isinstance(x, Random):
                (constants if x.constant else feed)[name] = x.draw(rng)
            elif x is not None:
                value = np.asarray(x)
                constants[name] = value.astype(np.float32) if value.dtype == float else value
        nodes = []
        if self.after_conv:
            channels = self.inputs[0].shape[1]
            constants["weights"] = Random((channels, 1, 3, 3)).draw(rng)
            operands = [names[0], "weights"]
            names[0] = "features"
            nodes.append(
                helper.make_node("Conv", operands, names[:1], group=channels, pads=[1] * 4)
            )
        outputs = [f"output{i}" for i in range(self.outputs)]
        nodes.append(helper.make_node(self.op_type, names, outputs, **self.attributes))
        graph = helper.make_graph(
            nodes,
            self.op_type,
            [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
                )
                for name, x in feed.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(value, name) for name, value in constants.items()],
        )
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        return model.SerializeToString(), feed
