"""Which accesses to one memory may touch the same bytes, and how many iterations apart."""

from collections.abc import Callable, Hashable, Sequence
from math import gcd

from .graph import Level, Node
from .induction import Induction, varies_in
from .kernel import Access
from .polynomials import Polynomial

FAR = 256
"""Dependences are followed for so many iterations, and assumed from there on."""


class Dependences:
    """Every answer errs on the side of a dependence. `nest` is the source's loops that one pipeline runs."""

    def __init__(self, induction: Induction) -> None:
        self._induction = induction
        self._within: dict[Hashable, bool] = {}
        self._across: dict[Hashable, int | None] = {}

    def within(self, a: Access, b: Access) -> bool:
        """Whether two accesses may meet in one iteration of the loops that they share."""
        if (key := _likeness(a, b)) not in self._within:
            shared = {None, *set(_path(a)) & set(_path(b))}
            self._within[key] = self._may_meet(a, b, lambda atom: atom.level not in shared)
        return self._within[key]

    def across(self, a: Access, b: Access, nest: Sequence[Level]) -> int | None:
        """The fewest iterations, from 1 up, after which `b` may meet what `a` touched."""
        if (key := (_likeness(a, b), *nest)) not in self._across:
            self._across[key] = self._distance(a, b, nest)
        return self._across[key]

    def _distance(self, a: Access, b: Access, nest: Sequence[Level]) -> int | None:
        def varies(atom: Node) -> bool:
            return varies_in(atom, nest[0])

        if not self._may_meet(a, b, varies):
            return None
        shared = [level for level in nest if level in _path(a) and level in _path(b)]
        strides = self.strides(a, shared)
        counters = {level.counter for level in shared}
        steady = [each.formula.having(counters.__contains__) for each in (a, b)]
        if strides is None or (steady[0] - steady[1]).terms:
            return 1
        low, high = self._gap(a.formula - steady[0], b.formula - steady[1], varies)
        *outer, step = (stride.constant for stride in strides)
        counts = [self._induction.count(level) for level in shared[1:]]
        if step is None or None in outer:
            return 1
        for distance in range(1, FAR):
            moves = {(step * distance, distance)}
            for index in reversed(range(len(outer))):
                if not any(outer[: index + 1]):
                    break
                if (count := counts[index]) is None or varies(self._induction.guards[shared[index + 1]]):
                    return 1
                moves = {
                    (moved + (outer[index] or 0) * laps, laps)
                    for moved, inner in moves
                    for laps in (inner // count, -(-inner // count))
                }
            if any(_overlaps(low + moved, high + moved, a, b) for moved, _ in moves):
                return distance
        return FAR

    def strides(self, access: Access, nest: Sequence[Level]) -> list[Polynomial] | None:
        """What an address gains besides as each outer loop goes on, and last in each iteration."""
        slopes = [access.formula.slope(level.counter) for level in nest]
        if any(varies_in(atom, nest[0]) for slope in slopes for atom in slope.atoms):
            return None
        strides = []
        for slope, inner, level in zip(slopes, slopes[1:], nest[1:], strict=False):
            trips = self._induction.trips.get(level)
            is_even = trips and not any(
                varies_in(a, nest[0]) for a in (*trips.atoms, self._induction.guards[level])
            )
            if inner.terms and not is_even:
                return None
            strides.append(slope - inner * trips if trips else slope)
        return [*strides, slopes[-1]]

    def exact_or_apart(self, a: Access, b: Access, nest: Sequence[Level]) -> bool:
        """Whether two accesses that meet at all are to the very same bytes."""
        if a.length != b.length or a.length == a.alignment == b.alignment:
            return a.length == b.length
        factors = self._factors(a.formula, b.formula, lambda atom: varies_in(atom, nest[0]))
        is_power = a.length & a.length - 1 == 0
        return is_power and gcd((b.formula - a.formula).offset, *(f for _, f in factors)) % a.length == 0

    def _may_meet(self, a: Access, b: Access, differs: Callable[[Node], bool]) -> bool:
        ours, theirs = a.origin, b.origin
        if (
            ours
            and theirs
            and theirs.name in ours.rivals
            and not (differs(ours.value) or differs(theirs.value))
        ):
            return False
        if not _overlaps(*self._gap(a.formula, b.formula, differs), a, b):
            return False
        factors = self._factors(a.formula, b.formula, differs)
        # Only counters are sure not to wrap, and with wrapping only powers of two are left as divisors.
        wraps = any(atom.op != "counter" for term, _ in factors for atom in term)
        step = gcd(*(factor for _, factor in factors), wraps << 32)
        rest = (b.formula - a.formula).offset % step if step else 0
        return not step or rest < a.length or step - rest < b.length

    @staticmethod
    def _factors(
        a: Polynomial, b: Polynomial, differs: Callable[[Node], bool]
    ) -> list[tuple[tuple[Node, ...], int]]:
        own = [each.having(differs) for each in (a, b)]
        return [item for each in (*own, (b - own[1]) - (a - own[0])) for item in each.shape]

    def _gap(self, a: Polynomial, b: Polynomial, differs: Callable[[Node], bool]) -> tuple[int, int]:
        """Bounds on `b - a`, where some atoms may have a value of their own on each side."""
        own = [each.having(differs) for each in (a, b)]
        parts = (own[0] * Polynomial.of(-1), own[1], (b - own[1]) - (a - own[0]))
        lows, highs = zip(*(part.bounds(self._induction.highest) for part in parts), strict=True)
        return sum(lows), sum(highs)


def _likeness(a: Access, b: Access) -> Hashable:
    """All that the answers depend on. Most pairs of an unrolled loop are like others."""
    sides = ((each.formula.shape, each.length, each.level, each.origin) for each in (a, b))
    return (*sides, b.formula.offset - a.formula.offset)


def _path(access: Access) -> list[Level]:
    return access.level.path if access.level else []


def _overlaps(low: int, high: int, a: Access, b: Access) -> bool:
    """Whether `b`, which starts from `low` to `high` bytes after `a`, may meet it. Addresses wrap."""
    return (high + b.length - 1) >> 32 > (low - a.length) >> 32
