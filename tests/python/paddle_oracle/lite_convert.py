"""Converts each case's source with Paddle-Lite's own converter.

Usage: lite_convert.py FOLDER_OF_CASES VARIANT...

It writes CASE/VARIANT.log and, unless the converter refuses the model, CASE/VARIANT.nb. It skips
what it has done before. It needs the paddlelite 2.12 wheel, and so is written for Python 3.7.
"""

import os
import sys
from pathlib import Path

from paddlelite.lite import Opt


def convert(case, variant):
    """A variant is targets joined by "+", then perhaps "-" and one of fp16, w8, w16 and v1."""
    target, _, option = variant.partition("-")
    opt = Opt()
    source = case / "source"
    if (source / "__params__").exists():
        opt.set_model_file(str(source / "__model__"))
        opt.set_param_file(str(source / "__params__"))
    else:
        opt.set_model_dir(str(source))
    if option == "fp16":
        opt.enable_fp16()
    elif option in ("w8", "w16"):
        opt.set_quant_model(True)
        opt.set_quant_type(f"QUANT_INT{option[1:]}")
    elif option == "v1":
        os.environ["PADDLE_LITE_MODEL_VERSION1"] = "1"
    opt.set_valid_places(target.replace("+", ","))
    opt.set_model_type("naive_buffer")
    opt.set_optimize_out(str(case / variant))
    opt.run()


for case in Path(sys.argv[1]).iterdir():
    for variant in sys.argv[2:]:
        log = case / f"{variant}.log"
        if log.exists():
            continue
        # The converter aborts on what it cannot convert, and keeps state between models.
        if os.fork() == 0:
            descriptor = os.open(log, os.O_WRONLY | os.O_CREAT)
            os.dup2(descriptor, 1)
            os.dup2(descriptor, 2)
            convert(case, variant)
            os._exit(0)
        os.wait()
