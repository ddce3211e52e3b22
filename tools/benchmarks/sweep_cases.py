"""The cases of sweep.py: each operator in the types, ranks and forms that models use."""

from collections.abc import Iterator
from itertools import chain, product
from typing import Any

import numpy as np
from onnx import helper
from sweep_model import Case, Random

__all__ = ["NOT_RACED", "Case", "all_cases"]

MAP = (1, 64, 56, 56)
PICTURE = (1, 3, 320, 320)
PIXELS = (1, 320, 320, 3)
VOLUME = (1, 16, 16, 32, 32)
TOKENS = (1, 256, 768)
SCORES = (1, 12, 128, 128)


def _words(text: str) -> list[str]:
    return text.split()


NOT_RACED = set(
    _words(
        # Views, and what takes next to no time.
        "flatten identity merge_axes reshape shape size squeeze unsqueeze dropout range "
        "constant_of_shape cosine_window mel_weights "
        # Control flow and lists, whose time is that of what they hold.
        "if loop scan list_at list_concat list_erase list_insert list_length list_of list_split "
        "list_gather list_set list_sizes "
        # Made by rewrites or by the runtime, and timed in whole models.
        "cache_append cache_span channel_affine channel_shuffle expand_depthwise find_tokens "
        "io_copy layout normalize_image pack_tokens padding_bias qkv_bias quantized_add "
        "quantized_conv_transpose quantized_pool requantize scale sequence_attention split_heads "
        "lookup swish unpack_tokens "
        # Timed by generation.py.
        "dequantize_blocks linear_attention low_bit_gather low_bit_matmul "
        # ONNX Runtime has no such node.
        "bit_cast crf_decoding ctc_align cum_log_sum_exp cum_prod expm1 gru im2sequence lod_reset "
        "log1p lookup_table lstm pack_digits sequence_concat sequence_conv sequence_count "
        "sequence_expand sequence_expand_as sequence_mask sequence_pad sequence_pool "
        "sequence_reshape sequence_reverse sequence_softmax sequence_unpad unpack_digits "
        "generate_proposals inverse matrix_nms multiclass_nms sequence_ids slice_update yolo_box"
    )
)


def weights(*shape: int, dtype: str = "float32") -> Random:
    low, high = (-0.1, 0.1) if dtype.startswith("float") else (0, 60)
    return Random(shape, dtype, low, high, constant=True)


def indices(shape: tuple[int, ...], bound: int) -> Random:
    return Random(shape, "int64", 0, bound)


def unary() -> Iterator[Case]:
    for op in _words(
        "Abs Neg Sign Ceil Floor Round Exp Erf Sin Cos Tan Atan Sinh Cosh Asinh Softplus Softsign "
        "Mish Elu Celu ThresholdedRelu Shrink IsInf Relu LeakyRelu HardSigmoid HardSwish Sigmoid "
        "Tanh Gelu"
    ):
        yield Case(op, MAP)
    for op in _words("Reciprocal Sqrt Log Asin Acos Atanh"):
        yield Case(op, Random(MAP, low=0.01, high=0.99))
    yield Case("Acosh", Random(MAP, low=1, high=9))
    yield Case("IsNaN", MAP, operator="is_nan")
    yield Case("Gelu", TOKENS, operator="gelu_tanh", approximate="tanh")
    yield Case("Not", Random((4, *SCORES), "bool"), operator="bit_not")
    for op, dtype in product(["Abs", "Neg", "Sign"], ["int32", "int64", "float16"]):
        yield Case(op, Random(MAP, dtype))
    for op, dtype in product(["Sqrt", "Exp", "Sigmoid"], ["float16", "float64"]):
        yield Case(op, Random(MAP, dtype, 0.1))
    yield Case("Clip", MAP, 0.0, 6.0, operator="clamp")
    for dtype in ["float32", "int32", "int64", "uint8"]:
        yield Case("Clip", Random(MAP, dtype), Random((), dtype, 0, 1), Random((), dtype, 1, 50))


def conversions() -> Iterator[Case]:
    others = _words("uint8 int8 int32 int64 bool float16 float64")
    pairs = [("float32", other) for other in others] + [(other, "float32") for other in others]
    pairs += [("int64", "int32"), ("int32", "int64"), ("bool", "int64"), ("int64", "bool")]
    for source, target in [*pairs, ("uint8", "int32")]:
        to = helper.np_dtype_to_tensor_dtype(np.dtype(target))
        yield Case("Cast", Random(PICTURE, source, 0, 100), to=to)
    for scale, zero in [(0.02, np.uint8(128)), (weights(64), weights(64, dtype="uint8"))]:
        yield Case("QuantizeLinear", MAP, scale, zero, operator="quantize")
        yield Case("DequantizeLinear", Random(MAP, "uint8"), scale, zero, operator="dequantize")


