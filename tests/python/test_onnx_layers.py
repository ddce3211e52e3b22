"""Reductions, layers and resampling against ONNX Runtime or NumPy, on seeded random cases."""

import numpy as np
import oarlock
import onnxruntime
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator
from tiny_models import make_model

CASES = 40
ONE_THREAD = onnxruntime.SessionOptions()
ONE_THREAD.intra_op_num_threads = 1


def one_node(op, inputs, outputs, opset, attributes):
    """A model and its feeds."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    feeds = {name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name}
    node = helper.make_node(op, names, [f"y{i}" for i in range(outputs)], **attributes)
    declared = {name: (x.dtype, x.shape) for name, x in feeds.items()}
    return make_model([node], declared, node.output, opset=opset), feeds


def check(op, inputs, expected=None, outputs=1, opset=22, **attributes):
    """Host and vector kernels must both give `expected`, by default ONNX Runtime's outputs."""
    model, feeds = one_node(op, inputs, len(expected or []) or outputs, opset, attributes)
    expected = expected or onnxruntime.InferenceSession(model, ONE_THREAD).run(None, feeds)
    what = f"{op} {[x.shape for x in feeds.values()]} {attributes}"
    for options in ({"valid_targets": ["host"]}, {}):
        results = oarlock.InferenceSession(model, threads=1, **options).run(None, feeds)
        for actual, wanted in zip(results, expected, strict=True):
            if wanted.dtype.kind == "f":
                np.testing.assert_allclose(actual, wanted, 1e-4, 2e-5, err_msg=what, strict=True)
            else:
                np.testing.assert_array_equal(actual, wanted, what, strict=True)


def check_by_reference(op, inputs, outputs=1, **attributes):
    """For operators of the newest opset, which ONNX Runtime lacks."""
    model, feeds = one_node(op, inputs, outputs, 29, attributes)
    with np.errstate(all="ignore"):
        expected = ReferenceEvaluator(model).run(None, feeds)
    check(op, inputs, expected, opset=29, **attributes)


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def int(self, least, most):
        return int(self.rng.integers(least, most + 1))

    def pick(self, *choices):
        return choices[self.int(0, len(choices) - 1)]

    def shape(self, rank, most=9):
        return [self.int(1, most) for _ in range(rank)]

    def axis(self, rank):
        return self.int(-rank, rank - 1)

    def reals(self, *shape, low=-1.0, high=1.0):
        return self.rng.uniform(low, high, shape).astype(np.float32)

    def ints(self, dtype, *shape):
        info = np.iinfo(dtype)
        return self.rng.integers(info.min, info.max, shape, dtype, endpoint=True)

    def maybe(self, value):
        return self.pick(value, None)


def draws():
    return map(Draw, range(CASES))


@pytest.mark.parametrize(
    "kind", ["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSum", "LogSumExp"]
)
def test_reduces_any_set_of_axes(kind):
    for d in draws():
        x = d.reals(*d.shape(d.int(1, 4), 12), low=0.1 if kind == "LogSum" else -1)
        axes = d.rng.permutation(x.ndim)[: d.int(1, x.ndim)] - d.pick(0, x.ndim)
        check(f"Reduce{kind}", [x, d.pick(axes, axes, None)], keepdims=d.int(0, 1))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64"])
def test_integers_are_reduced_and_sorted_exactly(dtype):
    x = Draw(0).ints(dtype, 5, 7)
    axis = np.array([1])
    check("ReduceMax", [x, axis], [x.max(1, keepdims=True)])
    check("ReduceSum", [x, axis], [x.sum(1, dtype, keepdims=True)])
    check("CumSum", [x, np.array(1)], [x.cumsum(1, dtype)])
    check("ArgMin", [x], [x.argmin(1)], axis=1, keepdims=0)
    order = np.argsort(x, kind="stable")[:, :3]
    check("TopK", [x, np.array([3])], [np.take_along_axis(x, order, 1), order], largest=0)


def test_ties_are_broken_by_index():
    for d in draws():
        x = np.round(d.reals(*d.shape(d.int(1, 3), 40)) * 3)
        axis = d.axis(x.ndim)
        check(d.pick("ArgMax", "ArgMin"), [x], axis=axis, select_last_index=d.int(0, 1))
        k = np.array([d.int(1, x.shape[axis])])
        check("TopK", [x, k], outputs=2, axis=axis, largest=d.int(0, 1))


