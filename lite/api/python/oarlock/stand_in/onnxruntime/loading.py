"""The Oarlock sessions behind one of ONNX Runtime's."""

import contextlib
import mmap
import os
import threading
from pathlib import Path

import oarlock
from oarlock.session import Buffer, EditedOnnx

from . import errors
from .element_types import code_of
from .model import (
    Declaration,
    Description,
    ModelMetadata,
    Shape,
    apply_edits,
    describe,
    has_external_data,
    open_inputs,
)
from .options import SessionOptions
from .proto import Message

_DATA_FOLDER_ENTRY = "session.model_external_initializers_file_folder_path"
# Each holds a copy of the weights, and few programs feed more than one set of initialisers.
_MOST_VARIANTS = 4


class LoadedModel:
    """A model as it is, and the variants of it in which some inputs are opened to a feed."""

    def __init__(self, source: str | Buffer, options: SessionOptions, seed: int | None) -> None:
        self._threads = max(options.intra_op_num_threads, 0) or None
        self._seed = seed
        self._variants: dict[frozenset[str], oarlock.InferenceSession] = {}
        self._lock = threading.Lock()
        # The file, or for bytes one that would lie beside their external data. It may be empty.
        self._path = ""
        self._bytes: bytes | None = None
        if isinstance(source, str):
            self._path = os.path.join(os.getcwd(), source)
            self._stamp = _stamp_of(self._path)
        else:
            self._bytes = bytes(source)
            if folder := options._entries.get(_DATA_FOLDER_ENTRY):
                self._path = os.path.join(os.getcwd(), folder, "model.onnx")

        declared = self._describe()
        if options._edits:
            if declared is None:
                raise errors.NotImplemented(
                    "only an ONNX model's sizes and weights can be replaced"
                )
            self._bytes = apply_edits(self._message(), options._edits)
            declared = self._describe()
        elif declared and declared.overridable and self._bytes is None:
            self._bytes = self._message().bytes.tobytes()  # The file may be gone by the first feed.
        self.main = self._load(self._bytes, is_onnx=declared is not None)
        self.description = _completed(declared or _description_of(self.main), self.main)

    def variant(self, opened: frozenset[str]) -> oarlock.InferenceSession:
        with self._lock:
            session = self._variants.pop(opened, None)
            if session is None:
                session = self._load(open_inputs(self._message(), opened), is_onnx=True)
            self._variants[opened] = session
            if len(self._variants) > _MOST_VARIANTS:
                del self._variants[next(iter(self._variants))]
            return session

    def save(self, path: str) -> None:
        """Writes the model unoptimised, since Oarlock optimises at each load."""
        model = self._message()
        folder = os.path.realpath(os.path.dirname(path))
        if has_external_data(model) and folder != os.path.realpath(os.path.dirname(self._path)):
            raise errors.NotImplemented(
                "a model with external data can only be saved beside that data; "
                "change optimized_model_filepath"
            )
        if self._bytes is None and os.path.exists(path) and os.path.samefile(path, self._path):
            return
        Path(path).write_bytes(model.bytes.data)

    def _message(self) -> Message:
        if self._bytes is not None:
            return Message(self._bytes)
        if _stamp_of(self._path) != self._stamp:
            raise errors.Fail(
                f"{self._path} must be read again, but has changed since it was loaded"
            )
        with open(self._path, "rb") as file:
            return Message(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    def _describe(self) -> Description | None:
        """None for what is not an ONNX model. Loading then takes it, or says what is wrong."""
        if self._bytes is None and not os.path.isfile(self._path):
            return None
        try:
            return describe(self._message())
        except (OSError, ValueError):
            return None

    def _load(self, model: bytes | None, is_onnx: bool) -> oarlock.InferenceSession:
        try:
            source: str | bytes | EditedOnnx = self._path if model is None else model
            if model is not None and self._path:
                source = EditedOnnx(model, self._path)
            return oarlock.InferenceSession(source, threads=self._threads, seed=self._seed)
        except oarlock.Error as error:
            raise _class_of_load_error(error, is_onnx)(str(error)) from error


def _stamp_of(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except OSError as error:
        raise errors.NoSuchFile(f"cannot read {path}: {error.strerror}") from error
    return status.st_size, status.st_mtime_ns


def _class_of_load_error(error: oarlock.Error, is_onnx: bool) -> type[oarlock.Error]:
    if isinstance(error, oarlock.LimitError | oarlock.FileError):
        return errors.Fail
    if not is_onnx:
        return errors.InvalidProtobuf
    if isinstance(error, oarlock.UnsupportedError):
        return errors.NotImplemented
    return errors.InvalidGraph


def _declaration_of(arg: oarlock.NodeArg) -> Declaration:
    return Declaration(arg.name, 0 if arg.dtype is None else code_of(arg.dtype), arg.shape)


def _description_of(session: oarlock.InferenceSession) -> Description:
    """For Oarlock's other formats, which have no metadata."""
    inputs = list(map(_declaration_of, session.get_inputs()))
    return Description(
        ModelMetadata(), inputs, [], list(map(_declaration_of, session.get_outputs()))
    )


def _completed(description: Description, session: oarlock.InferenceSession) -> Description:
    """Fills in what the file leaves open of its outputs, as ONNX Runtime does."""
    # The rules may need a weight that has been packed and freed. The file's word then stands.
    with contextlib.suppress(oarlock.Error):
        inferred = map(_declaration_of, session._inferred_outputs())
        description.outputs = [
            Declaration(
                ours.name,
                declared.element_type or ours.element_type,
                _merged(declared.shape, ours.shape),
            )
            for declared, ours in zip(description.outputs, inferred, strict=True)
        ]
    return description


def _merged(declared: Shape | None, inferred: Shape | None) -> Shape | None:
    """What is inferred is sure, but the file's name for a size that is open stays."""
    if inferred is None:
        return declared
    if declared is None or len(declared) != len(inferred):
        return inferred
    pairs = zip(declared, inferred, strict=True)
    return [
        found if isinstance(found, int) or stated is None else stated for stated, found in pairs
    ]
