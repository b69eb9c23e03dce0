"""A program's speed-ups as one SVG file, with a panel for each swept target and one for the others."""

from __future__ import annotations

import io
import os
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from demac_runtime import __version__

from .description import Case, file_stem
from .digests import digest
from .summary import Result, Speedup
from .targets import Setting

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "demac",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": "medium",
    "grid.color": "#eeeeee",
}
_MARKERS = "os^Dv<>"
_COUNTS_OF_UNITS = ("workers", "cores", "nodes")
_SEAL = b"<!-- demac experiment "

Series = dict[str, list[tuple[Setting, Speedup]]]


@dataclass(frozen=True)
class _Panel:
    """All that is in a panel has one baseline and one measure. Without an `axis`, it has bars."""

    pattern: str
    axis: str
    baseline: str
    measure: str


def svg(program: str, results: Sequence[Result], targets: Sequence[Setting]) -> bytes | None:
    """The plot of one program's results, if any target can be compared with another."""
    panels = _panels(results, targets)
    if not panels:
        return None
    import matplotlib.style

    file = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about glyphs, which the viewer's fonts supply
        figure = _figure(program, panels)
        figure.savefig(file, format="svg", bbox_inches="tight", metadata={"Date": None, "Creator": None})
    return _sealed(file.getvalue())


def place(folder: Path, program: str) -> Path:
    """Where a program's plot goes: the first of its names that is free, or holds a plot of ours unedited."""
    stem = os.fsdecode(file_stem(program).encode())  # the same bytes in any locale
    paths = (folder / f"speedup-{stem}{f'~{number}' * (number > 1)}.svg" for number in count(1))
    return next(path for path in paths if not path.is_symlink() and (not path.exists() or _is_ours(path)))


def _sealed(drawing: bytes) -> bytes:
    return drawing + _SEAL + digest(drawing).encode() + b" -->\n"


def _is_ours(path: Path) -> bool:
    try:
        return path.is_file() and (data := path.read_bytes()) == _sealed(data.rpartition(_SEAL)[0])
    except OSError:
        return False


def _panels(results: Sequence[Result], targets: Sequence[Setting]) -> dict[_Panel, Series]:
    measured: dict[str, list[tuple[Case, Speedup]]] = defaultdict(list)
    for result in results:
        if result.speedup:
            measured[result.point.target.name].append((result.point.case, result.speedup))
    panels: dict[_Panel, Series] = defaultdict(lambda: defaultdict(list))
    for target in targets:
        for case, speedup in measured[target.name]:
            panel = _Panel(target.pattern * bool(target.axis), target.axis, speedup.baseline, speedup.measure)
            panels[panel][f"{case.label} {target.line}".strip()].append((target, speedup))
    return {
        panel: series
        for panel, series in panels.items()
        if any(target.name != panel.baseline for points in series.values() for target, _ in points)
    }


def _figure(program: str, panels: dict[_Panel, Series]) -> Figure:
    from matplotlib.figure import Figure

    heights = [
        max(3.4 if panel.axis else 1.3 + 0.3 * sum(map(len, series.values())), 1 + 0.23 * len(series))
        for panel, series in panels.items()
    ]
    figure = Figure(figsize=(7.5, 0.6 + sum(heights)), layout="constrained")
    column = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (panel, series) in zip(column, panels.items(), strict=True):
        shown = (_lines if panel.axis else _bars)(axes, panel, series)
        if named := {label: artist for label, artist in shown.items() if label}:
            axes.legend(named.values(), named, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    figure.suptitle(program, fontweight="bold")
    note = f"Medians, with whiskers from the slowest repeat to the fastest. demac {__version__}"
    figure.supxlabel(note, fontsize="small", color="#666666")
    return figure


def _lines(axes: Axes, panel: _Panel, series: Series) -> dict[str, Any]:
    shown: dict[str, Any] = {}
    for index, (label, points) in enumerate(series.items()):
        points = sorted(points, key=lambda point: point[0].position)
        across, up = [target.position for target, _ in points], [speedup.median for _, speedup in points]
        marker = _MARKERS[index % len(_MARKERS)]
        shown[label] = axes.errorbar(across, up, yerr=_whiskers(points), marker=marker, capsize=3)
    positions = {target.position: target for points in series.values() for target, _ in points}
    ticks = sorted(positions)
    base = next((t for points in series.values() for t, _ in points if t.name == panel.baseline), None)
    if base and base.position and panel.axis in _COUNTS_OF_UNITS:
        ideal = [tick / base.position for tick in ticks]
        (shown["ideal"],) = axes.plot(ticks, ideal, ":", color="#999999")
    # On a linear axis, the first ticks of 1, 2, 4, ... 256 would be written over each other.
    ticked = ticks[:1]
    for tick in ticks[1:]:
        if tick - ticked[-1] >= (ticks[-1] - ticks[0]) / 20:
            ticked.append(tick)
    axes.set_xticks(ticked, [str(tick) for tick in ticked])
    axes.set(title=panel.pattern, xlabel=panel.axis, ylim=(0, 1.05 * axes.dataLim.ymax))
    axes.set_ylabel(f"speed-up in {panel.measure}\nover {panel.baseline}")
    axes.grid()
    return shown


def _bars(axes: Axes, panel: _Panel, series: Series) -> dict[str, Any]:
    names = list(dict.fromkeys(target.name for points in series.values() for target, _ in points))
    shown, height = {}, 0.8 / len(series)
    for index, (label, points) in enumerate(series.items()):
        places = [names.index(target.name) - 0.4 + height * (index + 0.5) for target, _ in points]
        lengths = [speedup.median for _, speedup in points]
        shown[label] = axes.barh(places, lengths, height, xerr=_whiskers(points), capsize=2)
    axes.axvline(1, color="#999999", linestyle=":")
    axes.set_yticks(range(len(names)), [name.replace(",", ",\n", 1) for name in names])
    axes.set_xlabel(f"speed-up in {panel.measure} over {panel.baseline}")
    axes.invert_yaxis()
    axes.grid(axis="x")
    return shown


def _whiskers(points: list[tuple[Setting, Speedup]]) -> list[list[float]]:
    return [[s.median - s.min for _, s in points], [s.max - s.median for _, s in points]]
