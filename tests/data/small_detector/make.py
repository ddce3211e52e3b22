"""Writes a small SSD with seeded weights, and the boxes that Paddle finds with it in the digit.

Usage: build/paddle2/bin/python tests/data/small_detector/make.py
"""

from pathlib import Path

import numpy as np
import paddle
from paddle import static
from paddle.base.layer_helper import LayerHelper
from paddle.vision import ops

HERE = Path(__file__).parent
SIDE, CLASSES, PRIORS = 32, 3, 2
random = np.random.default_rng(0)


def conv(x, filters, size, stride=1):
    shape = (filters, x.shape[1], size, size)
    values = random.normal(0, 1.5 * np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)
    weights = paddle.ParamAttr(initializer=paddle.nn.initializer.Assign(values))
    return static.nn.conv2d(
        x, filters, size, stride, size // 2, param_attr=weights, bias_attr=False
    )


def per_prior(features, count):
    return conv(features, PRIORS * count, 3).transpose([0, 2, 3, 1]).reshape([0, -1, count])


paddle.enable_static()
image = static.data("image", [1, 1, SIDE, SIDE])
features = paddle.nn.functional.relu(conv(image, 8, 5, 8))
priors, variances = (x.reshape([-1, 4]) for x in ops.prior_box(features, image, [8.0], [16.0]))
boxes = ops.box_coder(priors, variances, per_prior(features, 4), "decode_center_size")
scores = paddle.nn.functional.softmax(per_prior(features, CLASSES)).transpose([0, 2, 1])
helper = LayerHelper("multiclass_nms")
found = helper.create_variable_for_type_inference("float32")
helper.append_op(
    type="multiclass_nms",
    inputs={"BBoxes": boxes, "Scores": scores},
    outputs={"Out": found},
    attrs={
        "background_label": 0,
        "score_threshold": 0.3,
        "nms_top_k": 20,
        "nms_threshold": 0.2,
        "keep_top_k": 8,
    },
)

executor = static.Executor(paddle.CPUPlace())
executor.run(static.default_startup_program())
picture = (HERE.parents[2] / "examples/digits/digit.pgm").read_bytes()[-SIDE * SIDE :]
pixels = np.frombuffer(picture, np.uint8).reshape(image.shape).astype(np.float32)
(rows,) = executor.run(feed={"image": pixels / 127.5 - 1}, fetch_list=[found], return_numpy=False)
np.savetxt(HERE / "boxes.txt", np.array(rows) * [1, 1, SIDE, SIDE, SIDE, SIDE], "%g")

program = static.normalize_program(static.default_main_program(), [image], [found])
for op in program.global_block().ops:
    op._remove_attr("op_callstack")  # It holds this file's path.
(HERE / "model.pdmodel").write_bytes(program.desc.serialize_to_string())
(HERE / "model.pdiparams").write_bytes(static.serialize_persistables([image], [found], executor))
