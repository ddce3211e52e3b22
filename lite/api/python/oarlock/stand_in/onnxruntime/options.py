"""The options of a session and of a run.

Those that only tune ONNX Runtime are kept and have no effect. Those that change what a model
computes are honoured or refused.
"""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from oarlock import _native

from . import errors
from .model import Edits
from .providers import check_providers
from .values import OrtValue


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


class OrtAllocatorType(enum.IntEnum):
    INVALID = -1
    ORT_DEVICE_ALLOCATOR = 0
    ORT_ARENA_ALLOCATOR = 1


class OrtMemType(enum.IntEnum):
    CPU_INPUT = -2
    CPU_OUTPUT = -1
    CPU = -1
    DEFAULT = 0


@dataclass
class OrtMemoryInfo:
    name: str
    allocator_type: OrtAllocatorType
    device_id: int
    mem_type: OrtMemType


class OrtArenaCfg:
    """Tunes ONNX Runtime's allocator."""

    def __init__(self, *settings: object) -> None:
        self._settings = settings


# The entries that change what a session means, each with the values that Oarlock can honour.
_HONOURED_VALUES = {
    "ep.context_enable": {"0"},
    "session.compile_only": {"0"},
    "session.disable_cpu_ep_fallback": {"0"},
    "session.gqa_value_layout": {"BNSH"},
    "session.load_model_format": {"", "ONNX"},
    "session.save_model_format": {"", "ONNX"},
}


@dataclass(slots=True, eq=False)
class SessionOptions:
    intra_op_num_threads: int = 0
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""

    # These have no effect.
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    inter_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    _entries: dict[str, str] = field(default_factory=dict, repr=False)
    _edits: Edits = field(default_factory=Edits, repr=False)
    _has_providers: bool = field(default=False, repr=False)
    _is_load_cancelled: bool = field(default=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = _checked_entry(key, value)

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._edits.sizes_by_name[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        self._edits.sizes_by_denotation[denotation.lower()] = size

    def add_initializer(self, name: str, value: OrtValue) -> None:
        self._edits.shared_initializers[name] = value.numpy()

    def add_external_initializers(self, names: Sequence[str], values: Sequence[OrtValue]) -> None:
        for name, value in zip(names, values, strict=True):
            self._edits.external_initializers[name] = value.numpy()

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[str], buffers: Sequence[Any], lengths: Sequence[int]
    ) -> None:
        for name, buffer, length in zip(names, buffers, lengths, strict=True):
            self._edits.files[name] = np.frombuffer(buffer, np.uint8, length)

    def add_provider(self, name: str, options: dict[str, str]) -> None:
        check_providers([name], [options])
        self._has_providers = True

    def has_providers(self) -> bool:
        return self._has_providers

    def set_load_cancellation_flag(self, value: bool) -> None:
        self._is_load_cancelled = value

    def register_custom_ops_library(self, path: str) -> None:
        raise errors.NotImplemented(
            f"Oarlock cannot run the operators of {path}, which is built for ONNX Runtime; "
            "add them with oarlock.load_plugin"
        )

    def _refuse_what_cannot_be_honoured(self) -> None:
        for key, values in _HONOURED_VALUES.items():
            if key in self._entries and self._entries[key] not in values:
                raise errors.NotImplemented(f"Oarlock cannot honour {key}={self._entries[key]}")
        if str(self.optimized_model_filepath).endswith(".ort"):
            raise errors.NotImplemented("Oarlock cannot write the .ort format; name an .onnx file")


@dataclass(slots=True, eq=False)
class RunOptions:
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False

    _entries: dict[str, str] = field(default_factory=dict, repr=False)
    _stop: _native.StopFlag = field(default_factory=_native.StopFlag, repr=False)

    @property
    def terminate(self) -> bool:
        """While it is true, the runs that have these options fail. Any thread may set it."""
        return self._stop.is_set

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._stop.is_set = bool(value)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = _checked_entry(key, value)

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_active_adapter(self, adapter: object) -> None:
        raise errors.NotImplemented("Oarlock has no LoRA adapters; feed their weights as inputs")


def _checked_entry(key: str, value: str) -> str:
    if not isinstance(key, str) or not isinstance(value, str):
        raise TypeError(f"an entry's key and value are strings, not {key!r} and {value!r}")
    return value


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"the options have no entry {key}")
    return entries[key]