def binary() -> Iterator[Case]:
    names = {"LessOrEqual": "less_equal", "GreaterOrEqual": "greater_equal"}
    for op in _words("Add Sub Mul Div Max Min Equal Less Greater LessOrEqual GreaterOrEqual"):
        for dtype, shape in product(["float32", "int32", "int64"], [MAP, ()]):
            yield Case(op, Random(MAP, dtype), Random(shape, dtype), operator=names.get(op, ""))
    for x, y in [(MAP, (64, 1, 1)), (TOKENS, (768,)), (TOKENS, (256, 1)), (PIXELS, (3,))]:
        yield Case("Mul", x, y)
    yield Case("Sub", (512, 1, 2), (1, 512, 2))
    for dtype in ["float16", "float64", "uint8"]:
        yield Case("Add", Random(MAP, dtype), Random(MAP, dtype))
    yield Case("PRelu", MAP, weights(64, 1, 1), operator="prelu")
    for exponent in [2.0, 3.0, 0.5, -0.5, -1.0, 2.2, 4.0, Random(MAP)]:
        yield Case("Pow", Random(MAP, low=0.1), exponent)
    yield Case("Pow", 10000.0, MAP)
    yield Case("Mod", Random(MAP, "int64"), 7)
    yield Case("Mod", MAP, 0.7, operator="fmod", fmod=1)
    for op in ["And", "Or", "Xor"]:
        name = f"bit_{op.lower()}"
        yield Case(op, Random((4, *SCORES), "bool"), Random((4, *SCORES), "bool"), operator=name)
        yield Case(
            op, Random((8, 1, 256, 256), "bool"), Random((8, 1, 1, 256), "bool"), operator=name
        )
        yield Case(f"Bitwise{op}", Random(MAP, "int32"), Random(MAP, "int32"), operator=name)
    for way in ["LEFT", "RIGHT"]:
        name = f"shift_{way.lower()}"
        yield Case("BitShift", Random(PICTURE, "uint8"), np.uint8(4), operator=name, direction=way)
    for mask, other in product([SCORES, (1, 1, 128, 128)], [SCORES, -1e4]):
        yield Case("Where", Random(mask, "bool"), SCORES, other)
    yield Case("Where", Random(MAP, "bool"), Random(MAP, "int64"), 0)


def reductions() -> Iterator[Case]:
    forms = [(TOKENS, [-1]), (MAP, [1]), (MAP, [2, 3]), ((8, 64, 28, 28), [0, 2, 3])]
    for kind in _words("Sum Mean Max Min Prod L1 L2 SumSquare LogSum LogSumExp"):
        for shape, axes in forms:
            yield Case(f"Reduce{kind}", Random(shape, low=0.95, high=1.05), axes)
    for kind, (shape, axes) in product(["Sum", "Mean", "Max"], [(PIXELS, [3]), (PIXELS, [1, 2])]):
        yield Case(f"Reduce{kind}", shape, axes)
    typed = [("Max", "uint8"), ("Min", "uint8"), ("Max", "int32"), ("Max", "int64")]
    typed += [("Sum", "int32"), ("Sum", "int64"), ("Sum", "float64"), ("Mean", "float16")]
    for (kind, dtype), (shape, axes) in product(typed, forms[:3]):
        yield Case(f"Reduce{kind}", Random(shape, dtype), axes)
    yield Case("ReduceMean", MAP, [2, 3], after_conv=True)
    for op, (shape, axis) in product(["ArgMax", "ArgMin"], [(TOKENS, -1), (MAP, 1), (PIXELS, 3)]):
        for dtype in ["float32", "uint8", "int32"]:
            yield Case(op, Random(shape, dtype), axis=axis)
    for dtype, (shape, axis) in product(["float32", "int64"], [(TOKENS, 2), (TOKENS, 1), (MAP, 1)]):
        yield Case("CumSum", Random(shape, dtype), axis)
    tops = [((1, 50000), 50), ((1, 24000), 300), ((64, 1000), 5), ((2048, 64), 2), ((256, 512), 1)]
    for line, k in [*tops, ((1, 8400), 8400), ((512, 512), 20)]:
        yield Case("TopK", line, [k], outputs=2)
    yield Case("TopK", MAP, [3], outputs=2, axis=1)
    yield Case("TopK", Random((64, 1000), "int64"), [5], outputs=2)
    for op in ["Softmax", "LogSoftmax", "Hardmax"]:
        for shape, axis in [(SCORES, -1), (MAP, 1), ((8400, 4, 16), -1), ((30000, 2), -1)]:
            yield Case(op, shape, axis=axis)
    yield Case("LayerNormalization", TOKENS, weights(768), weights(768), operator="layer_norm")
    yield Case("RMSNormalization", TOKENS, weights(768), operator="rms_norm", opset=23)
    pair = [weights(64), weights(64)]
    yield Case("InstanceNormalization", MAP, *pair, operator="group_norm")
    yield Case("GroupNormalization", MAP, *pair, operator="group_norm", num_groups=8)
    variance = Random((64,), low=0.5, constant=True)
    yield Case("BatchNormalization", MAP, *pair, weights(64), variance, operator="batch_norm")
    yield Case("LRN", MAP, size=5)
    labels = indices((8, 4096), 21)
    yield Case("NegativeLogLikelihoodLoss", (8, 21, 4096), labels, operator="nll_loss")


