"""InferenceSession, with the methods that ONNX Runtime's users know."""

import copy
import importlib
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from .errors import InvalidError, UnsupportedError
from .lod import LoDTensor

FilePath: TypeAlias = str | os.PathLike[str]
Buffer: TypeAlias = bytes | bytearray | memoryview
ShapeRange: TypeAlias = tuple[Sequence[int], Sequence[int], Sequence[int]]

_PROVIDER = "CPUExecutionProvider"
_ONNX_TYPE_NAMES = {"float32": "float", "float64": "double"}
# Few models have work for more threads in one operator.
_MAX_DEFAULT_THREADS = 8
_MAX_TIMEOUT_SECONDS = 1e9


@dataclass(frozen=True)
class NodeArg:
    """An input or output as the model declares it. What it leaves open is None."""

    name: str
    dtype: np.dtype[Any] | None
    # For each axis: its size, or the name of a size that is not fixed.
    shape: list[int | str | None] | None

    @property
    def type(self) -> str | None:
        """The element type in ONNX's spelling, such as "tensor(float)"."""
        if self.dtype is None:
            return None
        return f"tensor({_ONNX_TYPE_NAMES.get(self.dtype.name, self.dtype.name)})"


class Step(NamedTuple):
    """A node or an inserted conversion, the kernel picked for it, and why the others were not."""

    name: str
    op: str
    kernel: str
    rejected: dict[str, str]


@dataclass(frozen=True)
class Limits:
    """What a model may ask for. None keeps the library's default."""

    max_file_bytes: int | None = None
    max_memory_bytes: int | None = None
    max_nodes: int | None = None
    max_nesting: int | None = None
    max_rank: int | None = None


@dataclass(frozen=True)
class EditedOnnx:
    """An ONNX model's bytes, whose external data lies beside `path`. The path may be empty."""

    model: bytes
    path: FilePath


@dataclass
class SessionOptions:
    """For code written against ONNX Runtime. Only the thread count has an effect."""

    intra_op_num_threads: int = 0


def get_available_providers() -> list[str]:
    """For code written against ONNX Runtime."""
    return [_PROVIDER]


def load_plugin(path: FilePath) -> None:
    """Adds a shared library's kernels, operators and passes to every later session."""
    _native.load_plugin(_encode(path))


def _encode(path: FilePath) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise InvalidError(f"the path {path!r} holds a null character")
    return encoded


def _listed(items: Any) -> list[Any]:
    """Takes one name or path as a list of one, not as its letters."""
    return [items] if isinstance(items, str | os.PathLike) else list(items)


def _seconds(name: str, timeout: float | None) -> float:
    if timeout is not None and not timeout > 0:
        raise InvalidError(f"{name} is {timeout}; give a positive number of seconds, or None")
    return min(timeout or 0.0, _MAX_TIMEOUT_SECONDS)


def _node_arg(name: str, dtype: str | None, sizes: list[int] | None, names: list[str]) -> NodeArg:
    shape: list[int | str | None] | None = None
    if sizes is not None:
        labels = names or [""] * len(sizes)
        shape = [n if n >= 0 else label or None for n, label in zip(sizes, labels, strict=True)]
    if dtype == "bfloat16":
        try:
            importlib.import_module("ml_dtypes")  # It teaches NumPy that name.
        except ImportError as error:
            raise UnsupportedError(
                f'"{name}" is bfloat16, which needs the package ml_dtypes'
            ) from error
    return NodeArg(name, np.dtype(dtype) if dtype else None, shape)


def _set_model(
    config: _native.Config, model: FilePath | Buffer | EditedOnnx, params: FilePath | Buffer | None
) -> None:
    if isinstance(model, EditedOnnx):
        config.set_edited_onnx(np.frombuffer(model.model, np.uint8), _encode(model.path))
        return
    if not isinstance(model, str | os.PathLike | Buffer):
        raise TypeError(
            f"the model is a {type(model).__name__}, but must be a path or bytes, "
            "such as those of file.read() or model.SerializeToString()"
        )
    if isinstance(model, Buffer) and isinstance(params, Buffer | None):
        config.set_model_buffer(*(np.frombuffer(part or b"", np.uint8) for part in (model, params)))
    elif isinstance(model, Buffer) or isinstance(params, Buffer):
        raise InvalidError("give the model and its params both as paths, or both as bytes")
    else:
        config.set_model_file(_encode(model))
        if params is not None:
            config.set_param_file(_encode(params))


def _set_limits(config: _native.Config, limits: Limits | None) -> None:
    pairs = zip(astuple(limits or Limits()), config.limits(), strict=True)
    config.set_limits(*(default if given is None else int(given) for given, default in pairs))


def _default_threads() -> int:
    return min(_native.usable_cores(), _MAX_DEFAULT_THREADS)


