"""Convolution, pooling, normalisation, resampling and matrix products."""

import numpy as np

from .common import (
    FLOATS,
    Call,
    Weight,
    between,
    chance,
    dims,
    draws,
    fed_or_stored,
    hard,
    int_tensor,
    maybe,
    pick,
    positive,
    real,
    rng,
    several,
    weight,
    with_ints,
)


def image(channels, sizes, may_be_last=True):
    """A batch, and the name of its layout."""
    spatial = "DHW"[-max(len(sizes), 2) :]
    if may_be_last and chance(0.3):
        return real(between(1, 2), *sizes, channels), f"N{spatial}C"
    return real(between(1, 2), channels, *sizes), f"NC{spatial}"


def window(rank):
    return {
        "strides": several(rank, 1, 3),
        "paddings": several(pick(rank, 2 * rank), 0, pick(0, 1, 2)),
        "padding_algorithm": pick("EXPLICIT", "EXPLICIT", "SAME", "VALID"),
    }


@draws(
    "conv2d depthwise_conv2d conv3d conv2d_transpose depthwise_conv2d_transpose conv3d_transpose"
)
def convolution(kind):
    rank = 3 if "3d" in kind else 2
    groups, depth = pick(1, 1, 2, 3), pick(1, 2, 8)
    if "depthwise" in kind:
        groups, depth = pick(2, 9), 1
    kernel, dilations = several(rank, 1, 4), several(rank, 1, pick(1, 2))
    attributes = window(rank) | {"groups": groups, "dilations": dilations}
    extents, filters = (np.array(kernel) - 1) * dilations + 1, pick(1, 2, 5)
    padding = np.reshape(attributes["paddings"], (rank, -1))[:, [0, -1]].sum(1)
    padding *= attributes["padding_algorithm"] == "EXPLICIT"
    # Oarlock refuses an input that is too small to give an output.
    least = padding + 2 - extents if "transpose" in kind else extents - padding
    sizes = np.maximum(several(rank, 1, 9), least)
    x, layout = image(groups * depth, sizes)
    attributes["data_format"] = layout.replace("D", "") if "transpose" in kind else layout
    if "transpose" not in kind:
        return Call({"Input": x, "Filter": weight(groups * filters, depth, *kernel)}, attributes)
    strides = np.array(attributes["strides"])
    extra = rng.integers(0, strides)
    if chance(0.3):
        attributes["output_padding"] = extra.tolist()
    elif chance(0.4):
        if attributes["padding_algorithm"] == "SAME":
            extents = np.array(kernel)
            padding = np.maximum((-(-sizes // strides) - 1) * strides + extents - sizes, 0)
        attributes["output_size"] = ((sizes - 1) * strides + extents - padding + extra).tolist()
    return Call({"Input": x, "Filter": weight(groups * depth, filters, *kernel)}, attributes)


@draws("pool2d pool3d max_pool2d_with_index max_pool3d_with_index")
def pool(kind):
    rank, plain = 3 if "3d" in kind else 2, kind.startswith("pool")
    kernel = several(rank, 1, 4)
    attributes = window(rank) | {"ksize": kernel, "ceil_mode": chance()}
    least = np.array(kernel) - attributes["strides"] + 1  # Less would give no output.
    x, layout = image(pick(1, 3, 16), np.maximum(several(rank, 1, 9), least), plain)
    attributes |= {pick("global_pooling", "adaptive"): chance(0.25)}
    if plain:
        # Paddle writes adaptive max pooling as max_pool*_with_index; these kernels garble it.
        reduction = "avg" if attributes["adaptive"] else pick("max", "avg", "avg")
        attributes |= {"pooling_type": reduction, "exclusive": chance()}
        return Call({"X": x}, attributes | {"data_format": layout})
    attributes["paddings"] = [between(0, size - 1) for size in kernel]
    return Call({"X": x}, attributes, {"Out": 1, "Mask": pick(1, -1)})


@draws("unpool")
def unpool(_):
    shape = several(4, 1, 4)
    size = [2 * side + between(0, 1) for side in shape[2:]]
    places = [rng.permutation(np.prod(size))[: np.prod(shape[2:])] for _ in np.ndindex(*shape[:2])]
    inputs = {"X": real(*shape), "Indices": np.reshape(places, shape).astype(np.int32)}
    attributes = {"ksize": [2, 2], "strides": [2, 2], "paddings": [0, 0], "output_size": size}
    return Call(inputs, attributes | {"unpooling_type": "max"})


@draws("unfold")
def unfold(_):
    attributes = {"kernel_sizes": several(2, 1, 3), "strides": several(2, 1, 3)}
    attributes |= {"paddings": several(4, 0, 2), "dilations": several(2, 1, 2)}
    return Call({"X": real(*several(2, 1, 3), *several(2, 5, 9))}, attributes)


@draws("affine_grid")
def affine_grid(_):
    rank = pick(2, 2, 3)
    aligned = chance()
    shape = several(2, 1, 3) + several(rank, 1 + aligned, 5)  # One aligned pixel gives NaN.
    call = Call({"Theta": real(shape[0], rank, rank + 1)}, {"align_corners": aligned})
    if chance():
        call.inputs["OutputShape"] = int_tensor(shape)
    else:
        call.attributes["output_shape"] = shape
    return call


@draws("inverse")
def inverse(_):
    size = between(1, 6)
    shuffled = rng.permutation(np.eye(size)) * 3 * size  # Far from singular, but needs pivoting.
    return Call(
        {
            "Input": (real(*several(between(0, 2), 1, 3), size, size) + shuffled).astype(
                pick(*FLOATS)
            )
        }
    )


@draws("batch_norm sync_batch_norm")
def batch_norm(_):
    channels = pick(1, 3, 16)
    x, layout = image(channels, several(between(0, 3), 1, 4))
    inputs = {"X": x + pick(0, 10), "Variance": Weight(positive(channels))}
    inputs |= {slot: weight(channels) for slot in ("Scale", "Bias", "Mean")}
    attributes = {
        "is_test": True,
        "use_global_stats": chance(0.3),
        "trainable_statistics": chance(),
    }
    attributes |= {"epsilon": pick(1e-5, 1e-3), "data_layout": layout.replace("D", "")}
    return Call(inputs, attributes, {"Y": 1, "ReserveSpace": -1})


def normalization(x, size):
    inputs = {"X": x, "Scale": maybe(weight(size), 0.7), "Bias": maybe(weight(size), 0.7)}
    return Call(inputs, {"epsilon": pick(1e-5, 1e-3)})


@draws("layer_norm")
def layer_norm(_):
    shape = [*dims(1, 3), between(2, 9)]
    axis = between(1, len(shape) - 1)
    call = normalization(real(*shape), int(np.prod(shape[axis:])))
    call.attributes["begin_norm_axis"] = axis
    return call


@draws("group_norm instance_norm")
def group_norm(kind):
    groups = between(1, 3)
    channels = groups * between(1, 3)
    x, layout = image(channels, several(between(1, 3), 1, 4), kind == "group_norm")
    call = normalization(x, channels)
    if kind == "group_norm":
        call.attributes |= {"groups": groups, "data_layout": layout.replace("D", "")}
    return call


@draws("affine_channel")
def affine_channel(_):
    x, layout = image(3, several(pick(0, 2), 1, 4))
    return Call({"X": x, "Scale": weight(3), "Bias": weight(3)}, {"data_layout": layout})


@draws("lrn")
def lrn(_):
    x, layout = image(between(1, 8), several(2, 1, 4))
    attributes = {"n": between(1, 5), "k": pick(1.0, 2.0), "alpha": pick(1e-4, 0.5)}
    return Call({"X": x}, attributes | {"beta": pick(0.75, 0.5), "data_format": layout})


@draws("dropout")
def dropout(_):
    mode = pick("upscale_in_train", "downgrade_in_infer")
    attributes = {"dropout_prob": pick(0.0, 0.3, 1.0), "dropout_implementation": mode}
    return Call({"X": real(*dims())}, attributes | {"is_test": True})


@draws("prelu")
def prelu(_):
    x, layout = image(3, several(between(0, 3), 1, 4))
    mode = pick("all", "channel", "element")
    shape = {"all": [1], "channel": [3], "element": [1, *x.shape[1:]]}[mode]
    return Call({"X": x, "Alpha": weight(*shape)}, {"mode": mode, "data_format": layout})


@draws(
    "nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp "
    "nearest_interp_v2 linear_interp_v2 bilinear_interp_v2 trilinear_interp_v2 bicubic_interp_v2"
)
def interpolation(kind):
    method, newer = kind.split("_")[0], kind.endswith("_v2")
    rank = {"linear": 1, "trilinear": 3, "nearest": pick(2, 2, 2 + newer)}.get(method, 2)
    most = 10 if rank == 3 else 50
    sizes = several(rank, 1, pick(6, most))
    x, layout = image(pick(1, 1, 8), sizes)
    attributes = {"interp_method": method, "data_layout": layout.replace("D", "")}
    attributes |= {"align_corners": chance(0.4), "align_mode": between(0, 1)}
    inputs = {"X": x}
    wanted = [pick(1, size, *several(4, 1, most)) for size in sizes]
    scales = [pick(2.0, 0.5, 1.0, 1.05, 1.05, 0.6, 0.7, 1.1, 1.7, 3.0, 1 / 3) for _ in sizes]
    way = pick("size", "size", "scale", "scale", "OutSize", "SizeTensor", "Scale")
    if way == "size":
        attributes |= dict(zip(["out_d", "out_h", "out_w"][-rank:], wanted, strict=True))
    if way == "scale":
        attributes["scale"] = scales if newer else scales[0]
    if way == "OutSize":
        inputs[way] = int_tensor(wanted)
    if way == "SizeTensor":
        inputs[way] = [int_tensor([size]) for size in wanted]
    if way == "Scale":
        inputs[way] = fed_or_stored(np.float32(scales[: pick(1, rank) if newer else 1]))
    return Call(inputs, attributes)


@draws("grid_sampler")
def grid_sampler(_):
    rank = pick(2, 2, 3)
    x, _ = image(pick(1, 8), several(rank, 1, 6), may_be_last=False)
    grid = real(len(x), *several(rank, 2, 5), rank)
    steps = pick(None, 4, 8, 10)  # These land on ties.
    attributes = {"mode": pick("bilinear", "nearest"), "align_corners": chance()}
    attributes["padding_mode"] = pick("zeros", "border", "reflection")
    return Call({"X": x, "Grid": np.round(grid * steps) / steps if steps else grid}, attributes)


@draws("pixel_shuffle pixel_unshuffle channel_shuffle shuffle_channel")
def shuffle(kind):
    factor = between(1, 3)
    sizes = [factor * size for size in several(2, 1, 3)]
    x, layout = image(factor**2 * between(1, 2), sizes, kind != "shuffle_channel")
    names = ("upscale_factor", "downscale_factor", "groups", "group")  # Each takes its own.
    return Call({"X": x}, dict.fromkeys(names, factor) | {"data_format": layout})


@draws("pad")
def pad(_):
    shape = dims()
    attributes = {"paddings": several(2 * len(shape), 0, 2), "pad_value": pick(0.0, -1.5)}
    return Call({"X": hard(shape, pick("float32", "int64"))}, attributes)


@draws("pad2d pad3d")
def pad_spatial(kind):
    rank = int(kind[3])
    x, layout = image(2, several(rank, 2, 5))
    modes = ("edge",) if rank == 2 else ("replicate", "circular")
    attributes = {"mode": pick("constant", "reflect", *modes), "data_format": layout}
    attributes["pad_value" if rank == 2 else "value"] = pick(0.0, 1.5)
    amounts = several(2 * rank, 0, pick(1, 3))
    return with_ints(Call({"X": x}, attributes), amounts, "paddings", "Paddings")


@draws("matmul matmul_v2")
def matmul(kind):
    batch, depth = dims(0, 2), between(1, 9)
    flips, inputs = (chance(), chance()), {}
    for slot, depth_last in (("X", not flips[0]), ("Y", flips[1])):
        matrix = [between(1, 9), depth][:: 1 if depth_last else -1]
        outer = [pick(size, size, 1) for size in batch[between(0, len(batch)) :]]
        inputs[slot] = real(depth) if chance(0.2) else real(*outer, *matrix)
    inputs["Y"] = fed_or_stored(inputs["Y"])
    names = ("transpose_X", "transpose_Y") if kind == "matmul" else ("trans_x", "trans_y")
    return Call(inputs, dict(zip(names, flips, strict=True)) | {"alpha": pick(1.0, -0.5)})


@draws("bmm mv addmm")
def plain_product(kind):
    batch, m, k, n = several(4, 1, 7)
    if kind == "bmm":
        return Call({"X": real(batch, m, k), "Y": real(batch, k, n)})
    if kind == "mv":
        return Call({"X": real(m, k), "Vec": fed_or_stored(real(k))})
    base = real(*pick([m, n], [1, n], [m, 1], [n]))
    inputs = {"Input": fed_or_stored(base), "X": real(m, k), "Y": fed_or_stored(real(k, n))}
    return Call(inputs, {"Alpha": pick(1.0, -2.0, 0.0), "Beta": pick(1.0, 0.5, 0.0)})


@draws("mul fc")
def flattening_product(kind):
    rows, depth, columns = dims(1, 2), dims(1, 2), dims(1, 2)
    x, size = real(*rows, *depth), int(np.prod(depth))
    if kind == "mul":
        left = pick(depth, [size])
        attributes = {"x_num_col_dims": len(rows), "y_num_col_dims": len(left)}
        return Call({"X": x, "Y": weight(*left, *columns)}, attributes)
    inputs = {"Input": x, "W": weight(size, columns[0]), "Bias": maybe(weight(columns[0]))}
    return Call(inputs, {"in_num_col_dims": len(rows), "activation_type": pick("", "relu")})


@draws("einsum")
def einsum(_):
    sizes = dict(zip("abcd", several(4, 1, 4), strict=True))
    terms = ["".join(rng.permutation(list(sizes))[: between(1, 3)]) for _ in range(between(1, 2))]
    kept = "".join(label for label in rng.permutation(sorted(set("".join(terms)))) if chance())
    operands = [real(*(sizes[label] for label in term)) for term in terms]
    outputs = {"Out": 1, "InnerCache": -len(terms), "XShape": -len(terms)}
    return Call({"Operands": operands}, {"equation": f"{','.join(terms)}->{kept}"}, outputs)
