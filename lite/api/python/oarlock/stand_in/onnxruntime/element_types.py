"""Element types as ONNX numbers them, as ONNX Runtime spells them and as NumPy has them."""

import importlib
from typing import Any

import numpy as np

# By TensorProto.DataType.
_ONNX_NAMES = {
    1: "float",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "double",
    12: "uint32",
    13: "uint64",
    16: "bfloat16",
    21: "uint4",
    22: "int4",
}


def numpy_name_of(code: int) -> str:
    if code not in _ONNX_NAMES:
        raise RuntimeError(f"Oarlock has no tensors of ONNX's element type {code}")
    return {1: "float32", 11: "float64"}.get(code, _ONNX_NAMES[code])


_CODES = {numpy_name_of(code): code for code in _ONNX_NAMES}


def code_of(element_type: Any) -> int:
    """Takes ONNX's number, or anything that NumPy takes for a dtype."""
    if isinstance(element_type, int):
        return element_type
    name = np.dtype(element_type).name
    if name not in _CODES:
        raise RuntimeError(f"Oarlock has no tensors of {name}")
    return _CODES[name]


def dtype_of(element_type: Any) -> np.dtype[Any]:
    name = numpy_name_of(code_of(element_type))
    if name.endswith("int4"):
        raise RuntimeError(f"only Oarlock's C++ interface takes tensors of {name}")
    if name == "bfloat16":
        importlib.import_module("ml_dtypes")  # It teaches NumPy that name.
    return np.dtype(name)


def type_text(code: int) -> str:
    """Such as "tensor(float)"."""
    return f"tensor({_ONNX_NAMES.get(code, 'undefined')})"


def code_of_type_text(text: str) -> int:
    for code in _ONNX_NAMES:
        if type_text(code) == text:
            return code
    raise ValueError(f"Oarlock has no values of the type {text}")
