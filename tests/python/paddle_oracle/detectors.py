"""The heads of four kinds of detector, and a mask that is written by index, as users export them.

Each head is run on one image, on a batch, on a picture with nothing in it, and on the first again.

Usage: detectors.py OUTPUT_FOLDER
"""

import numpy as np
import paddle
from paddle.nn import functional
from paddle.vision import ops
from recorder import IS_PIR, folder_of, operator, real, record, record_model, weight

CLASSES = 3


def head(x, channels):
    return functional.conv2d(x, weight(channels, x.shape[1], 3, 3), padding=1)


def rows(x, width):
    """[N, anchors * width, H, W] as [N, H * W * anchors, width]."""
    return x.transpose([0, 2, 3, 1]).reshape([0, -1, width])


def multiclass_nms(boxes, scores, counts=None):
    settings = {"score_threshold": 0.6, "nms_top_k": 50, "keep_top_k": 20, "nms_threshold": 0.4}
    settings |= {"normalized": False, "nms_eta": 1.0, "background_label": -1}
    if IS_PIR:
        return list(paddle._C_ops.multiclass_nms3(boxes, scores, counts, *settings.values()))
    inputs = {"BBoxes": boxes, "Scores": scores} | ({} if counts is None else {"RoisNum": counts})
    return operator("multiclass_nms3", inputs, ("Out", "Index", "NmsRoisNum"), **settings)


def ssd(x):
    feature = functional.max_pool2d(x, 4)
    priors, variances = ops.prior_box(feature, x, [6.0], [12.0], [2.0], flip=True, clip=True)
    priors, variances = priors.reshape([-1, 4]), variances.reshape([-1, 4])
    codes = rows(head(feature, 4 * 4), 4)
    boxes = ops.box_coder(priors, variances, codes, "decode_center_size") * 100
    scores = functional.softmax(rows(head(feature, 4 * CLASSES), CLASSES))
    return multiclass_nms(boxes, scores.transpose([0, 2, 1]))


def yolo(x, sizes):
    outputs = head(functional.avg_pool2d(x, 2), 2 * (5 + CLASSES))
    boxes, scores = ops.yolo_box(outputs, sizes.cast("int32"), [4, 6, 9, 7], CLASSES, 0.1, 2)
    scores = scores.transpose([0, 2, 1])
    return ops.matrix_nms(boxes, scores, 0.3, 0.2, 50, 20, background_label=-1, return_index=True)


def anchor_free(x, sizes):
    """Like PicoDet and PP-YOLOE. What follows the suppression may get no rows."""
    lines = [paddle.arange(paddle.shape(x)[axis]).cast("float32") + 0.5 for axis in (2, 3)]
    points = paddle.stack(paddle.meshgrid(*lines)[::-1], -1).reshape([-1, 2])
    bins = functional.softmax(rows(head(x, 4 * 5), 5)) * paddle.linspace(0, 4, 5)
    before, after = paddle.split(bins.sum(-1).reshape([0, -1, 4]), 2, -1)
    boxes = paddle.concat([points - before, points + after], -1) * sizes.tile([1, 2]).unsqueeze(1)
    scores = functional.sigmoid(head(x, CLASSES)).flatten(2)
    found, index, counts = multiclass_nms(boxes, scores)
    return found * 2, paddle.gather(boxes.reshape([-1, 4]), index), counts


def two_stage(x, sizes):
    """Like Faster R-CNN with a feature pyramid."""
    anchors, variances = ops.prior_box(x, x, [4.0, 9.0], aspect_ratios=[1.0])
    proposals, _, counts = ops.generate_proposals(
        head(x, 2), head(x, 2 * 4), sizes, anchors * 16, variances, 40, 12, return_rois_num=True
    )
    levels, order, level_counts = ops.distribute_fpn_proposals(
        proposals, 1, 2, 2, 6, rois_num=counts
    )
    pooled = [
        ops.roi_align(functional.avg_pool2d(x, 2**i), levels[i], level_counts[i], 2, 0.5**i)
        for i in range(2)
    ]
    features = paddle.gather(paddle.concat(pooled), order.flatten()).flatten(1)
    boxes = proposals.unsqueeze(1) + (features @ weight(12, CLASSES * 4)).reshape([-1, CLASSES, 4])
    return multiclass_nms(boxes, functional.sigmoid(features @ weight(12, CLASSES) * 3), counts)


def written_by_index(x):
    """Python's indexing, for which each release of Paddle picks other operators."""
    put = paddle.static.setitem
    mask = put(paddle.zeros_like(x), np.s_[:, 0, -4:-1, ::2], 1.0)
    mask = put(mask, np.s_[:, -1], x[:, 0] * 2)
    mask = put(mask, x > 1, -3.0)
    mask = put(mask, np.s_[:, [2, 0], 1], 5.0)
    return mask, x[x > 0.5], x[:, [2, 0]], x.masked_fill(mask != 0, -100.0)


def feed(images, height, width):
    return [real(images, 3, height, width), np.tile(np.float32([height, width]), (images, 1))]


if __name__ == "__main__":
    for build in [ssd, yolo, anchor_free, two_stage, written_by_index]:
        first, blank = feed(1, 16, 16), feed(2, 16, 12)
        blank[0] *= 0
        feeds = [
            each[: build.__code__.co_argcount] for each in (first, feed(3, 12, 20), blank, first)
        ]
        record(build.__name__, build, *feeds)
        program = folder_of(build.__name__) / ("inference.json" if IS_PIR else "inference.pdmodel")
        if build is written_by_index and not IS_PIR:
            feeds = feeds[1:2]  # From its second run on, Paddle 2 loses some of the assignments.
        record_model(build.__name__, program, *feeds)
