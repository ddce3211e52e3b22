"""Prints what Paddle-Lite makes of the published float .nb files, for tests/formats/nb_test.cc.

Usage: lite_published.py MODELS_FOLDER

They were made for Arm. The x86 wheel runs them once their operators name its own kernels. Each gets
the test's input, and of each output this prints the shape and the test's samples.
"""

import re
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
from paddlelite import lite

SHAPES = {
    "nb_facedetection": (1, 3, 240, 320),
    "nb_facekeypoints_old": (1, 1, 60, 60),
    "nb_mask_classifier": (1, 3, 128, 128),
    "nb_pyramidbox_lite": (1, 3, 96, 96),
}
# The alias, target, precision and layout, where it takes more than x86's 2 in place of Arm's 4.
KERNELS = {
    b"abs/def": b"def/1/1/1",
    b"concat/def": b"def/2/1/1",
    b"exp/def": b"def/1/1/1",
    b"slice/float_i64_starts_ends": b"def/2/1/1",
    b"transpose2/def": b"def/2/1/1",
}


def for_x86(data):
    """A string follows its length. In a FlatBuffer it may become shorter in place."""
    data = bytearray(data)
    data[2:18] = b"v2.12".ljust(16, b"\0")  # It refuses version 0 from another release.
    for match in list(re.finditer(rb"\0\0\0(\w+)/(\w+)/4(/\d/\d)", data)):
        operator, alias, rest = map(bytes, match.groups())
        new = operator + b"/" + KERNELS.get(operator + b"/" + alias, alias + b"/2" + rest)
        start = match.start(1)
        if start + len(new) != match.end():
            data[start - 4 : start + len(new) + 1] = struct.pack("<I", len(new)) + new + b"\0"
        data[start : start + len(new)] = new
    return data


def picture(shape):
    """White, with a band of marks that pass for a line of text."""
    index = np.arange(np.prod(shape))
    row, column = index // shape[3] % shape[2], index % shape[3]
    marked = (row >= 24) & (row < 38) & ((row // 3 * 7 + column // 2 * 11) % 13 < 6)
    return (np.where(marked, -1, 1) + index % 7 / 32).astype(np.float32).reshape(shape)


for name, shape in SHAPES.items():
    with tempfile.NamedTemporaryFile(suffix=".nb") as file:
        file.write(for_x86(next(Path(sys.argv[1], name).glob("*.nb")).read_bytes()))
        file.flush()
        config = lite.MobileConfig()
        config.set_model_from_file(file.name)
        predictor = lite.create_paddle_predictor(config)
    predictor.get_input(0).from_numpy(picture(shape))
    predictor.run()
    for index in range(len(predictor.get_output_names())):
        output = predictor.get_output(index).numpy()
        samples = output.ravel()[np.arange(7) * (output.size - 1) // 6]
        print(name, output.dtype, output.shape, ", ".join(f"{value:.6g}" for value in samples))
