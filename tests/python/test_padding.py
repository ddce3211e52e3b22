"""Leaving the padding of a batch out, against ONNX Runtime, which computes it."""

from dataclasses import replace

import numpy as np
import oarlock
import onnx
import onnxruntime
import pytest
from oarlock import LoDTensor
from onnx.reference import ReferenceEvaluator
from test_command import call
from tiny_encoders import LOWEST, WIDTH, WORDS, Encoder

LEFT_OUT = "padding is left out"
MASKINGS = [
    Encoder(),
    Encoder(fill=-1e4),
    Encoder(fill=-1e4, joint=True),
    Encoder(bias=True),
    Encoder(mask="select", fill=-np.inf),
    Encoder(mask="select", bias=True, flat=True),
    Encoder(mask="select", causal=True),
    Encoder(mask="where"),
    Encoder(mask="where", fill=-1e4),
    Encoder(mask="where", fill=-np.inf, causal=True),
    Encoder(mask="where", bias=True, between="gate"),
    Encoder(mask="fused", fill=-1e4),
    Encoder(mask="standard"),
    Encoder(between="features", bits=4),
]


def name_of(encoder):
    plain = vars(Encoder())
    return ",".join(f"{k}={v}" for k, v in vars(encoder).items() if v != plain[k]) or "plain"


def oracle(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options)


def feed_of(mask, seed=0):
    random = np.random.default_rng(seed)
    ids = random.integers(0, WORDS, mask.shape)
    return {"ids": ids, "types": random.integers(0, 2, mask.shape), "mask": mask}


def padded_right(lengths):
    return (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)


def odd_mask(random, values=(2, -1)):
    """Each row is padded on the right or left, full, empty, has holes, or holds other values."""
    length = int(random.choice([1, 2, 7, 19, 60]))
    rows = []
    for _ in range(random.integers(1, 6)):
        right = (np.arange(length) < random.integers(1, length + 1)).astype(np.int64)
        holes = random.integers(0, 2, length)
        others = random.choice([0, 1, 1, *values], length)
        rows.append([right, right[::-1], right | 1, right * 0, holes, others][random.integers(6)])
    return np.array(rows)


def assert_near(actual, expected, mask, tolerance=1e-4):
    """A row whose scores all have -10000 added keeps only three of their decimals, and one with
    +10000 added to some has the same trouble."""
    ordinary = (mask == 1).any(axis=1) & (mask < 2).all(axis=1)
    np.testing.assert_allclose(actual[ordinary], expected[ordinary], atol=tolerance)
    np.testing.assert_allclose(actual, expected, atol=max(tolerance, 5e-3))


def assert_tokens_match(model, session, feed, real, tolerance=1e-4):
    (expected,) = oracle(model).run(["tokens"], feed)
    (actual,) = session.run(["tokens"], feed)
    assert_near(actual, np.where(real[..., None], expected, 0), real.astype(int), tolerance)
    assert not actual[~real].any()


@pytest.mark.parametrize("encoder", MASKINGS, ids=name_of)
def test_is_left_out_by_default_where_no_output_shows_it(encoder):
    model = replace(encoder, head="first last mean max", one_mask=encoder.bias).model()
    session, reference = oarlock.InferenceSession(model, threads=2), oracle(model)
    assert session.explain_padding().startswith(LEFT_OUT)
    random = np.random.default_rng(2)
    for seed in range(25):
        feed = feed_of(odd_mask(random), seed)
        mask = feed["mask"]
        if encoder.causal and encoder.fill == -np.inf:
            mask[:, 0] = 1  # Else the padded run has NaNs at the padding, which spread.
        # The mean of a row whose marks cancel is divided by nearly nothing.
        rows = (mask.sum(axis=1) > 0) | ~mask.any(axis=1)
        for actual, expected in zip(
            session.run(None, feed), reference.run(None, feed), strict=True
        ):
            assert_near(actual[rows], expected[rows], mask[rows])


@pytest.mark.parametrize("encoder", MASKINGS, ids=name_of)
def test_skip_padding_gives_the_real_tokens_and_zeros(encoder):
    model = encoder.model()
    session, reference = oarlock.InferenceSession(model, skip_padding=True), oracle(model)
    assert session.explain_padding().startswith(LEFT_OUT)
    random = np.random.default_rng(3)
    for seed in range(25):
        mask = odd_mask(random)
        if encoder.causal and encoder.fill == -np.inf:
            mask[:, 0] = 1  # Else the padded run has NaNs at the padding, which spread.
        (expected,) = reference.run(None, feed_of(mask, seed))
        (actual,) = session.run(None, feed_of(mask, seed))
        assert_near(actual, np.where(mask[..., None] != 0, expected, 0), mask)


def test_only_the_real_tokens_are_computed(tmp_path):
    (tmp_path / "m.onnx").write_bytes(Encoder(head="mean").model())
    for name, array in feed_of(padded_right([9, 2, 4])).items():
        np.save(tmp_path / f"{name}.npy", array)
    files = [tmp_path / f"{name}.npy" for name in ("ids", "types", "mask")]
    text = call("explain", tmp_path / "m.onnx", *files)
    assert f"Q float32[15,1,{WIDTH}]" in text
    assert 'work on the tokens that "mask" keeps' in text


