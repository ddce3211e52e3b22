"""Paddle-Lite's Python interface: what `paddlelite.lite` gives. See docs/paddle_lite.md.

from oarlock.paddle_lite import MobileConfig, create_paddle_predictor

config = MobileConfig()
config.set_model_from_file("model.nb")
predictor = create_paddle_predictor(config)
predictor.get_input(0).from_numpy(image)
predictor.run()
scores = predictor.get_output(0).numpy()
"""

import math
import operator
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from .errors import InvalidError, UnsupportedError
from .lod import LoDTensor
from .session import Buffer, FilePath, InferenceSession, NodeArg, _encode, _set_model

__all__ = [
    "CLPrecisionType",
    "CLTuneMode",
    "CxxConfig",
    "CxxPredictor",
    "DataLayoutType",
    "LightPredictor",
    "MobileConfig",
    "Opt",
    "Place",
    "PowerMode",
    "PrecisionType",
    "TargetType",
    "Tensor",
    "create_paddle_predictor",
]


class TargetType(IntEnum):
    Unk = 0
    Host = 1
    X86 = 2
    CUDA = 3
    ARM = 4
    OpenCL = 5
    Any = 6
    FPGA = 7
    NPU = 8
    XPU = 9
    BM = 10
    MLU = 11
    RKNPU = 12
    APU = 13
    HUAWEI_ASCEND_NPU = 14
    IMAGINATION_NNA = 15
    INTEL_FPGA = 16
    Metal = 17
    NNAdapter = 18


class PrecisionType(IntEnum):
    Unk = 0
    FP32 = 1
    INT8 = 2
    INT32 = 3
    Any = 4
    FP16 = 5
    BOOL = 6
    INT64 = 7
    INT16 = 8
    UINT8 = 9
    FP64 = 10


class DataLayoutType(IntEnum):
    Unk = 0
    NCHW = 1
    Any = 2
    NHWC = 3
    ImageDefault = 4
    ImageFolder = 5
    ImageNW = 6
    MetalTexture2DArray = 7
    MetalTexture2D = 8


class PowerMode(IntEnum):
    LITE_POWER_HIGH = 0
    LITE_POWER_LOW = 1
    LITE_POWER_FULL = 2
    LITE_POWER_NO_BIND = 3
    LITE_POWER_RAND_HIGH = 4
    LITE_POWER_RAND_LOW = 5


class CLTuneMode(IntEnum):
    CL_TUNE_NONE = 0
    CL_TUNE_RAPID = 1
    CL_TUNE_NORMAL = 2
    CL_TUNE_EXHAUSTIVE = 3


class CLPrecisionType(IntEnum):
    CL_PRECISION_AUTO = 0
    CL_PRECISION_FP32 = 1
    CL_PRECISION_FP16 = 2


_PRECISIONS = {
    "float32": PrecisionType.FP32,
    "float16": PrecisionType.FP16,
    "float64": PrecisionType.FP64,
    "int8": PrecisionType.INT8,
    "int16": PrecisionType.INT16,
    "int32": PrecisionType.INT32,
    "int64": PrecisionType.INT64,
    "uint8": PrecisionType.UINT8,
    "bool": PrecisionType.BOOL,
}
_SAVED_WEIGHTS = {"QUANT_INT8": "int8", "QUANT_INT16": "float16"}


@dataclass
class Place:
    target: TargetType
    precision: PrecisionType = PrecisionType.FP32
    layout: DataLayoutType = DataLayoutType.NCHW
    device: int = 0

    def is_valid(self) -> bool:
        return all((self.target, self.precision, self.layout))


class _Source(NamedTuple):
    """A model as InferenceSession takes it."""

    model: FilePath | Buffer
    params: FilePath | Buffer | None = None

    def save(self, path: FilePath, weights: str = "") -> None:
        config = _native.Config()
        _set_model(config, *self)
        _native.quantize(config, 0, lambda *_: ([], []), weights, _encode(path) + b".nb")


def _no_effect(*_: object, **__: object) -> None:
    """Accepted for Paddle-Lite's programs."""


class _Files:
    """A Paddle model, as a folder or as two files. The files go before the folder."""

    _model_dir: FilePath = ""
    _model_file: FilePath = ""
    _param_file: FilePath = ""

    def set_model_dir(self, folder: FilePath) -> None:
        self._model_dir = folder

    def model_dir(self) -> str:
        return os.fspath(self._model_dir)

    def set_model_file(self, path: FilePath) -> None:
        self._model_file = path

    def model_file(self) -> str:
        return os.fspath(self._model_file)

    def set_param_file(self, path: FilePath) -> None:
        self._param_file = path

    def param_file(self) -> str:
        return os.fspath(self._param_file)

    def _source(self) -> _Source:
        if not (self._model_file or self._model_dir):
            raise InvalidError("no model is named: give a file, a folder or a buffer")
        return _Source(self._model_file or self._model_dir, self._param_file or None)


