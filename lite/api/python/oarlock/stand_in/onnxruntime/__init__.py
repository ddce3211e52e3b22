"""ONNX Runtime's Python interface, on Oarlock. See oarlock.install_as_onnxruntime."""

import oarlock

from . import capi
from .binding import IOBinding, SessionIOBinding
from .model import ModelMetadata, NodeArg
from .options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    OrtAllocatorType,
    OrtArenaCfg,
    OrtMemoryInfo,
    OrtMemType,
    RunOptions,
    SessionOptions,
)
from .providers import get_all_providers, get_available_providers, get_device
from .session import InferenceSession, set_seed
from .values import OrtDevice, OrtValue

# The release whose behaviour is followed. The file of metadata beside this package has it too.
__version__ = version = "1.32.0"
oarlock_version = oarlock.__version__
package_name = "onnxruntime"
cuda_version = ""


def get_version_string() -> str:
    return __version__


def get_build_info() -> str:
    return f"Oarlock {oarlock_version}, standing in for ONNX Runtime {__version__}"


def print_debug_info() -> None:
    print(get_build_info())


def has_collective_ops() -> bool:
    return False


def _accept(*arguments: object, **keywords: object) -> None:
    """Tunes a part of ONNX Runtime that Oarlock does not have."""


create_and_register_allocator = create_and_register_allocator_v2 = _accept
disable_telemetry_events = enable_telemetry_events = _accept
preload_dlls = set_global_thread_pool_sizes = _accept
set_default_logger_callback = set_default_logger_severity = set_default_logger_verbosity = _accept

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtAllocatorType",
    "OrtArenaCfg",
    "OrtDevice",
    "OrtMemType",
    "OrtMemoryInfo",
    "OrtValue",
    "RunOptions",
    "SessionIOBinding",
    "SessionOptions",
    "capi",
    "create_and_register_allocator",
    "create_and_register_allocator_v2",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "has_collective_ops",
    "preload_dlls",
    "print_debug_info",
    "set_default_logger_callback",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
    "set_seed",
]