@pytest.mark.parametrize("opset", [11, 13])
@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "Hardmax"])
def test_softmax_flattens_only_in_old_opsets(op, opset):
    for d in draws():
        x = d.reals(*d.shape(d.int(1, 4), 12)) * 30
        check(op, [x], opset=opset, axis=d.axis(x.ndim))


def test_log_softmax_keeps_the_small_loss_of_a_sure_class():
    for d in draws():
        x = d.reals(*d.shape(2, 40)) * 30
        axis = d.axis(2)
        shifted = x.astype(np.float64) - x.max(axis, keepdims=True)
        others = np.where(shifted < 0, np.exp(shifted), 0).sum(axis, keepdims=True)
        y, _ = draw_twice("LogSoftmax", [x], axis=axis)
        np.testing.assert_allclose(y, shifted - np.log1p(others), rtol=1e-5)


def test_normalisations():
    for d in draws():
        groups = d.int(1, 4)
        x = d.reals(d.int(1, 2), groups * d.int(1, 5), d.int(2, 9), d.int(2, 9))
        scale, bias, mean = d.reals(3, x.shape[1])
        check("BatchNormalization", [x, scale, bias, mean, mean**2 + 0.1])
        check("InstanceNormalization", [x, scale, bias], epsilon=0.01)
        g = x.reshape(len(x), groups, -1)
        y = (g - g.mean(2, keepdims=True)) / np.sqrt(g.var(2, keepdims=True) + 0.01)
        y = y.reshape(x.shape) * scale[:, None, None] + bias[:, None, None]
        check("GroupNormalization", [x, scale, bias], [y], num_groups=groups, epsilon=0.01)
        check("LRN", [x], size=d.pick(1, 3, 5), alpha=0.5, bias=2.0)
        check("LpNormalization", [x * (x > 0)], opset=19, axis=d.axis(4), p=d.int(1, 2))
        axis = d.axis(4)
        scale, bias = d.reals(2, *x.shape[axis:])
        check(
            "LayerNormalization",
            [x, scale, bias][: d.int(2, 3)],
            outputs=3,
            axis=axis,
            epsilon=0.01,
        )
        check("RMSNormalization", [x, scale], opset=23, axis=axis)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize_by_scales_and_by_sizes(mode):
    transforms = ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"]
    for d in map(Draw, range(150)):
        sides = (4, 8, 12) if mode == "nearest" else (4, 8, 9, 11)
        x = d.reals(d.int(1, 2), d.int(1, 12), d.pick(*sides), d.pick(*sides))
        scales = np.array([1, 1, *(d.pick(0.25, 0.5, 0.75, 1.3, 2, 3) for _ in "hw")], np.float32)
        # Odd sizes give no ties, which ONNX Runtime would break by its rounding errors.
        sizes = np.array([*x.shape[:2], 2 * d.int(0, 9) + 1, 2 * d.int(0, 9) + 1])
        inputs = (
            [x, None, scales]
            if mode == "nearest"
            else d.pick([x, None, scales], [x, None, None, sizes])
        )
        check(
            "Resize",
            inputs,
            mode=mode,
            coordinate_transformation_mode=d.pick(*transforms),
            nearest_mode=d.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
            exclude_outside=d.int(0, 1) if mode == "cubic" else 0,
        )


@pytest.mark.parametrize(("op", "opset"), [("Upsample", 9), ("Resize", 10)])
def test_old_resizes(op, opset):
    for d in draws():
        scales = [1, 1, d.pick(1.5, 2, 3), d.pick(1.25, 2 if op == "Upsample" else 0.75)]
        inputs = [d.reals(1, 2, 5, 7), np.array(scales, np.float32)]
        check(op, inputs, opset=opset, mode=d.pick("nearest", "linear"))


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_grid_sample_inside_and_outside(mode):
    for d in draws():
        axes = d.int(2, 3)
        x = d.reals(2, d.int(1, 12), *(size + 1 for size in d.shape(axes, 6)))
        grid = d.reals(2, *d.shape(axes, 4), axes) * 3
        padding = d.pick("zeros", "border", "reflection")
        check("GridSample", [x, grid], mode=mode, padding_mode=padding, align_corners=d.int(0, 1))


