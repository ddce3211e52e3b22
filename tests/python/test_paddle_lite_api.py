"""oarlock.paddle_lite, against ONNX Runtime, Paddle and LAC's published results."""

import os
from pathlib import Path

import numpy as np
import oarlock
import onnxruntime
import pytest
from oarlock import paddle_lite as lite

ROOT = Path(__file__).parents[2]
DIGITS = ROOT / "examples/digits/digits.onnx"
DETECTOR = ROOT / "tests/data/small_detector"
PIXELS = np.frombuffer((DIGITS.parent / "digit.pgm").read_bytes()[-1024:], np.uint8)
DIGIT = PIXELS.reshape(1, 1, 32, 32).astype(np.float32) / 255


def scores_of(picture):
    return onnxruntime.InferenceSession(DIGITS).run(None, {"picture": picture})[0]


def load(path):
    config = lite.MobileConfig()
    config.set_model_from_file(path)
    config.set_threads(4)
    config.set_power_mode(lite.PowerMode.LITE_POWER_HIGH)
    return lite.create_paddle_predictor(config)


def classify(predictor):
    predictor.get_input(0).from_numpy(DIGIT)
    predictor.run()
    return predictor.get_output(0).numpy()


def test_handles_taken_before_a_run_serve_every_run():
    predictor = load(str(DIGITS))
    picture, scores = predictor.get_input_by_name("picture"), predictor.get_output(0)
    picture.resize([1, 1, 32, 32])
    picture.set_float_data(DIGIT.ravel().tolist())
    predictor.run()
    first = scores.numpy()
    picture.numpy()[...] = 1 - DIGIT
    predictor.run()
    np.testing.assert_allclose(first, scores_of(DIGIT), rtol=1e-3)
    np.testing.assert_allclose(scores.float_data(), scores_of(1 - DIGIT)[0], rtol=1e-3)
    assert (scores.shape(), scores.precision()) == ([1, 10], lite.PrecisionType.FP32)


@pytest.mark.parametrize("source", ["folder", "files", "memory"])
def test_detector_matches_paddle_before_and_after_saving(source, tmp_path):
    config = lite.CxxConfig()
    config.set_valid_places([lite.Place(lite.TargetType.ARM, lite.PrecisionType.FP32)])
    files = [DETECTOR / "model.pdmodel", DETECTOR / "model.pdiparams"]
    config.set_model_dir(DETECTOR if source == "folder" else "missing")
    if source == "files":
        config.set_model_file(files[0])
        config.set_param_file(files[1])
    if source == "memory":
        program, params = (file.read_bytes() for file in files)
        config.set_model_buffer(program, len(program), params, len(params))
    full = lite.create_paddle_predictor(config)
    full.save_optimized_model(tmp_path / "model")
    saved = lite.MobileConfig()
    if source == "memory":
        saved.set_model_from_buffer((tmp_path / "model.nb").read_bytes())
    else:
        saved.set_model_dir(tmp_path)

    expected = np.loadtxt(DETECTOR / "boxes.txt")
    for predictor in (full, lite.create_paddle_predictor(saved)):
        predictor.get_input(0).from_numpy(2 * DIGIT - 1)
        predictor.run()
        boxes = predictor.get_output(0)
        np.testing.assert_allclose(boxes.numpy() * [1, 1, 32, 32, 32, 32], expected, rtol=1e-3)
        assert boxes.lod() == [[0, len(expected)]]


def test_lac_takes_and_gives_a_lod():
    folder = Path(os.environ.get("OARLOCK_TEST_MODELS", "/"), "lac_seg")
    if not folder.is_dir():
        pytest.skip("needs OARLOCK_TEST_MODELS")
    config = lite.CxxConfig()
    config.set_model_dir(folder)
    predictor = lite.create_paddle_predictor(config)
    ids = [4851, 2493, 3270, 576, 2193, 7932, 5168, 2897, 997, 1316]  # 百度/是/一家/高科技/公司
    predictor.get_input(0).set_lod([[0, 10, 20]])
    predictor.get_input(0).from_numpy(np.array(ids * 2, np.int64)[:, None])
    predictor.run()
    assert predictor.get_output(0).int64_data() == [0, 2, 3, 0, 2, 0, 1, 2, 0, 2] * 2
    assert predictor.get_output(0).lod() == [[0, 10, 20]]


def test_opt_writes_smaller_files_for_narrower_weights(tmp_path):
    lite.Opt().run_optimize("", DIGITS, "", "naive_buffer", "arm", tmp_path / "float")
    np.testing.assert_allclose(classify(load(tmp_path / "float.nb")), scores_of(DIGIT), rtol=1e-3)
    size = (tmp_path / "float.nb").stat().st_size
    for kind in ("QUANT_INT16", "QUANT_INT8"):
        opt = lite.Opt()
        opt.set_model_file(DIGITS)
        opt.set_valid_places("arm")
        opt.set_quant_model(True)
        opt.set_quant_type(kind)
        opt.set_optimize_out(tmp_path / kind)
        opt.run()
        file = tmp_path / f"{kind}.nb"
        assert file.stat().st_size < size
        size = file.stat().st_size
        np.testing.assert_allclose(classify(load(file)), scores_of(DIGIT), atol=1e-3)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda _: lite.create_paddle_predictor(lite.CxxConfig()), "no model"),
        (lambda _: lite.CxxConfig().set_model_buffer(b"ab", 3, b"", 0), "size 3"),
        (lambda _: lite.Opt().run(), "set_optimize_out"),
        (lambda _: lite.Opt().set_model_type("protobuf"), "naive_buffer"),
        (lambda _: lite.Opt().set_quant_type("INT4"), "QUANT_INT8"),
        (lambda p: p.get_input(-1), "no input -1"),
        (lambda p: p.get_output_by_name("z"), '"z"'),
        (lambda p: p.run(), "no data"),
        (lambda p: p.get_output(0).numpy(), "no data"),
        (lambda p: p.get_input(0).resize([-1]), "negative"),
        (lambda p: p.get_input(0).set_float_data([1, 2]), "resize"),
        (lambda p: (classify(p), p.get_output(0).int32_data()), "read as int32"),
        (lambda p: (p.get_input(0).from_numpy(DIGIT.astype(float)), p.run()), "float64"),
    ],
)
def test_misuse_is_an_error_after_which_the_predictor_works(misuse, message):
    predictor = load(DIGITS)
    with pytest.raises(oarlock.Error, match=message):
        misuse(predictor)
    assert classify(predictor).argmax() == 7
