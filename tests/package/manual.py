"""Takes a page of the manual apart, into the current folder.

Usage: manual.py PAGE EXAMPLES

Its shell blocks become commands.sh. Every other block of code must be quoted from the folder
EXAMPLES, with `// ...` for what is left out, or else be a whole plugin, for CMakeLists.txt.
"""

import re
import sys
from pathlib import Path


def squeezed(code):
    return "".join(re.sub(r"(//|# ).*", "", code).split())


def is_quoted(block, sources):
    pattern = ".*".join(re.escape(squeezed(part)) for part in re.split(r"(?://|#) \.\.\.", block))
    return any(re.search(pattern, source) for source in sources)


def main(page, examples):
    sources = [
        squeezed(path.read_text()) for path in examples.iterdir() if path.suffix in (".cc", ".txt")
    ]
    commands = ""
    project = "cmake_minimum_required(VERSION 3.22)\nproject(Manual CXX)\n"
    project += "find_package(Oarlock REQUIRED)\n"
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    for number, (language, block) in enumerate(blocks):
        if language == "sh":
            commands += block
        elif language and not is_quoted(block, sources):
            assert block.startswith("#include"), f"neither quoted nor whole:\n{block}"
            Path(f"block{number}.cc").write_text(block)
            project += f"oarlock_add_plugin(block{number} block{number}.cc)\n"
    Path("commands.sh").write_text(commands)
    Path("CMakeLists.txt").write_text(project)


main(Path(sys.argv[1]), Path(sys.argv[2]))
