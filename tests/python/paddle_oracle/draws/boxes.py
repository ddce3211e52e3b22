"""The operators of detectors: anchors, the coding of boxes, suppression and pooling in boxes."""

from itertools import accumulate

import numpy as np

from .common import (
    Call,
    Ragged,
    between,
    chance,
    draws,
    fed_or_stored,
    maybe,
    pick,
    positive,
    real,
    rng,
    several,
    weight,
)

VARIANCES = [0.1, 0.15, 0.2, 0.25]


def uniform(least, most, *shape):
    return rng.uniform(least, most, shape).astype(np.float32)


def some(*choices, least=1):
    return [float(pick(*choices)) for _ in range(between(least, 3))]


def boxes(extent, *shape):
    """Many of them overlap."""
    corners = uniform(0, extent / 2, *shape, 2)
    return np.concatenate([corners, corners + uniform(extent / 10, extent / 2, *shape, 2)], -1)


def polygons(extent, corners, *shape):
    """Stars round their centres, which may be concave and may turn either way."""
    turns = (np.arange(corners) + uniform(0, 0.9, *shape, corners)) / corners * pick(1, -1)
    points = np.exp(2j * np.pi * turns) * uniform(extent / 4, extent / 2, *shape, corners)
    points = np.stack([points.real, points.imag], -1) + uniform(0, extent / 2, *shape, 1, 2)
    return points.reshape(*shape, -1).astype(np.float32)


def by_image(rows, counts, counted):
    """The inputs for rows that a LoD, or else a tensor of counts, divides among the images."""
    if counted:
        return rows, np.array(counts, np.int32)
    return Ragged(rows, [[0, *accumulate(counts)]]), None


def counts_of_boxes(images):
    return rng.permutation([between(1, 9), *several(images - 1, 0, 9)]).tolist()


@draws("prior_box density_prior_box")
def priors(kind):
    inputs = {"Input": real(1, 2, *several(2, 1, 5)), "Image": real(1, 1, *several(2, 10, 40))}
    attributes = {"variances": VARIANCES, "clip": chance(), "offset": pick(0.5, 0.0, 0.3)}
    attributes |= {"step_w": pick(0.0, 8.0, 5.5), "step_h": pick(0.0, 8.0, 16.0)}
    sizes = some(2, 4.5, 16, 30)
    if kind == "prior_box":
        attributes |= {"min_sizes": sizes, "aspect_ratios": some(1, 2, 0.5, 3), "flip": chance()}
        attributes["max_sizes"] = pick([], [size + between(1, 9) for size in sizes])
        attributes["min_max_aspect_ratios_order"] = chance()
    else:
        attributes |= {"fixed_sizes": sizes, "fixed_ratios": some(1, 2, 0.5)}
        attributes |= {"densities": several(len(sizes), 1, 4), "flatten_to_2d": chance()}
    return Call(inputs, attributes, {"Boxes": 1, "Variances": 1})


@draws("anchor_generator")
def anchor_generator(_):
    attributes = {"anchor_sizes": some(32, 64, 100), "aspect_ratios": some(0.5, 1, 2, 3)}
    attributes |= {"stride": [pick(16.0, 4.0), pick(16.0, 9.0)], "offset": pick(0.5, 0.0)}
    inputs = {"Input": real(1, 2, *several(2, 1, 5))}
    return Call(inputs, attributes | {"variances": VARIANCES}, {"Anchors": 1, "Variances": 1})


@draws("box_coder")
def box_coder(_):
    rows, columns = several(2, 1, 5)
    decodes, axis, normalized = chance(0.7), between(0, 1), chance()
    count, extent = rows if decodes and axis else columns, 1 if normalized else 50
    target = real(rows, columns, 4) if decodes else boxes(extent, rows)
    if chance(0.3):
        target = Ragged(target, [[0, between(0, rows), rows]])
    priors, variances = fed_or_stored(boxes(extent, count)), maybe(positive(count, 4))
    if decodes and axis and chance():
        priors = Ragged(boxes(extent, count), [[0, between(0, rows), rows]])
    inputs = {"PriorBox": priors, "PriorBoxVar": variances}
    attributes = {"code_type": f"{'de' if decodes else 'en'}code_center_size", "axis": axis}
    attributes["variance"] = pick([], VARIANCES) if variances is None else []
    return Call(inputs | {"TargetBox": target}, attributes | {"box_normalized": normalized})


