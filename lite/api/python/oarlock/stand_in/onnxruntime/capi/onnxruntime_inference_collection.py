"""What ONNX Runtime defines in Python: the session and its values."""

from ..binding import IOBinding
from ..session import InferenceSession
from ..values import OrtDevice, OrtValue

Session = InferenceSession

__all__ = ["IOBinding", "InferenceSession", "OrtDevice", "OrtValue", "Session"]