class _Config(_Files):
    _in_memory: _Source | None = None
    _threads = 1
    _power_mode = PowerMode.LITE_POWER_NO_BIND
    _precision = "float32"

    def set_model_buffer(
        self, program: Buffer, program_size: int, params: Buffer, params_size: int
    ) -> None:
        """A model in memory goes before any file."""
        for buffer, size in ((program, program_size), (params, params_size)):
            if not 0 <= size <= len(buffer):
                raise InvalidError(f"a buffer of {len(buffer)} bytes was given the size {size}")
        self._in_memory = _Source(bytes(program[:program_size]), bytes(params[:params_size]))

    def is_model_from_memory(self) -> bool:
        return self._in_memory is not None

    def set_threads(self, threads: int) -> None:
        """No more are used than there are cores."""
        self._threads = threads

    def threads(self) -> int:
        return self._threads

    def set_power_mode(self, mode: PowerMode) -> None:
        """Has no effect: threads are not bound to cores."""
        self._power_mode = mode

    def power_mode(self) -> PowerMode:
        return self._power_mode

    set_passes_internal = add_discarded_pass = _no_effect
    set_opencl_binary_path_name = set_opencl_tune = set_opencl_precision = _no_effect
    set_metal_lib_path = set_metal_use_mps = set_metal_use_memory_reuse = _no_effect
    set_nnadapter_device_names = set_nnadapter_context_properties = _no_effect
    set_nnadapter_model_cache_dir = set_nnadapter_dynamic_shape_info = _no_effect

    def _source(self) -> _Source:
        return self._in_memory or super()._source()


class CxxConfig(_Config):
    """For a Paddle model. Like MobileConfig, it takes every format that Oarlock reads."""

    def set_valid_places(self, places: Iterable[Place]) -> None:
        """This CPU's best kernels run, whatever the targets. FP16 on a CPU allows 16 bits."""
        cpus = (TargetType.ARM, TargetType.X86)
        half = any(p.target in cpus and p.precision == PrecisionType.FP16 for p in places)
        self._precision = "half" if half else "float32"


class MobileConfig(_Config):
    """For a model in one file, such as .nb or .oar."""

    def set_model_from_file(self, path: FilePath) -> None:
        self._in_memory = None
        self._model_file = path

    def set_model_from_buffer(self, model: Buffer) -> None:
        self._in_memory = _Source(bytes(model))

    def _source(self) -> _Source:
        source = super()._source()
        if source.model is self._model_dir and Path(self._model_dir, "model.nb").exists():
            return _Source(Path(self._model_dir, "model.nb"))
        return source


class Tensor:
    """A handle to an input or output. It may be taken before a run, and serves all later ones."""

    def __init__(self, declared: NodeArg) -> None:
        self._declared = declared
        sizes = declared.shape or []
        fixed = [size for size in sizes if isinstance(size, int)]
        self._shape = fixed if fixed == sizes else []
        self._values: NDArray[Any] | None = None
        self._lod: list[list[int]] = []

    def resize(self, shape: Iterable[int]) -> None:
        """Changes only the shape. The values stay if they are as many as it needs."""
        sizes = [operator.index(size) for size in shape]
        if any(size < 0 for size in sizes):
            raise InvalidError(f"shape {sizes} has a negative size")
        self._shape = sizes

    def shape(self) -> list[int]:
        return list(self._shape)

    def set_lod(self, lod: Iterable[Iterable[int]]) -> None:
        """Takes offsets, such as [[0, 2, 5]]."""
        self._lod = LoDTensor([], lod).lod

    def lod(self) -> list[list[int]]:
        return [list(level) for level in self._lod]

    def target(self) -> TargetType:
        return TargetType.Host

    def precision(self) -> PrecisionType:
        dtype = self._declared.dtype if self._values is None else self._values.dtype
        return _PRECISIONS.get(str(dtype), PrecisionType.Unk)

    def from_numpy(self, array: ArrayLike, place: TargetType = TargetType.Host) -> None:
        """Copies the array, and takes its shape and type. The LoD stays."""
        self._values = np.array(array, order="C")
        self._shape = list(self._values.shape)

    def numpy(self) -> NDArray[Any]:
        """The values, without a copy. A later run leaves those of an output as they are."""
        if self._values is None or self._values.size != math.prod(self._shape):
            raise InvalidError(
                f'"{self._declared.name}" has no data for shape {self._shape}: '
                "fill an input, or run for an output"
            )
        return self._values.reshape(self._shape)

    def set_float_data(self, data: ArrayLike, type: TargetType = TargetType.Host) -> None:
        self._fill(data, np.float32)

    def set_int8_data(self, data: ArrayLike, type: TargetType = TargetType.Host) -> None:
        self._fill(data, np.int8)

    def set_uint8_data(self, data: ArrayLike, type: TargetType = TargetType.Host) -> None:
        self._fill(data, np.uint8)

    def set_int32_data(self, data: ArrayLike, type: TargetType = TargetType.Host) -> None:
        self._fill(data, np.int32)

    def set_int64_data(self, data: ArrayLike, type: TargetType = TargetType.Host) -> None:
        self._fill(data, np.int64)

    def float_data(self) -> list[float]:
        return self._listed(np.float32)

    def int8_data(self) -> list[int]:
        return self._listed(np.int8)

    def uint8_data(self) -> list[int]:
        return self._listed(np.uint8)

    def int32_data(self) -> list[int]:
        return self._listed(np.int32)

    def int64_data(self) -> list[int]:
        return self._listed(np.int64)

    def _fill(self, data: ArrayLike, dtype: DTypeLike) -> None:
        values = np.array(data, dtype, order="C")
        if values.size != math.prod(self._shape):
            raise InvalidError(
                f'"{self._declared.name}" has shape {self._shape}, but was given {values.size} '
                "values: resize it first"
            )
        self._values = values

    def _listed(self, dtype: DTypeLike) -> list[Any]:
        values = self.numpy()
        if values.dtype != dtype:
            raise InvalidError(
                f'"{self._declared.name}" holds {values.dtype}, but was read as {np.dtype(dtype)}'
            )
        return list(values.ravel().tolist())


