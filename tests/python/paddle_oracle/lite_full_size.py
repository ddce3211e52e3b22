"""The models of tools/benchmarks/nb_race.py, each with one input of its usual size.

Usage: lite_full_size.py OUTPUT_FOLDER MODELS_FOLDER
"""

import sys
from pathlib import Path

import paddle
from networks import calibrate
from paddle.vision import models
from recorder import folder_of, real, record_model

for name in ("mobilenet_v1", "mobilenet_v2", "mobilenet_v3_large", "resnet18"):
    network = getattr(models, name)()
    calibrate(network)
    prefix = folder_of(name) / "inference"
    paddle.jit.save(network, str(prefix), [paddle.static.InputSpec([1, 3, 224, 224])])
    record_model(name, prefix.with_suffix(".pdmodel"), [real(1, 3, 224, 224)])
for name, size in [("ppocr_v2_cls", (48, 192)), ("ppocr_v3_det", (320, 320))]:
    record_model(name, Path(sys.argv[2], name, "inference.pdmodel"), [real(1, 3, *size)])
