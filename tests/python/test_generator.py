"""oarlock.Generator, against ONNX Runtime with the cache fed back by hand."""

import json
import os
import signal
import subprocess
from collections import Counter
from pathlib import Path
from threading import Timer

import numpy as np
import oarlock
import onnxruntime
import pytest
import tiny_decoders as tiny
from onnx import helper, load_from_string
from tiny_models import counting_loop, make_model

COMMAND = Path(oarlock.__file__).parent / "bin/oarlock"
RNG = np.random.default_rng(18)


def random_tokens(count):
    return RNG.integers(0, tiny.VOCABULARY, count).tolist()


class FedByHand:
    def __init__(self, session):
        self.session = session
        self.position = 0
        self.cache = {
            arg.name: np.zeros(
                (1, tiny.KV_HEADS, 0, tiny.SIZE), np.float16 if "16" in arg.type else np.float32
            )
            for arg in session.get_inputs()
            if arg.name.startswith("past")
        }

    def __call__(self, tokens):
        self.position += len(tokens)
        feed = {"input_ids": np.array([tokens])} | self.cache
        if any(arg.name == "attention_mask" for arg in self.session.get_inputs()):
            feed["attention_mask"] = np.ones((1, self.position), np.int64)
        presents = [name.replace("past_key_values", "present") for name in self.cache]
        logits, *cache = self.session.run(["logits", *presents], feed)
        self.cache = dict(zip(self.cache, cache, strict=True))
        return logits[0, -1]


def follow(generator, reference, prompt, count, tolerance=1e-4, unread=(), **options):
    """Checks the logits of each token. Returns the last, which neither side has read."""
    unread = [*unread, *prompt]
    made = 0
    for token in generator.generate(prompt, count, **options):
        expected = reference(unread)
        np.testing.assert_allclose(generator.logits, expected, atol=tolerance * abs(expected).max())
        assert token == generator.logits.argmax()
        unread = [token]
        made += 1
    assert made == count
    return unread


def by_onnx_runtime(model):
    return FedByHand(onnxruntime.InferenceSession(model))


def token_profile(model, folder, *flags):
    (folder / "model.onnx").write_bytes(model)
    command = [COMMAND, "bench", folder, "--prompt_tokens=9", "--new_tokens=2", "--profile"]
    return json.loads(subprocess.check_output([*command, "--json", *flags]))


@pytest.mark.parametrize("form", tiny.LAYER_FORMS)
@pytest.mark.parametrize("threads", [1, 2])
def test_follows_onnx_runtime_and_starts_afresh(form, threads):
    model = tiny.decoder(form)
    generator = oarlock.Generator(model, threads=threads)
    for length in (70, 1):
        follow(generator, by_onnx_runtime(model), random_tokens(length), 6)


@pytest.mark.parametrize("form", ["builder", "plain", "standard"])
def test_resumes_with_a_long_prompt_that_outgrows_the_cache(form):
    model = tiny.decoder(form)
    generator, reference = oarlock.Generator(model), by_onnx_runtime(model)
    unread = follow(generator, reference, random_tokens(5), 3)
    unread = follow(generator, reference, random_tokens(450), 3, unread=unread, resume=True)
    follow(generator, reference, [], 3, unread=unread, resume=True)
    assert len(generator.tokens) == 464


@pytest.mark.parametrize("form", ["builder", "plain"])
def test_cache_in_16_bits(form):
    model = tiny.decoder(form)
    generator = oarlock.Generator(model, precision="half")
    follow(generator, by_onnx_runtime(model), random_tokens(40), 4, tolerance=2e-2)
    model = tiny.decoder(form, np.float16)
    follow(oarlock.Generator(model), by_onnx_runtime(model), random_tokens(40), 4, tolerance=1e-2)