def movement() -> Iterator[Case]:
    orders: list[tuple[tuple[int, ...], list[int]]] = [
        (PIXELS, [0, 3, 1, 2]),
        (PICTURE, [0, 2, 3, 1]),
        (TOKENS, [0, 2, 1]),
        ((1, 256, 12, 64), [0, 2, 1, 3]),
        ((1, 256, 12, 64), [0, 2, 3, 1]),
        ((1, 16, 2, 2, 56, 56), [0, 1, 4, 2, 5, 3]),
        ((1, 3, 14, 16, 14, 16), [0, 2, 4, 3, 5, 1]),
        ((64, 32, 96), [2, 1, 0]),
    ]
    for dtype, (shape, perm) in product(["float32", "uint8", "int64"], orders):
        yield Case("Transpose", Random(shape, dtype), perm=perm)
    for mode, (channels, block) in product(["DCR", "CRD"], [(64, 2), (27, 3), (48, 4)]):
        for after in [False, True]:
            shape = (1, channels, 64, 64)
            yield Case("DepthToSpace", shape, blocksize=block, mode=mode, after_conv=after)
    yield Case("SpaceToDepth", PICTURE, blocksize=2)
    for x, axis in [(MAP, 1), (MAP, 3), (TOKENS, 1), ((100000, 1), 1), ((30000, 2), 1)]:
        yield Case("Concat", x, x, axis=axis)
    yield Case("Concat", Random(PICTURE, "uint8"), Random(PICTURE, "uint8"), axis=1)
    for x, axis in [(MAP, 1), (TOKENS, 2), ((30000, 4), 1)]:
        yield Case("Split", x, outputs=2, axis=axis, num_outputs=2)
    yield Case("Slice", PICTURE, [0, 0], [320, 320], [2, 3], [2, 2])
    yield Case("Slice", TOKENS, [0], [384], [2])
    yield Case("Slice", (30000, 6), [0], [4], [1])
    for dtype in ["float32", "uint8"]:
        yield Case("Slice", Random(PIXELS, dtype), [-1], [-4], [3], [-1])
    yield Case("Expand", (1, 64, 1, 1), list(MAP))
    yield Case("Expand", (1, 2, 1, 512, 64), [1, 2, 4, 512, 64])
    yield Case("Expand", Random((30000, 1), "int64"), [30000, 4])
    yield Case("Tile", (1, 64, 28, 28), [1, 1, 2, 2])
    yield Case("Tile", (30000, 1), [1, 4])
    for mode in ["constant", "reflect", "edge"]:
        yield Case("Pad", MAP, [0, 0, 1, 1] * 2, mode=mode)
        yield Case("Pad", Random(PIXELS, "uint8"), [0, 8, 8, 0] * 2, mode=mode)
        yield Case("Pad", (1, 128, 2000), [0, 0, 3] * 2, mode=mode)
    yield Case("CenterCropPad", PICTURE, [224, 224], axes=[2, 3])
    yield Case("Trilu", (512, 512))
    yield Case("ReverseSequence", (128, 8, 256), Random((8,), "int64"))


