"""Converts between the names that ONNX Runtime, NumPy and PyTorch have for element types."""

import importlib
from typing import Any

import numpy as np

from ..element_types import code_of, code_of_type_text, dtype_of, numpy_name_of
from ..session import InferenceSession


class TypeHelper:
    @staticmethod
    def get_input_type(ort_session: InferenceSession, name: str) -> str:
        return _type_of(name, ort_session.get_inputs())

    @staticmethod
    def get_output_type(ort_session: InferenceSession, name: str) -> str:
        return _type_of(name, ort_session.get_outputs())

    @staticmethod
    def ort_type_to_onnx_type(ort_type: str) -> int:
        return code_of_type_text(ort_type)

    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> type:
        dtype = dtype_of(code_of_type_text(ort_type))
        return bool if dtype.kind == "b" else dtype.type

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        return getattr(importlib.import_module("torch"), numpy_name_of(code_of_type_text(ort_type)))

    @staticmethod
    def numpy_type_to_torch_type(numpy_type: Any) -> Any:
        return getattr(importlib.import_module("torch"), numpy_name_of(code_of(numpy_type)))

    @staticmethod
    def torch_type_to_numpy_type(torch_type: Any) -> type:
        dtype = np.dtype(str(torch_type).removeprefix("torch."))
        return bool if dtype.kind == "b" else dtype.type

    @staticmethod
    def get_io_numpy_type_map(ort_session: InferenceSession) -> dict[str, type]:
        args = [*ort_session.get_inputs(), *ort_session.get_outputs()]
        return {arg.name: TypeHelper.ort_type_to_numpy_type(arg.type) for arg in args}


def _type_of(name: str, args: list[Any]) -> str:
    for arg in args:
        if arg.name == name:
            return arg.type
    raise ValueError(f'"{name}" is not among {[arg.name for arg in args]}')
