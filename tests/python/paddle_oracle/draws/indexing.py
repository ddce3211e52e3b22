"""Operators that write into a tensor, or that pick its elements by masks and counts."""

import numpy as np

from .common import (
    DTYPE_CODES,
    NUMBERS,
    Call,
    anything,
    axes_of,
    axis_of,
    between,
    chance,
    dims,
    draws,
    fed_or_stored,
    hard,
    indices,
    maybe,
    pick,
    rng,
    several,
    with_ints,
)


def broadcastable(shape):
    return [pick(1, size, size) for size in shape[pick(0, between(0, len(shape))) :]]


def bounds(size):
    """The start, end and step of a slice, and its length where all readings of them agree."""
    step = pick(1, 1, 2, -1, -2)
    start, end = sorted(several(2, 0, size - 1))[:: np.sign(step)]
    end += int(np.sign(step))
    if chance(0.3) or end < 0:
        start, end = pick((start, 99 * step), (-99 * step, end), (start, -1), (-99, end))
        return start, end, step, 1
    length = len(range(start, end, step))
    return start - size * chance(0.3), end - size * (end < size and chance(0.3)), step, length


@draws("set_value")
def set_value(_):
    shape, dtype = several(between(1, 4), 2, 6), pick(*NUMBERS, "bool")
    axes = sorted(axis % len(shape) for axis in axes_of(shape))
    lists, dropped, sliced = {"starts": [], "ends": [], "steps": []}, [], list(shape)
    for axis in axes:
        *numbers, sliced[axis] = bounds(shape[axis])
        if chance(0.3):
            at = between(-shape[axis], shape[axis] - 1)
            numbers = [at, at + 1 or 2**31 - 1, 1]
            dropped.append(axis)
        for values, number in zip(lists.values(), numbers, strict=True):
            values.append(number)
    added = [between(0, len(shape))] if chance(0.3) else []
    seen = []
    for axis, size in enumerate([*sliced, None]):
        seen += [1] * added.count(axis) + ([] if size is None or axis in dropped else [size])
    value = hard(broadcastable(seen), dtype)
    attributes = {"axes": axes, "decrease_axes": dropped, "none_axes": added}
    call = Call({"Input": hard(shape, dtype)}, attributes | {"dtype": DTYPE_CODES[dtype]})
    if chance():
        call.inputs["ValueTensor"] = fed_or_stored(value)
    else:
        call.attributes |= {"shape": list(value.shape) or [1], "values": value.ravel().tolist()}
    for name, values in lists.items():
        with_ints(call, values, name, tensors=f"{name.title()}TensorList")
    return call


@draws("scatter")
def scatter(_):
    shape, dtype = dims(), pick(*NUMBERS)
    count = pick([], [between(1, 6)], [between(1, 6)], [between(1, 6), 1])
    inputs = {"X": hard(shape, dtype), "Ids": fed_or_stored(indices(shape[0], *count))}
    return Call(inputs | {"Updates": hard(count[:1] + shape[1:], dtype)}, {"overwrite": chance()})


@draws("scatter_nd_add")
def scatter_nd_add(_):
    shape, outer, dtype = dims(), dims(0, 2), pick(*NUMBERS)
    columns = [indices(size, *outer, dtype="int64") for size in shape[: between(1, len(shape))]]
    updates = hard(outer + shape[len(columns) :], dtype)
    return Call({"X": hard(shape, dtype), "Index": np.stack(columns, -1), "Updates": updates})


@draws("put_along_axis")
def put_along_axis(_):
    shape, dtype = dims(), pick(*NUMBERS)
    axis = between(0, len(shape) - 1)
    index = indices(shape[axis], *shape[:axis], between(1, 4), *shape[axis + 1 :])
    inputs = {"Input": hard(shape, dtype), "Index": index, "Value": hard(index.shape, dtype)}
    how = pick("assign", "add", "mul", "multiply", "mean", "mean", "amax", "amin")
    return Call(inputs, {"Axis": axis, "Reduce": how, "Include_self": chance()})


@draws("index_put")
def index_put(_):
    shape, dtype = dims(), pick(*NUMBERS)
    indexed = shape[: between(1, len(shape))]
    if chance(0.3):
        parts = [hard(indexed, "bool")]
        outer = [int(parts[0].sum())]
    else:
        outer = dims(1, 2)
        parts = [indices(size, *pick(outer, outer[-1:]), dtype="int64") for size in indexed]
        parts = [part - size * chance(0.3) for part, size in zip(parts, indexed, strict=True)]
        if chance(0.3):
            parts = [part.ravel()[:1] for part in parts[:-1]] + [hard(indexed[-1:], "bool")]
        outer = list(np.zeros(shape)[tuple(parts)].shape[: -len(shape[len(parts) :]) or None])
    value = hard(broadcastable(outer + shape[len(indexed) :]), dtype)
    return Call(
        {"x": hard(shape, dtype), "indices": parts, "value": value}, {"accumulate": chance()}
    )


@draws("index_add")
def index_add(_):
    shape, dtype = dims(), pick(*NUMBERS)
    axis, added = axis_of(shape), list(shape)
    added[axis] = between(1, 5)
    inputs = {"X": hard(shape, dtype), "Index": indices(shape[axis], added[axis])}
    return Call(inputs | {"AddValue": hard(added, dtype)}, {"axis": axis})


@draws("masked_select")
def masked_select(_):
    shape = dims()
    mask = hard(pick(shape, broadcastable(shape)), "bool")
    return Call({"X": anything(pick(shape, shape, broadcastable(shape))), "Mask": mask})


@draws("repeat_interleave")
def repeat_interleave(_):
    shape = dims()
    axis = between(0, len(shape) - 1)  # A negative one corrupts Paddle 2's memory.
    counts = fed_or_stored(rng.integers(0, 4, shape[axis]).astype(pick("int32", "int64")))
    inputs = {"X": anything(shape), "RepeatsTensor": maybe(counts)}
    return Call(inputs, {"Repeats": between(1, 3), "dim": axis})
