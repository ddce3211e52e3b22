"""Writes a long chain of activations from the float32 input "x", in either of Paddle's formats."""

import json
from collections.abc import Sequence
from typing import Any

_OPERATORS = ("tanh", "sigmoid")
_FLOAT32 = 5
_DENSE_TENSOR = 7


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(*fields: tuple[int, int | bytes]) -> bytes:
    return b"".join(
        _varint(number << 3) + _varint(value)
        if isinstance(value, int)
        else _varint(number << 3 | 2) + _varint(len(value)) + value
        for number, value in fields
    )


def program_desc(shape: Sequence[int], nodes: int) -> bytes:
    """A .pdmodel file."""
    tensor = _message((1, _FLOAT32), *((2, size) for size in shape))
    kind = _message((1, _DENSE_TENSOR), (3, _message((1, tensor))))
    names = [b"x", *(b"layer_%d.tmp_0" % i for i in range(nodes))]
    types = ["feed", *(_OPERATORS[i % 2] for i in range(nodes)), "fetch"]
    operators = [
        _message(
            (1, _message((1, b"X"), (2, x))),
            (2, _message((1, b"Out"), (2, out))),
            (3, op.encode()),
        )
        for op, x, out in zip(types, [b"feed", *names], [*names, b"fetch"], strict=True)
    ]
    variables = [(3, _message((1, name), (2, kind))) for name in names]
    return _message((1, _message((1, 0), (2, 0), *variables, *((4, op) for op in operators))))


def pir(shape: Sequence[int], nodes: int) -> bytes:
    """A .json file."""
    kind = {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, list(shape)]}

    def op(tag: str, result: int, **attributes: str | int) -> dict[str, Any]:
        return {
            "#": f"1.{tag}",
            "A": [{"N": key, "AT": {"D": value}} for key, value in attributes.items()],
            "I": [{"%": result - 1}] if result > 1 else [],
            "O": [{"%": result, "TT": kind}],
        }

    ops = [
        op("data", 1, name="x"),
        *(op(_OPERATORS[i % 2], i + 2) for i in range(nodes)),
        op("fetch", nodes + 2, name="y", col=0),
    ]
    program = {"regions": [{"blocks": [{"ops": ops}]}]}
    return json.dumps({"base_code": {"magic": "pir"}, "program": program}).encode()