@pytest.mark.parametrize("form", tiny.LAYER_FORMS)
def test_plain_run_with_the_cache_fed_back(form):
    model = tiny.decoder(form)
    ours, theirs = FedByHand(oarlock.InferenceSession(model)), by_onnx_runtime(model)
    for count in (150, 1, 1, 3):
        tokens = random_tokens(count)
        np.testing.assert_allclose(ours(tokens), theirs(tokens), atol=1e-4)


@pytest.mark.parametrize("form", ["builder", "plain", "standard"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_appends_in_place_and_makes_one_row_of_logits(form, dtype, tmp_path):
    result = token_profile(tiny.decoder(form, dtype), tmp_path)
    assert result["decode_tokens_per_second"] > 0
    ops = Counter(step["kernel"].split("/")[0] for step in result["profile"])
    assert ops["cache_append"] == 2 * tiny.LAYERS
    assert ops["expand"] == 0
    products = [step for step in result["prompt_profile"] if step["kernel"].startswith("matmul")]
    assert products[-1]["shapes"].endswith(f"[1,1,{tiny.VOCABULARY}]")


@pytest.mark.parametrize("merged", [False, True])
@pytest.mark.parametrize("text", [False, True])
def test_encoder_decoder(merged, text, tmp_path):
    tiny.write_encoder_decoder(tmp_path, merged=merged, text=text)
    generator = oarlock.Generator(tmp_path)
    encoder, whole = (
        onnxruntime.InferenceSession(tmp_path / f"{part}_model.onnx")
        for part in ("encoder", "decoder")
    )
    for frames in (90, 11):
        if text:
            inputs = {"input_ids": np.array([random_tokens(frames)])}
        else:
            inputs = {"input_features": RNG.standard_normal((1, frames, tiny.WIDTH), np.float32)}
        feed = {"encoder_hidden_states": encoder.run(None, inputs)[0]}

        def reference(_, feed=feed):
            return whole.run(["logits"], feed | {"input_ids": [generator.tokens[:-1]]})[0][0, -1]

        follow(generator, reference, random_tokens(4), 5, inputs=inputs)
        follow(generator, reference, [3], 2, resume=True)
        if text:
            follow(generator, reference, inputs["input_ids"][0], 3)
            assert generator.tokens[0] == 7
    if not text:
        with pytest.raises(oarlock.InvalidError, match='"input_features" has not been set'):
            generator.generate([1])


def test_only_a_runtime_tailored_to_a_decoder_has_the_generator(tmp_path):
    def kept(model):
        (tmp_path / "model.onnx").write_bytes(model)
        flags = [f"--tailoring_out={tmp_path}/kept.txt", f"--optimize_out={tmp_path}/small.oar"]
        subprocess.run([COMMAND, "opt", tmp_path / "model.onnx", *flags], check=True)
        return set((tmp_path / "kept.txt").read_text().splitlines())

    assert "api generator" not in kept(tiny.encoder(text=True))
    assert {"api generator", "pass inline_branch"} <= kept(tiny.merged_decoder())
    model = tiny.decoder("plain")
    assert {"api generator", "cache_append", "slice"} <= kept(model)
    follow(oarlock.Generator(tmp_path / "small.oar"), by_onnx_runtime(model), [4, 2], 3)


def test_stop_tokens_come_from_the_caller_or_else_the_folder(tmp_path):
    (tmp_path / "model.onnx").write_bytes(tiny.fixed_logits([0, 1, 3, 2]))
    (tmp_path / "generation_config.json").write_text('{"eos_token_id": [0, 2], "x": -Infinity}')
    generator = oarlock.Generator(tmp_path)
    assert list(generator.generate([1])) == [2]
    assert list(generator.generate([1], 3, stop_tokens=[])) == [2, 2, 2]
    assert list(generator.generate([1], 3, stop_tokens=3, suppress_tokens=[2])) == [3]
    assert list(generator.generate(np.array([[1, 0]]), 0)) == []


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({"temperature": 1}, [1, 4, 2, 3]),
        ({"temperature": 0.5}, [1, 16, 4, 9]),
        ({"temperature": 1, "top_k": 2}, [0, 4, 0, 3]),
        ({"temperature": 1, "top_p": 0.75}, [0, 4, 2, 3]),
        ({"temperature": 1, "top_k": 3, "top_p": 0.75}, [0, 4, 0, 3]),
        ({"temperature": 1, "top_p": 1e-9}, [0, 1, 0, 0]),
        ({"temperature": 1e-300}, [0, 1, 0, 0]),
    ],
    ids=str,
)
def test_draws_by_the_probabilities(options, weights):
    generator = oarlock.Generator(tiny.fixed_logits(np.log([1, 4, 2, 3])))
    tokens = list(generator.generate([0], 2000, seed=1, **options))
    shares = np.bincount(tokens, minlength=4) / len(tokens)
    np.testing.assert_allclose(shares, np.divide(weights, sum(weights)), atol=0.04)
    np.testing.assert_array_equal(shares > 0, np.array(weights) > 0)
    assert list(generator.generate([0], 50, seed=1, **options)) == tokens[:50]


