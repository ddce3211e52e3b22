"""ONNX's standard backend interface, for `onnx.backend.test.BackendTest`. Needs `onnx`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from .errors import InvalidError, UnsupportedError
from .session import InferenceSession


class OarlockBackendRep(base.BackendRep):
    def __init__(self, session: InferenceSession) -> None:
        self.session = session
        self._inputs = [arg.name for arg in session.get_inputs()]
        self._outputs = base.namedtupledict("Outputs", [arg.name for arg in session.get_outputs()])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """`inputs` is a mapping by name, a list in the model's order, or one array."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) != len(self._inputs):
                raise InvalidError(f"the model's inputs are {self._inputs}; {len(values)} given")
            inputs = dict(zip(self._inputs, values, strict=True))
        return self._outputs(*self.session.run(None, inputs))


class OarlockBackend(base.Backend):
    @classmethod
    def prepare(
        cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any
    ) -> OarlockBackendRep:
        """The keywords are InferenceSession's, with one thread by default."""
        if not cls.supports_device(device):
            raise UnsupportedError(f'Oarlock runs on "CPU", not on "{device}"')
        # ONNX's test runner hands its tolerances to the backend too.
        options = {key: value for key, value in kwargs.items() if key not in ("rtol", "atol")}
        options.setdefault("threads", 1)
        return OarlockBackendRep(InferenceSession(model.SerializeToString(), **options))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node, at `opset_version` or else the newest opset."""
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        feeds = {name: np.asarray(value) for name, value in inputs.items()}
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", kwargs.pop("opset_version", onnx.defs.onnx_opset_version()))
        graph = helper.make_graph([node], node.op_type, declared, outputs)
        model = helper.make_model(graph, opset_imports=[opset])
        return cls.prepare(model, device, **kwargs).run(feeds)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"


is_compatible = OarlockBackend.is_compatible
prepare = OarlockBackend.prepare
run_model = OarlockBackend.run_model
run_node = OarlockBackend.run_node
supports_device = OarlockBackend.supports_device
