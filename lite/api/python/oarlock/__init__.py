"""Neural network inference on CPUs.

import oarlock

session = oarlock.InferenceSession("model.onnx", threads=2)
(scores,) = session.run(None, {"input": image})
"""

from . import paddle_lite
from ._native import available_targets
from ._native import version as _version
from .errors import CancelledError, Error, FileError, InvalidError, LimitError, UnsupportedError
from .generator import Generator
from .lod import LoDTensor
from .quantization import LayerError, quantize
from .session import (
    InferenceSession,
    Limits,
    NodeArg,
    SessionOptions,
    Step,
    get_available_providers,
    load_plugin,
)
from .stand_in import install_as_onnxruntime

__version__ = _version()
__all__ = [
    "CancelledError",
    "Error",
    "FileError",
    "Generator",
    "InferenceSession",
    "InvalidError",
    "LayerError",
    "LimitError",
    "Limits",
    "LoDTensor",
    "NodeArg",
    "SessionOptions",
    "Step",
    "UnsupportedError",
    "available_targets",
    "get_available_providers",
    "install_as_onnxruntime",
    "load_plugin",
    "paddle_lite",
    "quantize",
]