def _as_input(value: ArrayLike, declared: NodeArg) -> NDArray[Any]:
    """Copies only what is not contiguous, aligned and in this machine's byte order."""
    try:
        array = np.asarray(value)
        if declared.dtype is not None and declared.dtype.name == "bfloat16":
            if isinstance(value, np.ndarray) and array.dtype != declared.dtype:
                raise ValueError(f"it needs ml_dtypes.bfloat16, but was given {array.dtype}")
            return np.array(array, declared.dtype, order="C").view(np.uint16)
        # Python's own numbers have no width, so they take the input's.
        is_plain = isinstance(value, list | tuple) or type(value) in (bool, int, float)
        if is_plain and declared.dtype is not None:
            if array.size and array.dtype.kind == "f" and declared.dtype.kind != "f":
                raise ValueError(f"it needs {declared.dtype}, but was given fractions")
            array = np.asarray(value, declared.dtype)
    except (ValueError, TypeError, OverflowError) as error:
        raise InvalidError(f'input "{declared.name}": {error}') from error
    if array.dtype.name in ("int4", "uint4"):
        raise UnsupportedError(f'input "{declared.name}": only C++ can feed {array.dtype}')
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        raise UnsupportedError(
            f'input "{declared.name}" holds {array.dtype}; give it an array of '
            f"{declared.dtype or 'real numbers or booleans'}"
        )
    if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        return array
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def _arrays_and_lods(
    feed: Mapping[str, ArrayLike], inputs: Sequence[NodeArg]
) -> tuple[list[NDArray[Any]], list[Sequence[Sequence[int]]]]:
    """A feed in the order of the model's inputs, as the native module takes it."""
    names = [arg.name for arg in inputs]
    if feed.keys() != set(names):
        raise InvalidError(f"the model's inputs are {names}, but it was given {list(feed)}")
    values = [feed[name] for name in names]
    return (
        list(map(_as_input, values, inputs)),
        [value.lod if isinstance(value, LoDTensor) else () for value in values],
    )


def _holds_sequences(arg: NodeArg, value: object, mask_shape: tuple[int, ...]) -> bool:
    """Whether an input lacks the batch's axis. A padded batch may carry a LoD too."""
    if not isinstance(value, LoDTensor) or not value.lod or not arg.shape or len(arg.shape) < 2:
        return False
    is_column = len(arg.shape) == 2 and value.shape[1:] == (1,) and value.shape != mask_shape
    return not isinstance(arg.shape[1], int) and (is_column or value.ndim == len(arg.shape) - 1)


