"""The elementwise, shape and indexing operators against NumPy, on seeded random cases."""

import itertools

import numpy as np
import oarlock
import pytest
from onnx import helper
from tiny_models import make_model

FLOATS = ["float16", "float32", "float64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
INTEGERS = ["int8", "int16", "int32", "int64", *UNSIGNED]
NUMBERS = FLOATS + INTEGERS
TYPES = [*NUMBERS, "bool"]


def run(op, inputs, outputs=1, threads=1, **attributes):
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    feeds = {name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name}
    node = helper.make_node(op, names, [f"y{i}" for i in range(outputs)], **attributes)
    model = make_model([node], {name: (x.dtype, None) for name, x in feeds.items()}, node.output)
    return oarlock.InferenceSession(model, threads=threads).run(None, feeds)


def values(rng, dtype, shape):
    """Integers cover their whole range, so that they overflow."""
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        return rng.integers(info.min, info.max, shape, dtype, endpoint=True)
    return np.asarray(rng.normal(0, 3, shape), dtype)


def random_shape(rng, least_rank=0, least_size=0):
    sizes = [size for size in (0, 1, 1, 2, 2, 3, 3, 4, 5, 7) if size >= least_size]
    return tuple(rng.choice(sizes, rng.integers(least_rank, 5)).tolist())


def random_tensor(rng, least_rank=0, least_size=0):
    return values(rng, rng.choice(TYPES), random_shape(rng, least_rank, least_size))


def broadcastable(rng, shape):
    return [size if rng.random() < 0.6 else 1 for size in shape[rng.integers(len(shape) + 1) :]]


def any_axis(rng, rank):
    return int(rng.integers(-rank, rank))


def some_axes(rng, rank):
    axes = rng.permutation(rank)[: rng.integers(1, rank + 1)]
    return axes - rank * rng.integers(2, size=len(axes))


def assert_close(actual, expected):
    expected = np.asarray(expected)
    if expected.dtype.kind == "f":
        rtol = 4 * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(actual, expected, rtol=rtol, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def truncating_divide(x, y):
    return x / y if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y


BINARY = [
    ("Add", np.add, NUMBERS, {}),
    ("Sub", np.subtract, NUMBERS, {}),
    ("Mul", np.multiply, NUMBERS, {}),
    ("Div", truncating_divide, NUMBERS, {}),
    ("Max", np.maximum, NUMBERS, {}),
    ("Min", np.minimum, NUMBERS, {}),
    ("PRelu", lambda x, y: np.where(x < 0, x * y, x), NUMBERS, {}),
    ("Mod", np.mod, NUMBERS, {}),
    ("Mod", np.fmod, NUMBERS, {"fmod": 1}),
    ("BitwiseAnd", np.bitwise_and, INTEGERS, {}),
    ("BitwiseOr", np.bitwise_or, INTEGERS, {}),
    ("BitwiseXor", np.bitwise_xor, INTEGERS, {}),
    ("Xor", np.logical_xor, ["bool"], {}),
    ("BitShift", np.left_shift, INTEGERS, {"direction": "LEFT"}),
    ("BitShift", np.right_shift, INTEGERS, {"direction": "RIGHT"}),
    ("Equal", np.equal, TYPES, {}),
    ("Less", np.less, NUMBERS, {}),
    ("GreaterOrEqual", np.greater_equal, NUMBERS, {}),
]


@pytest.mark.parametrize(("op", "oracle", "dtypes", "attributes"), BINARY)
def test_binary_operators_broadcast_in_every_type(op, oracle, dtypes, attributes):
    rng = np.random.default_rng(1)
    for dtype in dtypes * 6:
        shape = random_shape(rng)
        x, y = (values(rng, dtype, broadcastable(rng, shape)) for _ in range(2))
        if op == "BitShift":
            y %= 70
        if op in ("Div", "Mod"):
            y[y == 0] = 1
        with np.errstate(over="ignore"):
            assert_close(run(op, [x, y], **attributes)[0], oracle(x, y))


@pytest.mark.parametrize("to", TYPES)
def test_cast_converts_between_all_types(to):
    rng = np.random.default_rng(2)
    for dtype in TYPES:
        x = values(rng, dtype, [40])
        if dtype in FLOATS and to in UNSIGNED:
            x = abs(x)  # The specification leaves the rest open.
        with np.errstate(over="ignore"):
            expected = x.astype(to)
        assert_close(
            run("Cast", [x], to=helper.np_dtype_to_tensor_dtype(np.dtype(to)))[0], expected
        )


# Each of these gives an operator, its inputs, its attributes and the outputs to expect.


def transpose(rng):
    x = random_tensor(rng, 1)
    perm = rng.permutation(x.ndim).tolist()
    return "Transpose", [x], {"perm": perm}, [x.transpose(perm)]


def slice_(rng):
    x = random_tensor(rng, 1)
    axes = some_axes(rng, x.ndim)
    steps = rng.choice([-(2**63), -3, -2, -1, 1, 1, 2, 3, 2**63 - 1], len(axes))
    # From further back than this, ONNX steps backwards from the first element and NumPy does not.
    starts = np.array([rng.integers(-x.shape[axis], 9) for axis in axes])
    ends = rng.choice([-(2**63), *range(-8, 9), 2**63 - 1], len(axes))
    index = [slice(None)] * x.ndim
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        index[axis] = slice(int(start), int(end), int(step))
    return "Slice", [x, starts, ends, axes, steps], {}, [x[tuple(index)]]


def expand(rng):
    shape = random_shape(rng)
    x = values(rng, rng.choice(TYPES), broadcastable(rng, shape))
    asked = np.array(broadcastable(rng, shape), np.int64)
    return "Expand", [x, asked], {}, [np.broadcast_to(x, np.broadcast_shapes(x.shape, asked))]


def tile(rng):
    x = random_tensor(rng, 1)
    repeats = rng.integers(0, 4, x.ndim)
    return "Tile", [x, repeats], {}, [np.tile(x, repeats)]


def pad(rng):
    mode = str(rng.choice(["constant", "reflect", "edge", "wrap"]))
    x = random_tensor(rng, 1, least_size=0 if mode == "constant" else 3)
    axes = some_axes(rng, x.ndim)
    amounts = rng.choice([-1, 0, 0, 1, 2, 9], (2, len(axes)))
    index, widths = [slice(None)] * x.ndim, [(0, 0)] * x.ndim
    for axis, pair in zip(axes, amounts.T, strict=True):
        if x.shape[axis] < 2:
            pair[:] = abs(pair)
        index[axis] = slice(max(-pair[0], 0), x.shape[axis] + min(pair[1], 0))
        widths[axis] = np.maximum(pair, 0)
    value = values(rng, x.dtype.name, [])
    extra = {"constant_values": value} if mode == "constant" else {}
    expected = np.pad(x[tuple(index)], widths, mode, **extra)
    return "Pad", [x, amounts.ravel(), value, axes], {"mode": mode}, [expected]


def cut(rng):
    x = random_tensor(rng, 1)
    axis = any_axis(rng, x.ndim)
    return x, axis, np.split(x, np.sort(rng.integers(0, x.shape[axis] + 1, 2)), axis)


def concat(rng):
    x, axis, parts = cut(rng)
    return "Concat", parts, {"axis": axis}, [x]


def split(rng):
    x, axis, parts = cut(rng)
    return "Split", [x, [part.shape[axis] for part in parts]], {"axis": axis}, parts


def where(rng):
    shape, dtype = random_shape(rng), rng.choice(TYPES)
    inputs = [values(rng, t, broadcastable(rng, shape)) for t in ("bool", dtype, dtype)]
    return "Where", inputs, {}, [np.where(*inputs)]


def trilu(rng):
    x, k, upper = random_tensor(rng, 2), rng.integers(-8, 9), int(rng.integers(2))
    return "Trilu", [x, k], {"upper": upper}, [(np.triu if upper else np.tril)(x, k)]


def gather(rng):
    x = random_tensor(rng, 1, 1)
    axis = any_axis(rng, x.ndim)
    size = x.shape[axis]
    indices = rng.integers(-size, size, random_shape(rng)[:2], rng.choice(["int32", "int64"]))
    return "Gather", [x, indices], {"axis": axis}, [np.take(x, indices, axis)]


def element_indices(rng, x):
    axis = any_axis(rng, x.ndim)
    shape = [rng.integers(1, size + 1) for size in x.shape]
    shape[axis] = rng.integers(6)
    indices = rng.integers(-x.shape[axis], x.shape[axis], shape)
    grid = list(np.indices(shape))
    grid[axis] = indices
    return axis, indices, tuple(grid)


def gather_elements(rng):
    x = random_tensor(rng, 1, 1)
    axis, indices, grid = element_indices(rng, x)
    return "GatherElements", [x, indices], {"axis": axis}, [x[grid]]


def tuple_indices(rng, x, batch):
    sizes = np.array(x.shape[batch : rng.integers(batch, x.ndim) + 1])
    indices = rng.integers(-sizes, sizes, (*x.shape[:batch], *random_shape(rng)[:2], len(sizes)))
    return indices, (*np.indices(indices.shape[:-1])[:batch], *np.moveaxis(indices, -1, 0))


def gather_nd(rng):
    x = random_tensor(rng, 1, 1)
    batch = int(rng.integers(x.ndim))
    indices, grid = tuple_indices(rng, x, batch)
    return "GatherND", [x, indices], {"batch_dims": batch}, [x[grid]]


def scatter(rng):
    x = values(rng, rng.choice(INTEGERS), random_shape(rng, 1, 1))
    reductions = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
    attributes = {"reduction": str(rng.choice(list(reductions)))}
    if rng.random() < 0.5:
        op, (attributes["axis"], indices, grid) = "ScatterElements", element_indices(rng, x)
    else:
        op, (indices, grid) = "ScatterND", tuple_indices(rng, x, 0)
    updates, expected = values(rng, x.dtype.name, x[grid].shape), x.copy()
    reductions[attributes["reduction"]].at(expected, grid, updates)
    return op, [x, indices, updates], attributes, [expected]


def nonzero(rng):
    x = random_tensor(rng, 1)
    x = x * (rng.random(x.shape) < 0.5)
    return "NonZero", [x], {}, [np.array(np.nonzero(x), np.int64)]


def compress(rng):
    x = random_tensor(rng, 1)
    axis = any_axis(rng, x.ndim)
    keep = rng.random(rng.integers(x.shape[axis] + 1)) < 0.5
    return "Compress", [x, keep], {"axis": axis}, [np.compress(keep, x, axis)]


def unique(rng):
    x = rng.integers(0, 2, random_shape(rng, 1, 1)[:3]).astype(rng.choice(TYPES))
    axis = any_axis(rng, x.ndim)
    distinct, *lists = np.unique(x, True, True, True, axis)
    return "Unique", [x], {"axis": axis}, [distinct, *(v.ravel().astype(np.int64) for v in lists)]


def range_(rng):
    bounds = [*rng.integers(-9, 9, 2), rng.choice([-4, -1, 1, 3])]
    dtype = rng.choice(["int16", "int32", "int64", "float32", "float64"])
    return "Range", list(np.array(bounds, dtype)), {}, [np.arange(*bounds).astype(dtype)]


MOVERS = [transpose, slice_, expand, tile, pad, concat, split, where, trilu]
INDEXERS = [gather, gather_elements, gather_nd, scatter, nonzero, compress, unique, range_]


@pytest.mark.parametrize("generate", MOVERS + INDEXERS)
def test_agrees_with_numpy(generate):
    for seed in range(150):
        op, inputs, attributes, expected = generate(np.random.default_rng(seed))
        outputs = run(op, inputs, len(expected), **attributes)
        for actual, wanted in zip(outputs, expected, strict=True):
            np.testing.assert_array_equal(actual, np.asarray(wanted), f"seed {seed}", strict=True)


def test_threads_may_start_in_the_middle_of_a_row():
    rng = np.random.default_rng(3)
    x, y = values(rng, "int32", (37, 1, 53, 7)), values(rng, "int32", (29, 1, 7))
    assert_close(run("Add", [x, y], threads=3)[0], x + y)
    for perm in itertools.permutations(range(4)):
        assert_close(run("Transpose", [x + y], threads=3, perm=perm)[0], (x + y).transpose(perm))
