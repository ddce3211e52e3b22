"""Operators that make, reshape, cut and index tensors."""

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
    int_tensor,
    maybe,
    pick,
    real,
    rng,
    several,
    with_ints,
)


@draws("assign share_data memcpy memcpy_d2h memcpy_h2d fill_zeros_like")
def copy(_):
    return Call({"X": anything(dims(0))}, {"dst_place_type": 0})


@draws("shape size where_index")
def description(kind):
    slot = "Condition" if kind == "where_index" else "Input"
    return Call({slot: anything(dims())}, result="int32" if kind == "shape" else "int64")


@draws("fill_constant fill_any_like fill_constant_batch_size_like")
def fill(kind):
    result, value = pick(*DTYPE_CODES), pick(0.0, 1.0, -2.5, 0.1)
    call = Call({}, {"dtype": DTYPE_CODES[result], "value": value}, result=result)
    shape, other = dims(), dims()
    if kind == "fill_any_like":
        call.inputs["X"] = anything(shape)
        return call
    if chance():
        call.attributes["str_value"] = str(2**40 + 1 if result == "int64" else value)
    if kind == "fill_constant":
        call.inputs["ValueTensor"] = maybe(fed_or_stored(hard([1], result)), 0.2)
        return with_ints(call, shape, "shape", "ShapeTensor", "ShapeTensorList")
    call.inputs["Input"] = real(*other)
    call.attributes |= {"shape": shape, "input_dim_idx": between(0, len(other) - 1)}
    call.attributes["output_dim_idx"] = between(0, len(shape) - 1)
    return call


@draws("assign_value")
def assign_value(_):
    shape, result = dims(), pick("float32", "int32", "int64", "bool")
    values = hard(shape, result.replace("bool", "int32")).ravel()
    values = (values % 2 if result == "bool" else values).tolist()
    attributes = {"shape": shape, "dtype": DTYPE_CODES[result], "values": values}
    return Call({}, attributes | {f"{result.replace('float', 'fp')}_values": values}, result=result)


@draws("range")
def arange(_):
    dtype = pick(*NUMBERS)
    step = pick(1, 2, -3) * (1 if dtype.startswith("int") else pick(1, 0.5, 0.1, 0.3))
    start = between(-3, 3)
    bounds = {"Start": start, "End": start + np.sign(step) * between(1, 9), "Step": step}
    return Call({slot: fed_or_stored(np.array([value], dtype)) for slot, value in bounds.items()})


@draws("linspace")
def linspace(_):
    given = pick(*NUMBERS)
    result = pick(given, pick(*NUMBERS))
    inputs = {slot: fed_or_stored(hard([1], given)) for slot in ("Start", "Stop")}
    inputs["Num"] = int_tensor([pick(1, 2, between(3, 12))])
    return Call(inputs, {"dtype": DTYPE_CODES[result]}, result=result)


@draws("eye")
def eye(_):
    result = pick(*NUMBERS)
    attributes = {"num_rows": between(1, 5), "num_columns": pick(-1, between(1, 5))}
    return Call({}, attributes | {"dtype": DTYPE_CODES[result]}, result=result)


@draws("empty")
def empty(_):
    result = pick(*NUMBERS)
    call = Call({}, {"dtype": DTYPE_CODES[result]}, result=result, then="fill_any_like")
    return with_ints(call, dims(), "shape", "ShapeTensor", "ShapeTensorList")


@draws("one_hot_v2")
def one_hot(_):
    depth = between(1, 6)
    inputs = {"X": indices(depth, *dims(1, 3)), "depth_tensor": maybe(int_tensor([depth]), 0.3)}
    return Call(inputs, {"depth": depth}, result="float32")


@draws("reshape reshape2")
def reshape(kind):
    shape = dims()
    target = [*rng.permutation(shape).tolist(), *[1] * between(0, 1)]
    target = [
        0 if chance() and [size] == shape[i : i + 1] else size for i, size in enumerate(target)
    ]
    if chance():
        target[axis_of(target)] = -1
    call = Call({"X": anything(shape)}, {"shape": target})
    return call if kind == "reshape" else with_ints(call, target, "shape", "Shape", "ShapeTensor")


@draws("flatten flatten2 flatten_contiguous_range")
def flatten(kind):
    shape = dims(0 if kind == "flatten_contiguous_range" else 1)
    attributes = {"axis": between(0, len(shape)), "start_axis": axis_of(shape)}
    return Call({"X": anything(shape)}, attributes | {"stop_axis": pick(-1, axis_of(shape))})


@draws("squeeze squeeze2")
def squeeze(_):
    shape = [pick(1, size) for size in dims()]
    return Call({"X": anything(shape)}, {"axes": axes_of(shape, 0)})


@draws("unsqueeze unsqueeze2")
def unsqueeze(_):
    shape = dims(0, 3)
    axes = [between(-len(shape) - 1 - i, len(shape) + i) for i in range(between(1, 3))]
    return with_ints(Call({"X": anything(shape)}), axes, "axes", "AxesTensor", "AxesTensorList")


@draws("transpose transpose2")
def transpose(_):
    shape = dims()
    return Call({"X": anything(shape)}, {"axis": axes_of(shape, len(shape))})


@draws("concat stack")
def join(kind):
    shape, dtype = dims(), pick(*NUMBERS)
    axis, parts = axis_of(shape if kind == "concat" else [*shape, 1]), []
    for _ in range(between(1, 3)):
        if kind == "concat":
            shape[axis] = between(1, 3)
        parts.append(hard(shape, dtype))
    where = maybe(int_tensor([axis]), 0.2) if kind == "concat" else None
    return Call({"X": parts, "AxisTensor": where}, {"axis": axis})


