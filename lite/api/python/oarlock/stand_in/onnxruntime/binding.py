"""IOBinding: the inputs and outputs of a run, given ahead of it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import errors
from .values import OrtValue, array_at, require_cpu

if TYPE_CHECKING:
    from .options import RunOptions
    from .session import InferenceSession


class IOBinding:
    """Inputs are read in place at each run. An output that has a buffer is copied into it."""

    def __init__(self, session: "InferenceSession") -> None:
        inputs = [*session.get_inputs(), *session.get_overridable_initializers()]
        self._input_names = [arg.name for arg in inputs]
        self._inputs: dict[str, NDArray[Any]] = {}
        # None for an output whose memory the binding provides.
        self._buffers: dict[str, OrtValue | None] = {}
        self._results: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        if name not in self._input_names:
            raise RuntimeError(f'no input is named "{name}"; use {self._input_names}')
        self._inputs[name] = arr_on_cpu

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        require_cpu(device_type)
        self.bind_cpu_input(name, array_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, ortvalue.numpy())

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        require_cpu(device_type)
        if buffer_ptr is None:
            self._buffers[name] = None
            self._results.pop(name, None)
        elif element_type is None or shape is None:
            raise ValueError("an output's buffer_ptr needs its element_type and shape")
        else:
            self.bind_ortvalue_output(name, OrtValue(array_at(buffer_ptr, element_type, shape)))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._buffers[name] = self._results[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were first bound."""
        if missing := [name for name in self._buffers if name not in self._results]:
            raise RuntimeError(f"the outputs {missing} have no value until a run")
        return [self._results[name] for name in self._buffers]

    def copy_outputs_to_cpu(self) -> list[NDArray[Any]]:
        return [value.numpy().copy() for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._buffers.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """The CPU's memory needs no waiting for."""

    synchronize_outputs = synchronize_inputs

    def _run(self, session: "InferenceSession", run_options: "RunOptions | None") -> None:
        if not self._buffers:
            raise RuntimeError("no output is bound")
        try:
            arrays = session._run(list(self._buffers), self._inputs, run_options)
            for (name, buffer), array in zip(self._buffers.items(), arrays, strict=True):
                if buffer is None:
                    self._keep(name, array)
                else:
                    _fill(name, buffer.numpy(), array)
        except (ValueError, errors.Fail, errors.InvalidArgument, errors.NotImplemented) as error:
            raise RuntimeError(f"Error in execution: {error}") from error

    def _keep(self, name: str, result: NDArray[Any]) -> None:
        """As in ONNX Runtime, a value that `get_outputs` gave shows the later runs' results too."""
        earlier = self._results.get(name)
        if earlier is not None and earlier.shape() == list(result.shape):
            _fill(name, earlier.numpy(), result)
        else:
            self._results[name] = OrtValue(result)


SessionIOBinding = IOBinding


def _fill(name: str, buffer: NDArray[Any], result: NDArray[Any]) -> None:
    if (buffer.dtype, buffer.shape) != (result.dtype, result.shape):
        raise errors.InvalidArgument(
            f'the output "{name}" is {result.dtype} of shape {list(result.shape)}, '
            f"but its buffer is {buffer.dtype} of shape {list(buffer.shape)}"
        )
    np.copyto(buffer, result)