@pytest.mark.parametrize(
    ("prompt", "options", "words"),
    [
        ([], {}, "prompt is empty"),
        ([50], {}, "token 50, which is out of range"),
        ([-1], {}, "token -1, which is out of range"),
        ([1.5], {}, "whole numbers"),
        ("hello", {}, "is text"),
        ([[1], [2]], {}, "2 sequences"),
        ([1], {"max_new_tokens": -1}, "max_new_tokens"),
        ([1], {"temperature": float("nan")}, "temperature"),
        ([1], {"top_p": 0}, "top_p"),
        ([1], {"seed": 1.5}, "seed"),
        ([1], {"temperature": None}, "temperature"),
        ([1], {"top_p": "x"}, "top_p"),
        ([1], {"inputs": np.ones(2)}, "inputs needs arrays by name"),
        ([1], {"top_k": -1}, "top_k"),
        ([1], {"inputs": {"sound": [1]}}, "given \\['sound'\\]"),
    ],
)
def test_a_refusal_loses_nothing(prompt, options, words):
    generator = oarlock.Generator(tiny.decoder("plain"))
    expected = list(generator.generate([1, 2], 4))
    stream = generator.generate([1, 2], 4)
    first = next(stream)
    with pytest.raises(oarlock.InvalidError, match=words):
        generator.generate(prompt, **options)
    assert [first, *stream] == expected


@pytest.mark.parametrize("shape", [None, (1, 5, 63), (2, 5, 64), (1, 900, 64)])
def test_inputs_that_are_refused_lose_nothing(shape, tmp_path):
    tiny.write_encoder_decoder(tmp_path, merged=True, text=False)
    generator = oarlock.Generator(tmp_path, limits=oarlock.Limits(max_memory_bytes=600_000))
    inputs = {"input_features": RNG.standard_normal((1, 5, tiny.WIDTH), np.float32)}
    expected = list(generator.generate([1, 2], 4, inputs=inputs))
    logits = generator.logits
    stream = generator.generate([1, 2], 4, inputs=inputs)
    first = next(stream)
    with pytest.raises(oarlock.Error):
        generator.generate([3], inputs=shape and {"input_features": np.ones(shape, np.float32)})
    assert [first, *stream] == expected
    np.testing.assert_array_equal(generator.logits, logits)


@pytest.mark.parametrize("resume", [False, True])
def test_a_prompt_past_the_memory_limit_loses_nothing(resume):
    model = tiny.decoder("plain")
    # Each thread has scratch of its own, which counts too.
    generator = oarlock.Generator(model, threads=1, limits=oarlock.Limits(max_memory_bytes=300_000))
    reference = by_onnx_runtime(model)
    unread = follow(generator, reference, [1, 2], 2)
    with pytest.raises(oarlock.LimitError, match="max_memory_bytes"):
        generator.generate([1] * 600, 1, resume=resume)
    follow(generator, reference, [3], 2, unread=unread, resume=True)


