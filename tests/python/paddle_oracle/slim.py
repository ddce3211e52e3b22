"""One small network, quantised in each of the ways that PaddleSlim offers.

Usage: slim.py OUTPUT_FOLDER

PaddleSlim's quant_post_static, quant_aware, QAT and quant_post_dynamic are thin wrappers of these
tools of Paddle 2. The case `float` is the network before any of them.
"""

import pickle
from functools import partial

import paddle
from paddle import nn, quantization, static
from paddle.static import quantization as tools
from recorder import folder_of, real, record_model, save

SHAPE = [3, 6, 6]
FEED = [real(32, *SHAPE)]
SAMPLES = [real(8, *SHAPE) for _ in range(2)]
SPEC = [static.InputSpec([None, *SHAPE], name="x")]
LAYERS = ["conv2d", "depthwise_conv2d", "conv2d_transpose", "mul", "matmul_v2"]
FILES = {"model_filename": "m.pdmodel", "params_filename": "m.pdiparams"}


class Network(nn.Layer):
    def __init__(self):
        super().__init__()
        paddle.seed(5)
        self.stem = nn.Sequential(nn.Conv2D(3, 16, 3, 2, 1), nn.BatchNorm2D(16), nn.ReLU())
        self.depthwise = nn.Sequential(nn.Conv2D(16, 16, 3, 1, 1, groups=16), nn.Hardswish())
        self.pointwise = nn.Conv2D(16, 16, 1)
        self.up = nn.Sequential(nn.Conv2DTranspose(16, 8, 2, 2), nn.MaxPool2D(3), nn.Flatten())
        self.head = nn.Linear(32, 10)
        for bias in (value for value in self.parameters() if ".b_" in value.name):
            bias.set_value(real(*bias.shape) * 0.1)

    def forward(self, x):
        x = self.stem(x)
        return self.head(self.up(x + self.pointwise(self.depthwise(x))))


def after_training(folder, **options):
    x, images = static.data("x", [None, *SHAPE]), [[image] for batch in SAMPLES for image in batch]
    tool = tools.PostTrainingQuantization(
        static.Executor(),
        str(folder_of("float")),
        data_loader=paddle.io.DataLoader(images, [x], paddle.CPUPlace(), return_list=False),
        algo="abs_max",
        quantizable_op_type=LAYERS,
        **FILES,
        **options,
    )
    tool.quantize()
    tool.save_quantized_model(str(folder), **FILES)


def in_static_training(folder, **options):
    executor, place = static.Executor(), paddle.CPUPlace()
    program, _, outputs = static.load_inference_model(str(folder_of("float") / "m"), executor)
    config = {"quantize_op_types": LAYERS, **options}
    training = tools.quant_aware(program, place, config, return_program=True)
    inference = tools.quant_aware(program, place, config, for_test=True)
    for sample in SAMPLES:
        executor.run(training, {"x": sample}, outputs)
    frozen = tools.convert(inference, place, config)
    x, y = (frozen.global_block().var(name) for name in ("x", outputs[0].name))
    static.save_inference_model(str(folder / "m"), [x], [y], executor, program=frozen)


def in_dynamic_training(folder, **options):
    paddle.disable_static()
    network = Network()
    tool = quantization.ImperativeQuantAware(**options)
    tool.quantize(network)
    for sample in SAMPLES:
        network(paddle.to_tensor(sample))
    network.eval()
    tool.save_quantized_model(network, str(folder / "m"), SPEC)


def weights_only(folder, **options):
    """Only Paddle-Lite runs these. For Paddle, the tool writes the same weights as floats."""
    tools.WeightQuantization(str(folder_of("float")), **FILES).quantize_weight_to_int(
        str(folder), "m.pdmodel", generate_test_model=True, **options
    )
    record_model(folder.name, folder / "test_model/m.pdmodel", FEED)
    _, runs = pickle.loads((folder / "runs.pickle").read_bytes())
    save(folder.name, folder / "quantized_model/m.pdmodel", [FEED], [runs[0][1]])


CHANNELS = {"weight_quantize_type": "channel_wise_abs_max"}
WHOLE = {"weight_quantize_type": "abs_max"}
AVERAGE = {"activation_quantize_type": "moving_average_abs_max"}
CASES = {
    "post_old": after_training,
    "post_old_whole": partial(after_training, **WHOLE, **AVERAGE),
    "post_old_full": partial(after_training, is_full_quantize=True),
    "post_new": partial(after_training, onnx_format=True),
    "post_new_whole": partial(after_training, onnx_format=True, **WHOLE),
    "post_new_full": partial(after_training, onnx_format=True, is_full_quantize=True),
    "static_old": partial(in_static_training, onnx_format=False),
    "static_old_dynamic_scales": partial(
        in_static_training, onnx_format=False, activation_quantize_type="abs_max"
    ),
    "static_new": partial(in_static_training, onnx_format=True),
    "dynamic_old": partial(in_dynamic_training, **CHANNELS),
    "dynamic_new": partial(in_dynamic_training, onnx_format=True, **CHANNELS),
    "weights_8": partial(weights_only, quantizable_op_type=["conv2d", "depthwise_conv2d"]),
    "weights_16": partial(weights_only, weight_bits=16, **WHOLE),
}


def main():
    network = Network()
    network.eval()
    paddle.jit.save(network, str(folder_of("float") / "m"), SPEC)
    record_model("float", folder_of("float") / "m.pdmodel", FEED)
    for name, quantize in CASES.items():
        paddle.enable_static()
        folder = folder_of(name)
        with static.scope_guard(static.Scope()):
            quantize(folder)
        if (folder / "m.pdmodel").exists():
            record_model(name, folder / "m.pdmodel", FEED)


if __name__ == "__main__":
    main()