def indexing() -> Iterator[Case]:
    yield Case("Gather", weights(8000, 768), indices((1, 256), 8000))
    yield Case("Gather", (732, 12), indices((38809,), 732))
    yield Case("Gather", (50000,), indices((100000,), 50000))
    yield Case("Gather", TOKENS, indices((384,), 768), axis=2)
    yield Case("Gather", Random(PIXELS, "uint8"), [2, 1, 0], axis=3)
    yield Case("Gather", PIXELS, 0, axis=3)
    for dtype, axis in product(["float32", "int64"], [2, 3]):
        yield Case("GatherElements", Random(SCORES, dtype), indices(SCORES, 128), axis=axis)
    yield Case("GatherND", (256, 256), indices((50000, 2), 256))
    yield Case("GatherND", (64, 64, 64), indices((4000, 2), 64))
    for reduction in ["none", "add"]:
        places = indices(SCORES, 128)
        yield Case("ScatterElements", SCORES, places, SCORES, axis=3, reduction=reduction)
        yield Case(
            "ScatterND", (4096, 64), indices((2000, 1), 4096), (2000, 64), reduction=reduction
        )
    yield Case("ScatterND", (256, 256), indices((50000, 2), 256), (50000,))
    cache = [(1, 8, 512, 64), (1, 8, 1, 64), indices((1,), 500)]
    yield Case("TensorScatter", *cache, operator="cache_update", opset=24)
    yield Case("OneHot", indices((2048,), 100), 100, [0.0, 1.0])
    for dtype in ["bool", "float32"]:
        yield Case("NonZero", Random((320, 320), dtype), operator="nonzero")
    yield Case("Unique", indices((20000,), 1000), outputs=4)
    boxes = [Random((1, 2000, 4), low=0, high=1), Random((1, 4, 2000), low=0, high=1)]
    yield Case("NonMaxSuppression", *boxes, [100], [0.5], [0.25])


def sampling() -> Iterator[Case]:
    scalings: list[tuple[tuple[int, ...], list[float]]] = [
        ((1, 64, 28, 28), [1, 1, 2, 2]),
        (PICTURE, [1, 1, 0.7, 0.7]),
        (PIXELS, [1, 0.7, 0.7, 1]),
        ((1, 8, 8, 16, 16), [1, 1, 2, 2, 2]),
        ((1, 128, 500), [1, 1, 4]),
    ]
    for dtype, mode in product(["float32", "uint8"], ["nearest", "linear"]):
        for shape, scales in scalings:
            if mode == "nearest" or len(shape) > 3 or dtype == "float32":
                yield Case(
                    "Resize", Random(shape, dtype), None, np.array(scales, np.float32), mode=mode
                )
    for mode in ["nearest", "linear", "cubic"]:
        yield Case("Resize", MAP, None, [1.0, 1, 2, 2], mode=mode, after_conv=True)
    for dtype, mode in product(["float32", "uint8"], ["linear", "cubic"]):
        inputs = [Random(PICTURE, dtype), None, None, [1, 3, 224, 224]]
        # ONNX Runtime's 8-bit cubic filter is over a step from the rounded exact result.
        compared = (dtype, mode) != ("uint8", "cubic")
        yield Case("Resize", *inputs, mode=mode, antialias=1, compared=compared)
    yield Case("Resize", (1, 384, 16, 16), None, None, [1, 384, 24, 24], mode="cubic")
    for mode, padding in product(["linear", "nearest", "cubic"], ["zeros", "border", "reflection"]):
        for shape, side in [((1, 3, 128, 128), 128), ((8, 32, 40, 40), 24)]:
            grid = Random((shape[0], side, side, 2), low=-1.1, high=1.1)
            yield Case("GridSample", shape, grid, mode=mode, padding_mode=padding)
    yield Case("GridSample", (2048, 1, 32, 32), Random((2048, 9, 9, 2), low=-1, high=1))
    yield Case("GridSample", VOLUME, Random((1, 16, 16, 16, 3), low=-1, high=1))
    yield Case("AffineGrid", (1, 2, 3), list(PICTURE))
    corners = Random((50, 4), low=np.array([0, 0, 28, 28]), high=np.array([27, 27, 55, 55]))
    bins: dict[str, Any] = {"output_height": 7, "output_width": 7, "sampling_ratio": 2}
    yield Case("RoiAlign", MAP, corners, indices((50,), 1), **bins)
    regions = Random((50, 5), low=np.array([0, 0, 0, 28, 28]), high=np.array([0, 27, 27, 55, 55]))
    yield Case("MaxRoiPool", MAP, regions, operator="roi_pool", pooled_shape=[7, 7])
    yield Case("Col2Im", (1, 144, 3136), [56, 56], [3, 3], operator="col2im", pads=[1] * 4)
    small = (1, 64, 28, 28)
    halves: dict[str, Any] = {"kernel_shape": [2, 2], "strides": [2, 2]}
    yield Case("MaxUnpool", small, indices(small, 200000), **halves)
    yield Case("DFT", (64, 512, 1), onesided=1)
    yield Case("STFT", (1, 16000, 1), 160, weights(400))
    yield Case("RandomNormalLike", MAP, operator="random_normal", compared=False)
    yield Case("RandomUniformLike", MAP, operator="random_uniform", compared=False)
    yield Case("Multinomial", (4, 32000), compared=False)


