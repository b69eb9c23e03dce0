"""Power laws between graphs' multifractal measures and their parallelism or communication."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .analysis import GraphReport

MEASURES: dict[str, Callable[[GraphReport], float]] = {
    "D(-10)": lambda report: report.spectrum.dimension(-10),
    "D(10)": lambda report: report.spectrum.dimension(10),
    "width": lambda report: report.spectrum.width,
    "height": lambda report: report.spectrum.height,
    "dominant exponent": lambda report: report.spectrum.dominant,
    "complexity": lambda report: report.spectrum.complexity,
}
METRICS: dict[str, Callable[[GraphReport], float]] = {
    "communities": lambda report: report.communities,
    "communication": lambda report: report.communication,
    "parallelism": lambda report: report.parallelism or 0,
}


@dataclass(frozen=True)
class Law:
    """y = `factor` x^`power`. `fit` is R² in logarithms, over so many `points`."""

    factor: float
    power: float
    fit: float
    points: int


def fitted(xs: Sequence[float], ys: Sequence[float]) -> Law:
    """By least squares, on the points where both are above zero."""
    pairs = np.array([xs, ys], float)
    x, y = np.log(pairs[:, (pairs > 0).all(0)])
    power, offset = np.polyfit(x, y, 1)
    return Law(float(np.exp(offset)), float(power), float(1 - (y - power * x).var() / y.var()), len(x))


def laws(reports: Sequence[GraphReport]) -> dict[tuple[str, str], Law]:
    """By metric and measure."""
    return {
        (metric, measure): fitted([*map(x, reports)], [*map(y, reports)])
        for metric, y in METRICS.items()
        for measure, x in MEASURES.items()
    }
