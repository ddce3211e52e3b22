"""Elementwise functions and reductions."""

import numpy as np

from .common import (
    DTYPE_CODES,
    FLOATS,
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
    int_tensor,
    maybe,
    pick,
    real,
    rng,
)

# The values to try for each attribute of a function of one tensor.
SETTINGS = {
    "relu6": {"threshold": (6.0, 6.0, 2.5)},
    "brelu": {"t_min": (-1.0, 0.0, 0.5), "t_max": (1.0, 24.0)},
    "leaky_relu": {"alpha": (0.02, 0.0, -0.5, 1.5)},
    "hard_sigmoid": {"slope": (0.2, 1 / 6, -1.0), "offset": (0.5, 0.0, 0.8)},
    "hard_swish": {"threshold": (6.0, 6.0, 4.0), "scale": (6.0, 6.0, 5.0), "offset": (3.0, 2.0)},
    "swish": {"beta": (1.0, 1.0, 1.7)},
    "gelu": {"approximate": (False, True)},
    "stanh": {"scale_a": (0.67, -2.0), "scale_b": (1.7159, -0.5)},
    "elu": {"alpha": (1.0, 0.3, -2.0)},
    "celu": {"alpha": (1.0, 0.3, -2.0)},
    "selu": {"alpha": (1.67, 0.5), "scale": (1.05, 3.0)},
    "softplus": {"beta": (1.0, 0.5, 3.0, -1.0), "threshold": (20.0, 15.0, 1.0, 0.0)},
    "mish": {"threshold": (20.0, 10.0, 2.0)},
    "hard_shrink": {"threshold": (0.5, 0.0, 2.0)},
    "softshrink": {"lambda": (0.5, 0.0, 2.0)},
    "thresholded_relu": {"threshold": (1.0, 0.0, -0.5), "value": (0.0, 0.0, 2.0)},
    "round": {"decimals": (0, 0, 0, 1)},
}


@draws(
    "relu sigmoid tanh ceil floor reciprocal sqrt rsqrt exp log erf sin cos tan asin acos atan "
    "log1p expm1 log2 log10 "
    f"sinh cosh asinh acosh atanh softsign silu logsigmoid {' '.join(SETTINGS)}"
)
def function(kind):
    attributes = {name: pick(*values) for name, values in SETTINGS.get(kind, {}).items()}
    return Call({"X": hard(dims(0), pick(*FLOATS))}, attributes)


@draws("abs sign square")
def function_of_any_number(_):
    return Call({"X": anything(dims(0))})


@draws("isnan_v2 isinf_v2 isfinite_v2")
def classification(_):
    values = rng.choice([0, 1, -3e38, np.inf, -np.inf, np.nan], dims())
    return Call({"X": values.astype(pick(*FLOATS))}, result="bool")


@draws("scale")
def scale(_):
    attributes = {"scale": pick(1.0, 2.0, -0.5, 2.5, 0.0), "bias": pick(0.0, 1.0, -1.5)}
    inputs = {"X": anything(dims(0)), "ScaleTensor": maybe(fed_or_stored(real(1) * 3), 0.2)}
    return Call(inputs, attributes | {"bias_after_scale": chance()})


@draws("increment")
def increment(_):
    return Call({"X": anything([1])}, {"step": pick(1.0, -2.0, 1.5)})


@draws("clip")
def clip(_):
    x = anything(dims(0))
    inputs = {"X": x}
    for slot, bound in (("Min", -2), ("Max", 3)):
        inputs[slot] = maybe(fed_or_stored(np.array([bound], x.dtype)), 0.3)
    return Call(inputs, {"min": pick(-1.5, 0.0, 0.5, -1e9), "max": pick(0.5, 2.5, 1e9)})


@draws("pow")
def power(_):
    x = hard(dims(0), pick(*FLOATS)) if chance(0.7) else rng.integers(-9, 9, dims())
    factors = (2.0, 3.0, 1.0, 0.0, 0.5, -1.0, -1.5) if x.dtype.kind == "f" else (2.0, 3.0, 0.0)
    x = np.where(x == 0, np.zeros_like(x), x)  # Paddle's vector kernel takes -0 for 0.
    return Call({"X": x}, {"factor": pick(*factors)})


@draws("cast")
def cast(_):
    source, target = pick(*DTYPE_CODES), pick(*DTYPE_CODES)
    attributes = {"in_dtype": DTYPE_CODES[source], "out_dtype": DTYPE_CODES[target]}
    return Call({"X": fed_or_stored(hard(dims(0), source))}, attributes, result=target)


def operands(dtype, may_have_axis=False):
    """Two tensors that broadcast, and where the shorter one's axes start."""
    shape = dims(0)
    first = between(0, len(shape))
    last = between(first, len(shape)) if may_have_axis and chance() else len(shape)
    shapes = [[pick(size, size, size, 1) for size in part] for part in (shape, shape[first:last])]
    x, y = (hard(part, dtype) for part in pick(shapes, shapes, shapes[::-1]))
    return x, y, first if last < len(shape) else -1


@draws(
    "elementwise_add elementwise_sub elementwise_mul elementwise_div elementwise_max "
    "elementwise_min elementwise_pow elementwise_mod elementwise_floordiv"
)
def arithmetic(kind):
    x, y, axis = operands(pick(*NUMBERS, "int64"), may_have_axis=True)
    if kind.endswith(("div", "mod")) and (y.dtype.kind == "i" or chance()):
        y = np.where(y == 0, np.ones_like(y), y)
    if kind.endswith("pow"):
        x, y = np.asarray(x.clip(-9, 9)), np.asarray(y.clip(-3 * (y.dtype.kind == "f"), 4))
    return Call({"X": x, "Y": fed_or_stored(y)}, {"axis": axis})


