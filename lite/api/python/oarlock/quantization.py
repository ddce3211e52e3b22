"""Making a float model into an 8-bit one."""

import copy
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from . import _native
from .errors import InvalidError, UnsupportedError
from .session import (
    Buffer,
    FilePath,
    Limits,
    _arrays_and_lods,
    _default_threads,
    _encode,
    _listed,
    _node_arg,
    _set_limits,
    _set_model,
    load_plugin,
)

Sample: TypeAlias = Mapping[str, ArrayLike] | ArrayLike


class LayerError(NamedTuple):
    """The root-mean-square distance of a layer's output from float, as a part of that output."""

    layer: str
    error: float


def _collect(samples: Iterable[Sample]) -> list[Any]:
    """Calibration goes over the samples three times, and a generator may reuse its arrays."""
    if isinstance(samples, str | bytes | os.PathLike | Mapping):
        raise TypeError(
            f"the samples are a {type(samples).__name__}, but must be an iterable of feeds or "
            "arrays, such as [{name: array}, ...]"
        )
    if isinstance(samples, list | tuple):
        collected = list(samples)
    else:
        collected = [
            copy.deepcopy(dict(sample) if isinstance(sample, Mapping) else sample)
            for sample in samples
        ]
    if not collected:
        raise InvalidError("there are no samples; give a few dozen real inputs")
    return collected


def quantize(
    model: FilePath | Buffer,
    samples: Iterable[Sample] | None,
    out: FilePath,
    *,
    weights: Literal["float16", "int8", "int4"] | None = None,
    threads: int | None = None,
    params: FilePath | Buffer | None = None,
    map_files: bool = False,
    plugins: Iterable[FilePath] = (),
    limits: Limits | None = None,
) -> list[LayerError]:
    """Writes the model as a .oar file with 8-bit convolutions and matrix products.

    Args:
        model: What InferenceSession takes. So are the keywords from `threads` on.
        samples: Real inputs: feeds as `run` takes them or, for a model with one input, arrays.
            With None, nothing is made 8-bit, and only `weights` has an effect.
        out: The file to write, whole or not at all. It may not be one of the model's.
        weights: Stores the weights that still run in float32 as this type.

    Returns:
        The error of each 8-bit layer over the samples, those of earlier layers included.
    """
    if weights not in (None, "float16", "int8", "int4"):
        raise InvalidError(f'weights is {weights!r}, but must be "float16", "int8", "int4" or None')
    if samples is None and weights is None:
        raise InvalidError('give samples, or weights="float16", "int8" or "int4", which need none')
    collected = [] if samples is None else _collect(samples)

    def sample(index: int, descriptions: list[Any]) -> tuple[Any, Any]:
        inputs = [_node_arg(*description) for description in descriptions]
        feed = collected[index]
        try:
            if not hasattr(feed, "keys"):
                if len(inputs) != 1:
                    names = [arg.name for arg in inputs]
                    raise InvalidError(f"the model's inputs are {names}, so give a dict of them")
                feed = {inputs[0].name: feed}
            return _arrays_and_lods(feed, inputs)
        except (InvalidError, UnsupportedError) as error:
            raise type(error)(f"calibration sample {index + 1}: {error}") from None

    config = _native.Config()
    _set_model(config, model, params)
    _set_limits(config, limits)
    config.set_threads(_default_threads() if threads is None else threads)
    config.set_map_files(map_files)
    for plugin in _listed(plugins):
        load_plugin(plugin)
    errors = _native.quantize(config, len(collected), sample, weights or "", _encode(out))
    return [LayerError(*layer) for layer in errors]