def test_text_that_is_too_long_for_the_encoder(tmp_path):
    tiny.write_encoder_decoder(tmp_path, merged=True, text=True)
    settings = {"decoder_start_token_id": 7, "max_position_embeddings": 20}
    (tmp_path / "config.json").write_text(json.dumps(settings))
    generator = oarlock.Generator(tmp_path)
    for prompt, inputs in (([1] * 21, None), ([7], {"input_ids": [[1] * 21]})):
        with pytest.raises(oarlock.LimitError, match="21 tokens, but the model can read 20"):
            generator.generate(prompt, inputs=inputs)
    assert len(list(generator.generate([1] * 20, 2))) == 2


@pytest.mark.parametrize("path", ["../onnx/", ".", "./", "model.onnx", "./model.onnx", ".."])
def test_finds_the_settings_above_the_onnx_folder(path, tmp_path, monkeypatch):
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx/model.onnx").write_bytes(tiny.fixed_logits([0, 1, 3]))
    (tmp_path / "config.json").write_text('{"eos_token_id": 2, "max_position_embeddings": 9}')
    monkeypatch.chdir(tmp_path / "onnx")
    generator = oarlock.Generator(path)
    assert (list(generator.generate([0], 5)), generator.context_length) == ([2], 9)


def test_context_that_is_too_long():
    generator = oarlock.Generator(tiny.decoder("builder"))
    assert generator.context_length == tiny.CONTEXT
    with pytest.raises(oarlock.LimitError, match="701 tokens, but the model can read 700"):
        generator.generate([1] * 701)
    stream = generator.generate([1] * 699)
    next(stream), next(stream)
    with pytest.raises(oarlock.LimitError, match="too long"):
        next(stream)
    assert len(list(generator.generate([1], 2))) == 2


def test_a_later_call_ends_an_earlier_one():
    generator = oarlock.Generator(tiny.fixed_logits([0, 1]))
    earlier = generator.generate([0])
    generator.generate([0])
    with pytest.raises(oarlock.InvalidError, match="later call"):
        next(earlier)


def test_refuses_what_is_no_decoder(tmp_path):
    with pytest.raises(oarlock.FileError, match="holds no decoder"):
        oarlock.Generator(tmp_path)
    for text in (False, True):
        with pytest.raises(oarlock.InvalidError, match="not a decoder"):
            oarlock.Generator(tiny.encoder(text))
    with pytest.raises(oarlock.InvalidError, match="token 1 is NaN"):
        next(oarlock.Generator(tiny.fixed_logits([0, np.nan])).generate([0]))
    (tmp_path / "config.json").write_text("{")
    with pytest.raises(oarlock.InvalidError, match="JSON"):
        oarlock.Generator(tmp_path)


def test_ctrl_c_ends_a_step_and_the_generator_still_works():
    # After token 1 the model counts for ever; after token 0, not at all.
    nodes = [
        helper.make_node("ReduceMax", ["input_ids"], ["x"], keepdims=0),
        helper.make_node("Mul", ["x", "forever"], ["steps"]),
        load_from_string(counting_loop()).graph.node[0],
        helper.make_node("Add", ["input_ids", "y"], ["rows"]),
        helper.make_node("Gather", ["table", "rows"], ["logits"]),
    ]
    constants = {"one": np.array(1), "forever": np.array(2**60), "table": np.eye(2, dtype="f")}
    inputs, outputs = {"input_ids": (np.int64, [1, "n"])}, {"logits": (np.float32, [1, "n", 2])}
    generator = oarlock.Generator(make_model(nodes, inputs, outputs, constants))

    def handle(number, frame):
        assert generator.tokens == [1]
        with pytest.raises(oarlock.InvalidError, match="handler"):
            generator.generate([0])
        signal.default_int_handler(number, frame)

    tokens = generator.generate([1], 1)
    usual = signal.signal(signal.SIGINT, handle)
    try:
        Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            next(tokens)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert list(generator.generate([0], 2)) == [0, 0]
