"""Fail if a C++ file includes a part of the tree that its own part must not know.

Also fail if one outside lite/platform includes a header of the operating system. Tests may, to
provoke and observe what the system does.

Usage: layers.py FILE...    (paths from the repository's root)
"""

import re
import sys
from pathlib import Path

TREE = ("lite/", "operators/", "backends/", "kernels/", "tools/", "tests/")
# What each part may include beside itself. The first that fits a file holds.
MAY_INCLUDE = {
    "lite/platform/": (
        "lite/core/cpu.h",
        "lite/core/error.h",
        "lite/core/function_ref.h",
        "lite/core/limits.h",
    ),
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
    "lite/paddle_lite/": ("lite/",),
    "operators/cases/": ("lite/core/", "lite/graph/", "lite/check/case.h", "operators/"),
    "operators/passes/": ("lite/core/", "lite/graph/", "operators/"),
    "operators/": ("lite/core/", "lite/check/case.h"),
    "backends/": ("lite/core/", "operators/activation_function.h"),
    "kernels/fusions/": ("lite/core/", "lite/graph/", "operators/"),
    "kernels/": ("lite/core/", "operators/", "backends/"),
    "tools/": ("lite/", "operators/", "backends/"),
}

MAY_CALL_THE_SYSTEM = ("lite/platform/", "tests/")
# Any other header in angle brackets counts as the system's. A new library is added here.
PORTABLE_HEADER = re.compile(
    r"(?!csignal$)[a-z_]+"  # The C++ library.
    r"|(assert|ctype|errno|float|inttypes|limits|math|std[a-z]+|string|time)\.h"
    r"|([a-z]mmintrin|arm_neon|sse2neon|cxxabi|xxhash|oarlock|paddle_\w+)\.h"
    r"|(benchmark|CL|flatbuffers|gflags|glog|gmock|gtest|nanobind|nlohmann|protozero)/.+"
    r"|(sanitizer|simde|stb|lite|operators|backends|kernels)/.+"
)


def system_includes(file: str) -> list[str]:
    if file.startswith(MAY_CALL_THE_SYSTEM):
        return []
    headers = re.findall(r"^\s*#\s*include\s*<(.+?)>", Path(file).read_text(), re.MULTILINE)
    return [
        f"{file}: includes <{header}>, but only lite/platform/ may call the operating system"
        for header in headers
        if not PORTABLE_HEADER.fullmatch(header)
    ]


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
    faults = [
        fault for file in sys.argv[1:] for fault in wrong_includes(file) + system_includes(file)
    ]
    sys.exit("\n".join(faults) or None)
