"""Small models with each pattern that Paddle-Lite's converter fuses, in float and in int8.

Usage: lite_fusions.py OUTPUT_FOLDER
"""

import numpy as np
import paddle
from paddle.nn import functional
from paddle.static import nn
from recorder import operator, real, record, rng, weight

ACTIVATIONS = {
    "relu": functional.relu,
    "relu6": functional.relu6,
    "leaky_relu": lambda x: functional.leaky_relu(x, 0.3),
    "hard_swish": functional.hardswish,
    "hard_sigmoid": lambda x: functional.hardsigmoid(x, 0.3, 0.4),
    "prelu": lambda x: functional.prelu(x, weight(x.shape[1])),
    "sigmoid": functional.sigmoid,
    "tanh": paddle.tanh,
    "swish": functional.swish,
    "abs": paddle.abs,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, True),
}
COMMON_ACTIVATIONS = ["relu", "relu6", "leaky_relu", "prelu"]


def case(build, *shapes, name=None):
    """A batch of 2 and one of 1, so that the program leaves that size open."""
    feeds = [[real(batch, *shape) * 3 for shape in shapes] for batch in (2, 1)]
    record(name or build.__name__, build, *feeds)


def constant(values):
    values = np.asarray(values, np.float32)
    initializer = paddle.nn.initializer.Assign(values)
    return paddle.create_parameter(values.shape, "float32", default_initializer=initializer)


def biased(x):
    """The converter knows a bias in this form, which is that of Paddle 2.4."""
    return operator("elementwise_add", {"X": x, "Y": weight(x.shape[1])}, axis=1)