def test_boxes():
    for d in draws():
        x = d.reals(2, d.int(1, 12), 9, 11)
        corners = d.reals(6, 2, low=-3, high=16)
        boxes = np.hstack([corners, corners + d.reals(6, 2, low=0.5, high=12)])
        images = d.rng.integers(0, 2, 6)
        check(
            "RoiAlign",
            [x, boxes, images],
            opset=16,
            spatial_scale=0.5,
            output_height=d.int(1, 3),
            output_width=d.int(1, 3),
            sampling_ratio=d.int(0, 2),
            coordinate_transformation_mode=d.pick("half_pixel", "output_half_pixel"),
        )
        rois = np.hstack([images[:, None], boxes]).astype(np.float32)
        check("MaxRoiPool", [x, rois], opset=19, pooled_shape=d.shape(2, 3), spatial_scale=0.5)
        limits = [np.array([d.int(0, 30)]), d.reals(1, low=0), d.maybe(d.reals(1))]
        inputs = [d.reals(2, 30, 4, low=0), d.reals(2, 3, 30), *limits]
        check("NonMaxSuppression", inputs, center_point_box=d.int(0, 1))


@pytest.mark.parametrize(("op", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_recurrent_layers_with_lengths_and_states(op, gates):
    for d in draws():
        steps, batch, features, hidden = d.shape(4, 12)
        direction = d.pick("forward", "reverse", "bidirectional")
        ways = 2 if direction == "bidirectional" else 1
        inputs = [
            d.reals(steps, batch, features),
            d.reals(ways, gates * hidden, features),
            d.reals(ways, gates * hidden, hidden) / 3,
            d.maybe(d.reals(ways, 2 * gates * hidden)),
            d.maybe(d.rng.integers(1, steps + 1, batch, np.int32)),
            d.maybe(d.reals(ways, batch, hidden)),
        ]
        attributes = d.pick({}, {}, {"clip": 0.7}) | {"hidden_size": hidden, "direction": direction}
        if op == "GRU":
            attributes["linear_before_reset"] = d.int(0, 1)
        if op == "LSTM":
            inputs += [d.maybe(d.reals(ways, batch, hidden)), d.maybe(d.reals(ways, 3 * hidden))]
            attributes["input_forget"] = d.pick(0, 0, 1)
        if gates > 1 and d.int(0, 2) == 0:
            attributes["activations"] = ["HardSigmoid", "Softsign", "Tanh"][: gates - 1] * ways
            attributes |= {"activation_alpha": [0.3] * ways, "activation_beta": [0.4] * ways}
        check(op, inputs, outputs=3 if op == "LSTM" else 2, opset=19, **attributes)


def test_attention_over_several_blocks():
    for d in draws():
        batch, kv_heads, group = d.shape(3, 2)
        queries, keys = d.shape(2, 220)
        size, value_size = d.shape(2, 20)
        q = d.reals(batch, kv_heads * group, queries, size) * 3
        k, v = (d.reals(batch, kv_heads, keys, n) for n in (size, value_size))
        mask = d.maybe(d.reals(batch, 1, d.pick(1, queries), keys))
        causal = d.int(0, 1)
        scores = q @ k.repeat(group, 1).swapaxes(2, 3) / size**0.5 + (0 if mask is None else mask)
        weights = np.tril(np.exp(scores), 0 if causal else keys)
        y = weights / weights.sum(3, keepdims=True) @ v.repeat(group, 1)
        check("Attention", [q, k, v, mask], [y], opset=23, is_causal=causal)


def test_attention_with_caches_windows_and_hidden_rows():
    for d in map(Draw, range(100)):
        batch, heads, size = d.shape(3, 3)
        queries, keys = d.shape(2, d.pick(6, 220))
        q, k, v = (d.reals(batch, heads, n, size) * 2 for n in (queries, keys, keys))
        past = d.reals(2, batch, heads, d.int(1, 120), size)
        cache = d.pick([], list(past), [None, None, d.rng.integers(0, keys + 1, batch)])
        total = keys + (past.shape[3] if len(cache) == 2 else 0)
        keeps = (d.reals(queries, total) > -0.5) & (d.reals(queries, 1) > -0.5)
        mask = d.pick(None, keeps, np.where(keeps, d.reals(queries, total), -np.inf))
        attributes = {"is_causal": d.int(0, 1)}
        for side in ("left", "right"):
            attributes[f"{side}_window_size"] = d.pick(-1, 0, d.int(1, 5), d.int(1, 150), 2**63 - 1)
        check_by_reference("Attention", [q, k, v, mask, *cache], **attributes)


@pytest.mark.parametrize("name", ["tanh", "RELU", "leakyrelu", "hardSigmoid", "softsign"])
def test_recurrent_activations_are_named_in_any_case(name):
    d = Draw(0)
    inputs = [d.reals(4, 2, 3), d.reals(1, 15, 3), d.reals(1, 15, 5)]
    check("GRU", inputs, opset=14, hidden_size=5, activations=["sigmoid", name])


def test_unpooling_puts_maxima_back_in_an_image_of_any_size():
    for d in draws():
        x = d.reals(2, 3, d.int(3, 9), d.int(3, 9))
        window = {"kernel_shape": [d.int(2, 3)] * 2, "strides": [d.int(1, 3)] * 2}
        model, feeds = one_node("MaxPool", [x], 2, 22, window | {"ceil_mode": d.int(0, 1)})
        maxima, indices = onnxruntime.InferenceSession(model, ONE_THREAD).run(None, feeds)
        expected = np.zeros_like(x)
        expected.flat[indices] = x.flat[indices]
        check("MaxUnpool", [maxima, indices, np.array(x.shape)], [expected], **window)


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("ImageScaler", {"scale": 0.5, "bias": [1.0, -2.0, 3.0]}),
        ("Affine", {"alpha": 2.0, "beta": -1.0}),
        ("Affine", {}),
        ("Scale", {"scale": 3.0}),
        ("ScaledTanh", {"alpha": 2.0, "beta": 0.3}),
        ("ParametricSoftplus", {"alpha": 2.0, "beta": 0.3}),
        ("ThresholdedRelu", {"alpha": 0.3}),
        ("Crop", {"border": [1, 2, 3, 0]}),
        ("Crop", {"border": [1, 2, 0, 1], "scale": [3, 4]}),
        ("MeanVarianceNormalization", {}),
        ("MeanVarianceNormalization", {"across_channels": 1}),
        ("MeanVarianceNormalization", {"normalize_variance": 0}),
    ],
)
def test_experimental_operators_of_old_opsets(op, attributes):
    check(op, [Draw(0).reals(2, 3, 6, 7)], opset=7, **attributes)


