"""For each Paddle operator, a function that draws its inputs and attributes at random.

They use the names of the protobuf format, from which Paddle 3 makes the PIR operator itself.
A draw that Paddle refuses is skipped, so a function need not know all of Paddle's rules.
"""

from . import boxes, elementwise, indexing, layers, quantized, sequences, tensors
from .common import DRAWS, Call, Ragged, Weight, reseed

__all__ = [
    "DRAWS",
    "Call",
    "Ragged",
    "Weight",
    "boxes",
    "elementwise",
    "indexing",
    "layers",
    "quantized",
    "reseed",
    "sequences",
    "tensors",
]
