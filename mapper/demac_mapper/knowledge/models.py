"""`Model`: the edge from a kernel to a configuration, which turns its measurements into estimates."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from demac_runtime.errors import RequestError

from . import points as stored
from .points import Point
from .records import LARGEST, Estimate, Numbers
from .store import Unusable

if TYPE_CHECKING:
    from .fitting import Fit

MOST_VARIABLES = 6

_CYCLE_NOISE, _TIME_NOISE = 0.001, 0.005
_ONE_READING = 1.5
"""The factor by which a time may be off, when there are too few to tell."""

_DRIFT = 1.12
"""More doubt for each doubling past what was measured, where a cache may overflow and the law change."""

_MOST_ASIDE = 0.1
"""How far, in logarithms, sizes may lie from the combinations in which they have been seen to vary."""


class Model(NamedTuple):
    """It is as cheap to make as a row. Its law is fitted at the first estimate after a new measurement."""

    kernel: str
    configuration: str
    text: str

    @property
    def points(self) -> tuple[Point, ...]:
        return _curve(self.text).points

    @property
    def runs(self) -> int:
        return sum(point.runs for point in self.points)

    @property
    def law(self) -> str | None:
        """Such as `cycles = 310 + 12.9 1.618^n`."""
        return _curve(self.text).law()

    def estimate(self, sizes: Numbers) -> Estimate | None:
        return _curve(self.text).estimate(sizes)

    def nearest(self, sizes: Numbers) -> Point:
        """The latest of those whose sizes differ by the least factor."""

        def distance(point: Point) -> tuple[int, float]:
            shared = sizes.keys() & point.sizes.keys()
            gaps = (math.log1p(abs(sizes[n])) - math.log1p(abs(point.sizes[n])) for n in shared)
            return len(sizes.keys() ^ point.sizes.keys()), sum(gap * gap for gap in gaps)

        return min(reversed(self.points), key=distance)


@lru_cache(maxsize=512)
def _curve(text: str) -> Curve:
    try:
        return Curve(stored.from_text(text))
    except RequestError as error:
        raise Unusable(f"it is damaged ({error})") from None


class Curve:
    """Measurements at several sizes."""

    def __init__(self, points: Sequence[Point]) -> None:
        self.points = tuple(points)
        self._growths: dict[frozenset[str], _Growth | None] = {}

    def estimate(self, sizes: Numbers) -> Estimate | None:
        growth = self._growth(frozenset(sizes))
        point = next((point for point in self.points if point.sizes == sizes), None)
        if point is None:
            return growth.estimate(sizes) if growth else None
        if len(point.readings) < 3 and growth and growth.is_outlier(point):
            return growth.estimate(sizes) or _measured(point)
        return _measured(point)

    def law(self) -> str | None:
        growth = self._growth(frozenset(self.points[-1].sizes))
        return growth.text() if growth else None

    def _growth(self, names: frozenset[str]) -> _Growth | None:
        if names not in self._growths:
            alike = [point for point in self.points if point.sizes.keys() == names]
            self._growths[names] = _Growth(alike) if len(alike) >= 3 else None
        return self._growths[names]


def _measured(point: Point) -> Estimate:
    seconds, times = point.seconds, [max(reading[0], stored.SHORTEST) for reading in point.readings]
    factor = _ONE_READING
    if len(times) >= 3:
        factor = math.exp(3 * median(abs(math.log(time / seconds)) for time in times) + _TIME_NOISE)
    return Estimate(
        seconds, point.cycles, seconds / factor, seconds * factor, point.runs, point.energy, "measured"
    )


class _Growth:
    """The law of points that have the same names of sizes. Where there are cycles, it is theirs."""

    def __init__(self, points: Sequence[Point]) -> None:
        self._points = points
        names = sorted(points[0].sizes, key=lambda name: (name.startswith("len("), name))
        self._fixed = {n: points[0].sizes[n] for n in names if len({p.sizes[n] for p in points}) == 1}
        self._varying = [name for name in names if name not in self._fixed]
        self._counts_cycles = all(point.cycles for point in points)
        self._costs = np.array([p.cycles if self._counts_cycles else p.seconds for p in points], float)
        self._table = np.abs([[point.sizes[name] for name in self._varying] for point in points])
        logarithms = _logarithms(self._table)
        self._centre = logarithms.mean(axis=0)
        logarithms -= self._centre
        _, strengths, directions = np.linalg.svd(logarithms, full_matrices=False)
        self._directions = directions[strengths > 1e-9]
        # A size that follows from those before it, as an array's length often does, adds nothing.
        self._used: list[int] = []
        for place in range(len(self._varying)):
            rank = np.linalg.matrix_rank(logarithms[:, [*self._used, place]], 1e-9)
            if len(self._used) < min(rank, MOST_VARIABLES):
                self._used.append(place)

    @cached_property
    def _fit(self) -> Fit:
        from .fitting import fitted  # a run that only records does not pay for it

        # Cycles are exact, so one that is a little off the law is telling of the law.
        noise, least_outlier = (_CYCLE_NOISE, 2.0) if self._counts_cycles else (_TIME_NOISE, 1.2)
        return fitted(self._table[:, self._used], self._costs, noise, least_outlier)

    @cached_property
    def _pace(self) -> tuple[float, float, float]:
        """Seconds as an overhead and a time per cycle, by medians, and the factor by which that misses."""
        cycles, seconds = self._costs, np.array([point.seconds for point in self._points])
        apart = cycles[:, None] > 1.5 * cycles
        slopes = (seconds[:, None] - seconds)[apart] / (cycles[:, None] - cycles)[apart]
        slope = float(np.median(slopes)) if slopes.size else 0.0
        overhead = float(np.median(seconds - slope * cycles))
        if slope <= 0 or overhead < 0:
            overhead, slope = 0.0, float(np.median(seconds / cycles))
        misses = np.abs(np.log(seconds / (overhead + slope * cycles)))
        return overhead, slope, math.exp(3 * float(np.median(misses)))

    def is_outlier(self, point: Point) -> bool:
        """A count of cycles is exact, however far it is from any law."""
        return not self._counts_cycles and any(self._points[n] is point for n in self._fit.outliers)

    def text(self) -> str:
        law = self._fit.laws[0].text([self._varying[place] for place in self._used])
        return f"{'cycles' if self._counts_cycles else 'seconds'} = {law}"

    def estimate(self, sizes: Numbers) -> Estimate | None:
        row = np.abs([float(sizes[name]) for name in self._varying])
        offset = _logarithms(row) - self._centre
        aside = np.linalg.norm(offset - self._directions.T @ (self._directions @ offset))
        if not aside <= _MOST_ASIDE or any(sizes[name] != value for name, value in self._fixed.items()):
            return None
        cost, low, high = self._fit.at(row[self._used])
        if not 0 < cost < LARGEST:
            return None
        beyond = _DRIFT ** math.log2(max(cost / self._costs.max(), self._costs.min() / cost, 1))
        low, high = low / beyond, high * beyond
        rates = [p.energy / c for p, c in zip(self._points, self._costs, strict=True) if p.energy is not None]
        energy = float(median(rates) * cost) if rates else None
        runs, high = sum(point.runs for point in self._points), min(high, LARGEST)
        if not self._counts_cycles:
            return Estimate(cost, None, low, high, runs, energy, "fitted")
        overhead, slope, factor = self._pace
        seconds, low, high = (overhead + slope * cycles for cycles in (cost, low, high))
        return Estimate(seconds, round(cost), low / factor, high * factor, runs, energy, "fitted")


def _logarithms(sizes: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(sizes, 0.5))
