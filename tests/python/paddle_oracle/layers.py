"""Layers and functions, in small programs of the format of the Paddle that runs this.

Usage: layers.py OUTPUT_FOLDER
"""

from itertools import product

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from recorder import IS_PIR, operator, real, record, rng, weight

IMAGES = [real(2, 4, 9, 12)], [real(1, 4, 14, 7)]
CUBES = [real(2, 3, 5) * 3], [real(4, 3, 5) * 3]


def statistics(channels):
    return (
        weight(channels),
        weight(channels, scale=0.1, shift=1),
        weight(channels),
        weight(channels),
    )


def last(x):
    return x.transpose([0, 2, 3, 1])


def convolutions(x):
    yield F.conv2d(x, weight(6, 4, 3, 3), weight(6), stride=2, padding=1)
    yield F.conv2d(x, weight(6, 2, 3, 2), padding=[1, 2, 0, 3], dilation=[2, 1], groups=2)
    yield F.conv2d(x, weight(4, 1, 5, 5), stride=[2, 1], padding="SAME", groups=4)
    yield F.conv2d(x, weight(3, 4, 2, 2), padding="VALID")
    yield F.conv2d(last(x), weight(3, 4, 3, 3), weight(3), padding=1, data_format="NHWC")
    yield F.conv1d(x.flatten(2), weight(3, 4, 3), weight(3), stride=2, padding=1)
    yield F.conv3d(x.unsqueeze(1), weight(2, 1, 2, 3, 3), padding=[0, 1, 1])
    yield F.conv2d_transpose(x, weight(4, 3, 2, 2), weight(3), stride=2)
    yield F.conv2d_transpose(x, weight(4, 1, 3, 3), stride=2, padding=1, output_padding=1, groups=4)


def pools(x):
    for ceil, padding in product([False, True], [0, 1]):
        yield F.max_pool2d(x, 3, 2, padding, ceil_mode=ceil)
        yield F.avg_pool2d(x, 3, 2, padding, ceil_mode=ceil)
        yield F.avg_pool2d(x, 3, 2, padding, ceil_mode=ceil, exclusive=False)
    yield F.max_pool2d(x, 2, 1, "SAME")
    yield F.max_pool2d(x[:, :, :1], 2)
    yield F.avg_pool2d(x[:, :, :2, :2], 3)
    yield F.avg_pool2d(x[:, :, :2], 3, exclusive=False)
    yield F.avg_pool2d(last(x), [3, 2], data_format="NHWC")
    yield F.adaptive_avg_pool2d(x, 1)
    yield F.adaptive_avg_pool2d(x, [2, 5])
    yield F.adaptive_max_pool2d(x, 3)
    yield F.max_pool1d(x.flatten(2), 3)


def norms(x):
    yield F.batch_norm(x, *statistics(4), epsilon=1e-3)
    yield F.batch_norm(last(x), *statistics(4), data_format="NHWC")
    yield F.batch_norm(x.mean([2, 3]), *statistics(4))
    yield F.layer_norm(last(x), 4, weight(4), weight(4))
    yield F.instance_norm(x, weight=weight(4), bias=weight(4))
    yield nn.GroupNorm(2, 4)(x)
    yield F.normalize(x)
    yield F.dropout(x, 0.3, training=False, mode="downscale_in_infer")
    yield F.dropout(x, 0.3, training=False) + 1
    yield F.prelu(x, weight(4))
    yield F.prelu(x, weight(1))


def resampling(x):
    for mode, size in product(["nearest", "bilinear"], [[5, 17], [1, 24]]):
        yield F.interpolate(x, size, mode=mode)
    yield F.interpolate(x, [5, 17], mode="bicubic")
    for mode, scale in product(["nearest", "bilinear"], [2, [1.5, 0.6]]):
        yield F.interpolate(x, scale_factor=scale, mode=mode)
    yield F.interpolate(x, scale_factor=2, mode="bilinear", align_mode=1)
    yield F.interpolate(x, scale_factor=1.7, mode="bilinear", align_corners=True)
    yield F.interpolate(x, paddle.shape(x)[2:] * 2, mode="bilinear")
    yield F.interpolate(last(x), scale_factor=2, data_format="NHWC")
    yield F.pixel_shuffle(x, 2)
    yield F.pixel_unshuffle(x[:, :, :6, :6].reshape([-1, 4, 6, 6]), 3)
    yield F.channel_shuffle(x, 2)
    yield F.grid_sample(x, last(x)[:, :, :, :2] * 0.6)
    for mode in ("constant", "reflect", "replicate", "circular"):
        yield F.pad(x, [1, 2, 3, 0], mode, 0.5 * (mode == "constant"))
    yield F.pad(x, [0, 1, 2, 0, 0, 0, 1, 1], value=2)


