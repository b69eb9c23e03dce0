"""How good some predictions are, and the splits that they are made on."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from .dataset import Point

FOLDS = 4


class HasFamily(Protocol):
    @property
    def family(self) -> str: ...


def random_split(points: Sequence[Point]) -> np.ndarray:
    """True for a tenth of them."""
    return np.random.default_rng(0).permutation(len(points)) % 10 == 0


def family_folds(points: Sequence[HasFamily]) -> list[np.ndarray]:
    """Each family is held out of exactly one."""
    families = sorted({point.family for point in points})
    random.Random(0).shuffle(families)
    return [np.array([point.family in families[fold::FOLDS] for point in points]) for fold in range(FOLDS)]


def normalised_rmse(
    points: Sequence[Point], predicted: np.ndarray, everything: Sequence[Point], place: str
) -> float:
    """Over the range of that place's times."""
    errors = [
        time - point.time for point, time in zip(points, predicted, strict=True) if point.place == place
    ]
    return float(
        np.sqrt(np.mean(np.square(errors))) / np.ptp([p.time for p in everything if p.place == place])
    )


def median_error(points: Sequence[Point], predicted: np.ndarray, places: Sequence[str]) -> float:
    return float(
        np.median([abs(t / p.time - 1) for p, t in zip(points, predicted, strict=True) if p.place in places])
    )


def mean_regret(
    points: Sequence[Point], predicted: np.ndarray, places: Sequence[str], *, same_threads: bool = False
) -> float:
    """How much longer the predicted best variant takes than the best, for a kernel and its sizes."""
    groups = defaultdict(list)
    for point, time in zip(points, predicted, strict=True):
        if point.place in places:
            groups[point.kernel, point.sizes, point.threads * same_threads].append((time, point.time))
    return float(
        np.mean([min(each)[1] / min(t for _, t in each) - 1 for each in groups.values() if len(each) > 1])
    )
