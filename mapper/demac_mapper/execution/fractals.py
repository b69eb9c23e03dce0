"""Multifractal analysis by box covering: mass exponents, generalised dimensions and the spectrum."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from . import passes
from .graph import ExecutionGraph

ORDERS = tuple(range(-10, 11))
SIZES = (1, 2, 3, 4, 6, 8, 12, 16)
_SHORTFALL = 0.25
_COVERINGS, _WINDOWS, _WINDOW = 6, 4, 1 << 14


@dataclass(frozen=True)
class Spectrum:
    """A value for each of the `orders` q: the mass exponent τ, the dimension D, and the spectrum's α and f.

    `fit` is R² for the number of boxes against their size. Where it is low, the graph is no fractal.
    """  # noqa: RUF002

    orders: tuple[float, ...]
    exponents: tuple[float, ...]
    dimensions: tuple[float, ...]
    alphas: tuple[float, ...]
    heights: tuple[float, ...]
    fit: float

    def dimension(self, order: float) -> float:
        return self.dimensions[self.orders.index(order)]

    @property
    def width(self) -> float:
        return max(self.alphas) - min(self.alphas)

    @property
    def height(self) -> float:
        return max(self.heights) - min(self.heights)

    @property
    def dominant(self) -> float:
        """The Lipschitz-Hölder exponent at q = 0."""
        return self.alphas[self.orders.index(0)]

    @property
    def complexity(self) -> float:
        return self.dominant * self.width


def spectrum(
    nodes: int,
    sources: np.ndarray,
    targets: np.ndarray,
    sizes: Sequence[int] = SIZES,
    masses: np.ndarray | None = None,
) -> Spectrum:
    """Edges count in both directions. At the size l, the boxes' centres are at least l hops apart."""
    ends, others = np.concatenate([sources, targets]), np.concatenate([targets, sources])
    starts = np.concatenate([[0], np.cumsum(np.bincount(ends, minlength=nodes))])
    neighbours, rng = others[np.argsort(ends, kind="stable")], np.random.default_rng(0)
    orders = np.array(ORDERS, float)
    turns = [rng.permutation(nodes) for _ in range(_COVERINGS)]
    rows = []
    for size in sizes:
        boxes = (np.bincount(passes.covering(starts, neighbours, turn, size - 1), masses) for turn in turns)
        rows.append(np.mean([_moments(each / each.sum(), orders) for each in boxes], axis=0))
    # On a path, centres that are placed at random end up 4/3 of (l - 1/4) apart, on average.
    scale, moments = np.log(np.array(sizes) - _SHORTFALL), np.array(rows)
    scale -= scale.mean()
    exponents, alphas = np.tensordot(scale, moments, 1) / (scale @ scale)
    counts = moments[:, 0, ORDERS.index(0)] - moments[:, 0, ORDERS.index(0)].mean()
    fit = (scale @ counts) ** 2 / (scale @ scale) / (counts @ counts) if counts.any() else 0
    dimensions = np.divide(exponents, orders - 1, out=alphas.copy(), where=orders != 1)
    found = (tuple(each.tolist()) for each in (exponents, dimensions, alphas, orders * alphas - exponents))
    return Spectrum(ORDERS, next(found), next(found), next(found), next(found), float(fit))


def _moments(shares: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """log Σ p^q and its derivative in q, whose slopes are τ and the Hölder exponent (Chhabra and Jensen)."""
    logs, repeats = np.unique(np.log(shares), return_counts=True)
    powers = np.outer(orders, logs)
    peak = powers.max(1)
    weights = repeats * np.exp(powers - peak[:, None])
    return np.array([peak + np.log(weights.sum(1)), weights @ logs / weights.sum(1)])


def spectrum_of(graph: ExecutionGraph) -> Spectrum:
    """A long run is judged by a few windows, evenly spaced."""
    firsts = np.linspace(0, len(graph) - _WINDOW, _WINDOWS).astype(int).tolist()
    is_long = len(graph) > _WINDOWS * _WINDOW
    windows = [graph.window(first, first + _WINDOW) for first in firsts] if is_long else [graph]
    sources, targets = (
        np.concatenate([getattr(each.edges, end) + n * _WINDOW for n, each in enumerate(windows)])
        for end in ("sources", "targets")
    )
    return spectrum(sum(map(len, windows)), sources, targets)