def activations(x):
    names = (
        "relu relu6 sigmoid tanh hardsigmoid hardswish hardtanh swish silu gelu leaky_relu elu "
        "selu celu softplus softsign mish hardshrink softshrink thresholded_relu log_sigmoid "
        "softmax log_softmax"
    )
    yield from (getattr(F, name)(x) for name in names.split())
    names = "abs sign ceil floor round exp erf sin cos atan square reciprocal stanh"
    yield from (getattr(paddle, name)(x) for name in names.split())
    yield from (function(x.abs()) for function in (paddle.sqrt, paddle.rsqrt, paddle.log))
    yield paddle.round(paddle.floor(x) + 0.5)
    yield F.gelu(x, approximate=True)
    yield F.softplus(x, beta=2, threshold=3)
    yield F.softmax(x, 1)
    yield paddle.clip(x, -1, 2)
    yield paddle.clip(x, min=x.mean())
    yield paddle.scale(x, 3, 2, bias_after_scale=False)
    yield x**2


def arithmetic(x):
    y, whole = weight(3, 1, scale=2), x.astype("int64")
    yield from (x + y, x - y, x * y, x / y, 1 - x, paddle.maximum(x, y), paddle.minimum(x, y))
    yield from (x < y, x <= y, x > y, x >= y, whole == 1, whole != 1)
    yield from (whole * 3 + 1, whole.abs() // 2, whole % 3, paddle.clip(whole, min=-1))
    yield paddle.logical_and(x > 0, paddle.logical_not(x > 2))
    yield paddle.where(x > 0, x, x * y)
    yield paddle.add_n([x, x, x * y])
    yield paddle.matmul(x, x, transpose_y=True)
    yield paddle.bmm(x.transpose([0, 2, 1]), x)
    yield F.linear(x, weight(5, 7), weight(7))
    yield paddle.addmm(weight(3, 2), x[0], weight(5, 2), beta=0.5, alpha=2)
    yield paddle.einsum("abc,dc->adb", x, weight(2, 5))


def reductions(x):
    for function in (paddle.sum, paddle.mean, paddle.max, paddle.min, paddle.prod):
        yield from (function(x, 1), function(x, [0, 2], keepdim=True), function(x))
    yield from (paddle.any(x > 3, 1), paddle.all(x > -3, 2), paddle.sum(x > 0, 1))
    yield from (paddle.argmax(x, 1), paddle.argmin(x, -1, True, "int32"), paddle.argmax(x))
    yield from (paddle.logsumexp(x, 1), paddle.cumsum(x, 1), paddle.argsort(x, 1))
    yield from paddle.topk(x, 2)


def shapes(x):
    batch = paddle.shape(x)[0]
    yield from (x.reshape([0, -1]), x.reshape([batch, 5, 3]), x.flatten(), x.flatten(0, 1))
    yield from (x.unsqueeze([0, -1]), x.unsqueeze([2, 0]), x[:, :1].squeeze([1, 2]))
    yield from (x[0], x[:, 1:, -2], x[:, ::2, ::-1], x[1:batch], x[0, 0, 0])
    yield from (paddle.concat([x, x * 2], -1), paddle.stack([x, x * 2], 1))
    yield from (*paddle.split(x, [2, -1], 2), *paddle.split(x, 3, 1), *paddle.unstack(x, 1))
    yield from paddle.unbind(x, 2)
    yield from (paddle.flip(x, [0, 2]), paddle.roll(x, [1, -7], [1, 2]), paddle.roll(x, 4))
    yield from (paddle.tile(x, [2, 1, 2]), x[:, :1].expand([2, -1, 4, -1]))
    yield from (paddle.expand_as(weight(1, 3, 5), x), paddle.tril(x), paddle.triu(x, 1))
    yield from (paddle.full([batch, 2], 2**40 + 1, "int64"), paddle.full_like(x, 0.1))
    yield from (paddle.arange(batch), paddle.arange(1, 4, 0.5, "float32"), paddle.numel(x))
    yield x + paddle.assign(real(3, 5))
    yield from paddle.meshgrid(x[0, 0], x[:, 0, 0])


def indexing(x, index):
    yield from (paddle.gather(x, index, 1), paddle.index_select(x, index, 2))
    yield paddle.gather_nd(x, index.reshape([-1, 2]) % 2)
    yield paddle.take_along_axis(x[0], index[:3].reshape([3, 1]), 1)
    yield from (F.one_hot(index, 4), F.embedding(index, weight(3, 6), padding_idx=1))
    yield paddle.nonzero(x > 1)


def recurrent(x, lengths):
    for layer in (
        nn.LSTM(5, 6, 2, "bidirectional"),
        nn.GRU(5, 7, 2),
        nn.SimpleRNN(5, 4, activation="relu"),
    ):
        layer.eval()
        yield from paddle.utils.flatten([layer(x), layer(x, sequence_length=lengths)])
    for edges in (False, True):
        yield paddle.text.viterbi_decode(x, weight(5, 5, scale=2), lengths, edges)[1]


def older_operators(x):
    """What Paddle 1 wrote, as in the first PaddleOCR and PaddleClas models."""
    corner = x[:, :, :3, :3].reshape([-1, 4, 3, 3])
    rows = corner.reshape([-1, 12])
    yield operator("elementwise_add", {"X": x, "Y": weight(4)}, axis=1)
    yield operator("mul", {"X": corner, "Y": weight(36, 5)})
    yield operator("mul", {"X": corner, "Y": weight(9, 5, 2)}, x_num_col_dims=2)
    yield operator("matmul", {"X": rows, "Y": weight(5, 12)}, transpose_Y=True, alpha=0.5)
    yield operator(
        "fc", {"Input": rows, "W": weight(12, 5), "Bias": weight(5)}, activation_type="relu"
    )
    yield operator("hard_swish", {"X": x}, threshold=6.0, scale=6.0, offset=3.0)
    yield operator("flatten2", {"X": x}, ("Out", "XShape"), axis=2)[0]
    yield operator("expand", {"X": x}, expand_times=[1, 2, 1, 1])
    yield operator("shuffle_channel", {"X": x}, group=2)
    yield operator(
        "affine_channel", {"X": x, "Scale": weight(4), "Bias": weight(4)}, data_layout="NCHW"
    )
    yield operator("lrn", {"X": x}, ("Out", "MidOut"), n=3, alpha=0.1)[0]
    yield operator("norm", {"X": x}, ("Out", "Norm"), axis=1)[0]
    for method, corners in product(["nearest", "bilinear"], [False, True]):
        options = {"interp_method": method, "align_corners": corners, "scale": 1.6}
        yield operator(f"{method}_interp", {"X": x}, **options)


def quantized(x):
    """What PaddleSlim writes, in its older and its newer form."""
    scale, scales = weight(1, scale=0, shift=1.7), weight(4, scale=0.1, shift=1.5)
    with_scale = ("Out", "OutScale")
    for kind in ("quantize", "quantize_dequantize"):
        inputs = {"X": x, "InScale": scale}
        yield operator(f"fake_{kind}_moving_average_abs_max", inputs, with_scale, is_test=True)[0]
        yield operator(f"fake_{kind}_abs_max", {"X": x}, with_scale, bit_length=4)[0]
        for axis in (0, 1):
            inputs = {"X": weight(3, 4, 2, 2)}
            yield from operator(
                f"fake_channel_wise_{kind}_abs_max", inputs, with_scale, quant_axis=axis
            )
    yield operator("fake_dequantize_max_abs", {"X": x, "Scale": scale}, max_range=127.0)
    for given, axis in [([scales], 1), ([scales, scale], 0)]:
        inputs, bits = {"X": x, "Scales": given}, [8] * len(given)
        yield operator(
            "fake_channel_wise_dequantize_max_abs", inputs, quant_bits=bits, quant_axis=axis
        )
    for kind in ("quantize_linear", "dequantize_linear"):
        for given, axis in [(scale, -1), (scales, 1)]:
            inputs = {"X": x, "Scale": given, "ZeroPoint": given * 0}
            yield operator(kind, inputs, ("Y",), quant_axis=axis, is_test=True)


def family(build, *feeds):
    record(build.__name__, lambda *inputs: list(build(*inputs)), *feeds)


if __name__ == "__main__":
    older = [] if IS_PIR else [older_operators, quantized]
    for build in (convolutions, pools, norms, resampling, *older):
        family(build, *IMAGES)
    for build in (activations, arithmetic, reductions, shapes):
        family(build, *CUBES)
    family(indexing, *([*cube, rng.integers(0, 3, 4)] for cube in CUBES))
    family(recurrent, [real(3, 6, 5), np.array([6, 2, 4])], [real(2, 3, 5), np.array([1, 3])])
    record(
        "sized_transpose",
        lambda x: F.conv2d_transpose(x, weight(4, 2, 3, 3), stride=2, output_size=[20, 25]),
        IMAGES[0],
    )