def test_other_operators_that_only_onnxruntime_defines():
    x = Draw(0).reals(2, 3, 6)
    check("DynamicSlice", [x, np.array([1, -4]), np.array([9, -1]), np.array([1, 2])], opset=9)
    check("SimplifiedLayerNormalization", [x, x[0, 0]], opset=14, epsilon=0.01)


@pytest.mark.parametrize(
    "equation",
    [
        *("bhid,bhjd->bhij", "bqc,bchw->bqhw", "abcd,dcx->xba", "ij,j->i", "j,ji->i", "bi,bi->b"),
        *("i,i->", "i,j->ij", "ij,jk", "Ba,aC", "iij->ji", "ij,jk->i", "ab,bc,cd->da"),
        *("...ij,...jk->...ik", "i...j->j..."),
    ],
)
def test_einsum(equation):
    for d in map(Draw, range(5)):
        sizes = {letter: d.int(1, 5) for letter in sorted(set(equation))}
        terms = equation.split("->")[0].replace("...", "..").split(",")
        inputs = [d.reals(*(sizes[letter] for letter in term)) for term in terms]
        check("Einsum", inputs, [np.asarray(np.einsum(equation, *inputs))], equation=equation)


@pytest.mark.parametrize("equation", ["ij,jk->ik", "bijk,bkjl->bli", "ijk,jk->i", "ij,jk"])
def test_einsum_broadcasts_any_label_of_size_1(equation):
    for d in draws():
        terms = equation.split("->")[0].split(",")
        inputs = [d.reals(*(d.pick(1, 3) for _ in term)) for term in terms]
        check("Einsum", inputs, [np.einsum(equation, *inputs)], equation=equation)


def test_determinants():
    for size in range(8):
        x = Draw(size).reals(3, size, size)
        check("Det", [x], [np.linalg.det(x)])


