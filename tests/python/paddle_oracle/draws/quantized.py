"""The operators that Paddle's quantisers write."""

import numpy as np

from .common import Call, Weight, between, chance, dims, draws, fed_or_stored, pick, positive, real


def scales(count=1):
    return Weight(positive(count) * 2)


def steps(shape):
    return fed_or_stored(np.round(real(*shape) * 40).clip(-127, 127))


@draws(
    "fake_quantize_abs_max fake_quantize_range_abs_max fake_quantize_moving_average_abs_max "
    "fake_channel_wise_quantize_abs_max fake_quantize_dequantize_abs_max "
    "fake_quantize_dequantize_moving_average_abs_max "
    "fake_channel_wise_quantize_dequantize_abs_max moving_average_abs_max_scale"
)
def fake_quantize(kind):
    inputs = {"X": real(*dims(2))}
    if kind.startswith("fake") and ("range" in kind or "moving" in kind):
        inputs["InScale"] = scales()
    is_test = kind != "fake_channel_wise_quantize_abs_max"  # That one would want stored scales.
    attributes = {"bit_length": pick(8, 8, 4, 12), "round_type": between(0, 1)}
    return Call(inputs, attributes | {"quant_axis": between(0, 1), "is_test": is_test}, {"Out": 1})


@draws("fake_dequantize_max_abs")
def fake_dequantize(_):
    return Call({"X": steps(dims()), "Scale": scales()}, {"max_range": pick(127.0, 7.0, 16129.0)})


@draws("fake_channel_wise_dequantize_max_abs")
def fake_dequantize_channels(_):
    shape, axis = dims(3), between(0, 1)
    if chance():
        inputs = {"X": steps(shape), "Scales": [scales(shape[axis])]}
        return Call(inputs, {"quant_bits": [pick(8, 4)], "quant_axis": axis})
    inputs = {"X": steps(shape[: 4 - axis]), "Scales": [scales(shape[axis + 1]), scales()]}
    return Call(inputs, {"quant_bits": [8, pick(8, 4)], "x_num_col_dims": axis + 1})


@draws("quantize_linear dequantize_linear")
def quantize_linear(kind):
    shape, axis, bits = dims(2), between(-1, 1), pick(8, 8, 4, 12)
    count = 1 if axis < 0 else shape[axis]
    x = real(*shape) if kind == "quantize_linear" else steps(shape)
    inputs = {"X": x, "Scale": scales(count), "ZeroPoint": Weight(np.zeros(count, np.float32))}
    attributes = {"quant_axis": axis, "bit_length": bits, "round_type": between(0, 1)}
    attributes |= {"qmin": -(2 ** (bits - 1)), "qmax": 2 ** (bits - 1) - 1}
    return Call(inputs, attributes | {"only_observer": chance(0.1), "is_test": True})