def test_an_output_that_shows_the_padding_keeps_its_values():
    model = Encoder(head="tokens first").model()
    session = oarlock.InferenceSession(model)
    assert 'output "tokens" shows it; skip_padding' in session.explain_padding()
    feed = feed_of(padded_right([5, 2]))
    np.testing.assert_allclose(
        session.run(None, feed)[0], oracle(model).run(None, feed)[0], atol=1e-4
    )


def test_a_first_token_that_is_padding_is_computed_and_shown_as_zeros():
    model = Encoder(head="tokens first").model()
    session = oarlock.InferenceSession(model, skip_padding=True)
    feed = feed_of(padded_right([5, 2])[:, ::-1])
    assert_tokens_match(model, session, feed, feed["mask"] == 1)
    np.testing.assert_allclose(
        session.run(None, feed)[1], oracle(model).run(None, feed)[1], atol=1e-4
    )


@pytest.mark.parametrize(
    ("encoder", "obstacle"),
    [
        (Encoder(between="tokens"), 'softmax "Softmax'),
        (Encoder(between="running_sum"), 'cum_sum "CumSum'),
        (Encoder(between="reversed"), 'slice "Slice'),
        (Encoder(between="pairs"), 'reshape "Reshape'),
        (Encoder(head="plain_mean"), 'reduce_mean "ReduceMean'),
        (Encoder(head="padding_sum"), 'reduce_sum "ReduceSum'),
        (Encoder(fill=-5.0), "is -5 there"),
        (Encoder(mask="where", fill=-5.0), "is -5 there"),
        (Encoder(fill=-1e4, gain=100), "do not rule out scores"),
        (Encoder(mask="where", fill=-1e4, bias=True), "not recognised as attention"),
    ],
)
def test_padding_that_bears_on_real_tokens_is_computed(encoder, obstacle):
    model = encoder.model()
    session = oarlock.InferenceSession(model, skip_padding=True)
    assert session.explain_padding().startswith("padding is computed")
    assert obstacle in session.explain_padding()
    feed = feed_of(padded_right([6, 2, 3]))
    np.testing.assert_allclose(
        session.run(None, feed)[0], oracle(model).run(None, feed)[0], atol=1e-3
    )


@pytest.mark.parametrize("fill", [-1e4, LOWEST])
def test_a_fraction_in_the_mask_is_a_real_token(fill):
    model = Encoder(fill=fill, mask_type=np.float32).model()
    mask = np.array([[1, 0.5, 0, 0.9999, 0], [0.99, 0, 1, 1, 0]], np.float32)
    session = oarlock.InferenceSession(model, skip_padding=True)
    assert_tokens_match(model, session, feed_of(mask), mask != 0)