def parts(z):
    return np.stack([z.real, z.imag], -1).astype(np.float32)


@pytest.mark.parametrize("length", [1, 2, 3, 8, 17, 30, 64, 400])
def test_fourier_transforms_of_any_length(length):
    x = Draw(length).reals(2, 21, 3, 2)
    z = x[..., 0] + 1j * x[..., 1].astype(np.float64)
    rest = [np.array(length), np.array(1)]
    check("DFT", [x, *rest], [parts(np.fft.fft(z, length, 1))])
    check("DFT", [x, *rest], [parts(np.fft.ifft(z, length, 1))], inverse=1)
    check("DFT", [x[..., :1], *rest], [parts(np.fft.rfft(z.real, length, 1))], onesided=1)
    real = np.fft.irfft(z, length, 1)[..., None].astype(np.float32)
    check("DFT", [x, *rest], [real], inverse=1, onesided=1)

    signal, window = Draw(1).reals(2, 450), Draw(2).reals(length)
    frames = np.lib.stride_tricks.sliding_window_view(signal.astype(np.float64), length, 1)[:, ::7]
    check("STFT", [signal[..., None], np.array(7), window], [parts(np.fft.rfft(frames * window))])


@pytest.mark.parametrize("length", [6, 20, 400])
def test_the_real_bins_of_a_real_signal_have_the_phase_that_numpy_gives(length):
    """Vocoders such as Kokoro's take it with the atan2 that PyTorch exports."""
    frames = Draw(length).reals(200, length)
    stft = [frames.reshape(1, -1, 1), np.array(length), None, np.array(length)]
    re, im = draw_twice("STFT", stft)[0][0][:, [0, -1]].transpose(2, 0, 1)
    phase = np.arctan(im / re) + (re < 0) * np.where(im > 0, np.pi, -np.pi)
    np.testing.assert_allclose(phase, np.angle(np.fft.rfft(frames))[:, [0, -1]], atol=1e-6)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64"])
