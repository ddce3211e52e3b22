"""Run clang-tidy on C++ files, skipping those that have passed as they are now.

Usage: clang_tidy.py BUILD_DIR FILE...    (paths from the repository's root)

A pass is remembered in the user's cache folder under a hash of the tool, its settings, the flags,
the file and the project's headers that it reaches. Headers are checked through their includers.
The code for Windows is left out, since it needs MinGW's headers.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import nanobind

TIDY = "clang-tidy-22"
ROOT = Path.cwd()
PASSES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "oarlock" / "clang-tidy"
COMMON_FLAGS = ["-std=c++20", "-Wall", "-Wextra", "-I."]
ARM_FLAGS = [
    "--target=aarch64-linux-gnu",
    "-DOARLOCK_WITH_ARM",
    "-DOARLOCK_ISA_NEON",
    "-isystembuild/sse2neon/include/sse2neon",
]


@cache
def direct_includes(file: Path) -> list[Path]:
    names = re.findall(r'^#\s*include\s*"(.+?)"', file.read_text(), re.MULTILINE)
    return [path for name in names for path in (Path(name), file.parent / name) if path.is_file()]


def with_includes(file: Path) -> list[Path]:
    reached = [file]
    for includer in reached:
        reached += [path for path in direct_includes(includer) if path not in reached]
    return reached


def read_build_flags(build: Path) -> dict[Path, list[str]]:
    """Macros and include paths by source. Of a source built several times, the last stands."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        command = entry["command"].replace(" -isystem ", " -isystem")
        flags[Path(os.path.relpath(entry["file"]))] = [
            word.replace(str(ROOT), ".")
            for word in shlex.split(command)
            if word.startswith(("-D", "-I", "-isystem"))
        ]
    return flags


def flags_outside_build(file: Path) -> list[str]:
    if "arm" in file.parts:
        return ARM_FLAGS
    if "python" in file.parts:
        return [f"-isystem{nanobind.include_dir()}", f"-isystem{sysconfig.get_path('include')}"]
    if "paddle_lite" in file.parts:
        return ["-Ilite/paddle_lite"]
    return []


def passes(file: Path, flags: list[str], tool: bytes) -> bool:
    digest = hashlib.sha256(tool + repr((file, flags)).encode())
    for path in with_includes(file):
        digest.update(path.read_bytes())
    mark = PASSES / digest.hexdigest()
    if mark.exists():
        return True
    command = [TIDY, "--quiet", str(file), "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    mark.touch()
    return True


def main() -> int:
    build_flags = read_build_flags(Path(sys.argv[1]))
    files = [Path(name) for name in sys.argv[2:]]
    sources = [file for file in files if file.suffix == ".cc" and "windows" not in file.parts]
    reached = {path for source in sources for path in with_includes(source)}
    for source in build_flags:
        includes = set(with_includes(source))
        if includes.intersection(files) - reached:
            sources.append(source)
            reached |= includes

    tool = subprocess.check_output([TIDY, "--version"]) + Path(".clang-tidy").read_bytes()
    PASSES.mkdir(parents=True, exist_ok=True)

    def check(file: Path) -> bool:
        flags = build_flags.get(file) or flags_outside_build(file)
        return passes(file, COMMON_FLAGS + flags, tool)

    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(int(jobs)) as pool:
        return list(pool.map(check, sources)).count(False) > 0


if __name__ == "__main__":
    sys.exit(main())
