"""ONNX Runtime's own float and 8-bit operators, against ONNX Runtime."""

import numpy as np
import oarlock
import pytest
from onnx import TensorProto, helper
from runtime_oracle import assert_matches, normal, one_node
from tiny_models import make_model

RNG = np.random.default_rng(0)
X = normal(RNG, 2, 5, 24)
GAMMA, BETA, BIAS = normal(RNG, 3, 24)


@pytest.mark.parametrize("skip_shape", [(2, 5, 24), (1, 5, 24), (5, 24)])
@pytest.mark.parametrize(
    ("op", "weights"),
    [
        ("SkipLayerNormalization", [GAMMA]),
        ("SkipLayerNormalization", [GAMMA, BETA, BIAS]),
        ("SkipLayerNormalization", [GAMMA, None, BIAS]),
        ("SkipSimplifiedLayerNormalization", [GAMMA]),
        ("SkipSimplifiedLayerNormalization", [GAMMA, BIAS]),
    ],
)
def test_skip_normalisation_and_its_sum(op, weights, skip_shape):
    skip = normal(np.random.default_rng(1), *skip_shape)
    assert_matches(*one_node(op, [X, skip], weights, outputs=["y", "", "", "sum"], epsilon=0.01))


@pytest.mark.parametrize("has_segments", [False, True])
@pytest.mark.parametrize("has_mask", [False, True])
@pytest.mark.parametrize("position_rows", [0, 1, 2])
def test_embed_layer_normalisation(has_segments, has_mask, position_rows):
    rng = np.random.default_rng(2)
    ids = rng.integers(9, size=(2, 5), dtype=np.int32)
    inputs = [
        ids,
        ids % 2 if has_segments else None,
        normal(rng, 9, 24),
        normal(rng, 7, 24),
        normal(rng, 2, 24) if has_segments else None,
        GAMMA,
        BETA,
        np.array([[1, 1, 1, 0, 0], [1] * 5], np.int32) if has_mask else None,
        ids[:position_rows] % 7 if position_rows else None,
    ]
    assert_matches(*one_node("EmbedLayerNormalization", inputs, outputs=["y", "counts", "sum"]))


@pytest.mark.parametrize(
    ("op", "weights", "attributes"),
    [
        ("Gelu", [], {}),
        ("BiasGelu", [BIAS], {}),
        ("FastGelu", [], {}),
        ("FastGelu", [BIAS], {}),
        ("QuickGelu", [], {}),
        ("QuickGelu", [], {"alpha": 1.0}),
    ],
)
def test_gelus(op, weights, attributes):
    assert_matches(*one_node(op, [3 * X], weights, **attributes))


@pytest.mark.parametrize("flags", range(16))
def test_fused_matmul_transposes_matrices_and_batches(flags):
    names = ["transA", "transB", "transBatchA", "transBatchB"]
    attributes = {name: flags >> i & 1 for i, name in enumerate(names)}
    rng = np.random.default_rng(flags)

    def operand(rows, columns, side):
        first, last = (columns, rows) if attributes["trans" + side] else (rows, columns)
        shape = (first, 2, 3, last) if attributes["transBatch" + side] else (2, 3, first, last)
        return normal(rng, *shape)

    inputs = [operand(4, 5, "A"), operand(5, 6, "B")]
    assert_matches(*one_node("FusedMatMul", inputs, alpha=0.3, **attributes))


@pytest.mark.parametrize("adds", [False, True])
@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        ("Relu", None),
        ("Tanh", None),
        ("Sigmoid", None),
        ("LeakyRelu", [0.2]),
        ("Clip", [-0.5, 2.0]),
        ("HardSigmoid", [0.3, 0.4]),
    ],
)
def test_fused_conv(activation, parameters, adds):
    rng = np.random.default_rng(3)
    weights = [normal(rng, 4, 3, 3, 3), normal(rng, 4), normal(rng, 1, 4, 6, 6) if adds else None]
    attributes = {"activation": activation, "activation_params": parameters, "pads": [1] * 4}
    assert_matches(*one_node("FusedConv", [normal(rng, 1, 3, 6, 6)], weights, **attributes))


def test_an_unknown_fused_activation_is_named():
    model, _ = one_node("FusedConv", [X], [X], activation="Wobble")
    with pytest.raises(oarlock.Error, match=r"Wobble.*are: Relu"):
        oarlock.InferenceSession(model)


@pytest.mark.parametrize(
    "attributes",
    [
        {"activation": "Relu"},
        {"activation": "LeakyRelu", "activation_alpha": 0.2},
        {"activation": "HardSigmoid", "activation_alpha": 0.2, "activation_beta": 0.3},
        {"activation": "Selu", "activation_alpha": 1.5, "activation_gamma": 1.2},
        {"activation": "ScaledTanh", "activation_alpha": 1.5, "activation_beta": 0.3},
        {"activation": "ParametricSoftplus", "activation_alpha": 1.5, "activation_beta": 0.3},
    ],
)
def test_fused_gemm(attributes):
    weights = [X[1], GAMMA[:5]]
    attributes = {"transB": 1, "alpha": 0.5, "beta": 2.0, **attributes}
    assert_matches(*one_node("FusedGemm", [X[0]], weights, **attributes))


