"""Makes `import onnxruntime` give Oarlock.

This folder holds a package of that name and its metadata, laid out as in site-packages. With the
folder on sys.path, imports, importlib.metadata, pickle and the children of multiprocessing all
find them in the ordinary way. The metadata is an .egg-info file, because a .dist-info folder would
be left out of the wheel.
"""

import importlib
import sys
import warnings
from pathlib import Path


def install_as_onnxruntime() -> None:
    """Makes `import onnxruntime` give Oarlock for the rest of the process.

    Call it before importing the packages that use ONNX Runtime. A second call changes nothing.
    """
    folder = str(Path(__file__).parent)
    sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
    present = sys.modules.get("onnxruntime")
    if hasattr(present, "oarlock_version"):
        return
    if present is not None:
        warnings.warn(
            "ONNX Runtime is already imported, and modules that hold it will go on using it; "
            "call install_as_onnxruntime() before importing them",
            RuntimeWarning,
            stacklevel=2,
        )
    for name in [name for name in sys.modules if name.partition(".")[0] == "onnxruntime"]:
        del sys.modules[name]
    importlib.import_module("onnxruntime")
