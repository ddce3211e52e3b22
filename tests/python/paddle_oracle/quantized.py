"""The operators that Paddle's quantisers write, in their newer and older forms."""

import numpy as np
import paddle
from paddle.nn import functional
from recorder import operator, real, record, rng, weight

FILTER_SCALES = np.linspace(0.1, 0.4, 32)


def constant(values):
    values = np.asarray(values, np.float32)
    initializer = paddle.nn.initializer.Assign(values)
    return paddle.create_parameter(values.shape, "float32", default_initializer=initializer)


def steps(*shape):
    return constant(rng.integers(-127, 128, shape))


def linear(kind, x, scale, axis=-1):
    inputs = {"X": x, "Scale": constant(scale), "ZeroPoint": constant(np.zeros(len(scale)))}
    return operator(f"{kind}_linear", inputs, ["Y"], quant_axis=axis, is_test=True)


def linear_conv(x):
    x = linear("dequantize", linear("quantize", x, [2.5]), [2.5])
    filters = linear("dequantize", steps(32, 3, 3, 3), FILTER_SCALES, axis=0)
    return functional.relu(functional.conv2d(x, filters, weight(32), padding=1))


def fake(kind, x, **attributes):
    inputs = {"X": x, "InScale": constant([2.5])} if attributes.get("is_test") else {"X": x}
    return operator(f"fake_{kind}_abs_max", inputs, ["Out", "OutScale"], **attributes)[0]


def trained_conv(x):
    x = fake("quantize_dequantize_moving_average", x, is_test=True)
    return functional.conv2d(x, fake("channel_wise_quantize_dequantize", weight(32, 3, 3, 3)))


def frozen_conv(x):
    sums = functional.conv2d(fake("quantize_range", x, is_test=True), steps(32, 3, 3, 3))
    inputs = {"X": sums, "Scales": [constant(FILTER_SCALES), constant([2.5])]}
    return operator("fake_channel_wise_dequantize_max_abs", inputs, quant_bits=[8, 8])


def frozen_matmul(x):
    sums = paddle.matmul(fake("quantize_moving_average", x, is_test=True), steps(6, 64))
    inputs = {"X": sums, "Scale": constant([2.5])}
    return operator("fake_dequantize_max_abs", inputs, max_range=127.0 * 127)


def dynamic(x):
    return fake("quantize_dequantize", x), fake("quantize", x)


for build in (linear_conv, trained_conv, frozen_conv, frozen_matmul, dynamic):
    record(build.__name__, build, [real(2, 3, 6, 6)])