def byte_weights(rng, dtype, shape, scale_shape):
    """Of 7 bits, since ONNX Runtime's products of larger ones saturate on some CPUs."""
    steps = rng.integers(-60, 60, shape) + (64 if dtype == np.uint8 else 0)
    scale = rng.uniform(0.002, 0.004, scale_shape).astype(np.float32)
    return steps.astype(dtype), scale, np.full(scale_shape, 60 if dtype == np.uint8 else 0, dtype)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("scale_shape", [(), (10,)])
@pytest.mark.parametrize("has_bias", [False, True])
def test_products_of_bytes(dtype, scale_shape, has_bias):
    rng = np.random.default_rng(4)
    w, scale, zero = byte_weights(rng, dtype, (24, 10), scale_shape)
    bias = BIAS[:10] if has_bias else None
    assert_matches(*one_node("DynamicQuantizeMatMul", [X], [w, scale, zero, bias]))
    x = rng.integers(256, size=(2, 5, 24), dtype=np.uint8)
    constants = [w, np.float32(0.02), scale, np.uint8(120), zero, bias]
    assert_matches(*one_node("MatMulIntegerToFloat", [x], constants))
    assert_matches(*one_node("MatMulIntegerToFloat", [x, *constants]))


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("by_gate", [False, True])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_dynamically_quantised_lstm(direction, by_gate, dtype):
    rng = np.random.default_rng(5)
    count = 2 if direction == "bidirectional" else 1
    scale_shape = (count, 32) if by_gate else (count,)
    w, *w_coding = byte_weights(rng, dtype, (count, 24, 32), scale_shape)
    r, *r_coding = byte_weights(rng, dtype, (count, 8, 32), scale_shape)
    constants = [w, r, normal(rng, count, 64), None, None, None, None, *w_coding, *r_coding]
    attributes = {"hidden_size": 8, "direction": direction, "outputs": ["y", "h", "c"]}
    one, two = normal(rng, 6, 1, 24), normal(rng, 6, 2, 24)
    assert_matches(*one_node("DynamicQuantizeLSTM", [one], constants, **attributes))
    # ONNX Runtime rounds the states of a batch to one range, which moves them by up to a step.
    assert_matches(*one_node("DynamicQuantizeLSTM", [two], constants, **attributes), share=1 / 255)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
def test_steps_that_no_sequence_reaches_do_not_widen_an_lstms_range(direction):
    rng = np.random.default_rng(5)
    count = 2 if direction == "bidirectional" else 1
    w, *w_coding = byte_weights(rng, np.uint8, (count, 24, 32), (count,))
    r, *r_coding = byte_weights(rng, np.uint8, (count, 8, 32), (count,))
    x = normal(rng, 6, 1, 24)
    x[4:] *= 5
    inputs = [w, r, None, np.array([4], np.int32), None, None, None, *w_coding, *r_coding]
    attributes = {"hidden_size": 8, "direction": direction, "outputs": ["y", "h", "c"]}
    assert_matches(*one_node("DynamicQuantizeLSTM", [x], inputs, **attributes))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("scale_shape", [(), (72,)])
@pytest.mark.parametrize("has_past", [False, True])
def test_quantised_attention(dtype, scale_shape, has_past):
    rng = np.random.default_rng(7)
    w, scale, zero = byte_weights(rng, dtype, (24, 72), scale_shape)
    x = rng.integers(256, size=(2, 5, 24), dtype=np.uint8)
    mask = None if has_past else np.array([[1, 1, 1, 0, 0], [1] * 5], np.int32)
    past = normal(rng, 2, 2, 3, 4, 8) if has_past else None
    constants = [w, normal(rng, 72), np.float32(0.02), scale, mask, np.uint8(120), zero, past]
    attributes = {"num_heads": 3, "unidirectional": int(has_past)}
    outputs = ["y", "present"] if has_past else ["y"]
    assert_matches(*one_node("QAttention", [x], constants, outputs, **attributes))


def test_an_int32_bias_leaves_a_convolution_in_8_bits():
    rng = np.random.default_rng(6)
    nodes = [
        helper.make_node("ConvInteger", ["x", "w", "x_zero", "w_zero"], ["sums"]),
        helper.make_node("Add", ["sums", "bias"], ["biased"]),
        helper.make_node("Cast", ["biased"], ["y"], to=TensorProto.FLOAT),
    ]
    feeds = {
        "x": rng.integers(256, size=(1, 16, 40), dtype=np.uint8),
        "bias": rng.integers(-9999, 9999, (1, 8, 1), np.int32),
    }
    w, _, w_zero = byte_weights(rng, np.uint8, (8, 16, 3), ())
    constants = {"w": w, "x_zero": np.array(9, np.uint8), "w_zero": w_zero}
    model = make_model(nodes, {k: (x.dtype, x.shape) for k, x in feeds.items()}, ["y"], constants)
    assert_matches(model, feeds, share=0)
    assert not any("conv/host" in step.kernel for step in oarlock.InferenceSession(model).explain())


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16])
@pytest.mark.parametrize("scale_shape", [(), (5,)])
def test_its_own_quantize_and_dequantize(dtype, scale_shape):
    coding = [np.full(scale_shape, 0.013, np.float32), np.full(scale_shape, 3, dtype)]
    (steps,) = assert_matches(*one_node("QuantizeLinear", [X], coding))
    assert_matches(*one_node("DequantizeLinear", [steps], coding))
