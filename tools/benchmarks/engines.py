"""Each engine behind one interface. An engine is imported only where it runs."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

Array = NDArray[Any]
# Runs the model on the input that it was loaded with, and gives its first output.
Run = Callable[[], Array]


def load_oarlock(model: Path, x: Array, threads: int, **options: Any) -> Run:
    import oarlock

    session = oarlock.InferenceSession(model, threads=threads, **options)
    feeds = {session.get_inputs()[0].name: x}
    return lambda: session.run(None, feeds)[0]


def load_onnxruntime(model: Path, x: Array, threads: int, level: str) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.log_severity_level = 3
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    feeds = {session.get_inputs()[0].name: x}
    return lambda: session.run(None, feeds)[0]


def openvino_request(model: Path, threads: int, float32: bool = True) -> Any:
    import openvino

    options = {
        "INFERENCE_NUM_THREADS": threads,
        "PERFORMANCE_HINT": "LATENCY",
        "CPU_DENORMALS_OPTIMIZATION": True,
    }
    if float32:
        options["INFERENCE_PRECISION_HINT"] = "f32"
    return openvino.Core().compile_model(model, "CPU", options).create_infer_request()


def load_openvino(model: Path, x: Array, threads: int, float32: bool = True) -> Run:
    import openvino

    request = openvino_request(model, threads, float32)
    request.set_input_tensor(openvino.Tensor(x, shared_memory=True))
    return lambda: request.infer(share_outputs=True)[0]


def load_ncnn(model: Path, x: Array, threads: int, without: str | None = None) -> Run:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = threads
    narrow = ["fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage"]
    for feature in [*narrow, without] if without else narrow:
        setattr(net.opt, f"use_{feature}", False)
    if net.load_param(str(model)) or net.load_model(str(model.with_suffix(".bin"))):
        raise RuntimeError("ncnn cannot load what pnnx wrote")
    blob = ncnn.Mat(x[0]).clone()

    def run() -> Array:
        with net.create_extractor() as extractor:
            extractor.input("in0", blob)
            status, output = extractor.extract("out0")
        if status:
            raise RuntimeError(f"ncnn failed with status {status}")
        return np.asarray(output)[np.newaxis]

    return run


def load_mnn(model: Path, x: Array, threads: int, small_tiles: bool = False) -> Run:
    import MNN

    net = MNN.Interpreter(str(model))
    if small_tiles:
        winograd_memory_level = 3  # In Interpreter::HintMode, which Python has no names for.
        net.setSessionHint(winograd_memory_level, 0)
    session = net.createSession({"backend": "CPU", "numThread": threads, "precision": "high"})
    source, result = net.getSessionInput(session), net.getSessionOutput(session)
    host_input, host_output = (
        MNN.Tensor(array.shape, MNN.Halide_Type_Float, array, MNN.Tensor_DimensionType_Caffe)
        for array in (x, np.empty(result.getShape(), np.float32))
    )

    def run() -> Array:
        source.copyFrom(host_input)
        net.runSession(session)
        result.copyToHostTensor(host_output)
        return np.asarray(host_output.getNumpyData())

    return run


def load_xnnpack(model: Path, x: Array, threads: int) -> Run:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_path=str(model), num_threads=threads)
    interpreter.allocate_tensors()
    # The converted model is channels last at its edges too, and is not charged for that.
    channels_last = np.ascontiguousarray(np.moveaxis(x, 1, -1))
    source = interpreter.get_input_details()[0]["index"]
    result = interpreter.get_output_details()[0]["index"]

    def run() -> Array:
        interpreter.set_tensor(source, channels_last)
        interpreter.invoke()
        return np.moveaxis(interpreter.get_tensor(result), -1, 1)

    return run


@dataclass(frozen=True)
class Engine:
    title: str
    package: str
    module: str
    load: Callable[..., Run]
    # Every one is timed, and the fastest on a model counts. The first is the engine's default.
    settings: dict[str, dict[str, Any]] = field(default_factory=lambda: {"default": {}})
    # The setting "half", which leaves float32 where the CPU has something narrower.
    half: dict[str, Any] = field(default_factory=dict)


ENGINES = {
    "oarlock": Engine("Oarlock", "oarlock", "oarlock", load_oarlock, half={"precision": "half"}),
    "onnxruntime": Engine(
        "ONNX Runtime",
        "onnxruntime",
        "onnxruntime",
        load_onnxruntime,
        {"default": {"level": "ORT_ENABLE_ALL"}, "no NCHWc": {"level": "ORT_ENABLE_EXTENDED"}},
    ),
    "openvino": Engine("OpenVINO", "openvino", "openvino", load_openvino, half={"float32": False}),
    "ncnn": Engine(
        "ncnn",
        "ncnn",
        "ncnn",
        load_ncnn,
        {
            "default": {},
            "no F(6,3)": {"without": "winograd63_convolution"},
            "no Winograd": {"without": "winograd_convolution"},
        },
    ),
    "mnn": Engine(
        "MNN",
        "MNN",
        "MNN",
        load_mnn,
        {"default": {}, "small Winograd tiles": {"small_tiles": True}},
    ),
    "xnnpack": Engine("XNNPACK", "ai-edge-litert", "ai_edge_litert.interpreter", load_xnnpack),
}
