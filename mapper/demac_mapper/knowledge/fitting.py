"""Finds how a cost grows with sizes: a constant and up to three terms, by least relative squares.

Every candidate law is fitted at once, and each pays for its parameters, so the simplest that fits wins.
The laws that come close to it are kept too: how far they part at a new size is most of the uncertainty.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

_BEAM = 3
_RIVALS, _RIVAL_MARGIN = 32, 6.0
_PLAIN_SHARE = 0.2
_MOST_OUTLIERS = 8
_OUTLIER_DEVIATIONS = 6.0
_LARGEST_EXPONENT = 256
"""A size beyond this is not tried as an exponent."""


@dataclass(frozen=True)
class Term:
    """A product of `powers` of the sizes, times the logarithm of one, or times e to `rate` times one.

    A `free` term has a shape that was fitted, which is one more parameter.
    """

    powers: tuple[float, ...]
    logarithm: int | None = None
    exponent: int | None = None
    rate: float = 0.0
    free: bool = False

    def at(self, sizes: np.ndarray) -> np.ndarray:
        value = np.prod(sizes ** np.array(self.powers), axis=-1)
        if self.logarithm is not None:
            value = value * np.log2(np.maximum(sizes[..., self.logarithm], 1))
        if self.exponent is not None:
            value = value * np.exp(np.minimum(self.rate * sizes[..., self.exponent], 300))
        return value

    @property
    def oddness(self) -> float:
        """Breaks ties in favour of the laws that programs usually have."""
        fractions = any(power % 1 for power in self.powers)
        degree = 0.0 if self.free else sum(self.powers)
        return 0.1 * degree + 4 * (degree > 3) + degree**2 * (self.logarithm is not None) + 1.5 * fractions

    def text(self, names: Sequence[str]) -> str:
        parts = [n if p == 1 else f"{n}^{p:.3g}" for n, p in zip(names, self.powers, strict=True) if p]
        parts += [] if self.logarithm is None else [f"log2({names[self.logarithm]})"]
        parts += [] if self.exponent is None else [f"{math.exp(self.rate):.4g}^{names[self.exponent]}"]
        return " ".join(parts)


@dataclass(frozen=True, eq=False)
class Law:
    """`deviation` is relative, with `freedom` degrees. `inverse` is that of the normal equations."""

    terms: tuple[Term, ...]
    weights: np.ndarray
    inverse: np.ndarray
    deviation: float
    freedom: int
    score: float

    def at(self, sizes: np.ndarray) -> np.ndarray:
        return np.stack([term.at(sizes) for term in self.terms], axis=-1) @ self.weights

    def doubt(self, sizes: np.ndarray) -> float:
        """The logarithm of the factor that holds about 95% of new measurements, if the law is right."""
        row = np.array([term.at(sizes) for term in self.terms]) / max(float(self.at(sizes)), 1e-300)
        student = 1.96 + 2.4 / self.freedom + 8.3 / self.freedom**3
        return min(student * self.deviation * math.sqrt(1 + max(float(row @ self.inverse @ row), 0)), 10.0)

    def text(self, names: Sequence[str]) -> str:
        pairs = zip(self.weights, self.terms, strict=True)
        return " + ".join(f"{weight:.4g} {term.text(names)}".strip() for weight, term in pairs)


@dataclass(frozen=True)
class Fit:
    """The best law comes first. `outliers` are the places of the measurements that were left out."""

    laws: tuple[Law, ...]
    outliers: tuple[int, ...]

    def at(self, sizes: np.ndarray) -> tuple[float, float, float]:
        """The value, and its low and high bounds."""
        best = self.laws[0]
        with np.errstate(all="ignore"):
            values = [float(law.at(sizes)) for law in self.laws]
            factors = np.exp([law.doubt(sizes) / (1 if law is best else 2) for law in self.laws])
            return values[0], float(min(values / factors)), float(max(factors * values))


def fitted(sizes: np.ndarray, costs: np.ndarray, noise: float, least_outlier: float) -> Fit:
    """`sizes` has a row for each of three or more costs. No law is believed to be better than `noise`.

    An outlier misses the law of the others by more than the factor `least_outlier`.
    """
    with np.errstate(all="ignore"):
        terms = _terms(sizes)
        table = np.stack([term.at(sizes) for term in terms]) / costs
        kept, dropped = list(range(len(costs))), list[int]()
        search = best = _Search(terms, table, noise)
        outliers: tuple[int, ...] = ()
        # Outliers hide one another, so several are taken out before any is judged.
        while len(dropped) < min(_MOST_OUTLIERS, (len(costs) - 1) // 4) and search.deviation > 3 * noise:
            dropped.append(kept.pop(search.suspect))
            search = _Search(terms, table[:, kept], noise)
            law = search.laws()[0]
            miss = np.abs(np.log(law.at(sizes[dropped[-1]]) / costs[dropped[-1]]))
            bound = max(_OUTLIER_DEVIATIONS / 2 * law.doubt(sizes[dropped[-1]]), math.log(least_outlier))
            if miss > bound and search.deviation < best.deviation / 1.5:
                best, outliers = search, tuple(dropped)
        kept = [place for place in range(len(costs)) if place not in outliers]
        sizes, costs = sizes[kept], costs[kept]
        for step in (0.05, 0.005):  # the grid of free shapes is too coarse to extrapolate from
            laws = best.laws()
            chosen = list(dict.fromkeys([terms[0], *(term for law in laws for term in law.terms)]))
            free = [term for term in chosen if term.free][:2]
            if not free:
                break
            chosen += [_stretched(term, 1 + step * n / 5) for term in free for n in range(-10, 11) if n]
            best = _Search(chosen, np.stack([term.at(sizes) for term in chosen]) / costs, noise)
        return Fit(best.laws(), outliers)


def _stretched(term: Term, factor: float) -> Term:
    return replace(term, rate=term.rate * factor, powers=tuple(power * factor for power in term.powers))


def _terms(sizes: np.ndarray) -> list[Term]:
    """The constant comes first."""
    count = sizes.shape[1]
    terms = [Term((0.0,) * count)]
    for degree in range(1, 5):
        for factors in combinations_with_replacement(range(count), degree):
            powers = tuple(float(factors.count(n)) for n in range(count))
            terms.append(Term(powers))
            terms += [Term(powers, logarithm=n) for n in sorted(set(factors)) if degree <= 2]
    for n in range(count):
        alone = np.eye(count)[n]
        terms.append(Term(terms[0].powers, logarithm=n))
        terms += [Term(tuple((alone * power).tolist())) for power in (0.5, 1.5)]
        terms += [Term(tuple((alone * power).tolist()), free=True) for power in np.geomspace(0.3, 6, 40)]
        if sizes[:, n].max() <= _LARGEST_EXPONENT:
            rates = np.geomspace(0.05, 3, 60).tolist()
            terms += [Term(terms[0].powers, exponent=n, rate=rate, free=True) for rate in rates]
            for other in (other for other in range(count) if other != n and count <= 3):
                powers = tuple(np.eye(count)[other].tolist())
                terms += [Term(powers, exponent=n, rate=rate, free=True) for rate in rates]
    return terms


class _Search:
    """Grows the best few laws a term at a time. `table` has each term's values, divided by the costs."""

    def __init__(self, terms: Sequence[Term], table: np.ndarray, noise: float) -> None:
        self._terms, self._noise = terms, noise
        self._scales = np.linalg.norm(table, axis=1)
        self._table = np.nan_to_num(table / self._scales[:, None])
        self._free = np.array([term.free for term in terms])
        self._oddness = np.array([term.oddness for term in terms])
        self._found: list[Law] = []
        self._least_without, self.suspect = math.inf, 0
        usable = np.flatnonzero(np.isfinite(self._scales) & (self._scales > 0)).tolist()
        beam = self._try([(n,) for n in usable]) + self._try([(0, n) for n in usable[1:]])
        for _ in range(2):
            grown = {tuple(sorted({*law, n})) for law in beam for n in usable if n not in law}
            lengths = sorted({len(law) for law in grown})
            beam = [law for size in lengths for law in self._try(sorted(g for g in grown if len(g) == size))]
        self._found.sort(key=lambda law: law.score)
        self.deviation = self._found[0].deviation

    def laws(self) -> tuple[Law, ...]:
        limit = self._found[0].score + _RIVAL_MARGIN
        return tuple(law for law in self._found[:_RIVALS] if law.score <= limit)

    def _try(self, candidates: Sequence[tuple[int, ...]]) -> list[tuple[int, ...]]:
        """Fits laws with the same number of terms, and gives the best few."""
        count = self._table.shape[1]
        if not candidates or (width := len(candidates[0])) >= count or (width > 2 and count < 2 * width):
            return []
        chosen = np.array(candidates)
        columns = self._table[chosen]
        inverse = np.linalg.inv(columns @ columns.transpose(0, 2, 1) + 1e-12 * np.eye(width))
        weights = (inverse @ columns.sum(axis=2)[:, :, None])[:, :, 0]
        residuals = 1 - (weights[:, None, :] @ columns)[:, 0]
        squares = (residuals**2).sum(axis=1)
        free = self._free[chosen].sum(axis=1)
        parameters = width + free
        freedom = count - parameters
        variance = squares / np.maximum(freedom, 1) + self._noise**2
        price = 1.5 + math.log(count)
        scores = (count - 1) * np.log(variance) + price * parameters + self._oddness[chosen].sum(axis=1)
        scores += (
            (chosen > 0).sum(axis=1) * 2 * math.log(len(self._terms[0].powers))
        )  # among more, one fits by luck
        # A fitted shape beside another growing term fits anything, and then foretells nothing.
        is_loose = (free > 0) & ((chosen > 0).sum(axis=1) > 1) & ((freedom < 5) | (variance > 0.02**2))
        is_wrong = (freedom < 1) | (free > 1) | is_loose | ~np.isfinite(scores)
        # So does a term that shows in one measurement only, or barely above the noise.
        shares = weights[:, :, None] * columns
        shown = np.partition(shares, -2, axis=2)[:, :, -2]
        needed = np.where(
            self._free[chosen], _PLAIN_SHARE, np.minimum(_PLAIN_SHARE, 12 * variance**0.5)[:, None]
        )
        is_faint = ((shown < needed) & (chosen > 0)).any(axis=1)
        scores[is_wrong | is_faint | (weights <= 0).any(axis=1)] = np.inf
        if width <= 2:
            leverage = ((inverse @ columns) * columns).sum(axis=1)
            without = squares[:, None] - residuals**2 / np.maximum(1 - leverage, 1e-6)
            without[is_wrong | (weights[:, -1] <= 0)] = np.inf
            if without.min() < self._least_without:
                self._least_without, self.suspect = without.min(), int(without.min(axis=0).argmin())
        best = [n for n in np.argsort(scores)[:_RIVALS] if np.isfinite(scores[n])]
        for n in best:
            scales = self._scales[chosen[n]]
            terms = tuple(self._terms[place] for place in chosen[n])
            unscaled = weights[n] / scales, inverse[n] / np.outer(scales, scales)
            self._found.append(Law(terms, *unscaled, math.sqrt(variance[n]), int(freedom[n]), scores[n]))
        fixed = [n for n in np.argsort(scores) if not free[n] and np.isfinite(scores[n])]
        return [candidates[n] for n in dict.fromkeys([*best[:1], *fixed[:_BEAM]])]
