"""What leaving the padding out must not break: unusual shapes, memory limits and tuning files."""

import numpy as np
import oarlock
import pytest
from oarlock import LoDTensor
from test_command import call
from test_padding import LEFT_OUT, feed_of, odd_mask, oracle, padded_right
from tiny_encoders import WIDTH, Encoder


def floats(*shape):
    return np.random.default_rng(4).normal(size=shape).astype(np.float32)


def assert_matches(encoder, feed, **options):
    """Returns what was done with the padding."""
    session = oarlock.InferenceSession(encoder.model(), **options)
    expected = oracle(encoder.model()).run(None, {k: np.asarray(x) for k, x in feed.items()})
    for ours, theirs in zip(session.run(None, feed), expected, strict=True):
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
    return session.explain_padding()


@pytest.mark.parametrize("shape", [("N", "N"), ("None", "None"), (None, None), ("b", "l")])
def test_the_batch_and_the_length_are_told_apart_whatever_their_names(shape):
    feed = feed_of(padded_right([6, 2, 4]))
    assert_matches(Encoder(head="length_first", shape=shape), feed)
    assert assert_matches(Encoder(head="first mean", shape=shape), feed).startswith(LEFT_OUT)


def test_sizes_that_are_equal_only_by_name_are_checked():
    encoder = Encoder(head="like_other", other=("batch", "length", 1))
    feed = feed_of(padded_right([6, 2, 4]))
    assert assert_matches(encoder, {**feed, "other": floats(3, 6, 1)}).startswith(LEFT_OUT)
    with pytest.raises(oarlock.InvalidError, match="shapes do not agree"):
        oarlock.InferenceSession(encoder.model()).run(None, {**feed, "other": floats(6, 3, 1)})


@pytest.mark.parametrize(
    ("declared", "shape", "mask"),
    [
        (("n", 1), (5, 1), [[1, 1, 1, 0]]),
        (("batch", 1), (5, 1), [[1, 1, 1, 0]]),
        ((1, "n"), (1, 5), [[1], [1]]),
        ((1, "length"), (1, 5), [[1], [1]]),
    ],
)
def test_another_input_may_broadcast_a_batch_or_length_of_one(declared, shape, mask):
    feed = {**feed_of(np.array(mask)), "other": floats(*shape, WIDTH)}
    assert_matches(Encoder(head="times_other", other=(*declared, WIDTH)), feed)


@pytest.mark.parametrize("rows", ["batch", 1])
@pytest.mark.parametrize("masks", ["batch", "masks"])
def test_one_row_of_ids_may_have_many_masks(rows, masks):
    encoder = Encoder(head="first mean", shape=(rows, "length"), mask_shape=(masks, "length"))
    mask = padded_right([6, 2, 4])
    text = assert_matches(encoder, {**feed_of(mask[:1]), "mask": mask})
    assert text.startswith(LEFT_OUT) or rows == 1


def test_many_rows_of_ids_may_have_one_mask():
    feed = {**feed_of(padded_right([4, 4, 4])), "mask": np.array([[1, 0, 1, 0]])}
    assert assert_matches(Encoder(head="first mean"), feed).startswith(LEFT_OUT)


def test_pooling_may_be_a_product_or_use_shares_of_the_mask():
    random = np.random.default_rng(5)
    for _ in range(8):
        feed = feed_of(odd_mask(random, values=()))
        assert assert_matches(Encoder(head="product shares"), feed).startswith(LEFT_OUT)


def test_a_mask_for_each_layer_takes_skip_padding():
    encoder = Encoder(head="first", bias=True, one_mask=True, own_biases=True)
    feed = feed_of(padded_right([6, 2, 4]))
    assert "in memory at once; skip_padding" in assert_matches(encoder, feed)
    assert assert_matches(encoder, feed, skip_padding=True).startswith(LEFT_OUT)


@pytest.mark.parametrize("lengths", [[6, 2, 4], [1, 0, 1]])
def test_a_padded_batch_may_carry_a_lod(lengths):
    feed = feed_of(padded_right(lengths))
    assert_matches(Encoder(head="first"), {**feed, "ids": LoDTensor(feed["ids"], [[0, 1, 3]])})


def test_an_output_that_is_not_the_batch_comes_back_whole():
    model = Encoder(head="first beside", other=("batch", "length", WIDTH)).model()
    feed = {**feed_of(padded_right([5, 3])), "other": floats(1, 1, WIDTH)}
    ragged = {k: LoDTensor(feed[k][feed["mask"] == 1], [[0, 5, 8]]) for k in ("ids", "types")}
    ragged["other"] = feed["other"]
    actual = oarlock.InferenceSession(model).run(None, ragged)
    first, _ = oracle(model).run(None, {**feed, "other": floats(2, 5, WIDTH)})
    np.testing.assert_allclose(actual[0], first, atol=1e-4)
    np.testing.assert_array_equal(actual[1], np.maximum(feed["other"], 0), strict=True)
    with pytest.raises(oarlock.InvalidError, match="optimize=False"):
        oarlock.InferenceSession(model, optimize=False).run(None, ragged)


# The release's fingerprints, and the operators that it ran, of which only these matter here.
@pytest.mark.parametrize(
    ("encoder", "fingerprint", "attention"),
    [
        (Encoder(head="first"), 10297914069639971751, ["attention"]),
        (Encoder(mask="where"), 5410595891558966315, ["matmul", "softmax", "matmul"]),
        (Encoder(bias=True), 12428593094069533273, ["matmul", "softmax", "matmul"]),
    ],
)
def test_the_releases_tuning_files_still_fit(encoder, fingerprint, attention, tmp_path, capfd):
    model, tuning = tmp_path / "m.onnx", tmp_path / "m.tuning"
    model.write_bytes(encoder.model())
    call("tune", model, "--input_shape=1,2:1,2:1,2", "--repeats=1", f"--tuning_out={tuning}")
    version, cpu, _, *lines, _ = tuning.read_text().splitlines()
    ops = [line.split()[1].split("/")[0] for line in lines]
    ops = [old for op in ops for old in (attention if op.endswith("attention") else [op])]
    hosts = {
        op: f"{op}/host/any/NCHW/def" for op in ("matmul", "softmax", "attention", "layer_norm")
    }
    chosen = [f"{2 * index} {hosts[op]}" for index, op in enumerate(ops) if op in hosts]
    feed = feed_of(padded_right([6, 2, 4]))

    tuning.write_text("\n".join([version, cpu, f"model {fingerprint}", *chosen, "end"]))
    assert_matches(encoder, feed, tuning_file=tuning)
    session = oarlock.InferenceSession(model, tuning_file=tuning, skip_padding=True)
    session.run(None, feed)
    kernels = {step.kernel for step in session.explain() if step.op in ("matmul", "layer_norm")}
    assert kernels == {hosts["matmul"], hosts["layer_norm"]}
    assert "is ignored" not in capfd.readouterr().err

    tuning.write_text("\n".join([version, cpu, f"model {fingerprint}", *chosen[:3], "end"]))
    oarlock.InferenceSession(model, tuning_file=tuning)
    assert "another model" in capfd.readouterr().err
