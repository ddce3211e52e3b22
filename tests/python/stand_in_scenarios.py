"""Programs for ONNX Runtime, which test_stand_in.py runs both on it and on Oarlock.

Usage: stand_in_scenarios.py onnxruntime|oarlock FOLDER. Writes what each saw to FOLDER/seen.json.
"""

import importlib
import importlib.metadata
import importlib.util
import json
import multiprocessing
import os
import pickle
import queue
import sys
import threading
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import helper
from tiny_models import counting_loop, declare, identity, make_model, sum_and_difference

SCENARIOS = {}
FEED = {"a": np.float32([[5, 7]]), "b": np.float32([[1, 2]])}
X = {"x": np.float32([[1, 2]])}


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def outcome(action, *arguments, **keywords):
    """What it returns, or the name of what it raises."""
    try:
        return action(*arguments, **keywords)
    except Exception as error:
        return type(error).__name__


def signature(args):
    return [(arg.name, arg.type, arg.shape) for arg in args]


def affine(ir_version=9, listed=True):
    """y = x @ w + b, whose weights may be listed as inputs too."""
    nodes = [helper.make_node("MatMul", ["x", "w"], ["p"]), helper.make_node("Add", "pb", "y")]
    inputs = {"x": (np.float32, ["rows", 2])}
    if listed:
        inputs |= {"w": (np.float32, [2, 3]), "b": (np.float32, [3])}
    weights = {"w": np.float32([[1, 2, 3], [4, 5, 6]]), "b": np.float32([10, 20, 30])}
    outputs = {"y": (np.float32, ["rows", 3])}
    model = onnx.load_from_string(make_model(nodes, inputs, outputs, weights, opset=8))
    model.ir_version = ir_version
    return model


def save_with_external_data(model, path):
    onnx.save(model, path, save_as_external_data=True, location="weights", size_threshold=0)
    return path


@scenario
def package_metadata(ort):
    return [
        ort.__version__,
        ort.get_version_string(),
        importlib.metadata.version("onnxruntime"),
        importlib.metadata.distribution("onnxruntime").metadata["Name"],
        outcome(importlib.metadata.version, "onnxruntime-gpu"),
        [
            importlib.util.find_spec(name) is not None
            for name in ("onnxruntime", "onnxruntime.capi", "onnxruntime.training")
        ],
        Path(ort.__file__).parent == Path(ort.__path__[0]),
        ort.get_device(),
        ort.get_available_providers()[-1],
    ]


@scenario
def usual_modules(ort):
    names = (
        "Fail InvalidArgument NoSuchFile NoModel EngineError RuntimeException InvalidProtobuf "
        "ModelLoaded NotImplemented InvalidGraph EPFail ModelLoadCanceled NotFound"
    )
    state = importlib.import_module("onnxruntime.capi._pybind_state")
    native = ort.capi.onnxruntime_pybind11_state
    return [
        [issubclass(getattr(native, name), Exception) for name in names.split()],
        state.Fail is native.Fail,
        native.SessionOptions is ort.SessionOptions,
        ort.capi.onnxruntime_inference_collection.InferenceSession is ort.InferenceSession,
        type(pickle.loads(pickle.dumps(native.Fail("text")))) is native.Fail,
    ]


@scenario
def enums(ort):
    names = "GraphOptimizationLevel ExecutionMode ExecutionOrder OrtAllocatorType OrtMemType"
    members = [getattr(ort, name).__members__ for name in names.split()]
    return [{key: member.value for key, member in listed.items()} for listed in members]


@scenario
def default_options(ort):
    seen = []
    for options in (ort.SessionOptions(), ort.RunOptions()):
        values = {name: getattr(options, name) for name in dir(options) if name[0] != "_"}
        seen.append({k: getattr(v, "name", v) for k, v in values.items() if not callable(v)})
        seen.append(outcome(setattr, options, "misspelt", 1))
    return seen


@scenario
def options_that_only_tune(ort):
    ort.set_default_logger_severity(4)
    ort.disable_telemetry_events()
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.execution_mode = ort.ExecutionMode.ORT_PARALLEL
    options.intra_op_num_threads = options.inter_op_num_threads = 2
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = ort.InferenceSession(sum_and_difference(), options, disabled_optimizers=["Gelu"])
    run_options = ort.RunOptions()
    run_options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    kept = session.get_session_options()
    return [
        [session.run(None, FEED, run_options) for _ in range(2)],
        kept.intra_op_num_threads,
        kept.get_session_config_entry("session.intra_op.allow_spinning"),
        outcome(kept.get_session_config_entry, "absent"),
        outcome(kept.add_session_config_entry, "key", 1),
    ]


