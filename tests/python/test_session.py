"""InferenceSession: what goes in, what comes out, and what is raised."""

import os
import pickle
import signal
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from threading import Timer

import numpy as np
import oarlock
import onnxruntime
import pytest
from oarlock import InferenceSession, LoDTensor
from onnx import helper
from tiny_models import counting_loop, identity, make_model, sum_and_difference

A = np.array([[1, 2], [3, 4]], np.float32)
B = np.array([[10, 20], [30, 40]], np.float32)
FOREVER = {"steps": 2**62, "x": 0}
DTYPES = ["bool", "float16", "float32", "float64"] + [
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
]


@pytest.fixture
def session():
    return InferenceSession(sum_and_difference())


def echo(value, **declared):
    return InferenceSession(identity(**declared)).run(None, {"x": value})[0]


def test_returns_all_outputs_in_the_models_order(session):
    np.testing.assert_array_equal(session.run(None, {"b": B, "a": A}), [A + B, A - B])


def test_returns_named_outputs_in_the_callers_order(session):
    results = session.run(["difference", "sum", "difference"], {"a": A, "b": B})
    np.testing.assert_array_equal(results, [A - B, A + B, A - B])


def test_describes_inputs_and_outputs_as_onnx_runtime_does(session):
    def describe(s):
        return [(arg.name, arg.type, arg.shape) for arg in s.get_inputs() + s.get_outputs()]

    assert describe(session) == describe(onnxruntime.InferenceSession(sum_and_difference()))


def test_takes_onnx_runtimes_arguments():
    options = onnxruntime.SessionOptions()
    session = InferenceSession(identity(), options, providers=["CPUExecutionProvider"])
    np.testing.assert_array_equal(session.run([], input_feed={"x": A})[0], A)


@pytest.mark.parametrize("name", ["model.onnx", "模型 'one'.onnx", "latin\udce9.onnx"])
@pytest.mark.parametrize("spell", [str, lambda path: path, lambda p: bytearray(p.read_bytes())])
def test_loads_paths_and_buffers(tmp_path, name, spell):
    path = tmp_path / name
    path.write_bytes(identity())
    np.testing.assert_array_equal(InferenceSession(spell(path)).run(None, {"x": A})[0], A)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_keeps_element_type_and_shape(dtype, shape):
    x = np.arange(1, np.prod(shape) + 1).reshape(shape).astype(dtype)
    np.testing.assert_array_equal(echo(x, dtype=dtype), x, strict=True)


@pytest.mark.parametrize(
    "x",
    [
        A.T,
        A[::-1],
        A.astype(">f4"),
        np.broadcast_to(A[0], (3, 2)),
        np.frombuffer(A.tobytes(), np.float32),
        np.frombuffer(b"\0" + A.tobytes(), np.float32, offset=1),
        np.float32(3),
        [[1, 2.5]],
    ],
    ids=["fortran", "reversed", "swapped", "broadcast", "read-only", "unaligned", "scalar", "list"],
)
def test_reads_any_memory_layout(x):
    np.testing.assert_array_equal(echo(x), np.array(x, np.float32), strict=True)