def test_a_mask_that_ends_early_hides_the_keys_after_it():
    model = Encoder(mask="short", head="last mean").model()
    session = oarlock.InferenceSession(model)
    assert session.explain_padding().startswith(LEFT_OUT)
    feed = feed_of(padded_right([9, 2, 7]))
    expected = ReferenceEvaluator(onnx.load_from_string(model)).run(None, feed)
    for ours, theirs in zip(session.run(None, feed), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_a_mask_may_mark_the_padding_with_ones():
    model = Encoder(mask="inverted", mask_type=bool).model()
    real = padded_right([7, 3, 1]) == 1
    session = oarlock.InferenceSession(model, skip_padding=True)
    assert_tokens_match(model, session, feed_of(~real), real)
    with pytest.raises(oarlock.InvalidError, match="needs a padded batch"):
        session.run(None, dict.fromkeys(["ids", "types"], LoDTensor([1, 1], [[0, 2]])))


@pytest.mark.parametrize("lengths", [[3], [8, 3], [8, 1, 2, 3, 4, 5, 6, 7]])
def test_fixed_shapes_are_planned_ahead_unless_skip_padding_is_on(lengths):
    mask = padded_right([8, *lengths])[1:]
    model = Encoder(shape=mask.shape, head="first").model()
    assert "planned ahead" in oarlock.InferenceSession(model).explain_padding()
    model = Encoder(shape=mask.shape, flat=True).model()
    session = oarlock.InferenceSession(model, skip_padding=True)
    assert_tokens_match(model, session, feed_of(mask), mask == 1)


def test_shape_ranges_still_give_the_outputs_ranges():
    ranges = dict.fromkeys(["ids", "types", "mask"], ((1, 1), (2, 8), (4, 16)))
    session = oarlock.InferenceSession(Encoder(head="first").model(), shape_ranges=ranges)
    assert session.get_output_range("first") == ([1, 3], [2, 3], [4, 3])


def test_a_batch_may_have_no_tokens_or_no_rows():
    session = oarlock.InferenceSession(Encoder().model(), skip_padding=True)
    for shape in [(2, 3), (0, 3), (2, 0)]:
        (tokens,) = session.run(None, feed_of(np.zeros(shape, np.int64)))
        np.testing.assert_array_equal(tokens, np.zeros((*shape, WIDTH)))


def test_dynamic_quantisation_takes_skip_padding_and_then_measures_the_real_tokens():
    session = oarlock.InferenceSession(Encoder(bits=8, head="first").model())
    assert "in a range to quantise; skip_padding" in session.explain_padding()
    model = Encoder(bits=8).model()
    feed = feed_of(padded_right([9, 4])[1:])
    (actual,) = oarlock.InferenceSession(model, skip_padding=True).run(None, feed)
    (expected,) = oracle(model).run(None, {name: array[:, :4] for name, array in feed.items()})
    np.testing.assert_allclose(actual[:, :4], expected, atol=1e-4)


def test_works_with_half_oar_files_int8_and_clones(tmp_path):
    model = Encoder().model()
    (tmp_path / "m.onnx").write_bytes(model)
    feed = feed_of(padded_right([9, 2, 30]))
    real = feed["mask"] == 1
    half = oarlock.InferenceSession(model, skip_padding=True, precision="half")
    assert_tokens_match(model, half, feed, real, 0.1)

    call("opt", tmp_path / "m.onnx", f"--optimize_out={tmp_path / 'm.oar'}")
    stored = oarlock.InferenceSession(tmp_path / "m.oar", skip_padding=True)
    assert_tokens_match(model, stored.clone(), feed, real)

    oarlock.quantize(tmp_path / "m.onnx", [feed], tmp_path / "int8.oar")
    int8 = oarlock.InferenceSession(tmp_path / "int8.oar", skip_padding=True)
    assert_tokens_match(model, int8, feed, real, 0.2)


@pytest.mark.parametrize("skip_padding", [False, True])
def test_sequences_need_no_mask_and_come_back_as_sequences(skip_padding):
    model = Encoder(bias=True, head="tokens mean").model()
    session, reference = oarlock.InferenceSession(model, skip_padding=skip_padding), oracle(model)
    feeds = [feed_of(np.ones((1, length), np.int64), length) for length in (3, 0, 11, 1)]
    ragged = {
        name: LoDTensor.from_sequences([feed[name][0] for feed in feeds])
        for name in ("ids", "types")
    }
    tokens, means = session.run(None, ragged)
    assert tokens.lod == [[0, 3, 3, 14, 15]]
    assert tokens.shape == (15, WIDTH)
    for feed, sequence, mean in zip(feeds, tokens.sequences(), means, strict=True):
        if len(sequence):
            expected = reference.run(None, feed)
            np.testing.assert_allclose(sequence, expected[0][0], atol=1e-4)
            np.testing.assert_allclose(mean, expected[1][0], atol=1e-4)

    columns = {name: LoDTensor(np.asarray(x)[:, None], x.lod) for name, x in ragged.items()}
    np.testing.assert_array_equal(session.run(None, columns)[0], tokens)
    assert session.run(None, feeds[0])[0].shape == (1, 3, WIDTH)


def test_sequences_that_do_not_fit_are_refused():
    session = oarlock.InferenceSession(Encoder().model(), skip_padding=True)
    ids = LoDTensor([1, 1, 1], [[0, 1, 3]])
    for feed, message in [
        ({"types": LoDTensor([1, 1, 1], [[0, 2, 3]])}, '"types": has another LoD'),
        ({"types": LoDTensor([1, 1, 1], [[0, 1, 4]])}, '"types": .*4'),
        ({"types": np.ones(3, np.int64)}, '"types": has shape'),
        ({"types": ids, "mask": ids}, "not both"),
    ]:
        with pytest.raises(oarlock.InvalidError, match=message):
            session.run(None, {"ids": ids, **feed})


def test_the_command_takes_sequences(tmp_path):
    model = Encoder().model()
    (tmp_path / "m.onnx").write_bytes(model)
    feed = feed_of(padded_right([2, 3]))
    for name in ("ids", "types"):
        np.save(tmp_path / f"{name}.npy", feed[name][feed["mask"] == 1])
    files = [tmp_path / name for name in ("m.onnx", "ids.npy", "types.npy")]
    call("run", *files, "--skip_padding", "--lod=ids:0,2,5;types:0,2,5", f"--output_dir={tmp_path}")
    (expected,) = oracle(model).run(None, feed)
    actual = np.load(tmp_path / "output_0.npy")
    np.testing.assert_allclose(actual, expected[feed["mask"] == 1], atol=1e-4)


def test_a_tailored_runtime_keeps_both_ways_to_run(tmp_path):
    (tmp_path / "m.onnx").write_bytes(Encoder().model())
    call("opt", tmp_path / "m.onnx", f"--tailoring_out={tmp_path / 'kept'}")
    kept = set((tmp_path / "kept").read_text().splitlines())
    assert {"pass padding", "attention", "find_tokens", "sequence_attention"} <= kept
