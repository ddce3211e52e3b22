"""Saves Paddle models, each with some inputs and what Paddle makes of them.

The scripts in this folder run in Paddle's own environments, which `tools/setup.sh paddle` makes.
A case is a folder with a file `runs.pickle`: (the model's path, [(feeds, outputs), ...]). Tensors
are (dtype, shape, bytes, LoD), since those environments have other versions of NumPy.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import paddle
import paddle.inference

IS_PIR = int(paddle.__version__.split(".")[0]) >= 3
rng = np.random.default_rng(5)
paddle.seed(5)


def real(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def split(value):
    """A feed is an array, or an array and its offsets."""
    return value if isinstance(value, tuple) else (value, [])


def pack(array, lod):
    array = np.asarray(array)
    return array.dtype.str, array.shape, array.tobytes(), [list(level) for level in lod]


def folder_of(name):
    folder = Path(sys.argv[1]) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def save(name, model, feeds, outputs):
    runs = [
        ([pack(*split(value)) for value in feed], out)
        for feed, out in zip(feeds, outputs, strict=True)
    ]
    (folder_of(name) / "runs.pickle").write_bytes(pickle.dumps((str(model), runs)))


def execute(program, inputs, outputs, feed):
    tensors = {}
    for variable, value in zip(inputs, feed, strict=True):
        array, lod = split(value)
        tensors[variable.name] = array
        if lod:
            tensor = tensors[variable.name] = paddle.base.core.LoDTensor()
            tensor.set(array, paddle.CPUPlace())
            tensor.set_lod(lod)
    results = paddle.static.Executor().run(program, tensors, outputs, return_numpy=False)
    return [pack(result, result.lod()) for result in results]


def record(name, build, *feeds):
    """Saves the program that `build` makes of one variable for each item of a feed."""
    paddle.enable_static()
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup):
        inputs = []
        for index, values in enumerate(zip(*feeds, strict=True)):
            array, lod = split(values[0])
            sizes = zip(*(split(value)[0].shape for value in values), strict=True)
            shape = [size[0] if len(set(size)) == 1 else -1 for size in sizes]
            options = {"lod_level": len(lod)} if lod else {}
            shape[:1] = [-1] if lod else shape[:1]
            inputs.append(paddle.static.data(f"x{index}", shape, array.dtype, **options))
        outputs = build(*inputs)
        outputs = list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]
    executor = paddle.static.Executor()
    executor.run(startup)
    results = [execute(main, inputs, outputs, feed) for feed in feeds]
    prefix = folder_of(name) / "inference"
    paddle.static.save_inference_model(str(prefix), inputs, outputs, executor, program=main)
    save(name, prefix.parent, feeds, results)


def record_model(name, program, *feeds, barred_passes=()):
    """Runs a saved model through Paddle Inference, with its passes off. PIR's go only if barred."""
    weights = program.with_suffix(".pdiparams")
    if program.suffix:
        config = paddle.inference.Config(str(program), str(weights) if weights.exists() else "")
    else:
        config = paddle.inference.Config(str(program.parent))
    config.disable_glog_info()
    config.disable_mkldnn() if IS_PIR else config.switch_ir_optim(False)
    for barred in barred_passes:
        config.switch_ir_optim(False)
        config.delete_pass(f"{barred}_pass")
    predictor = paddle.inference.create_predictor(config)
    results = []
    for feed in feeds:
        for input_name, value in zip(predictor.get_input_names(), feed, strict=True):
            array, lod = split(value)
            predictor.get_input_handle(input_name).copy_from_cpu(array)
            if lod:
                predictor.get_input_handle(input_name).set_lod(lod)
        predictor.run()
        handles = map(predictor.get_output_handle, predictor.get_output_names())
        results.append([pack(handle.copy_to_cpu(), handle.lod()) for handle in handles])
    save(name, program, feeds, results)


def weight(*shape, scale=0.3, shift=0.0):
    values = paddle.nn.initializer.Assign(real(*shape) * scale + shift)
    return paddle.create_parameter(shape, "float32", default_initializer=values)


def operator(kind, inputs, outputs=("Out",), result="float32", **attributes):
    """Adds an operator of the older format by its name, for those that have no Python function."""
    helper = paddle.base.layer_helper.LayerHelper(kind)
    results = {slot: helper.create_variable_for_type_inference(result) for slot in outputs}
    helper.append_op(type=kind, inputs=inputs, outputs=results, attrs=attributes)
    return results[outputs[0]] if len(outputs) == 1 else list(results.values())
