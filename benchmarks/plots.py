"""The manual's plots. The same figures give the same file, so a plot changes only when they do."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

FOLDER = Path(__file__).parents[1] / "docs" / "plots"
_COLOURS = ("#0b5394", "#d95f02", "#6a6a6a")
_PALE = "#9fc5e8"

Line = Mapping[int, float]


def bars(
    name: str, values: Mapping[str, float], label: str, *, inner: Mapping[str, float] | None = None
) -> None:
    figure = Figure(figsize=(6.5, 0.9 + 0.4 * len(values)), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(list(values), list(values.values()), color=_COLOURS[0]), fmt="%.1f", padding=3)
    if inner:
        axes.barh(list(inner), list(inner.values()), color=_PALE)
    axes.set(xlabel=label, xmargin=0.1)
    axes.invert_yaxis()
    _save(figure, name)


def lines(
    name: str,
    panels: Mapping[str, Mapping[str, Line]],
    across: str,
    up: str,
    *,
    ideal: Line | None = None,
    logarithmic: bool = False,
    top: float | None = None,
    width: float = 3,
) -> None:
    figure = Figure(figsize=(1.5 + width * len(panels), 3.2), layout="constrained")
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, series) in zip(row, panels.items(), strict=True):
        if ideal:
            axes.plot(list(ideal), list(ideal.values()), color="#bbbbbb", linestyle=":", label="ideal")
        for (label, points), colour, marker in zip(series.items(), _COLOURS, "os^", strict=False):
            axes.plot(
                list(points), list(points.values()), color=colour, marker=marker, label=label, clip_on=False
            )
        ticks = sorted({tick for points in series.values() for tick in points})
        axes.set(title=title, xlabel=across, xscale="log" if logarithmic else "linear")
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
        axes.grid(color="#eeeeee")
    row[0].set(ylabel=up, ylim=(0, top))
    if len(row[0].lines) > 1:
        row[0].legend(frameon=False)
    _save(figure, name)


def _save(figure: Figure, name: str) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    FOLDER.mkdir(exist_ok=True)
    with matplotlib.rc_context({"svg.hashsalt": name, "svg.fonttype": "none"}):
        figure.savefig(FOLDER / f"{name}.svg", metadata={"Date": None, "Creator": None})