def test_scattered_means_of_integers_do_not_overflow(dtype):
    d = Draw(0)
    x, updates, indices = d.ints(dtype, 9), d.ints(dtype, 20), d.rng.integers(0, 8, 20)
    groups = [[int(x[i]), *updates[indices == i].tolist()] for i in range(9)]
    means = np.array([sum(group) // len(group) for group in groups], dtype)
    check("ScatterElements", [x, indices, updates], [means], opset=29, reduction="mean")


def test_packing_of_digits():
    for d in draws():
        radix, axis = d.int(2, 256) // d.pick(1, 16) + 1, d.axis(3)
        layout = d.pick(
            {"bits": d.int(1, 8)}, {"radix": min(radix, 256), "group_size": d.int(1, 7)}
        )
        base = layout.get("radix") or 2 ** layout["bits"]
        digits = d.rng.integers(0, base, d.shape(3), np.uint8)
        attributes = layout | {"axis": axis, "output_type": d.pick(2, 12)}
        check_by_reference("Pack", [digits], **attributes)
        model, feeds = one_node("Pack", [digits], 1, 29, attributes)
        inputs = [ReferenceEvaluator(model).run(None, feeds)[0], np.array(digits.shape[axis])]
        check("Unpack", inputs, [digits], opset=29, axis=axis, **layout)


# The bytes that 256 values take.
GGUF_FORMATS = {"q4_0": 144, "q4_1": 160, "q5_0": 176, "q5_1": 192, "q8_0": 272, "q8_1": 288}
GGUF_FORMATS |= {"q2_k": 84, "q3_k": 110, "q4_k": 144, "q5_k": 176, "q6_k": 210, "q8_k": 292}
GGUF_FORMATS |= {"iq4_nl": 144, "iq4_xs": 136, "tq1_0": 54, "tq2_0": 66, "mxfp4": 136}
GGUF_FORMATS |= {"nvfp4": 144, "q1_0": 36, "q2_0": 72}


@pytest.mark.parametrize("name", GGUF_FORMATS)
def test_gguf_blocks(name):
    blocks = Draw(0).ints("uint8", 100 * GGUF_FORMATS[name])
    check_by_reference("DequantizePacked", [blocks], format=f"gguf:{name}", shape=[100, 256])


def test_integer_products_are_exact_past_24_bits():
    d = Draw(0)
    a, b = d.ints("uint8", 3, 4000) | 128, d.ints("uint8", 4000, 5) | 128
    a_zero, b_zero = np.uint8(3), np.arange(5, dtype=np.uint8)
    sums = (a.astype(np.int32) - a_zero) @ (b.astype(np.int32) - b_zero)
    check("MatMulInteger", [a, b, a_zero, b_zero], [sums])
    as_conv = [a[..., None], b.T[..., None], a_zero, b_zero]
    check("ConvInteger", as_conv, [sums[..., None]])


def test_quantisation_per_tensor_and_per_axis():
    for d in draws():
        x = d.reals(*d.shape(3)) * 9
        axis = d.axis(3)
        shape = d.pick([], [x.shape[axis]])
        dtype = d.pick("int8", "uint8")
        scale, zero = d.reals(*shape, low=0.01, high=0.2), d.ints(dtype, *shape)
        check("QuantizeLinear", [x, scale, zero], axis=axis)
        check("DequantizeLinear", [d.ints(dtype, *x.shape), scale, zero], axis=axis)
        check("DynamicQuantizeLinear", [x * d.pick(1, 1, 0)], outputs=3)


def draw_twice(op, inputs, seed_of_config=0, **attributes):
    model, feeds = one_node(op, inputs, 1, 22, attributes)
    session = oarlock.InferenceSession(model, threads=1, seed=seed_of_config)
    return [session.run(None, feeds)[0] for _ in range(2)]


def test_random_numbers_have_their_distributions():
    n = 40000
    uniform, _ = draw_twice("RandomUniform", [], shape=[n], low=2.0, high=6.0)
    np.testing.assert_allclose(np.quantile(uniform, [0, 0.25, 0.5, 1]), [2, 3, 4, 6], atol=0.05)
    normal, _ = draw_twice("RandomNormalLike", [np.zeros(n)], mean=1.0, scale=2.0)
    assert normal.dtype == np.float64
    np.testing.assert_allclose(np.quantile(normal, [0.1587, 0.5, 0.9772]), [-1, 1, 5], atol=0.1)
    hits, _ = draw_twice("Bernoulli", [np.full(n, 0.3, np.float32)])
    assert hits.mean() == pytest.approx(0.3, abs=0.01)
    logits = np.array([[0, -np.inf, np.log(3)]], np.float32)
    classes, _ = draw_twice("Multinomial", [logits], sample_size=n)
    np.testing.assert_allclose(np.bincount(classes[0]) / n, [0.25, 0, 0.75], atol=0.01)


def test_a_seed_repeats_a_stream_that_goes_on_between_runs():
    def stream(seed_of_config, **attributes):
        return np.stack(draw_twice("RandomNormal", [], seed_of_config, shape=[8], **attributes))

    assert (stream(1)[0] != stream(1)[1]).all()
    assert (stream(1) == stream(1)).all()
    assert (stream(1) != stream(2)).all()
    assert (stream(1, seed=0.5) == stream(2, seed=0.5)).all()
    assert (stream(1, seed=0.5) != stream(1, seed=0.75)).all()


def exact_softplus(x):
    return np.logaddexp(0, x)


@pytest.mark.parametrize(
    ("op", "exact"),
    [
        ("Softplus", exact_softplus),
        ("Mish", lambda x: x * np.tanh(exact_softplus(x))),
        ("Elu", lambda x: np.where(x < 0, np.expm1(x), x)),
        ("Celu", lambda x: np.where(x < 0, np.expm1(x), x)),
    ],
)
def test_vector_activations_are_within_6_ulp(op, exact):
    x = np.geomspace(1e-20, 80, 200000, dtype=np.float32)
    x = np.concatenate([x, -x])
    expected = exact(x.astype(np.float64))
    ulps = np.abs(draw_twice(op, [x])[0] - expected) / np.spacing(np.abs(expected, dtype="f"))
    assert ulps.max() <= 6


@pytest.mark.parametrize(("op", "exact"), [("Sin", np.sin), ("Cos", np.cos)])
def test_vector_sines_are_within_2e_7_at_any_size(op, exact):
    x = np.geomspace(1e-6, 1e9, 400000, dtype=np.float32)
    x[::2] *= -1
    assert np.abs(draw_twice(op, [x])[0] - exact(x.astype(np.float64))).max() <= 2e-7