def conv(x, size=3, filters=4, groups=1):
    filter_shape = filters, x.shape[1] // groups, size, size
    return biased(functional.conv2d(x, weight(*filter_shape), None, 1, size // 2, 1, groups))


def instance_norm(x):
    inputs = {"X": x, "Scale": weight(4, shift=3), "Bias": weight(4)}
    return operator("instance_norm", inputs, ["Y", "SavedMean", "SavedVariance"])[0]


def norm(x):
    size = x.shape[1]
    variance = constant(rng.uniform(0.5, 2, size))
    return functional.batch_norm(x, weight(size), variance, weight(size, shift=1), weight(size))


def dense(x, columns=5):
    return functional.linear(x, weight(x.shape[-1], columns), weight(columns))


def rows(x):
    """The converter would drop a `flatten` ahead of a dense layer, whatever its axes."""
    return x.reshape([0, 4, 25])


def with_each_activation():
    layers = {
        "conv": lambda x, y: norm(conv(x + y)),
        "depthwise": lambda x, y: conv(x + y, groups=4),
        "transposed": lambda x, y: norm(functional.conv2d_transpose(x + y, weight(4, 3, 2, 2))),
        "dense": lambda x, y: dense((x + y).flatten(1)),
        "add": paddle.add,
        "sub": paddle.subtract,
        "mul": paddle.multiply,
        "div": lambda x, y: x / paddle.exp(y),
        "max": paddle.maximum,
        "scale": lambda x, y: paddle.scale(x - y, 1.5, 0.5),
        "bias_first": lambda x, y: paddle.scale(x - y, 1.5, 0.5, False),
        "mul_scale": lambda x, y: paddle.scale(x * y, 1.5, 0.5),
        "conv_scale": lambda x, y: paddle.scale(conv(x + y), 1.5, 0.5),
        "instance_norm": lambda x, y: instance_norm(x + y),
        "residual": lambda x, y: y + conv(x, 1),
        "relu_residual": lambda x, y: y + functional.relu(conv(x, 1)),
    }
    for name, layer in layers.items():
        case(layer, (4, 5, 5), (4, 5, 5), name=name)
        for act_name in ACTIVATIONS if name in ("conv", "add") else COMMON_ACTIVATIONS:
            case(
                lambda x, y, layer=layer, act=ACTIVATIONS[act_name]: act(layer(x, y)),
                (4, 5, 5),
                (4, 5, 5),
                name=f"{name}_{act_name}",
            )


def scale_act_scale(x):
    return paddle.scale(functional.relu6(paddle.scale(x, 2, 3)), 0.25, -1)


def written_out_hard_swish(x):
    x = conv(x)
    return paddle.scale(x * functional.relu6(paddle.scale(x, 1, 3)), 1 / 6)


def gated(x):
    x = conv(x)
    return x * functional.sigmoid(x)


def conv_conv(x):
    return conv(conv(x, 1, 8), 1, 2)


def shuffle(x):
    return conv(x).reshape([0, 2, 2, 5, 5]).transpose([0, 2, 1, 3, 4]).reshape([0, 4, 5, 5])


def channel_softmax(x):
    return functional.softmax(conv(x).transpose([0, 2, 3, 1])).transpose([0, 3, 1, 2])


def mask(x):
    return (x > constant([0.5])).astype("float32") * x


def padded(x):
    return functional.pad(x, [1, 2, 0, 1], "reflect")


def dense_of_rank_3(x):
    return functional.relu(dense(dense(rows(x))))


def old_dense(x):
    return nn.fc(nn.fc(x, 6, 2, activation="relu"), 3)


def scaled_product(x):
    inputs = {"X": x.flatten(1), "Y": weight(100, 3)}
    return operator("matmul", inputs, alpha=0.5) + weight(3)


def pooled_dense(x):
    pooled = functional.adaptive_avg_pool2d(functional.dropout(conv(x), training=False), 1)
    return dense(pooled.squeeze([2, 3])), dense(pooled.reshape([-1, 4]))


def changing_ranks(x):
    """The converter gives tensors of all these ranks and types the same few names."""
    y = paddle.exp(conv(x) * 0.1).sum(3)
    y = paddle.tanh(y * 0.1) + paddle.argmax(y, 2, keepdim=True).astype("float32")
    y = paddle.add(functional.sigmoid(dense(y.mean(2), 4)).unsqueeze([2, 3]), x)
    y = functional.interpolate(y, scale_factor=2, mode="bilinear")
    return (paddle.argmax(paddle.abs(y), 1) * 2 + 1).sum(1), paddle.tanh(y).mean(1)


def attention(x):
    x = functional.layer_norm(x.flatten(2), 25, weight(25, shift=1), weight(25))
    q, k, v = (dense(x, 8).reshape([0, 0, 2, 4]).transpose([0, 2, 1, 3]) for _ in range(3))
    scores = functional.softmax(paddle.matmul(q * 0.5, k, transpose_y=True))
    return functional.gelu(
        dense(paddle.matmul(scores, v).transpose([0, 2, 1, 3]).reshape([0, 0, 8]))
    )


def loop(x):
    def step(i, y):
        return i + 1, paddle.tanh(conv(y))

    start, end = (paddle.full([1], value, "int64") for value in (0, 3))
    return nn.while_loop(lambda i, _: i < end, step, [start, functional.relu(conv(x))])[1] * 2


def branch(x):
    x = conv(x)
    return nn.cond(x.sum().reshape([1]) > 0, lambda: functional.relu(conv(x)), lambda: x * 2) + 1


def all_in_one(x):
    """For the files in tests/data/nb_cases, which must be few."""
    y = functional.hardswish(norm(conv(x)))
    y = functional.relu(y + functional.leaky_relu(conv(y, 1), 0.3))
    y = functional.relu6(conv(written_out_hard_swish(scale_act_scale(y)), groups=4))
    y = functional.relu(instance_norm(y))
    y = functional.prelu(conv(functional.relu(y * x), 1), weight(4))
    return functional.relu(dense(rows(y))), dense(paddle.tanh(y.mean(3).mean(2)))


# PaddleSlim's three forms. Each rounds an activation, and gives the steps of weights their size.


def linear_form(x, limit, axis=-1, kinds=("quantize", "dequantize")):
    limit = np.atleast_1d(limit)
    coding = {"Scale": constant(limit), "ZeroPoint": constant(0 * limit)}
    for kind in kinds:
        x = operator(f"{kind}_linear", {"X": x, **coding}, ["Y"], quant_axis=axis, is_test=True)
    return x


def fake(kind, x, limit, **attributes):
    """The converter takes the limit from OutScale, where training leaves it."""
    helper = paddle.base.layer_helper.LayerHelper(kind)
    out, limit = helper.create_variable_for_type_inference("float32"), np.atleast_1d(limit)
    inputs = {"X": x} if "channel" in kind else {"X": x, "InScale": constant(limit)}
    outputs = {"Out": out, "OutScale": constant(limit)}
    helper.append_op(type=f"fake_{kind}_abs_max", inputs=inputs, outputs=outputs, attrs=attributes)
    return out, outputs["OutScale"]


def int8_layer(form, apply, x, limit, shape, axis):
    limits = rng.uniform(0.1, 0.4, shape[axis])
    steps = rng.integers(-127, 128, shape)
    if form == "linear":
        weights = linear_form(constant(steps), limits, axis, ["dequantize"])
        return apply(linear_form(x, limit), weights)
    if form == "trained":
        values = real(*shape) * 0.15
        limits = np.abs(values).max(tuple(i for i in range(len(shape)) if i != axis))
        w, _ = fake("channel_wise_quantize_dequantize", constant(values), limits, quant_axis=axis)
        return apply(fake("quantize_dequantize_moving_average", x, limit, is_test=True)[0], w)
    x, x_limit = fake("quantize_moving_average", x, limit, is_test=True)
    inputs = {"X": apply(x, constant(steps)), "Scales": [constant(limits), x_limit]}
    return operator(
        "fake_channel_wise_dequantize_max_abs", inputs, quant_bits=[8, 8], quant_axis=axis
    )


def int8_network(form):
    def layer(x, limit, size, filters, groups=1):
        def apply(x, weights):
            return functional.conv2d(x, weights, padding=size // 2, groups=groups)

        y = int8_layer(form, apply, x, limit, (filters, x.shape[1] // groups, size, size), 0)
        # To fuse a batch norm, the converter would read this form's float32 steps as bytes.
        return biased(y) if form == "linear" else norm(y)

    def build(x):
        first = functional.relu(layer(x, 12.3, 3, 8))
        y = functional.hardswish(layer(first, 14.1, 3, 8, 8))
        y = layer(layer(y, 9.7, 1, 16), 11.3, 1, 8) + first
        pooled = functional.adaptive_avg_pool2d(y, 1).flatten(1)
        return y, int8_layer(form, paddle.matmul, pooled, 7.9, (8, 6), 1) + weight(6)

    def transposed(x):
        y = int8_layer(form, functional.conv2d_transpose, x, 12.3, (4, 6, 2, 2), 1)
        return functional.relu(biased(y))  # It would apply a batch norm once for each channel.

    def square_transposed(x):
        return int8_layer(form, functional.conv2d_transpose, x, 12.3, (4, 4, 2, 2), 1)

    case(build, (4, 5, 5), name=f"int8_{form}")
    case(transposed, (4, 5, 5), name=f"int8_{form}_transposed")
    case(square_transposed, (4, 5, 5), name=f"int8_{form}_square_transposed")


def int8_saturated(x):
    """Most of the input lies beyond the last step, which is -127."""
    return int8_layer("frozen", functional.conv2d, x, 1.1, (4, 4, 1, 1), 0)


def int8_activation_product(x):
    x = x.flatten(2)
    return paddle.matmul(linear_form(x, 12.3), linear_form(paddle.tanh(x), 1.1), transpose_y=True)


with_each_activation()
for function in (
    *(scale_act_scale, written_out_hard_swish, gated, conv_conv, shuffle, channel_softmax, mask),
    *(padded, dense_of_rank_3, old_dense, scaled_product, pooled_dense, changing_ranks, attention),
    *(loop, branch, all_in_one, int8_saturated, int8_activation_product),
):
    case(function, (4, 5, 5))
for name in ("linear", "trained", "frozen"):
    int8_network(name)
