"""InferenceSession, with ONNX Runtime's methods and exceptions."""

import copy
import json
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import oarlock

from . import errors
from .binding import IOBinding
from .loading import LoadedModel
from .model import ModelMetadata, NodeArg
from .options import RunOptions, SessionOptions
from .providers import CPU, check_providers
from .values import OrtValue

_SHRINK_ENTRY = "memory.enable_memory_arena_shrinkage"
_TERMINATED = "Exiting due to terminate flag being set to true."

_seed: int | None = None


def set_seed(seed: int) -> None:
    """Makes the random operators of later sessions repeat, though not with ONNX Runtime's draws."""
    global _seed
    _seed = seed % 2**64


class InferenceSession:
    """A model that is ready to run. Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Any] | None = None,
        **tuning: Any,
    ) -> None:
        # Libraries read these five private attributes of ONNX Runtime's session.
        self._model_path: str | None = None
        self._model_bytes: bytes | None = None
        self._sess_options = options = sess_options or SessionOptions()
        self._providers = [CPU]
        self._provider_options: dict[str, dict[str, str]] = {CPU: {}}

        source: str | bytes
        if isinstance(path_or_bytes, str | os.PathLike):
            source = self._model_path = os.fspath(path_or_bytes)
        elif isinstance(path_or_bytes, bytes):
            source = self._model_bytes = path_or_bytes
        else:
            raise TypeError(f"the model must be a path or bytes, not {type(path_or_bytes)}")
        if not isinstance(options, SessionOptions):
            raise TypeError(f"sess_options must be SessionOptions, not {type(options)}")
        check_providers(providers, provider_options)
        options._refuse_what_cannot_be_honoured()
        if options._is_load_cancelled:
            raise errors.ModelLoadCanceled("the options' load cancellation flag is set")

        self._started_ns = time.time_ns()
        self._events: list[dict[str, Any]] | None = [] if options.enable_profiling else None
        self._loaded = LoadedModel(source, options, _seed)
        self._record("session_initialization", self._started_ns)
        if options.optimized_model_filepath:
            self._loaded.save(os.fspath(options.optimized_model_filepath))
        description = self._loaded.description
        self._required = frozenset(value.name for value in description.inputs)
        self._overridable = frozenset(value.name for value in description.overridable)
        self._scalars = [value.name for value in description.inputs if value.shape == []]

    def get_inputs(self) -> list[NodeArg]:
        return [value.node_arg() for value in self._loaded.description.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [value.node_arg() for value in self._loaded.description.outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [value.node_arg() for value in self._loaded.description.overridable]

    def get_modelmeta(self) -> ModelMetadata:
        return copy.deepcopy(self._loaded.description.metadata)

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return self._providers

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return self._provider_options

    def set_providers(
        self, providers: Sequence[Any] | None = None, provider_options: Sequence[Any] | None = None
    ) -> None:
        check_providers(providers, provider_options)

    def disable_fallback(self) -> None:
        """There is no other provider to fall back from."""

    enable_fallback = disable_fallback

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[NDArray[Any]]:
        return self._run(output_names, input_feed, run_options)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return list(map(OrtValue, self._run(output_names, input_dict_ort_values, run_options)))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[NDArray[Any]], Any, str], None],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Calls `callback(results, user_data, error_message)` on another thread."""
        self._require_inputs(input_feed)
        feed = dict(input_feed)

        def work() -> None:
            results, message = [], ""
            try:
                results = self._run(output_names, feed, run_options)
            except Exception as error:  # The caller would otherwise wait for ever.
                message = str(error) or repr(error)
            callback(results, user_data, message)

        threading.Thread(target=work).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        iobinding._run(self, run_options)

    def get_profiling_start_time_ns(self) -> int:
        return self._started_ns

    def end_profiling(self) -> str:
        """Writes the times of loading and of each run as a Chrome trace, and returns its path."""
        events, self._events = self._events, None
        if events is None:
            return ""
        path = f"{self._sess_options.profile_file_prefix}_{self._started_ns}.json"
        Path(path).write_text(json.dumps(events), encoding="utf-8")
        return path

    def _record(self, name: str, started_ns: int) -> None:
        if (events := self._events) is not None:
            start, length = started_ns - self._started_ns, time.time_ns() - started_ns
            event = {"cat": "Session", "name": name, "ph": "X", "args": {}}
            thread = {"pid": os.getpid(), "tid": threading.get_native_id()}
            events.append({**event, **thread, "ts": start // 1000, "dur": length // 1000})

    def _require_inputs(self, feed: Mapping[str, Any]) -> None:
        if missing := self._required.difference(feed.keys()):
            raise ValueError(
                f"Required inputs ({sorted(missing)}) are missing from input feed ({list(feed)})."
            )

    def _session_for(self, feed: Mapping[str, Any]) -> oarlock.InferenceSession:
        opened = self._overridable.intersection(feed)
        if len(feed) != len(self._required) + len(opened):
            known = self._required | self._overridable
            unknown = next(name for name in feed if name not in known)
            raise errors.InvalidArgument(f"Invalid input name: {unknown}; use {sorted(known)}")
        # ONNX Runtime does not check the shape of an input that is declared a scalar.
        if self._scalars:
            opened = opened.union(name for name in self._scalars if np.ndim(feed[name]))
        return self._loaded.variant(opened) if opened else self._loaded.main

    def _run(
        self, names: Sequence[str] | None, feed: Mapping[str, Any], options: RunOptions | None
    ) -> list[NDArray[Any]]:
        self._require_inputs(feed)
        session = self._session_for(feed)
        if options is not None and options.terminate:
            raise errors.Fail(_TERMINATED)
        started_ns = time.time_ns()
        try:
            results = session._run(names, feed, None, options._stop if options else None)
        except oarlock.Error as error:
            raise _translated(error) from error
        self._record("model_run", started_ns)
        if options is not None and options._entries.get(_SHRINK_ENTRY):
            session.shrink_memory()
        return results


def _translated(error: oarlock.Error) -> oarlock.Error:
    message = str(error)
    if isinstance(error, oarlock.CancelledError):
        return errors.Fail(_TERMINATED)
    if message.startswith(('input "', "no output is named")):
        return errors.InvalidArgument(message)
    if isinstance(error, oarlock.UnsupportedError):
        return errors.NotImplemented(message)
    return errors.Fail(message)