def test_reads_a_contiguous_input_without_copying_it():
    node = helper.make_node("Shape", ["x"], ["y"])
    session = InferenceSession(make_model([node], {"x": (np.float32, [None])}, ["y"]))
    x = np.zeros(1 << 22, np.float32)
    tracemalloc.start()
    assert session.run(None, {"x": x})[0] == len(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak + session.workspace_bytes < x.nbytes / 10


def test_results_belong_to_the_caller():
    session = InferenceSession(identity())
    x = A.copy()
    (first,) = session.run(None, {"x": x})
    session.run(None, {"x": B})
    del session
    first += 1
    np.testing.assert_array_equal([first, x], [A + 1, A])


@pytest.mark.parametrize("op_type", ["Identity", "Floor"])
def test_a_results_memory_is_not_reused_while_a_view_of_it_lives(op_type):
    node = helper.make_node(op_type, ["x"], ["y"])
    session = InferenceSession(make_model([node], {"x": (np.float32, [1000])}, ["y"]))

    def run(value):
        return session.run(None, {"x": np.full(1000, value, np.float32)})[0]

    view = run(-1)[:1]
    assert [run(value)[0] for value in range(5)] == [0, 1, 2, 3, 4]
    kept = [run(value) for value in range(5)]
    assert [array[0] for array in (view, *kept)] == [-1, 0, 1, 2, 3, 4]


def test_follows_a_change_of_shape(session):
    for rows in (1, 500, 0, 3):
        a = np.arange(2 * rows, dtype=np.float32).reshape(rows, 2)
        np.testing.assert_array_equal(session.run(["sum"], {"a": a, "b": a})[0], 2 * a)


@pytest.mark.parametrize(
    ("outputs", "feeds", "error", "message"),
    [
        (None, {"a": A}, oarlock.InvalidError, r"\['a', 'b'\]"),
        (None, {"a": A, "b": B, "c": B}, oarlock.InvalidError, "'c'"),
        (["product"], {"a": A, "b": B}, oarlock.InvalidError, "product.*sum"),
        (None, {"a": A, "b": B.astype(np.float64)}, oarlock.InvalidError, "float32"),
        (None, {"a": A, "b": np.ones((2, 3), np.float32)}, oarlock.InvalidError, '"b"'),
        (None, {"a": A, "b": [[1], [1, 2]]}, oarlock.InvalidError, '"b"'),
        (None, {"a": A, "b": np.array(["text"])}, oarlock.UnsupportedError, '"b"'),
        (None, {"a": A, "b": None}, oarlock.UnsupportedError, '"b"'),
        (None, {"a": A, "b": np.ones([1] * 9, np.float32)}, oarlock.Error, '"b"'),
        (None, {"a": A, "b": LoDTensor(B, [[0, 3]])}, oarlock.InvalidError, "LoD"),
    ],
)
def test_refuses_a_wrong_call_and_still_works(session, outputs, feeds, error, message):
    with pytest.raises(error, match=message):
        session.run(outputs, feeds)
    np.testing.assert_array_equal(session.run(None, {"a": A, "b": B})[0], A + B)


@pytest.mark.parametrize("value", [[1.5], [300]])
def test_refuses_a_list_that_the_inputs_type_cannot_hold(value):
    with pytest.raises(ValueError, match='input "x"'):
        echo(value, dtype=np.int8)


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(OSError, match=r"absent\.onnx"):
        InferenceSession(tmp_path / "absent.onnx")


@pytest.mark.parametrize("data", [b"", b"not a model", sum_and_difference()[:-30]])
def test_a_damaged_model_is_an_error(data):
    with pytest.raises(oarlock.Error):
        InferenceSession(data)


def test_an_unknown_operator_is_named_even_if_that_is_not_utf8():
    node = helper.make_node("Frobnicate", ["x"], ["y"])
    model = make_model([node], {"x": (np.float32, [1])}, ["y"]).replace(b"Frob", b"Fr\xffb")
    with pytest.raises(oarlock.UnsupportedError, match="bnicate"):
        InferenceSession(model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threads": -1}, "thread"),
        ({"valid_targets": ["gpu"]}, "gpu"),
        ({"isa": "mmx"}, "mmx"),
        ({"plugins": ["absent.so"]}, r"absent\.so"),
        ({"params": "weights.pdiparams"}, "both"),
        ({"limits": oarlock.Limits(max_nodes=1)}, "max_nodes"),
    ],
)
def test_refuses_a_wrong_option(options, message):
    with pytest.raises(oarlock.Error, match=message):
        InferenceSession(sum_and_difference(), **options)


def test_shape_ranges_bound_inputs_and_outputs():
    bounds = ([1, 2], [2, 2], [4, 2])
    session = InferenceSession(sum_and_difference(), shape_ranges={"a": bounds, "b": bounds})
    assert session.get_output_range("sum") == bounds
    with pytest.raises(oarlock.InvalidError, match='"a"'):
        session.run(None, dict.fromkeys("ab", np.ones((5, 2), np.float32)))


@pytest.mark.parametrize("target", oarlock.available_targets())
def test_explains_which_targets_kernel_runs(target):
    node = helper.make_node("MatMul", ["x", "w"], ["y"], name="project")
    weights = {"w": np.ones((64, 64), np.float32)}
    model = make_model([node], {"x": (np.float32, [64, 64])}, ["y"], weights)
    (step,) = InferenceSession(model, valid_targets=[target]).explain()
    assert (step.name, step.op) == ("project", "matmul")
    assert target in step.kernel