@draws("split")
def split(_):
    shape, sections = dims(), several(between(1, 3), 1, 3)
    count = len(sections)
    axis = between(0, len(shape) - 1)  # Paddle's kernel misplaces the parts under a negative one.
    if chance(0.4):
        shape[axis] *= count
        return Call({"X": anything(shape)}, {"axis": axis, "num": count}, {"Out": count})
    shape[axis] = sum(sections)
    if chance():
        sections[axis_of(sections)] = -1
    call = Call({"X": anything(shape)}, {"axis": axis}, {"Out": count})
    return with_ints(call, sections, "sections", tensors="SectionsTensorList")


@draws("unstack unbind")
def unstack(kind):
    shape = dims()
    axis = axis_of(shape)
    outputs = {"Y" if kind == "unstack" else "Out": shape[axis]}
    return Call({"X": anything(shape)}, {"axis": axis, "num": shape[axis]}, outputs)


@draws("slice strided_slice")
def cut(kind):
    shape = several(between(1, 3), 2, 6)
    axes = sorted(axis % len(shape) for axis in axes_of(shape))
    lists = {"starts": [], "ends": [], "strides": []}
    dropped = []
    for axis in axes:
        size = shape[axis]
        step = pick(1, 2, -1, -2) if kind == "strided_slice" else 1
        start, end = sorted(several(2, 0, size - 1))[:: np.sign(step)]
        end += int(np.sign(step))
        if start + 1 == end and chance():
            dropped.append(axis)
            start, end = pick((start, end), (-1, 0))
        elif chance(0.4):
            far = 99 * step  # From a start beyond the end, Paddle 2 would read outside the tensor.
            start, end = pick((start, far), (-99, pick(end, far)), (start, -1), (end, start))
        lists["starts"].append(start - size * (start >= 0 and chance(0.3)))
        lists["ends"].append(end - size * (end < size and chance(0.3)))
        lists["strides"].append(step)
    attributes = {"axes": axes, "decrease_axis": dropped, "infer_flags": [1] * len(axes)}
    call = Call({"Input": anything(shape)}, attributes)
    for name in list(lists)[: 2 if kind == "slice" else 3]:
        with_ints(call, lists[name], name, f"{name.title()}Tensor", f"{name.title()}TensorList")
    if len(call.inputs) > 1 or -1 in lists["starts"]:
        call.attributes["infer_flags"] = [-1] * len(axes)
    return call


@draws("crop_tensor")
def crop(_):
    shape = dims()
    offsets = [between(0, size - 1) for size in shape]
    sizes = [pick(-1, between(1, size - at)) for size, at in zip(shape, offsets, strict=True)]
    call = with_ints(Call({"X": anything(shape)}), sizes, "shape", "Shape", "ShapeTensor")
    return with_ints(call, offsets, "offsets", "Offsets", "OffsetsTensor")


@draws("flip reverse")
def flip(_):
    shape = dims()
    return Call({"X": anything(shape)}, {"axis": axes_of(shape)})


@draws("roll")
def roll(_):
    shape = dims()
    axes = axes_of(shape, 0)
    call = Call({"X": anything(shape)}, {"axis": axes})
    return with_ints(call, several(max(len(axes), 1), -9, 9), "shifts", "ShiftsTensor")


@draws("expand_v2 expand_as_v2")
def expand(kind):
    target = dims()
    shape = [pick(1, size) for size in target[between(0, len(target)) :]]
    call = Call({"X": anything(shape)})
    if kind == "expand_as_v2":
        call.inputs["Y"] = maybe(hard(target, call.inputs["X"].dtype.name))
        call.attributes["target_shape"] = target
        return call
    if shape and chance():
        target[-1] = -1
    return with_ints(call, target, "shape", "Shape", "expand_shapes_tensor")


@draws("tile expand")
def tile(kind):
    shape = dims(1, 3)
    call = Call({"X": anything(shape)})
    if kind == "tile":
        times = several(between(1, 4), 1, 3)
        return with_ints(call, times, "repeat_times", "RepeatTimes", "repeat_times_tensor")
    times = several(len(shape), 1, 3)
    return with_ints(call, times, "expand_times", "ExpandTimes", "expand_times_tensor")


@draws("meshgrid")
def meshgrid(_):
    sizes, dtype = dims(2), pick(*NUMBERS)
    return Call({"X": [hard([size], dtype) for size in sizes]}, outputs={"Out": len(sizes)})


@draws("gather index_select")
def gather(kind):
    shape = dims()
    axis = axis_of(shape)
    count = pick([3], [1], [], [2, 1]) if kind == "gather" else [between(1, 4)]
    inputs = {"X": anything(shape), "Index": fed_or_stored(indices(shape[axis], *count))}
    return Call(inputs, {"axis": axis % len(shape), "dim": axis})


@draws("gather_nd")
def gather_nd(_):
    shape, outer = dims(), dims(0, 2)
    columns = [indices(size, *outer, dtype="int64") for size in shape[: between(1, len(shape))]]
    return Call({"X": anything(shape), "Index": np.stack(columns, -1)})


@draws("take_along_axis index_sample")
def take_along_axis(kind):
    shape = dims(2, 2) if kind == "index_sample" else dims()
    axis = 1 if kind == "index_sample" else between(0, len(shape) - 1)
    index = indices(shape[axis], *shape[:axis], between(1, 4), *shape[axis + 1 :])
    slot = "X" if kind == "index_sample" else "Input"
    return Call({slot: anything(shape), "Index": index}, {"Axis": axis})


@draws("tril_triu")
def triangle(_):
    return Call({"X": anything(dims(2))}, {"diagonal": between(-5, 5), "lower": chance()})
