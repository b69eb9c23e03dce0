"""The measurements that one edge keeps: a bounded number of sizes, and the latest few runs at each."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median, median_low

from demac_runtime.errors import RequestError

from .records import MOST_RUNS, Numbers, Sample, checked_number, checked_numbers

MOST_POINTS = 48
MOST_READINGS = 7
SHORTEST = 1e-9

Reading = tuple[float, int | None, float | None]
"""Seconds, cycles and joules."""


@dataclass(frozen=True)
class Point:
    """`runs` counts those whose readings have gone, too."""

    sizes: Numbers
    runs: int
    readings: tuple[Reading, ...]

    @property
    def seconds(self) -> float:
        """Disturbances only ever add time, so of two middle readings the lower counts."""
        return max(median_low(reading[0] for reading in self.readings), SHORTEST)

    @property
    def cycles(self) -> int | None:
        counts = [cycles for _, cycles, _ in self.readings if cycles is not None]
        return median_low(counts) if counts else None

    @property
    def energy(self) -> float | None:
        joules = [energy for _, _, energy in self.readings if energy is not None]
        return median(joules) if joules else None


def point_of(sample: Sample) -> Point:
    return _checked(sample.sizes, sample.runs, [(sample.seconds, sample.cycles, sample.energy)])


def added(old: Sequence[Point], new: Iterable[Point]) -> list[Point]:
    """The most lately measured comes last."""
    points = {_place(point): point for point in old}
    for point in new:
        if before := points.pop(place := _place(point), None):
            readings = (before.readings + point.readings)[-MOST_READINGS:]
            point = Point(point.sizes, min(before.runs + point.runs, MOST_RUNS), readings)
        points[place] = point
    return _thinned(list(points.values()))


def united(ours: Sequence[Point], theirs: Sequence[Point]) -> list[Point]:
    """Of two points at the same sizes the one with more runs stays, so uniting twice changes nothing."""
    points = {_place(point): point for point in ours}
    for point in theirs:
        if (place := _place(point)) not in points or points[place].runs < point.runs:
            points[place] = point
    return _thinned(list(points.values()))


def to_text(points: Iterable[Point]) -> str:
    return json.dumps([[p.sizes, p.runs, p.readings] for p in points], separators=(",", ":"))


def from_text(text: str) -> tuple[Point, ...]:
    """Raises `RequestError`."""
    try:
        points = tuple(_checked(*fields) for fields in json.loads(text))
    except (ValueError, TypeError, RecursionError):
        raise RequestError("measurements must be a JSON list of [sizes, runs, readings]") from None
    if not points:
        raise RequestError("a model needs at least one measurement")
    return points


def _checked(sizes: object, runs: object, readings: Sequence[Sequence[object]]) -> Point:
    if type(runs) is not int or not 1 <= runs <= MOST_RUNS or not readings:
        raise RequestError("a measurement needs a whole number of runs above zero, and a reading")
    return Point(
        checked_numbers(sizes, "the sizes"),
        runs,
        tuple(
            (
                checked_number(seconds, "seconds"),
                None if cycles is None else round(checked_number(cycles, "cycles")),
                None if energy is None else checked_number(energy, "energy"),
            )
            for seconds, cycles, energy in readings[-MOST_READINGS:]
        ),
    )


def _place(point: Point) -> frozenset[tuple[str, float]]:
    return frozenset(point.sizes.items())


def _thinned(points: list[Point]) -> list[Point]:
    """The newest stay, and a third of the room goes to older ones across the whole range of times."""
    if len(points) <= MOST_POINTS:
        return points
    spread = MOST_POINTS // 3
    first_new = len(points) - (MOST_POINTS - spread)
    times = [point.seconds for point in points[:first_new]]
    older = sorted(range(first_new), key=times.__getitem__)
    if len(older) > 4 * spread:
        older = [older[n * (len(older) - 1) // (4 * spread - 1)] for n in range(4 * spread)]
    while len(older) > spread:
        del older[min(range(1, len(older) - 1), key=lambda n: times[older[n + 1]] / times[older[n - 1]])]
    return [points[n] for n in sorted(older)] + points[first_new:]