@scenario
def providers(ort):
    def load(*arguments):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            session = ort.InferenceSession(identity(), None, *arguments, enable_fallback=0)
        session.set_providers([cpu])
        categories = [warning.category.__name__ for warning in caught]
        return session.get_providers(), session.get_provider_options(), categories

    cpu, arena = "CPUExecutionProvider", {"arena_extend_strategy": "kSameAsRequested"}
    cases = [
        [None],
        [[cpu], [arena]],
        [[(cpu, arena)]],
        [[("CUDAExecutionProvider", {"device_id": 0}), cpu]],
        [[cpu], [{}, {}]],
        [[(cpu, {})], [{}]],
        [[3]],
    ]
    return [outcome(load, *case) for case in cases]


@scenario
def model_metadata(ort):
    model = affine()
    bare = model.SerializeToString()
    model.producer_name, model.domain, model.doc_string = "maker", "org.example", "Über\n"
    model.model_version, model.graph.doc_string = 2**40, "of the graph"
    helper.set_model_props(model, {"names": "{0: '猫'}", "empty": ""})
    onnx.save(model, "described.onnx")
    fields = "producer_name graph_name domain description graph_description version"
    seen = []
    for source in (bare, "described.onnx", Path("described.onnx")):
        session = ort.InferenceSession(source)
        meta = session.get_modelmeta()
        seen += [[getattr(meta, name) for name in fields.split()], meta.custom_metadata_map]
        seen.append(session._model_path)
    return seen


@scenario
def types_and_shapes(ort):
    types = "float32 float64 float16 int8 uint8 int16 uint16 int32 uint32 int64 uint64 bool"
    models = [identity(dtype, [2]) for dtype in types.split()]
    models += [identity(shape=shape) for shape in (None, [], ["n", 0, 3], [-1, 2])]
    models.append(sum_and_difference())
    sessions = map(ort.InferenceSession, models)
    return [signature([*session.get_inputs(), *session.get_outputs()]) for session in sessions]


@scenario
def outputs_that_the_file_leaves_open(ort):
    seen = []
    for shape in (None, [None, None], ["n", "m"], ["rows", 4]):
        model = affine(listed=False)
        model.graph.output[0].CopyFrom(declare("y", np.float32, shape))
        session = ort.InferenceSession(model.SerializeToString())
        seen += [signature(session.get_outputs()), session.run(None, X)]
    return seen


@scenario
def feeds(ort):
    run = ort.InferenceSession(sum_and_difference()).run
    strided = np.float32([[1, 0, 2, 0]])[:, ::2]
    return [
        run([], FEED),
        run(("difference", "sum"), FEED),
        run(None, {"a": [[5, 7]], "b": strided}),
        run(None, {**FEED, "a": ort.OrtValue.ortvalue_from_numpy(strided.copy())}),
        outcome(run, ["absent"], FEED),
        outcome(run, None, {"a": FEED["a"]}),
        outcome(run, None, {**FEED, "c": FEED["a"]}),
        outcome(run, None, {**FEED, "a": np.float64([[5, 7]])}),
        outcome(run, None, {**FEED, "a": np.float32([5, 7])}),
        outcome(run, None, {**FEED, "a": np.float32([[5, 7, 9]])}),
        outcome(run, None, {"a": np.ones((2, 2), "f"), "b": np.ones((3, 2), "f")}),
    ]


@scenario
def a_declared_scalar_takes_any_shape(ort):
    inputs = {"x": (np.float32, [1, 2]), "k": (np.float32, [])}
    Path("scale.onnx").write_bytes(make_model([helper.make_node("Mul", "xk", "y")], inputs, "y"))
    run = ort.InferenceSession("scale.onnx").run
    return [run(None, {**X, "k": np.array(k, "f")}) for k in (3, [4], [5, 6], 7)]


@scenario
def axes_of_one_name_may_differ(ort):
    inputs = {"x": (np.float32, ["?", "?"]), "z": (np.float32, ["?"])}
    nodes = [helper.make_node("Shape", "x", "s"), helper.make_node("Shape", "z", "t")]
    run = ort.InferenceSession(make_model(nodes, inputs, "st")).run
    return run(None, {"x": np.ones((2, 3), "f"), "z": np.ones(4, "f")})


@scenario
def bad_models(ort):
    Path("text.onnx").write_text("this is no model")
    sources = ["absent.onnx", "text.onnx", b"\xff" * 20, identity()[:-9], 3]
    return [outcome(ort.InferenceSession, source) for source in sources]


@scenario
def overriding_initializers(ort):
    other = {"w": np.ones((2, 3), "f"), "b": np.float32([-1, -2, -3])}
    seen = []
    for model in (affine(), affine(ir_version=3), affine(listed=False)):
        onnx.save(model, "brief.onnx")
        session = ort.InferenceSession("brief.onnx")
        os.remove("brief.onnx")
        seen += map(signature, (session.get_inputs(), session.get_overridable_initializers()))
        for names in ("", "w", "b", "wb", "", "w"):
            seen.append(outcome(session.run, None, X | {name: other[name] for name in names}))
        seen.append(outcome(session.run, None, {**X, "b": np.float32([1, 2])}))
    session = ort.InferenceSession(save_with_external_data(affine(), "external.onnx"))
    return [*seen, session.run(None, {**X, "b": other["b"]})]