def _at(tensors: Sequence[Tensor], index: int, side: str) -> Tensor:
    if not 0 <= index < len(tensors):
        raise InvalidError(f"there is no {side} {index}: the model has {len(tensors)}")
    return tensors[index]


def _named(tensors: Sequence[Tensor], names: list[str], name: str, side: str) -> Tensor:
    if name not in names:
        raise InvalidError(f'no {side} is named "{name}"; use one of {names}')
    return tensors[names.index(name)]


class CxxPredictor:
    """A model that is ready to run, on one thread at a time."""

    def __init__(self, config: CxxConfig | MobileConfig) -> None:
        self._source = config._source()
        self._session = InferenceSession(
            self._source.model,
            params=self._source.params,
            threads=min(max(config.threads(), 1), _native.usable_cores()),
            precision=config._precision,
        )
        self._inputs = [Tensor(declared) for declared in self._session.get_inputs()]
        self._outputs = [Tensor(declared) for declared in self._session.get_outputs()]

    def get_input_names(self) -> list[str]:
        return [declared.name for declared in self._session.get_inputs()]

    def get_output_names(self) -> list[str]:
        return [declared.name for declared in self._session.get_outputs()]

    def get_input(self, index: int) -> Tensor:
        return _at(self._inputs, index, "input")

    def get_output(self, index: int) -> Tensor:
        return _at(self._outputs, index, "output")

    def get_input_by_name(self, name: str) -> Tensor:
        return _named(self._inputs, self.get_input_names(), name, "input")

    def get_output_by_name(self, name: str) -> Tensor:
        return _named(self._outputs, self.get_output_names(), name, "output")

    def run(self) -> None:
        feed = {
            name: LoDTensor(tensor.numpy(), tensor.lod()) if tensor._lod else tensor.numpy()
            for name, tensor in zip(self.get_input_names(), self._inputs, strict=True)
        }
        for tensor, result in zip(self._outputs, self._session.run(None, feed), strict=True):
            tensor._values, tensor._shape = np.asarray(result), list(result.shape)
            tensor._lod = result.lod if isinstance(result, LoDTensor) else []

    def get_version(self) -> str:
        return f"Oarlock {_native.version()}"

    def save_optimized_model(self, path: FilePath) -> None:
        """Writes PATH.nb for MobileConfig, in the .oar format."""
        self._source.save(path)


LightPredictor = CxxPredictor


def create_paddle_predictor(config: CxxConfig | MobileConfig) -> CxxPredictor:
    return CxxPredictor(config)


class Opt(_Files):
    """Converts a model, as `oarlock opt --optimize_out_type=naive_buffer` does."""

    _out: FilePath = ""
    _quantizes = False
    _weights = "float16"

    def set_optimize_out(self, path: FilePath) -> None:
        self._out = path

    def set_model_type(self, kind: str) -> None:
        if kind != "naive_buffer":
            raise UnsupportedError(f'the model type is "{kind}", but only naive_buffer is written')

    def set_quant_model(self, quantizes: bool) -> None:
        self._quantizes = quantizes

    def set_quant_type(self, kind: str) -> None:
        """QUANT_INT8 stores the weights as int8, and QUANT_INT16 as float16."""
        if kind not in _SAVED_WEIGHTS:
            raise InvalidError(f'the type is "{kind}", but must be QUANT_INT8 or QUANT_INT16')
        self._weights = _SAVED_WEIGHTS[kind]

    # One file serves every target and precision, and tailoring needs only the model.
    set_valid_places = enable_fp16 = record_model_info = _no_effect
    set_passes_internal = set_sparse_model = set_sparse_threshold = _no_effect

    def run(self) -> None:
        """Writes PATH.nb for MobileConfig, in the .oar format."""
        if not self._out:
            raise InvalidError("name the file to write with set_optimize_out")
        self._source().save(self._out, self._weights if self._quantizes else "")

    def run_optimize(
        self,
        model_dir: FilePath,
        model_file: FilePath,
        param_file: FilePath,
        model_type: str,
        valid_places: str,
        optimize_out: FilePath,
    ) -> None:
        self.set_model_type(model_type)
        self._model_dir, self._model_file, self._param_file = model_dir, model_file, param_file
        self._out = optimize_out
        self.run()

    def version(self) -> str:
        return f"Oarlock {_native.version()}"
