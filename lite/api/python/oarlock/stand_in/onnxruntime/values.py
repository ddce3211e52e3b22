"""OrtValue: a tensor in the CPU's memory, held as a NumPy array."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .element_types import code_of, dtype_of, type_text


class OrtDevice:
    """The CPU."""

    @staticmethod
    def make(ort_device_name: str, device_id: int, vendor_id: int = -1) -> "OrtDevice":
        require_cpu(ort_device_name)
        return OrtDevice()

    def device_id(self) -> int:
        return 0

    def device_type(self) -> int:
        return 0


def require_cpu(device_type: str) -> None:
    if device_type != "cpu":
        raise RuntimeError(f"Oarlock has no memory on the device {device_type!r}; use 'cpu'")


def array_at(address: int, element_type: Any, shape: Sequence[int]) -> NDArray[Any]:
    """A view of the caller's memory, which the caller keeps alive."""
    dtype = dtype_of(element_type)
    if min(shape, default=0) < 0:
        raise RuntimeError(f"the shape {list(shape)} has a negative size")
    size = math.prod(shape) * dtype.itemsize
    if size == 0:
        return np.empty(shape, dtype)
    if not address:
        raise RuntimeError(f"a buffer of the shape {list(shape)} cannot be at a null pointer")
    memory = memoryview((ctypes.c_char * size).from_address(address))
    return np.frombuffer(memory, dtype).reshape(shape)


class OrtValue:
    """Shares its memory with the array or tensor that it is made from, and with `numpy()`."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array
        self._element_type = code_of(array.dtype)

    @classmethod
    def ortvalue_from_numpy(
        cls,
        numpy_obj: NDArray[Any],
        /,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> "OrtValue":
        require_cpu(device_type)
        return cls(np.asarray(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, data: NDArray[Any], /, onnx_element_type: int
    ) -> "OrtValue":
        """Takes the array's bits for elements of that type."""
        dtype = dtype_of(onnx_element_type)
        if dtype.itemsize != data.itemsize:
            raise RuntimeError(f"elements of {data.dtype} are not the size of {dtype}")
        return cls(np.asarray(data, order="C").view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
        memory_info: object = None,
    ) -> "OrtValue":
        require_cpu(device_type)
        return cls(np.zeros(shape, dtype_of(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> "OrtValue":
        owner = np.from_dlpack(data)
        if not owner.flags.c_contiguous:
            raise RuntimeError("an OrtValue can only share a contiguous tensor")
        # Older NumPy makes every such array read-only, but this one may be bound as an output.
        return cls(np.asarray(_Writable(owner)))

    def numpy(self) -> NDArray[Any]:
        return self._array.view()

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        array = np.asarray(data)
        if (array.dtype, array.size) != (self._array.dtype, self._array.size):
            raise RuntimeError(
                f"the value holds {self._array.size} of {self._array.dtype}, "
                f"but was given {array.size} of {array.dtype}"
            )
        self._array[...] = array.reshape(self._array.shape)

    def data_ptr(self) -> int:
        return self._array.ctypes.data

    def device_name(self) -> str:
        return "cpu"

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return type_text(self._element_type)

    def element_type(self) -> int:
        return self._element_type

    def tensor_size_in_bytes(self) -> int:
        return self._array.nbytes

    def has_value(self) -> bool:
        return True

    def is_tensor(self) -> bool:
        return True

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return False

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()


class _Writable:
    """Shows NumPy an array's memory as writable, and keeps the array alive."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array
        self.__array_interface__ = array.__array_interface__ | {"data": (array.ctypes.data, False)}