@scenario
def overriding_what_a_branch_reads(ort):
    def branch(op):
        node = helper.make_node(op, ["k"], [op])
        return helper.make_graph([node], op, [], [declare(op, np.float32, [1])])

    node = helper.make_node("If", "c", "y", then_branch=branch("Neg"), else_branch=branch("Abs"))
    inputs = {"c": (bool, []), "k": (np.float32, [1])}
    model = make_model([node], inputs, "y", {"c": np.array(True), "k": np.float32([2])})
    feeds = [{}, {"k": np.float32([5])}, {"c": np.array(False)}]
    return [ort.InferenceSession(model).run(None, feed) for feed in feeds]


@scenario
def initializers_from_the_options(ort):
    weights = np.full((2, 3), 2, "f")
    value = ort.OrtValue.ortvalue_from_numpy(weights)
    path = Path(save_with_external_data(affine(listed=False), "given.onnx"))
    data = Path("weights").read_bytes()
    shared, external, in_memory, folder, absent = (ort.SessionOptions() for _ in range(5))
    shared.add_initializer("w", value)
    external.add_external_initializers(["w"], [value])
    in_memory.add_external_initializers_from_files_in_memory(["weights"], [data], [len(data)])
    folder.add_session_config_entry("session.model_external_initializers_file_folder_path", ".")
    absent.add_external_initializers(["absent"], [value])
    cases = [
        (affine(listed=False).SerializeToString(), shared),
        (path, external),
        (path.read_bytes(), in_memory),
        (path.read_bytes(), folder),
    ]
    seen = [ort.InferenceSession(*case).run(None, X) for case in cases]
    return [*seen, outcome(ort.InferenceSession, path, absent)]


@scenario
def fixing_free_sizes(ort):
    model = affine(listed=False)
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    by_name, by_denotation = ort.SessionOptions(), ort.SessionOptions()
    by_name.add_free_dimension_override_by_name("rows", 1)
    by_denotation.add_free_dimension_override_by_denotation("data_batch", 3)
    seen = []
    for options in (by_name, by_denotation):
        session = ort.InferenceSession(model.SerializeToString(), options)
        seen += [signature(session.get_inputs()), signature(session.get_outputs())]
        seen.append(outcome(session.run, None, X))
    return seen


@scenario
def saving_and_profiling(ort):
    options = ort.SessionOptions()
    options.optimized_model_filepath = "saved.onnx"
    options.enable_profiling = True
    session = ort.InferenceSession(affine().SerializeToString(), options)
    session.run(None, X)
    names = [event["name"] for event in json.loads(Path(session.end_profiling()).read_text())]
    saved = ort.InferenceSession("saved.onnx")
    return [names.count("model_run"), saved.run(None, X), saved.end_profiling()]


@scenario
def terminating_one_run_of_two(ort):
    session = ort.InferenceSession(counting_loop())
    endless, short = ({"steps": np.array(n), "x": np.array(0)} for n in (2**60, 3))
    first, second = ort.RunOptions(), ort.RunOptions()
    ended = queue.Queue()
    for options in (first, second):
        work = lambda options=options: ended.put(outcome(session.run, None, endless, options))  # noqa: E731
        threading.Thread(target=work, daemon=True).start()
    seen = [outcome(ended.get, timeout=0.1)]
    first.terminate = True
    seen += [ended.get(timeout=60), outcome(ended.get, timeout=0.1)]
    second.terminate = True
    seen += [ended.get(timeout=60), outcome(session.run, None, short, first)]
    first.terminate = False
    return [*seen, session.run(None, short, first)]


@scenario
def running_asynchronously(ort):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    session = ort.InferenceSession(sum_and_difference(), options)
    done = queue.Queue()
    seen = []
    for feed in (FEED, {**FEED, "a": np.float32([1])}):
        session.run_async(["sum"], feed, lambda *arguments: done.put(arguments), "mine")
        results, user_data, message = done.get(timeout=60)
        seen.append([results, user_data, bool(message)])
    return seen


