"""Times Oarlock and its rivals in turns on ONNX models, and prints the ratios.

Exits with 1 if Oarlock fails on a model or its output differs from ONNX Runtime's.
"""

import argparse
import json
import os
import platform
import re
import sys
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

import report
from engines import ENGINES
from race import Race, Timing, race


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", type=Path, nargs="*", help="ONNX files, or folders of them")
    add("--engines", nargs="+", choices=list(ENGINES), default=list(ENGINES))
    add("--threads", nargs="+", type=int, default=[1, 2])
    add("--seconds", type=float, default=4, help="timing per model and thread count (default 4)")
    add("--statistic", choices=["median", "min"], default="median")
    add("--quick", action="store_true", help="give each rival its default setting alone")
    add("--costs", action="store_true", help="print load time and peak memory too")
    add("--results", type=Path, help="a JSON file to add to; a new result replaces an old one")
    add("--page", type=Path, help="a Markdown page to write the tables and the chart into")
    args = parser.parse_args()
    if not args.models and not (args.results and args.results.exists()):
        parser.error("give models to time, or the --results of an earlier run")
    for path in args.models:
        if not path.exists():
            parser.error(f"{path} does not exist; zoo.py exports the models")
    if not all(1 <= count <= len(os.sched_getaffinity(0)) for count in args.threads):
        parser.error("--threads must be from 1 to the number of cores")
    return args


def read_results(path: Path) -> list[Race]:
    return [
        Race(**entry | {"timings": {name: Timing(**t) for name, t in entry["timings"].items()}})
        for entry in json.loads(path.read_text(encoding="utf-8"))
    ]


def describe_machine(races: list[Race]) -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text(encoding="utf-8"))
    rivals = ", ".join(
        f"{engine.title} (`{engine.package}` {metadata.version(engine.package)})"
        for name, engine in ENGINES.items()
        if name != report.OURS and any(name in entry.timings for entry in races)
    )
    cpu = names[0] if names else platform.machine()
    return f"Measured on {os.cpu_count()} cores of {cpu}, against {rivals}."


def main() -> int:
    args = parse_arguments()
    earlier = read_results(args.results) if args.results and args.results.exists() else []
    results = {(entry.suite, entry.model, entry.threads): entry for entry in earlier}
    fresh = []
    for path in args.models:
        for model in sorted(path.glob("*.onnx")) if path.is_dir() else [path]:
            for threads in args.threads:
                entry = race(model, args.engines, threads, args.seconds, every=not args.quick)
                for engine, reason in entry.failures.items():
                    print(f"{entry.model}, {engine}: {reason}", file=sys.stderr)
                fresh.append(entry)
                results[entry.suite, entry.model, threads] = entry
                if args.results:
                    text = json.dumps([asdict(kept) for kept in results.values()], indent=1)
                    args.results.write_text(text, encoding="utf-8")

    print(report.markdown(fresh or earlier, args.statistic, args.costs))
    if args.page:
        races = list(results.values())
        report.update_page(args.page, races, args.statistic, describe_machine(races))
    return int(any(report.OURS in entry.failures for entry in fresh))


if __name__ == "__main__":
    sys.exit(main())