@draws("equal not_equal less_than less_equal greater_than greater_equal")
def comparison(_):
    x, y, _ = operands(pick(*NUMBERS, "bool"))
    return Call({"X": x, "Y": fed_or_stored(y)}, result="bool")


@draws(
    "logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor bitwise_not"
)
def logic(kind):
    logical = kind.startswith("logical")
    x, y, _ = operands(pick("bool", "int32", "float32" if logical else "int64"))
    inputs = {"X": x} if kind.endswith("not") else {"X": x, "Y": y}
    return Call(inputs, result="bool" if logical else None)


@draws("sum")
def add_n(_):
    shape, dtype = dims(), pick(*NUMBERS)
    return Call({"X": [hard(shape, dtype) for _ in range(between(1, 4))]})


@draws("where")
def where(_):
    shape, dtype = dims(), pick(*NUMBERS)
    return Call(
        {"X": hard(shape, dtype), "Y": hard(shape, dtype), "Condition": hard(shape, "bool")}
    )


@draws("softmax log_softmax")
def softmax(kind):
    shape = [*dims(0, 3), pick(3, 7, 19)]
    x = hard(shape, pick(*FLOATS)) * pick(1, 5)
    then = maybe("log") if kind == "softmax" else None
    return Call({"X": x}, {"axis": pick(-1, axis_of(shape))}, then=then)


@draws(
    "reduce_sum reduce_mean reduce_max reduce_min reduce_prod reduce_amax reduce_amin reduce_any "
    "reduce_all"
)
def reduction(kind):
    shape = dims(0)
    dtype = "bool" if kind.endswith(("any", "all")) else pick(*NUMBERS)
    x = hard(shape, dtype)
    if kind == "reduce_prod":
        x = np.asarray(x.clip(-1, 1) if x.dtype.kind == "i" else np.tanh(x) * 1.5, dtype)
    attributes = {"dim": axes_of(shape, 0), "keep_dim": chance(), "reduce_all": chance(0.2)}
    if kind.endswith(("amax", "amin")):  # Their kernels go by `dim` alone.
        attributes["reduce_all"] = len(attributes["dim"]) in (0, len(shape))
    result = None
    if kind == "reduce_sum" and chance(0.4):
        result = pick("float32", "float64", "int64")
        attributes |= {"in_dtype": DTYPE_CODES[dtype], "out_dtype": DTYPE_CODES[result]}
    return Call({"X": x}, attributes, result=result)


@draws("mean")
def mean(_):
    return Call({"X": hard(dims(0), pick(*FLOATS))})


@draws("logsumexp")
def logsumexp(_):
    shape = dims()
    attributes = {"axis": axes_of(shape), "keepdim": chance(), "reduce_all": chance(0.2)}
    return Call({"X": hard(shape, pick(*FLOATS)) * pick(1, 5)}, attributes)


@draws("p_norm")
def p_norm(_):
    shape = dims()
    attributes = {"porder": pick(1.0, 2.0, 2.0, 3.0), "axis": axis_of(shape), "keepdim": chance()}
    return Call({"X": hard(shape)}, attributes | {"asvector": chance(0.3), "epsilon": 0.1})


@draws("norm")
def norm(_):
    shape = dims()
    return Call(
        {"X": hard(shape)}, {"axis": axis_of(shape), "epsilon": pick(1e-10, 0.5)}, {"Out": 1}
    )


@draws("cos_sim")
def cos_sim(_):
    shape = dims(2)
    return Call({"X": real(*shape), "Y": real(pick(1, shape[0]), *shape[1:])})


@draws("arg_max arg_min")
def arg_max(_):
    shape, result = dims(), pick("int32", "int64")
    attributes = {"axis": axis_of(shape), "keepdims": chance(), "flatten": chance(0.3)}
    return Call({"X": anything(shape)}, attributes | {"dtype": DTYPE_CODES[result]}, result=result)


@draws("cumsum")
def cumsum(_):
    shape, flatten = dims(), chance(0.3)
    attributes = {"axis": -1 if flatten else axis_of(shape), "flatten": flatten}
    attributes["exclusive"] = max(shape) > 1 and chance()  # Paddle just copies a single value.
    return Call({"X": anything(shape)}, attributes | {"reverse": chance()})


def distinct(shape):
    """Paddle leaves the order of equal values open."""
    return (rng.permutation(np.prod(shape)).reshape(shape) - 7).astype(pick(*NUMBERS))


@draws("top_k top_k_v2")
def top_k(kind):
    shape = dims()
    attributes = {"axis": axis_of(shape), "largest": chance()} if kind == "top_k_v2" else {}
    k = between(1, shape[attributes.get("axis", -1)])
    inputs = {"X": distinct(shape), "K": maybe(int_tensor([k]), 0.3)}
    return Call(inputs, attributes | {"k": k}, {"Out": 1, "Indices": 1})


@draws("argsort")
def argsort(_):
    shape = dims()
    attributes = {"axis": axis_of(shape), "descending": chance()}
    return Call({"X": distinct(shape)}, attributes, {"Out": 1, "Indices": 1})
