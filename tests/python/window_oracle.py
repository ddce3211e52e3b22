"""Convolution, its transpose and pooling, written from ONNX's operator specification in float64."""

import numpy as np


def _spans(kernel, dilations):
    return (np.array(kernel) - 1) * dilations + 1


def _geometry(rank, attributes):
    strides = np.array(attributes.get("strides", [1] * rank))
    dilations = np.array(attributes.get("dilations", [1] * rank))
    before, after = np.reshape(attributes.get("pads", [0] * 2 * rank), (2, rank))
    return strides, dilations, before, after, attributes.get("auto_pad", "NOTSET")


def _split(total, auto_pad):
    """An odd pixel goes at the end for SAME_UPPER, and otherwise at the beginning."""
    half = total // 2
    return (half, total - half) if auto_pad == "SAME_UPPER" else (total - half, half)


def _windows(size, kernel, attributes):
    """Which pixel each tap of each window reads, as arrays of shape [*windows, taps].

    Gives the pixel's coordinates, whether it is in the input, and whether in the padded input.
    """
    size, rank = np.array(size), len(size)
    strides, dilations, before, after, auto_pad = _geometry(rank, attributes)
    spans = _spans(kernel, dilations)
    if auto_pad.startswith("SAME"):
        total = (-(-size // strides) - 1) * strides + spans - size
        before, after = _split(np.maximum(total, 0), auto_pad)
    room = size + before + after - spans
    counts = room // strides + 1
    if attributes.get("ceil_mode"):
        counts = -(-room // strides) + 1
        counts -= (counts - 1) * strides >= size + before  # It would start in the end's padding.
    starts = np.moveaxis(np.indices(counts), 0, -1) * strides - before
    taps = np.indices(kernel).reshape(rank, -1).T * dilations
    pixels = starts[..., np.newaxis, :] + taps
    inside = ((pixels >= 0) & (pixels < size)).all(-1)
    padded = (pixels < size + after).all(-1)
    return tuple(np.moveaxis(np.clip(pixels, 0, size - 1), -1, 0)), inside, padded


def every_window_meets_the_input(size, attributes):
    return _windows(size, attributes["kernel_shape"], attributes)[1].any(-1).all()


def _add_bias(y, bias):
    return y if bias is None else y + bias.reshape(-1, *[1] * (y.ndim - 2))


def conv(x, weights, bias, attributes):
    pixels, inside, _ = _windows(x.shape[2:], weights.shape[2:], attributes)
    groups, taps = attributes.get("group", 1), inside.shape[-1]
    patches = x.astype(np.float64)[(..., *pixels)] * inside
    patches = patches.reshape(len(x), groups, weights.shape[1], -1, taps)
    filters = weights.reshape(groups, -1, weights.shape[1], taps)
    y = np.einsum("ngcpt,gmct->ngmp", patches, filters, optimize=True)
    return _add_bias(y.reshape(len(x), len(weights), *inside.shape[:-1]), bias)


def conv_transpose(x, weights, bias, attributes):
    size, kernel, rank = np.array(x.shape[2:]), weights.shape[2:], x.ndim - 2
    strides, dilations, before, after, auto_pad = _geometry(rank, attributes)
    full = strides * (size - 1) + _spans(kernel, dilations) + attributes.get("output_padding", 0)
    if "output_shape" in attributes or auto_pad.startswith("SAME"):
        before, after = _split(full - attributes.get("output_shape", size * strides), auto_pad)

    groups = attributes.get("group", 1)
    sources = x.astype(np.float64).reshape(len(x), groups, -1, *size)
    filters = weights.reshape(groups, -1, *weights.shape[1:])
    y = np.zeros((len(x), groups, weights.shape[1], *full))
    for tap in np.ndindex(kernel):
        first = tap * dilations
        reached = map(slice, first, first + (size - 1) * strides + 1, strides)
        y[(..., *reached)] += np.einsum("ngc...,gcm->ngm...", sources, filters[(..., *tap)])
    y = y.reshape(len(x), -1, *full)
    return _add_bias(y[(..., *map(slice, before, full - after))], bias)


def pool(op_type, x, attributes):
    """The values, and for MaxPool also their indices."""
    size = x.shape[2:]
    pixels, inside, padded = _windows(size, attributes["kernel_shape"], attributes)
    values = x.astype(np.float64)[(..., *pixels)]
    if op_type == "AveragePool":
        counted = padded if attributes.get("count_include_pad") else inside
        return [(values * inside).sum(-1) / counted.sum(-1)]
    if op_type == "LpPool":
        p = attributes.get("p", 2)
        return [(np.abs(values * inside) ** p).sum(-1) ** (1 / p)]

    values = np.where(inside, values, -np.inf)
    order = "F" if attributes.get("storage_order") else "C"
    planes = np.arange(0, x.size, np.prod(size)).reshape(*x.shape[:2], *[1] * inside.ndim)
    indices = planes + np.ravel_multi_index(pixels, size, order=order)
    winners = values.argmax(-1, keepdims=True)
    return [values.max(-1), np.take_along_axis(indices, winners, -1)[..., 0]]