def windows() -> Iterator[Case]:
    for rate in [1, 2, 24]:
        same: dict[str, Any] = {"dilations": [rate] * 2, "pads": [rate] * 4}
        yield Case("Conv", (1, 128, 16, 21), weights(128, 128, 3, 3), **same)
    yield Case("Conv", MAP, weights(64, 64, 1, 1))
    yield Case("Conv", MAP, weights(64, 1, 3, 3), group=64, pads=[1] * 4)
    yield Case("Conv", (1, 64, 2000), weights(64, 64, 7), pads=[3, 3])
    yield Case("Conv", VOLUME, weights(16, 16, 3, 3, 3), pads=[1] * 6)
    yield Case("ConvTranspose", MAP, weights(64, 32, 2, 2), strides=[2, 2])
    yield Case("ConvTranspose", VOLUME, weights(16, 8, 2, 2, 2), strides=[2] * 3)
    small = (1, 32, 28, 28)
    yield Case("DeformConv", small, weights(32, 32, 3, 3), (1, 18, 28, 28), pads=[1] * 4, opset=22)
    image = Random(small, "uint8")
    yield Case("ConvInteger", image, weights(32, 32, 3, 3, dtype="uint8"), operator="integer_conv")
    unit = [0.02, np.uint8(50)]
    taps = [weights(32, 32, 3, 3, dtype="int8"), 0.001, np.int8(0)]
    yield Case("QLinearConv", image, *unit, *taps, *unit, operator="quantized_conv")
    for op, shape in product(["MaxPool", "AveragePool", "LpPool"], [(1, 64, 4000), MAP, VOLUME]):
        rank = len(shape) - 2
        yield Case(op, shape, operator="pool", kernel_shape=[3] * rank, strides=[2] * rank)
    halves: dict[str, Any] = {"kernel_shape": [2, 2], "strides": [2, 2]}
    yield Case("MaxPool", MAP, operator="pool", outputs=2, **halves)
    yield Case("MaxPool", Random(MAP, "uint8"), operator="pool", **halves)
    yield Case("GlobalAveragePool", (1, 2048, 7, 7), operator="pool")


def products() -> Iterator[Case]:
    for dtype in ["float32", "float16", "float64", "int32", "int64"]:
        yield Case(
            "MatMul", Random((128, 256), dtype), weights(256, 256, dtype=dtype), operator="matmul"
        )
    yield Case("MatMul", (1, 1024), weights(1024, 1024), operator="matmul")
    yield Case("MatMul", SCORES, (1, 12, 128, 64), operator="matmul")
    rows = Random((128, 256), "uint8")
    matrix = weights(256, 256, dtype="int8")
    for other, name in [(matrix, "matmul"), (Random((4, 256, 64), "uint8"), "batch_matmul")]:
        yield Case("MatMulInteger", rows, other, operator=f"integer_{name}")
        operands = [rows, 0.02, np.uint8(50), other, 0.001, np.zeros((), other.dtype)]
        yield Case("QLinearMatMul", *operands, 0.1, np.uint8(50), operator=f"quantized_{name}")
    heads = (1, 8, 128, 64)
    yield Case("Einsum", heads, heads, equation="bhid,bhjd->bhij")
    yield Case("Einsum", heads, heads, equation="...id,...jd->...ij")
    yield Case("Einsum", (128, 256), (256, 128), equation="ij,jk")
    yield Case("Einsum", (64, 64), (64, 64), (64, 64), equation="ij,jk,kl->il")
    for queries in [1, 128]:
        keys = (1, 8, 512, 64)
        yield Case("Attention", (1, 8, queries, 64), keys, keys, opset=23)
    yield Case("RotaryEmbedding", (1, 8, 512, 64), (1, 512, 32), (1, 512, 32), opset=23)
    yield Case("Det", (1000, 3, 3))
    for op, name, gates in [("RNN", "simple", 1), ("GRU", "gru", 3), ("LSTM", "lstm", 4)]:
        matrices = [weights(1, gates * 128, 128)] * 2
        yield Case(op, (50, 1, 128), *matrices, operator=f"rnn_{name}", hidden_size=128)


def all_cases() -> Iterator[Case]:
    families = [unary, conversions, binary, reductions, movement, indexing, sampling]
    return chain.from_iterable(family() for family in [*families, windows, products])