@draws("box_clip")
def box_clip(_):
    counts = several(between(1, 3), 1, 9)  # Paddle misreads an image without boxes.
    rows, _ = by_image(boxes(80, sum(counts), *pick([], [3])) - 10, counts, False)
    info = np.hstack([uniform(20, 60, len(counts), 2).round(), uniform(0.5, 2, len(counts), 1)])
    return Call({"Input": rows, "ImInfo": info})


@draws("multiclass_nms multiclass_nms2 multiclass_nms3 matrix_nms")
def detections(kind):
    images, classes, count, normalized = between(1, 3), between(1, 4), between(1, 30), chance()
    extent, matrix = 1 if normalized else 20, kind == "matrix_nms"
    if matrix or chance(0.7):
        inputs = {"BBoxes": boxes(extent, images, count)}
        if not matrix and chance(0.3):
            inputs["BBoxes"] = polygons(extent, pick(4, 8, 12, 16), images, count)
        scores = uniform(0, 1, images, classes, count)
        scores[0] *= pick(1, 1, 0.01)  # An image with nothing in it.
    else:
        counts = counts_of_boxes(images)
        counted = kind == "multiclass_nms3" and chance(0.7)
        rows, lengths = by_image(boxes(extent, sum(counts), classes), counts, counted)
        inputs = {"BBoxes": rows} | ({"RoisNum": lengths} if counted else {})
        scores = uniform(0, 1, sum(counts), classes)
    # Paddle leaves the order of equal scores open in matrix_nms alone.
    inputs["Scores"] = scores.round(1) if not matrix and chance(0.3) else scores
    attributes = {
        "background_label": between(-1, 1),
        "score_threshold": pick(0.05, 0.05, 0.5, 0.9, 2.0),
        "nms_top_k": pick(-1, 400, between(1, 9)),
        "keep_top_k": pick(-1, 100, between(1, 9)),
        "normalized": normalized,
        "nms_threshold": pick(0.1, 0.3, 0.7),
        "nms_eta": pick(1.0, 0.8),
        "post_threshold": pick(0.0, 0.3),
        "use_gaussian": chance(),
        "gaussian_sigma": pick(2.0, 0.5),
    }
    slots = {
        "multiclass_nms": ["Out"],
        "multiclass_nms2": ["Out", "Index"],
        "multiclass_nms3": ["Out", "Index", "NmsRoisNum"],
        "matrix_nms": ["Out", "Index", "RoisNum"],
    }
    return Call(inputs, attributes, dict.fromkeys(slots[kind], 1))


@draws("nms")
def nms(_):
    inputs = {"Boxes": boxes(20, between(1, 30))}
    return Call(inputs, {"iou_threshold": pick(0.1, 0.3, 0.7)}, result="int64")


@draws("yolo_box")
def yolo_box(_):
    images, anchors, classes, iou_aware = between(1, 2), between(1, 3), between(1, 4), chance()
    x = real(images, anchors * (5 + classes + iou_aware), *several(2, 1, 5))
    attributes = {
        "anchors": several(2 * anchors, 5, 60),
        "class_num": classes,
        "conf_thresh": pick(0.01, 0.5),
        "downsample_ratio": pick(8, 32),
        "clip_bbox": chance(),
        "scale_x_y": pick(1.0, 1.05, 2.0),
        "iou_aware": iou_aware,
        "iou_aware_factor": pick(0.5, 0.3),
    }
    inputs = {"X": x, "ImgSize": rng.integers(20, 200, (images, 2), np.int32)}
    return Call(inputs, attributes, {"Boxes": 1, "Scores": 1})


