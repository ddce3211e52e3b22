"""Paddle's image networks in float and, quantised by Paddle's own tool, in both forms of int8.

Usage: lite_networks.py OUTPUT_FOLDER
"""

import paddle
from networks import calibrate
from paddle.static.quantization import PostTrainingQuantization
from paddle.vision import models
from recorder import folder_of, real, record_model

NETWORKS = {
    "mobilenet_v1": lambda: models.mobilenet_v1(scale=0.25, num_classes=10),
    "mobilenet_v2": lambda: models.mobilenet_v2(scale=0.5, num_classes=10),
    "mobilenet_v3": lambda: models.mobilenet_v3_small(scale=0.5, num_classes=10),
    "shufflenet_v2": lambda: models.shufflenet_v2_x0_25(num_classes=10),
    "squeezenet": lambda: models.squeezenet1_1(num_classes=10),
}


def quantize(name, form):
    paddle.enable_static()
    tool = PostTrainingQuantization(
        paddle.static.Executor(),
        str(folder_of(name)),
        scope=paddle.static.Scope(),
        model_filename="inference.pdmodel",
        params_filename="inference.pdiparams",
        data_loader=paddle.io.DataLoader(
            Samples(), [paddle.static.data("x", [None, 3, 64, 64])], paddle.CPUPlace(), False
        ),
        algo="abs_max",
        quantizable_op_type=["conv2d", "depthwise_conv2d", "mul", "matmul_v2"],
        onnx_format=form == "linear",
    )
    with paddle.static.scope_guard(tool._scope):
        tool.quantize()
        folder = folder_of(f"int8_{form}_{name}")
        tool.save_quantized_model(str(folder), "inference.pdmodel", "inference.pdiparams")
    feed = [real(8, 3, 64, 64)]
    record_model(folder.name, folder_of(name) / "inference.pdmodel", feed)
    (folder / "runs.pickle").rename(folder / "float_runs.pickle")
    record_model(folder.name, folder / "inference.pdmodel", feed)


class Samples(paddle.io.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return [real(3, 64, 64)]


for name, make in NETWORKS.items():
    network = make()
    calibrate(network)
    prefix = folder_of(name) / "inference"
    paddle.jit.save(network, str(prefix), [paddle.static.InputSpec([None, 3, 64, 64], name="x")])
    record_model(name, prefix.with_suffix(".pdmodel"), [real(1, 3, 64, 64)], [real(3, 3, 64, 64)])
for name in ("mobilenet_v1", "mobilenet_v3"):
    for form in ("frozen", "linear"):
        quantize(name, form)
