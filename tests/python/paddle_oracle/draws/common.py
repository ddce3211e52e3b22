"""What a draw is, and the random values that it is made of."""

import zlib
from dataclasses import dataclass, field

import numpy as np

DRAWS = {}
DTYPE_CODES = {"bool": 0, "int32": 2, "int64": 3, "float32": 5, "float64": 6}
FLOATS = ("float32", "float32", "float32", "float64")
NUMBERS = (*FLOATS, "int32", "int64")
rng = np.random.default_rng()


@dataclass
class Weight:
    """An input that is stored in the model. A bare array is fed."""

    array: np.ndarray


@dataclass
class Ragged:
    array: np.ndarray
    lod: list


@dataclass
class Call:
    inputs: dict  # For each slot a tensor, a list of them, or None.
    attributes: dict = field(default_factory=dict)
    # How many tensors each slot gives; below zero, they are not compared. By default, one
    # tensor is compared: that of the first slot.
    outputs: dict | None = None
    result: str | None = None  # The declared type of the results, if not the first input's.
    then: str | None = None  # An operator to apply to the result.


def draws(kinds):
    """Registers a function from an operator's type to a Call."""

    def register(function):
        DRAWS.update(dict.fromkeys(kinds.split(), function))
        return function

    return register


def reseed(name):
    rng.bit_generator.state = np.random.PCG64(zlib.crc32(name.encode())).state


def between(least, most):
    return int(rng.integers(least, most + 1))


def several(count, least, most):
    return [between(least, most) for _ in range(count)]


def pick(*choices):
    return choices[rng.integers(len(choices))]


def chance(probability=0.5):
    return bool(rng.random() < probability)


def maybe(value, probability=0.5):
    return value if chance(probability) else None


def dims(least_rank=1, most_rank=4):
    return several(between(least_rank, most_rank), 1, 5)


def axis_of(shape):
    return between(-len(shape), max(len(shape) - 1, 0))


def axes_of(shape, least=1):
    axes = rng.permutation(len(shape))[: between(least, len(shape))]
    return [int(axis) - pick(0, len(shape)) for axis in axes]


def real(*shape):
    return np.asarray(rng.standard_normal(shape), np.float32)


def positive(*shape):
    return np.asarray(np.abs(real(*shape)) + np.float32(0.2))


def weight(*shape):
    return Weight(real(*shape))


def indices(limit, *shape, dtype=None):
    return np.asarray(rng.integers(0, limit, shape), dtype or pick("int32", "int64"))


def hard(shape, dtype="float32"):
    """Values that are small or large, or that lie on a tie or just beside it."""
    values = real(*shape) * pick(1, 1, 4, 40)
    if dtype == "bool":
        return np.asarray(values > 0)
    if dtype.startswith("int"):
        return np.asarray(values * 3, dtype)
    values = np.asarray(values, dtype)
    if chance(0.4):
        values = np.asarray(np.round(values * 2) / 2, dtype)
        beside = np.where(values == 0, values, np.nextafter(values, np.zeros_like(values)))
        values = np.where(rng.random(shape) < pick(0, 0.3), beside, values)
    return values


def anything(shape):
    return hard(shape, pick(*NUMBERS))


def fed_or_stored(array):
    return Weight(array) if chance() else array


def int_tensor(values, dtype="int32"):
    return fed_or_stored(np.array(values, dtype))


def with_ints(call, values, attribute, tensor=None, tensors=None):
    """Gives a list in one of Paddle's ways: as an attribute, a tensor, or a tensor for each."""
    slot = pick(None, None, tensor, tensors)
    call.attributes[attribute] = values if slot is None else [-1] * len(values)
    if slot is not None:
        each = [int_tensor([value]) for value in values]
        call.inputs[slot] = int_tensor(values) if slot == tensor else each
    return call
