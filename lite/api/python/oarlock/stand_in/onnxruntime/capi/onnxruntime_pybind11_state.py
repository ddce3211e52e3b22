"""What ONNX Runtime defines in its native module: the exceptions, options and descriptions."""

# ruff: noqa: F401, F403

from ..errors import *
from ..model import ModelMetadata, NodeArg
from ..options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from ..providers import get_all_providers, get_available_providers, get_device
from ..session import set_seed
from ..values import OrtDevice, OrtValue
