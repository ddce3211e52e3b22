"""Fail if the framework names more than a few operators.

Usage: operator_names.py    (from the repository's root)

What the framework needs to know of an operator, the operator declares as a trait. Only control
flow, copies and conversions may be named.
"""

import re
import sys
from pathlib import Path

FRAMEWORK = ("lite/core", "lite/graph", "lite/runtime")
MOST_NAMES = 10


def operators() -> set[str]:
    """From the manual's table, which a test keeps equal to the registry."""
    table = Path("docs/operators.md").read_text()
    return set(re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE))


def named_in(source: str, known: set[str]) -> set[str]:
    """The operators in string literals that hold nothing else, as a message's words would."""
    names = set()
    for literal in re.findall(r'"((?:[^"\\\n]|\\.)*)"', source):
        words = set(re.split(r"[ ,|]+", literal))
        if words <= known:
            names |= words
    return names


def main() -> str | None:
    known = operators()
    if len(known) <= MOST_NAMES:
        return "docs/operators.md lists too few operators to check against"
    files: dict[str, list[str]] = {}
    for folder in FRAMEWORK:
        for path in sorted(Path(folder).rglob("*")):
            if path.suffix in (".h", ".cc"):
                for name in named_in(path.read_text(), known):
                    files.setdefault(name, []).append(str(path))
    if len(files) <= MOST_NAMES:
        return None
    lines = [f"  {name}: {', '.join(paths)}" for name, paths in sorted(files.items())]
    head = f"the framework names {len(files)} operators, but may name {MOST_NAMES}; use a trait:"
    return "\n".join([head, *lines])


if __name__ == "__main__":
    sys.exit(main())