@draws("generate_proposals generate_proposals_v2")
def proposals(kind):
    images, anchors, height, width = between(1, 3), between(1, 3), *several(2, 1, 5)
    sizes = uniform(20, 60, images, 2).round()
    inputs = {
        "Scores": uniform(0, 1, images, anchors, height, width),
        "BboxDeltas": real(images, 4 * anchors, height, width) * np.float32(pick(0.3, 3)),
        "Anchors": boxes(50, height, width, anchors),
        "Variances": uniform(0.5, 1, height, width, anchors, 4),
    }
    if kind == "generate_proposals":
        inputs["ImInfo"] = np.hstack([sizes, uniform(0.5, 2, images, 1)])
    else:
        inputs["ImShape"] = sizes
    threshold = pick(0.0, 0.3, 0.7, 0.7)
    attributes = {
        # Paddle does not sort the best few unless it goes on to suppress some.
        "pre_nms_topN": pick(6000, between(1, 20)) if threshold else 6000,
        "post_nms_topN": pick(1000, between(1, 9)),
        "nms_thresh": threshold,
        "min_size": pick(0.0, 0.1, 8.0, 99.0),
        "eta": pick(1.0, 0.8),
        "pixel_offset": chance(),
    }
    return Call(inputs, attributes, {"RpnRois": 1, "RpnRoiProbs": 1, "RpnRoisNum": 1})


@draws("distribute_fpn_proposals")
def distribute(_):
    counts, counted = counts_of_boxes(between(1, 3)), chance(0.7)
    first, levels = between(1, 3), between(2, 4)
    rows = boxes(100, sum(counts)) * uniform(0.1, 4, sum(counts), 1)
    inputs = dict(zip(["FpnRois", "RoisNum"], by_image(rows, counts, counted), strict=True))
    attributes = {"min_level": first, "max_level": first + levels - 1, "pixel_offset": chance()}
    attributes |= {"refer_level": first + between(0, levels - 1), "refer_scale": pick(32, 56)}
    outputs = {"MultiFpnRois": levels, "RestoreIndex": 1}
    return Call(inputs, attributes, outputs | ({"MultiLevelRoIsNum": levels} if counted else {}))


@draws("collect_fpn_proposals")
def collect(_):
    images, counted = between(1, 3), chance()
    levels = [[1] * images] + [counts_of_boxes(images) for _ in range(between(0, 3))]
    rows = [by_image(boxes(50, sum(counts)), counts, counted) for counts in levels]
    values = [uniform(0, 1, sum(counts), 1) for counts in levels]
    values[0] += 1  # So each image keeps a box, without which Paddle miscounts.
    scores = [by_image(*level, counted)[0] for level in zip(values, levels, strict=True)]
    inputs = {"MultiLevelRois": [level for level, _ in rows], "MultiLevelScores": scores}
    inputs["MultiLevelRoIsNum"] = [counts for _, counts in rows] if counted else None
    outputs = {"FpnRois": 1} | ({"RoisNum": 1} if counted else {})
    return Call(inputs, {"post_nms_topN": pick(100, between(images, 20))}, outputs)


@draws("roi_align roi_pool")
def pool_in_boxes(_):
    counts, scale = counts_of_boxes(between(1, 3)), pick(1.0, 0.5, 0.25)
    rows = (boxes(pick(2, 14), sum(counts)) - pick(0, 2)) / np.float32(scale)
    inputs = dict(zip(["ROIs", "RoisNum"], by_image(rows, counts, chance(0.7)), strict=True))
    attributes = {"pooled_height": between(1, 4), "pooled_width": between(1, 4)}
    attributes |= {"spatial_scale": scale, "sampling_ratio": between(-1, 3), "aligned": chance()}
    return Call({"X": real(len(counts), pick(1, 3, 16), *several(2, 5, 12))} | inputs, attributes)


@draws("deformable_conv deformable_conv_v1")
def deformable_conv(kind):
    images, groups, offset_groups = between(1, 2), between(1, 2), between(1, 2)
    sizes, kernel = np.array(several(2, 5, 8)), np.array(several(2, 1, 3))
    attributes = {"strides": several(2, 1, 2), "paddings": several(2, 0, 2)}
    attributes |= {"dilations": several(2, 1, 2), "groups": groups, "im2col_step": 1}
    spans = sizes + 2 * np.array(attributes["paddings"]) - (kernel - 1) * attributes["dilations"]
    out, taps = (spans - 1) // attributes["strides"] + 1, offset_groups * kernel.prod()
    inputs = {"Input": real(images, 4, *sizes), "Offset": real(images, 2 * taps, *out)}
    inputs["Filter"] = weight(2 * between(1, 3), 4 // groups, *kernel)
    if kind == "deformable_conv":
        inputs["Mask"] = uniform(0, 1, images, taps, *out)
    return Call(inputs, attributes | {"deformable_groups": offset_groups})
