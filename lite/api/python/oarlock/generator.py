"""Generator: makes tokens with a language or speech model."""

import operator
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from .errors import InvalidError
from .session import (
    Buffer,
    FilePath,
    Limits,
    NodeArg,
    _as_input,
    _default_threads,
    _listed,
    _node_arg,
    _set_limits,
    _set_model,
    load_plugin,
)


def _index(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError as error:
        raise InvalidError(f"{name} needs whole numbers, but has {value!r}") from error


def _whole(name: str, value: Any) -> int:
    number = _index(name, value)
    if not -(2**63) <= number < 2**63:
        raise InvalidError(f"{name} has {number}, which is out of range")
    return number


def _real(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidError(f"{name} needs a number, but is {value!r}") from error


def _token_ids(name: str, tokens: Any) -> list[int]:
    """From one id, a list, or the batch of one that a tokeniser gives."""
    if isinstance(tokens, str | bytes):
        raise InvalidError(f"{name} is text; give the ids that the model's tokeniser makes of it")
    tokens = tokens.tolist() if hasattr(tokens, "tolist") else tokens
    items = list(tokens) if isinstance(tokens, Iterable) else [tokens]
    if items and all(isinstance(item, list | tuple) for item in items):
        if len(items) > 1:
            raise InvalidError(f"{name} holds {len(items)} sequences; give one at a time")
        items = list(items[0])
    return [_whole(name, item) for item in items]


class Generator:
    """A decoder or an encoder-decoder with its cache. It makes one text at a time."""

    def __init__(
        self,
        file_or_folder: FilePath | Buffer,
        *,
        threads: int | None = None,
        precision: str = "float32",
        map_files: bool = False,
        isa: str = "",
        plugins: Iterable[FilePath] = (),
        limits: Limits | None = None,
    ) -> None:
        """Loads a model. The keywords are those of InferenceSession.

        Args:
            file_or_folder: The folder that an exporter wrote, or the decoder's file or bytes.
        """
        config = _native.Config()
        _set_model(config, file_or_folder, None)
        config.set_threads(_default_threads() if threads is None else threads)
        for plugin in _listed(plugins):
            load_plugin(plugin)
        config.set_precision(precision)
        config.set_map_files(map_files)
        config.set_isa(isa)
        _set_limits(config, limits)
        self._generator = _native.Generator(config)
        self._inputs = [_node_arg(*info) for info in self._generator.inputs()]
        self._lock = threading.RLock()  # A signal's handler may ask for the tokens during a step.
        self._in_a_step = False
        self._turn = 0

    def get_inputs(self) -> list[NodeArg]:
        """What the model needs besides tokens, such as the sound for its encoder."""
        return list(self._inputs)

    def generate(
        self,
        prompt_ids: ArrayLike,
        max_new_tokens: int | None = None,
        *,
        stop_tokens: Iterable[int] | int | None = None,
        temperature: float = 0,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        suppress_tokens: Iterable[int] = (),
        inputs: Mapping[str, ArrayLike] | None = None,
        resume: bool = False,
    ) -> Iterator[int]:
        """Yields each token id as it is made. A later call ends this one.

        Args:
            prompt_ids: What the decoder reads first; or an encoder of text, if `inputs` has none.
            max_new_tokens: By default only a stop token ends the text.
            stop_tokens: The text ends with the first of these, which is yielded too. By default,
                those that the model's folder names.
            temperature: At 0 the likeliest token is picked, and above it one is drawn.
            top_k: Draws only from this many of the likeliest tokens.
            top_p: And of those, from the fewest whose probabilities add up to this.
            seed: Makes the draws repeat.
            suppress_tokens: Are never picked.
            inputs: By name, what `get_inputs` lists.
            resume: The prompt follows all the tokens so far, which are not read again.
        """
        options = _native.GenerateOptions()
        if max_new_tokens is not None:
            options.max_new_tokens = _whole("max_new_tokens", max_new_tokens)
        if stop_tokens is not None:
            options.stop_tokens = _token_ids("stop_tokens", stop_tokens)
        if seed is not None:
            options.seed = _index("seed", seed) % 2**64
        options.suppress_tokens = _token_ids("suppress_tokens", suppress_tokens)
        options.temperature = _real("temperature", temperature)
        options.top_k = 0 if top_k is None else _whole("top_k", top_k)
        options.top_p = 1.0 if top_p is None else _real("top_p", top_p)
        options.resume = bool(resume)
        prompt = _token_ids("prompt_ids", prompt_ids)
        if inputs is not None and not isinstance(inputs, Mapping):
            raise InvalidError(f"inputs needs arrays by name, but is a {type(inputs).__name__}")
        arrays = self._arrays(inputs or {})
        with self._step() as handles_signals:
            if resume and inputs and self._generator.tokens():
                raise InvalidError("a text that resumes keeps its inputs; leave out one of the two")
            self._generator.start(prompt, options, arrays, handles_signals)
            self._turn += 1
            return self._stream(self._turn)

    @contextmanager
    def _step(self) -> Iterator[bool]:
        """Yields whether this is the thread that handles signals."""
        with self._lock:
            if self._in_a_step:
                raise InvalidError("a signal's handler cannot generate in the middle of a step")
            self._in_a_step = True
            try:
                yield threading.current_thread() is threading.main_thread()
            finally:
                self._in_a_step = False

    def _arrays(self, inputs: Mapping[str, ArrayLike]) -> list[NDArray[Any] | None]:
        names = [arg.name for arg in self._inputs]
        if unknown := [name for name in inputs if name not in names]:
            raise InvalidError(f"the model's inputs are {names}, but it was given {unknown}")
        return [_as_input(inputs[a.name], a) if a.name in inputs else None for a in self._inputs]

    def _stream(self, turn: int) -> Iterator[int]:
        while True:
            with self._step() as handles_signals:
                if turn != self._turn:
                    raise InvalidError("a later call of generate has ended this one")
                token = self._generator.next(handles_signals)
            if token is None:
                return
            yield token

    def cancel(self) -> None:
        """Ends the step that another thread has under way, with CancelledError."""
        self._generator.cancel()

    @property
    def tokens(self) -> list[int]:
        """The prompts and the tokens made, since the last call that did not resume."""
        with self._lock:
            return self._generator.tokens()

    @property
    def logits(self) -> NDArray[np.float32]:
        """What the last token was picked from."""
        with self._lock:
            return self._generator.logits()

    @property
    def context_length(self) -> int | None:
        """The most tokens that the model can read, if it says."""
        return self._generator.context_length() or None
