"""A graph's report as text for the terminal, and as one page that needs nothing else."""

from __future__ import annotations

import io
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from demac_runtime import __version__

from ..flow.pages import seconds_text
from .analysis import GraphReport

_COLOURS = ("#0b5394", "#d95f02", "#1b9e77", "#7570b3", "#e7298a", "#66a61e", "#e6ab02", "#a6761d")
_MOST_ARCS = 1500


def summary(report: GraphReport) -> str:
    lines = [_overview(report), "cluster  instructions  device       feeds          lines"]
    for number, cluster in enumerate(report.clusters):
        feeds, where = ",".join(str(b) for a, b, _ in report.edges if a == number), ", ".join(cluster.lines)
        lines.append(f"{number:>7}  {cluster.nodes:>12,}  {cluster.device:<11}  {feeds:<13}  {where}")
    return "\n".join([*lines, _measures(report), *(f"note: {each}" for each in report.caveats)])


def page(report: GraphReport, title: str) -> str:
    rows = []
    for number, cluster in enumerate(report.clusters):
        cells = (
            f"{cluster.nodes:,}",
            cluster.device,
            ", ".join(f"{name} {seconds_text(time)}" for name, time in cluster.seconds.items()),
            ", ".join(cluster.lines),
            "; ".join(f"{b}: {size:,}" for a, b, size in report.edges if a == number),
        )
        mark = f'<td><span style="color:{_colour(number)}">●</span> {number}</td>'
        rows.append(f"<tr>{mark}{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>")
    arcs = int(np.count_nonzero(report.coarse.flow))
    return Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).substitute(
        title=escape(title),
        version=escape(__version__),
        warnings="".join(f'<p class="warning">{escape(each)}</p>' for each in report.caveats),
        summary=escape(_overview(report)),
        coarse=_coarse(report),
        hidden=f"The heaviest {_MOST_ARCS:,} of {arcs:,} are drawn." * (arcs > _MOST_ARCS),
        rows="\n".join(rows),
        spectrum=_spectrum(report),
        measures=escape(_measures(report)),
    )


def _overview(report: GraphReport) -> str:
    whole = (
        f"a parallelism of {report.parallelism:,.1f}" if report.parallelism else f"{report.grain:,} in a node"
    )
    share = report.cut / max(sum(report.traffic.values()), 1)
    return (
        f"{report.nodes:,} instruction{'s' * (report.nodes > 1)}, with {whole}. "
        f"The partition ({report.partitioner}) cuts {report.cut:,} bytes, {share:.1%} of all."
    )


def _measures(report: GraphReport) -> str:
    spectrum = report.spectrum
    return (
        f"Fractal dimension {abs(spectrum.dimension(0)):.2f} (R² {spectrum.fit:.2f}), and a spectrum "
        f"{spectrum.width:.2f} wide. Communities, by modularity: {report.communities}."
    )


def _colour(cluster: int) -> str:
    return _COLOURS[cluster % len(_COLOURS)]


def _coarse(report: GraphReport) -> str:
    coarse, labels = report.coarse, report.labels
    row = min(44, 700 / len(report.clusters))
    xs = 130 + 950 * (np.cumsum(coarse.sizes) - coarse.sizes / 2) / coarse.sizes.sum()
    ys, parts = 40 + row * labels, []
    heaviest = sorted(np.argwhere(coarse.flow).tolist(), key=lambda pair: -coarse.flow[tuple(pair)])
    for a, b in heaviest[:_MOST_ARCS]:
        bend = min(ys[a], ys[b]) - min((xs[b] - xs[a]) / 2, row)
        shade = 0.05 + 0.45 * (coarse.flow[a, b] / coarse.flow.max()) ** 0.5
        parts.append(
            f'<path d="M{xs[a]:.1f} {ys[a]:.0f}Q{(xs[a] + xs[b]) / 2:.1f} {bend:.0f} '
            f'{xs[b]:.1f} {ys[b]:.0f}" '
            f'fill="none" stroke="{_colour(labels[a])}" opacity="{shade:.2f}"/>'
        )
    for x, y, label, size in zip(xs, ys, labels, coarse.sizes, strict=True):
        parts.append(
            f'<circle cx="{x:.1f}" cy="{y:.0f}" r="3" fill="{_colour(label)}">'
            f"<title>{size:,} instructions</title></circle>"
        )
    for number, cluster in enumerate(report.clusters):
        parts.append(f'<text y="{44 + row * number:.0f}" font-size="12">{number} {cluster.device}</text>')
    box = f"0 0 1100 {30 + row * len(report.clusters):.0f}"
    return f'<svg viewBox="{box}" role="img" aria-label="the coarse graph">{"".join(parts)}</svg>'


def _spectrum(report: GraphReport) -> str:
    from matplotlib.figure import Figure  # only a page pays for it

    spectrum, figure = report.spectrum, Figure((11, 3), layout="constrained")
    curves = (
        ("order q", "mass exponent τ(q)", spectrum.orders, spectrum.exponents),
        ("order q", "generalised dimension D(q)", spectrum.orders, spectrum.dimensions),
        (
            "\N{GREEK SMALL LETTER ALPHA}",
            "f(\N{GREEK SMALL LETTER ALPHA})",
            spectrum.alphas,
            spectrum.heights,
        ),
    )
    for number, (across, up, xs, ys) in enumerate(curves, 1):
        axes: Any = figure.add_subplot(1, len(curves), number, xlabel=across, ylabel=up)
        axes.plot(xs, ys, ".-", color=_COLOURS[0])
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(
        text := io.StringIO(), format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    return text.getvalue()[text.getvalue().index("<svg") :]
