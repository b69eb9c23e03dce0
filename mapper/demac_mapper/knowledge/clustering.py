"""Estimates for a kernel that has never run, from the known kernels in its cluster."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from .models import Curve, Model
from .points import Point, added
from .records import Estimate, Numbers

_FARTHEST = 2.0
"""Between the logarithms of two kernels' features. Beyond it they have nothing to say of each other."""

_MOST_NEIGHBOURS = 5
_LEAST_DOUBT = 2.0


def clusters(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres, and each row's: k-means, started from rows far apart so that nothing is left to chance."""
    centres = vectors[:1].copy()
    while len(centres) < math.sqrt(len(vectors)):
        gaps = _distances(vectors, centres).min(axis=1)
        if gaps.max() < 1e-6:
            break
        centres = np.vstack([centres, vectors[gaps.argmax()]])
    labels = _distances(vectors, centres).argmin(axis=1)
    for _ in range(20):
        for label in np.unique(labels):
            centres[label] = vectors[labels == label].mean(axis=0)
        before, labels = labels, _distances(vectors, centres).argmin(axis=1)
        if (before == labels).all():
            break
    return centres, labels


def estimate(
    features: Numbers, known: Sequence[Numbers], model_of: Callable[[int], Model | None], sizes: Numbers
) -> Estimate | None:
    """A geometric mean over the nearest members of its cluster, in which the nearer count for more."""
    if not known or not features:
        return None
    names = sorted({name for each in (features, *known) for name in each})
    table = np.log1p(np.abs([[each.get(name, 0.0) for name in names] for each in (features, *known)]))
    own, vectors = table[:1], table[1:]
    _, labels = clusters(vectors)
    gaps = _distances(vectors, own)[:, 0]
    members = [n for n in np.argsort(gaps) if labels[n] == labels[gaps.argmin()] and gaps[n] <= _FARTHEST]
    found: list[tuple[float, Estimate]] = []
    for member in members[: 4 * _MOST_NEIGHBOURS]:
        if len(found) < _MOST_NEIGHBOURS and (model := model_of(int(member))):
            answer = model.estimate(sizes) or _by_magnitude(model.points, sizes)
            found += [(1 / (0.05 + gaps[member]) ** 2, answer)] if answer else []
    if not found:
        return None

    def mean(field: str) -> float | None:
        pairs = [(weight, value) for weight, each in found if (value := getattr(each, field))]
        total = sum(weight for weight, _ in pairs)
        return math.exp(sum(weight * math.log(value) for weight, value in pairs) / total) if pairs else None

    seconds, cycles = mean("seconds") or 0.0, mean("cycles")
    return Estimate(
        seconds,
        None if cycles is None else round(cycles),
        min(seconds / _LEAST_DOUBT, *(each.low for _, each in found)),
        max(seconds * _LEAST_DOUBT, *(each.high for _, each in found)),
        sum(each.samples for _, each in found),
        mean("energy"),
        "similar",
    )


def _by_magnitude(points: Sequence[Point], sizes: Numbers) -> Estimate | None:
    """Two kernels seldom name their sizes alike, so the largest of one's stands for that of the other."""

    def largest(each: Numbers) -> Numbers:
        return {"size": max(map(abs, each.values()))} if each else {}

    return Curve(added((), (Point(largest(p.sizes), p.runs, p.readings) for p in points))).estimate(
        largest(sizes)
    )


def _distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = (rows**2).sum(axis=1)[:, None] - 2 * rows @ others.T + (others**2).sum(axis=1)
    return np.sqrt(np.maximum(squares, 0))
