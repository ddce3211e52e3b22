"""Turns the benchmark's results into Markdown tables and a chart."""

import re
import statistics
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from engines import ENGINES
from race import REFERENCE, Race

OURS = "oarlock"
SECTION = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)
SUITE_TITLES = {
    "unseen": "Models that nothing was tuned on",
    "zoo": "Models that kernels were tuned on",
    "heldout": "Held-out models",
    "ops": "Single operators",
}


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def _values(race: Race, measure: str) -> dict[str, float]:
    return {engine: getattr(timing, measure) for engine, timing in race.timings.items()}


def advantage(race: Race, measure: str, rivals: Iterable[str] = ENGINES) -> float | None:
    """The best rival's figure divided by Oarlock's: above 1, Oarlock is ahead."""
    values = _values(race, measure)
    theirs = [values[rival] for rival in rivals if rival != OURS and rival in values]
    return min(theirs) / values[OURS] if OURS in values and theirs else None


def table(races: list[Race], measure: str) -> str:
    engines = [e for e in ENGINES if any(e in r.timings or e in r.failures for r in races)]
    ratios = [
        [advantage(race, measure, rivals) for race in races] for rivals in (ENGINES, [REFERENCE])
    ]
    rows = [["", *(ENGINES[e].title for e in engines), "vs best rival", "vs ONNX Runtime"]]
    for index, race in enumerate(races):
        values = _values(race, measure)
        cells = {engine: _figure(value) for engine, value in values.items()}
        winner = min(values, key=values.__getitem__)
        cells[winner] = f"**{cells[winner]}**"
        gains = [f"{column[index]:.2f}x" if column[index] else "-" for column in ratios]
        rows.append([race.model.replace("|", r"\|"), *(cells.get(e, "-") for e in engines), *gains])
    if len(races) > 1 and all(map(all, ratios)):
        means = [f"{statistics.geometric_mean(filter(None, column)):.2f}x" for column in ratios]
        rows.append(["Geometric mean", *[""] * len(engines), *means])

    first, *widths = (max(4, *map(len, column)) for column in zip(*rows, strict=True))
    rows.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    lines = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in rows)
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _groups(races: list[Race]) -> list[tuple[str, list[Race]]]:
    order = list(dict.fromkeys([*SUITE_TITLES, *(race.suite for race in races)]))
    ranked = sorted(races, key=lambda race: (order.index(race.suite), race.threads, race.model))
    return [
        (f"{SUITE_TITLES.get(suite, suite)}, {threads} thread{'s' * (threads > 1)}", list(group))
        for (suite, threads), group in groupby(ranked, lambda race: (race.suite, race.threads))
    ]


def markdown(races: list[Race], statistic: str, costs: bool) -> str:
    """Latency tables; with `costs`, also load time and memory for whole models on one thread."""
    sections = []
    for title, group in _groups(races):
        measures = {f"{statistic}_ms": f"{statistic} latency, ms"}
        if costs and group[0].threads == 1 and group[0].suite != "ops":
            measures |= {"load_ms": "load and first run, ms", "peak_mb": "peak memory, MB"}
        sections += [f"### {title}: {unit}\n\n{table(group, m)}" for m, unit in measures.items()]
    return "\n".join(sections)


def draw_chart(races: list[Race], statistic: str, path: Path) -> None:
    """One panel for each thread count: every engine's speed as a multiple of ONNX Runtime's."""
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "oarlock"})
    groups = _groups(races)
    groups = [group for group in groups if group[1][0].suite == groups[0][1][0].suite]
    figure = Figure(figsize=(5 * len(groups) + 1, 1.5 + 0.32 * len(groups[0][1])), layout="tight")
    panels = figure.subplots(1, len(groups), sharex=True, sharey=True, squeeze=False)[0]
    handles = {}
    for panel, (title, group) in zip(panels, groups, strict=True):
        times = {race.model: _values(race, f"{statistic}_ms") for race in group}
        for (name, engine), marker in zip(ENGINES.items(), " |osD^", strict=True):
            speeds = {model: t[REFERENCE] / t[name] for model, t in times.items() if name in t}
            if name == OURS:
                drawn = panel.barh(list(speeds), list(speeds.values()), 0.6, color="#9cc3e6")
            elif name == REFERENCE:
                drawn = panel.axvline(1, color="#444444", linewidth=1)
            else:
                drawn = panel.plot(list(speeds.values()), list(speeds), marker, markersize=5)[0]
            if speeds:
                handles[engine.title] = drawn
        panel.set(title=title, xlabel="Speed, as a multiple of ONNX Runtime's")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    panels[-1].legend(handles.values(), handles, loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(path, metadata={"Date": None})


def update_page(page: Path, races: list[Race], statistic: str, machine: str) -> None:
    """Rewrites the part of `page` between its two result markers, and the chart beside it."""
    text = page.read_text(encoding="utf-8")
    if not SECTION.search(text):
        raise SystemExit(f"{page} needs the lines <!-- results --> and <!-- end of results -->")
    chart = page.with_suffix(".svg")
    draw_chart(races, statistic, chart)
    picture = f"![Each engine's speed as a multiple of ONNX Runtime's]({chart.name})"
    results = f"\n{machine}\n\n{picture}\n\n{markdown(races, statistic, costs=True)}\n"
    page.write_text(SECTION.sub(lambda _: results, text), encoding="utf-8")
