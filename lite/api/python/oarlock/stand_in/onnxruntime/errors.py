"""ONNX Runtime's exceptions. Each is an oarlock.Error too."""

import oarlock


class Fail(oarlock.Error):
    """A model does not hold together, an operator failed, or a run was terminated."""


class InvalidArgument(oarlock.Error):
    """An input, the name of an output or an option is wrong."""


class NoSuchFile(oarlock.Error):
    """The model's file cannot be read."""


class InvalidProtobuf(oarlock.Error):
    """The bytes are no model."""


class InvalidGraph(oarlock.Error):
    """A node breaks its operator's rules."""


class NotImplemented(oarlock.Error):
    """The model or an option needs something that Oarlock lacks."""


class ModelLoadCanceled(oarlock.Error):
    """The options' flag for that was set."""


# Programs catch these too, but Oarlock has no cause to raise them.


class DeviceReset(oarlock.Error): ...


class EngineError(oarlock.Error): ...


class EPFail(oarlock.Error): ...


class ModelLoaded(oarlock.Error): ...


class ModelRequiresCompilation(oarlock.Error): ...


class NoModel(oarlock.Error): ...


class NotFound(oarlock.Error): ...


class RuntimeException(oarlock.Error): ...