class InferenceSession:
    """A model that is ready to run. Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: FilePath | Buffer | EditedOnnx,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Any] | None = None,
        *,
        threads: int | None = None,
        params: FilePath | Buffer | None = None,
        map_files: bool = False,
        valid_targets: Iterable[str] = (),
        precision: str = "float32",
        skip_padding: bool = False,
        isa: str = "",
        disabled_kernels: Iterable[str] = (),
        plugins: Iterable[FilePath] = (),
        shape_ranges: Mapping[str, ShapeRange] | None = None,
        tuning_file: FilePath | None = None,
        optimize: bool = True,
        seed: int | None = None,
        limits: Limits | None = None,
        load_timeout: float | None = None,
    ) -> None:
        """Loads a model.

        Args:
            path_or_bytes: An ONNX, .oar or Paddle file, a Paddle folder, or a file's bytes.
            sess_options: ONNX Runtime's way to give the thread count.
            providers: Ignored: everything runs on the CPU.
            provider_options: Ignored too.
            threads: By default one for each core that the process may use, up to 8.
            params: Paddle's combined weights, where they do not lie beside the program.
            map_files: Maps the files instead of reading them. They must then stay as they are.
            valid_targets: Where to take kernels from, best first, such as ["x86", "host"].
            precision: "half" allows the fastest 16-bit arithmetic that this CPU has.
            skip_padding: Leaves a batch's padding out even where outputs then have zeros.
            isa: The newest instruction set to use, such as "sse2".
            disabled_kernels: Kernels whose full name holds one of these texts are passed over.
            plugins: Shared libraries to load first; they stay for the rest of the process.
            shape_ranges: For an input's name, its smallest, optimal and largest shape.
            tuning_file: Choices of kernels that `oarlock tune` saved.
            optimize: Whether to fold and fuse the graph.
            seed: Makes random operators repeat from one session to the next.
            limits: Bounds on what the model may ask for.
            load_timeout: The seconds after which loading ends with CancelledError.
        """
        config = _native.Config()
        _set_model(config, path_or_bytes, params)
        if threads is None:
            threads = (sess_options and sess_options.intra_op_num_threads) or _default_threads()
        config.set_threads(threads)
        for plugin in _listed(plugins):  # First, since they may bring targets.
            load_plugin(plugin)
        config.set_valid_targets(_listed(valid_targets))
        config.set_map_files(map_files)
        config.set_precision(precision)
        config.set_skip_padding(skip_padding)
        config.set_isa(isa)
        config.set_optimize(optimize)
        for text in _listed(disabled_kernels):
            config.disable_kernels(text)
        for name, shapes in (shape_ranges or {}).items():
            if len(shapes) != 3 or np.isscalar(shapes[0]):
                raise InvalidError(f'the range of "{name}" must be three shapes: (min, opt, max)')
            config.set_shape_range(name, *shapes)
        if tuning_file is not None:
            config.set_tuning_file(_encode(tuning_file))
        if seed is not None:
            config.set_seed(seed)
        _set_limits(config, limits)
        config.set_load_timeout(_seconds("load_timeout", load_timeout))

        self._session = _native.Session(config)
        self._optimized = optimize
        self._inputs = [_node_arg(*info) for info in self._session.inputs()]
        self._outputs = [_node_arg(*info) for info in self._session.outputs()]
        self._output_indices = {arg.name: index for index, arg in enumerate(self._outputs)}

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_providers(self) -> list[str]:
        return get_available_providers()

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike],
        run_options: None = None,
        *,
        timeout: float | None = None,
    ) -> list[NDArray[Any]]:
        """Runs the model without the GIL, and returns the named outputs, or all for None.

        The caller owns the results. One that has a LoD is a LoDTensor. After `timeout` seconds
        the run ends with CancelledError.
        """
        return self._run(output_names, input_feed, timeout, None)

    def _run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike],
        timeout: float | None,
        stop: _native.StopFlag | None,
    ) -> list[NDArray[Any]]:
        if not hasattr(input_feed, "keys"):
            example = ", ".join(f"{arg.name!r}: array" for arg in self._inputs)
            raise TypeError(f"the inputs go in a dict: run(None, {{{example}}})")
        names = _listed(output_names or ())
        results = self._session.run(
            *_arrays_and_lods(self._with_mask(input_feed), self._inputs),
            list(map(self._output_index, names) if names else range(len(self._outputs))),
            _seconds("timeout", timeout),
            threading.current_thread() is threading.main_thread(),
            stop,
        )
        return [LoDTensor(array, lod) if lod else array for array, lod in results]

    def clone(self) -> "InferenceSession":
        """Another session that shares this one's weights, and has threads of its own."""
        other = copy.copy(self)
        other._session = self._session.clone()
        return other

    def cancel(self) -> None:
        """Ends the runs that other threads have under way, with CancelledError."""
        self._session.cancel()

    def shrink_memory(self) -> None:
        """Gives back the working memory that no run is using. The next run takes what it needs."""
        self._session.shrink_memory()

    def explain(self) -> list[Step]:
        """The steps prepared so far. With input shapes that are not fixed, run the model first."""
        return [Step(*step) for step in self._session.explain()]

    def explain_padding(self) -> str:
        """Says that a batch's padding is left out, or why not. Empty for a model without a mask."""
        return self._session.padding()[0]

    def get_output_range(self, name: str) -> ShapeRange:
        """An output's smallest, optimal and largest shape. Every input must be fixed or bounded."""
        return self._session.output_range(self._output_index(name))

    @property
    def workspace_bytes(self) -> int:
        """The memory for activations and scratch, over all shapes so far or in range."""
        return self._session.workspace_bytes()

    def _inferred_outputs(self) -> list[NodeArg]:
        """What the operators' shape rules say of the outputs, whatever the model declares."""
        return [_node_arg(*info) for info in self._session.inferred_outputs()]

    def _with_mask(self, feed: Mapping[str, ArrayLike]) -> Mapping[str, ArrayLike]:
        """Sequences need no mask: the predictor makes it, in place of the empty one given here."""
        if not any(isinstance(value, LoDTensor) and value.lod for value in feed.values()):
            return feed
        text, index = self._session.padding()
        if index < 0:
            if text and len(feed) < len(self._inputs):
                raise InvalidError(f"this model needs a padded batch and its mask; {text}")
            if not self._optimized and len(feed) < len(self._inputs):
                missing = [arg.name for arg in self._inputs if arg.name not in feed]
                raise InvalidError(
                    f"the inputs {missing} are missing; with optimize=False, "
                    "sequences do not take the place of a padded batch and its mask"
                )
            return feed
        mask = self._inputs[index]
        if mask.name not in feed:
            return {**feed, mask.name: np.empty(0, mask.dtype)}
        mask_shape = np.shape(feed[mask.name])
        if any(_holds_sequences(arg, feed.get(arg.name), mask_shape) for arg in self._inputs):
            raise InvalidError(f'give either sequences or the mask "{mask.name}", not both')
        return feed

    def _output_index(self, name: str) -> int:
        if not isinstance(name, str) or name not in self._output_indices:
            raise InvalidError(f'no output is named "{name}"; use {list(self._output_indices)}')
        return self._output_indices[name]
