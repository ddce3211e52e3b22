"""What tools/test_wheels.sh runs with each installed wheel, from the repository's root."""

import os
import platform

import numpy as np
import oarlock
import PIL.Image

MODEL = "examples/digits/digits.onnx"

session = oarlock.InferenceSession(MODEL, threads=2)
(image,) = session.get_inputs()
pixels = np.asarray(PIL.Image.open("examples/digits/digit.png"), np.float32)[None, None] / 255
(scores,) = session.run(None, {image.name: pixels})
assert scores.argmax() == 7, scores

# A C++ exception has to cross from the library to the module, and on to nanobind's.
try:
    session.run(None, {image.name: pixels[0]})
except oarlock.Error as error:
    assert image.name in str(error), error
else:
    raise AssertionError("an input of the wrong rank was taken")

print(platform.python_version(), platform.machine(), os.confstr("CS_GNU_LIBC_VERSION"), "read a 7")