def test_a_seed_repeats_random_operators():
    model = make_model([helper.make_node("RandomNormal", [], ["y"], shape=[8])], {}, ["y"])
    first, again, other = (InferenceSession(model, seed=s).run(None, {})[0] for s in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_lod_goes_through_the_model():
    model = make_model([helper.make_node("Relu", ["x"], ["y"])], {"x": (np.float32, None)}, ["y"])
    x = LoDTensor.from_sequences([np.float32([-1, 2]), [], np.float32([3])])
    session = InferenceSession(model)
    (y,) = session.run(None, {"x": x})
    assert y.lod == [[0, 2, 2, 3]]
    assert [sequence.tolist() for sequence in y.sequences()] == [[0, 2], [], [3]]
    assert type(session.run(None, {"x": np.asarray(x)})[0]) is np.ndarray


def test_a_lod_survives_copying_but_not_slicing():
    x = LoDTensor(A, [[0, 1, 2]])
    assert x.copy().lod == pickle.loads(pickle.dumps(x)).lod == [[0, 1, 2]]
    assert x[:1].lod == []


@pytest.mark.parametrize("lod", [[0, 2], [[0, -2]], [[0, 1.5]]])
def test_refuses_a_malformed_lod(lod):
    with pytest.raises(oarlock.InvalidError, match="LoD"):
        LoDTensor(A, lod)


def test_python_runs_during_a_run_and_can_cancel_it():
    session = InferenceSession(counting_loop())
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(session.run, None, FOREVER, timeout=60)
        cancels = 0
        while not run.done():
            time.sleep(0.01)
            session.cancel()
            cancels += 1
    with pytest.raises(oarlock.CancelledError, match="cancel"):
        run.result()
    assert cancels
    assert session.run(None, {"steps": 3, "x": 4}) == [7]


def test_a_run_does_not_wait_for_another_and_cancel_ends_them_all():
    session = InferenceSession(counting_loop(), threads=2)
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(session.run, None, FOREVER, timeout=60) for _ in range(2)]
        time.sleep(0.1)
        assert session.run(None, {"steps": 3, "x": 4}) == [7]
        assert session.clone().run(None, {"steps": 3, "x": 5}) == [8]
        session.shrink_memory()
        assert not any(run.done() for run in runs)
        while not all(run.done() for run in runs):
            time.sleep(0.01)
            session.cancel()
    assert all("cancel" in str(run.exception()) for run in runs)
    session.shrink_memory()
    assert session.run(None, {"steps": 3, "x": 4}) == [7]


def test_ctrl_c_ends_a_run_and_a_handler_that_does_not_raise_does_not():
    session = InferenceSession(counting_loop())
    seen = []

    def handle(number, frame):
        seen.append(session.run(None, {"steps": 1, "x": len(seen)})[0])
        with pytest.raises(oarlock.InvalidError, match="handler"):
            session.explain()
        if len(seen) == 2:
            signal.default_int_handler(number, frame)
        Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()

    usual = signal.signal(signal.SIGINT, handle)
    try:
        Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt) as raised:
            session.run(None, FOREVER, timeout=60)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert seen == [1, 2]
    assert raised.value.__context__ is None
    assert session.run(None, {"steps": 3, "x": 4}) == [7]


def test_a_timeout_ends_one_long_reference_kernel():
    node = helper.make_node("ReduceLogSumExp", ["x"], ["y"])
    model = make_model([node], {"x": (np.float32, [1 << 24])}, ["y"])
    session = InferenceSession(model, valid_targets=["host"])
    with pytest.raises(oarlock.CancelledError):
        session.run(None, {"x": np.zeros(1 << 24, np.float32)}, timeout=2e-3)


@pytest.mark.parametrize("seed", [{}, {"seed": 3.0}])
def test_random_numbers_go_on_after_shrinking_and_in_clones(seed):
    node = helper.make_node("RandomUniformLike", ["x"], ["y"], **seed)
    model = make_model([node], {"x": (np.float32, ["rows", 2])}, ["y"])
    plain, session = (InferenceSession(model, seed=1) for _ in range(2))
    for runner in (session, session, session.clone(), session):
        np.testing.assert_array_equal(runner.run(None, {"x": A}), plain.run(None, {"x": A}))
        session.shrink_memory()


def test_a_timeout_ends_loading():
    with pytest.raises(oarlock.CancelledError, match="loading"):
        InferenceSession(sum_and_difference(), load_timeout=1e-9)


def test_shows_the_call_when_the_inputs_are_not_named(session):
    with pytest.raises(TypeError, match=r"run\(None, {'a': array, 'b': array}\)"):
        session.run(None, [A, B])


def test_a_timeout_ends_one_run_only():
    session = InferenceSession(counting_loop())
    with pytest.raises(oarlock.CancelledError):
        session.run(None, FOREVER, timeout=1e-4)
    assert session.run(None, {"steps": 20_000, "x": 0}) == [20_000]


@pytest.mark.parametrize("share", [lambda session: session, InferenceSession.clone])
def test_threads_get_their_own_answers(session, share):
    def work(rows):
        mine, a = share(session), np.full((rows, 2), rows, np.float32)
        return all((mine.run(None, {"a": a, "b": a})[0] == 2 * rows).all() for _ in range(50))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, [1, 70, 3000, 9000]))