@scenario
def ort_values(ort):
    array = np.float32([[5, 7]])
    value = ort.OrtValue.ortvalue_from_numpy(array)
    questions = (
        "shape data_type element_type device_name is_tensor has_value is_sparse_tensor "
        "is_tensor_sequence tensor_size_in_bytes"
    )
    seen = [getattr(value, question)() for question in questions.split()]
    value.update_inplace(np.float32([[8, 9]]))
    seen += [array.copy(), value.data_ptr() == array.ctypes.data, np.asarray(value).copy()]
    seen.append(outcome(value.update_inplace, np.float32([1, 2, 3])))
    seen.append(outcome(ort.OrtValue.ortvalue_from_numpy, array, "cuda"))
    for element_type in (np.int64, onnx.TensorProto.FLOAT16):
        empty = ort.OrtValue.ortvalue_from_shape_and_type([2, 0], element_type)
        seen += [empty.shape(), empty.data_type()]
    bits = ort.OrtValue.ortvalue_from_numpy_with_onnx_type(np.uint16([0x3C00]), 10)
    shared = ort.OrtValue.from_dlpack(array)
    seen += [bits.numpy(), shared.data_ptr() == array.ctypes.data, np.from_dlpack(value).copy()]
    session = ort.InferenceSession(sum_and_difference())
    results = session.run_with_ort_values(None, {"a": value, "b": shared})
    return [*seen, [result.numpy().copy() for result in results]]


@scenario
def binding(ort):
    session = ort.InferenceSession(sum_and_difference())
    a, b, total = np.float32([[5, 7]]), np.float32([[1, 2]]), np.zeros((1, 2), "f")
    bound = session.io_binding()
    bound.bind_cpu_input("a", a)
    bound.bind_output("difference")
    seen = [outcome(session.run_with_iobinding, bound), outcome(bound.bind_cpu_input, "c", a)]
    bound.bind_input("b", "cpu", 0, np.float32, b.shape, b.ctypes.data)
    bound.bind_output("sum", "cpu", 0, onnx.TensorProto.FLOAT, total.shape, total.ctypes.data)
    for _ in range(2):
        bound.synchronize_inputs()
        session.run_with_iobinding(bound)
        bound.synchronize_outputs()
        seen += [total.copy(), bound.copy_outputs_to_cpu()]
        a += 10
        b += 1
    seen.append(bound.get_outputs()[1].data_ptr() == total.ctypes.data)
    bound.clear_binding_outputs()
    seen.append(outcome(session.run_with_iobinding, bound))
    state = ort.OrtValue.from_dlpack(total)
    bound.bind_ortvalue_input("a", state)
    bound.bind_ortvalue_output("sum", state)
    session.run_with_iobinding(bound)
    seen.append(total.copy())
    for shape, dtype in (([2, 2], np.float32), ([1, 2], np.int32)):
        bound.bind_ortvalue_output("sum", ort.OrtValue.ortvalue_from_shape_and_type(shape, dtype))
        seen.append(outcome(session.run_with_iobinding, bound))
    return seen


@scenario
def outputs_that_were_taken_before_the_next_run(ort):
    session = ort.InferenceSession(identity(shape=["n"]))
    x, bound = np.float32([1]), session.io_binding()
    bound.bind_cpu_input("x", x)
    bound.bind_output("y")
    session.run_with_iobinding(bound)
    [taken], [copied] = bound.get_outputs(), bound.copy_outputs_to_cpu()
    view = taken.numpy()
    x += 1
    session.run_with_iobinding(bound)
    seen = [taken.numpy().copy(), view.copy(), copied]
    bound.bind_output("y")  # From here on, it has new memory.
    x += 1
    session.run_with_iobinding(bound)
    return [*seen, taken.numpy().copy(), bound.copy_outputs_to_cpu()]


@scenario
def inputs_as_keys(ort):
    session = ort.InferenceSession(sum_and_difference())
    positions = {arg: index for index, arg in enumerate(session.get_inputs())}
    return [positions[arg] for arg in session.get_inputs()]


@scenario
def a_subclass_that_overrides_run(ort):
    class Doubling(ort.InferenceSession):
        def __init__(self, model, **keywords):
            super().__init__(model, **keywords)
            self.model = model

        def run(self, names, feed):
            return [2 * result for result in super().run(names, feed)]

    session = Doubling(sum_and_difference(), providers=["CPUExecutionProvider"])
    return [session.run(None, FEED), session._providers, session._provider_options]


def engine_of_child():
    return importlib.import_module("onnxruntime").__file__


@scenario
def a_spawned_child_has_the_same_engine(ort):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(engine_of_child) == ort.__file__


def main():
    engine, folder = sys.argv[1:]
    if engine == "oarlock":
        importlib.import_module("oarlock").install_as_onnxruntime()
    ort = importlib.import_module("onnxruntime")
    assert hasattr(ort, "oarlock_version") == (engine == "oarlock")
    seen = {}
    for name, function in SCENARIOS.items():
        (Path(folder) / name).mkdir()
        os.chdir(Path(folder) / name)
        seen[name] = function(ort)
    text = json.dumps(seen, default=lambda array: [array.dtype.name, array.tolist()])
    (Path(folder) / "seen.json").write_text(text)


if __name__ == "__main__":
    main()
