"""Reading and writing the fields of a protobuf message. The library's reader does the parsing."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from oarlock import _native


class Message:
    """A view of a message's bytes. Damage is an oarlock.InvalidError."""

    def __init__(self, buffer: Any = b"") -> None:
        self.bytes = np.frombuffer(buffer, np.uint8)

    def parts(self, field: int) -> list["Message"]:
        spans = _native.proto_spans(self.bytes, field)
        return [Message(self.bytes[begin:end]) for begin, end in spans]

    def part(self, field: int) -> "Message":
        """The field's last value, or an empty message."""
        return (self.parts(field) or [Message()])[-1]

    def text(self, field: int) -> str:
        return self.part(field).bytes.tobytes().decode("utf-8", "backslashreplace")

    def numbers(self, field: int) -> list[int]:
        return _native.proto_numbers(self.bytes, field)

    def number(self, field: int, default: int = 0) -> int:
        return (self.numbers(field) or [default])[-1]

    def pairs(self, field: int) -> dict[str, str]:
        """A list of ONNX's StringStringEntryProto."""
        return {entry.text(1): entry.text(2) for entry in self.parts(field)}

    def fields(self, *numbers: int) -> list[tuple[int, Any]]:
        """These fields of strings or messages, as `encode` takes them."""
        return [(field, part.bytes) for field in numbers for part in self.parts(field)]


def _varint(number: int) -> bytes:
    number &= 2**64 - 1
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def encode(fields: Iterable[tuple[int, Any]]) -> bytes:
    """Each value is an integer, a string or a buffer of bytes."""
    pieces = []
    for field, value in fields:
        if isinstance(value, int):
            pieces += [_varint(field << 3), _varint(value)]
        else:
            payload = value.encode() if isinstance(value, str) else value
            pieces += [_varint(field << 3 | 2), _varint(len(payload)), payload]
    return b"".join(pieces)
