"""Fail if a C++ file includes a part of the tree that its own part must not know.

Usage: layers.py FILE...    (paths from the repository's root)
"""

import re
import sys
from pathlib import Path

TREE = ("lite/", "operators/", "backends/", "kernels/", "tools/", "tests/")
# What each part may include beside itself. The first that fits a file holds.
MAY_INCLUDE = {
    "lite/platform/": ("lite/core/error.h", "lite/core/limits.h"),
    "lite/core/": ("lite/platform/",),
    "lite/graph/": ("lite/core/",),
    "lite/runtime/": ("lite/platform/", "lite/core/", "lite/graph/"),
    "lite/formats/": ("lite/platform/", "lite/core/", "lite/graph/"),
    "lite/api/python/": ("lite/",),
    "lite/api/": ("lite/platform/", "lite/core/", "lite/graph/", "lite/runtime/", "lite/formats/"),
    "lite/quantize/": (
        "lite/platform/",
        "lite/core/",
        "lite/graph/",
        "lite/runtime/",
        "lite/api/",
        "operators/",
    ),
    "lite/generate/": (
        "lite/platform/",
        "lite/core/",
        "lite/graph/",
        "lite/runtime/",
        "lite/api/",
        "operators/",
    ),
    "lite/check/": ("lite/",),
    "operators/cases/": ("lite/core/", "lite/graph/", "lite/check/case.h", "operators/"),
    "operators/passes/": ("lite/core/", "lite/graph/", "operators/"),
    "operators/": ("lite/core/", "lite/check/case.h"),
    "backends/": ("lite/core/", "operators/activation_function.h"),
    "kernels/fusions/": ("lite/core/", "lite/graph/", "operators/"),
    "kernels/": ("lite/core/", "operators/", "backends/"),
    "tools/": ("lite/", "operators/", "backends/"),
}


def wrong_includes(file: str) -> list[str]:
    part = next((part for part in MAY_INCLUDE if file.startswith(part)), None)
    if part is None:
        return []
    allowed = (part, *MAY_INCLUDE[part])
    headers = re.findall(r'^#\s*include\s*["<](.+?)[">]', Path(file).read_text(), re.MULTILINE)
    return [
        f"{file}: includes {header}, but {part} may include only {', '.join(allowed)}"
        for header in headers
        if ".." in header or (header.startswith(TREE) and not header.startswith(allowed))
    ]


if __name__ == "__main__":
    sys.exit("\n".join(fault for file in sys.argv[1:] for fault in wrong_includes(file)) or None)
