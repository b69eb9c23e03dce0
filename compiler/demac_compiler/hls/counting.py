"""Works out how often a kernel's loops run in one call, from its arguments."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod

from .graph import Level, Node, folded, signed
from .induction import Induction
from .polynomials import Polynomial

_SAMPLES = 8
_STRIDES = (1, 3, 5, 7)  # so that the loops of a nest are not all sampled at the same fraction
_MOST_TRIPS = 1 << 31

Counters = Mapping[Level, int]


@dataclass(frozen=True)
class Call:
    """What is known of a typical call: its `words`, by their place among the arguments.

    Where the data decide how often a loop runs, `trips` has that by its line, for each turn of the loop
    around it. Any other such loop runs `unknown` times.
    """

    words: Mapping[int, int] = field(default_factory=dict)
    trips: Mapping[int, float] = field(default_factory=dict)
    unknown: int = 1


class Counts:
    """Without a `call`, only what is static is known. With one, a count is the outer loops' average."""

    def __init__(self, induction: Induction, call: Call | None = None) -> None:
        self._induction, self._call = induction, call
        self._ends = {after: loop for loop in induction.loops.values() for after in loop.results}
        self._values: dict[tuple[Node, tuple[int, ...]], int | None] = {}
        self._averages = self._sample() if call else {}

    def of(self, level: Level) -> int | None:
        return self._averages[level] if self._call else self._induction.count(level)

    def trips(self, levels: tuple[Level, ...]) -> int | None:
        """The iterations of a flattened nest, in which a lap takes one even if its inner loop is empty."""
        counts = [self.of(level) for level in levels]
        return None if None in counts else counts[0] and prod(count or 1 for count in counts)

    def number(self, polynomial: Polynomial) -> int | None:
        """Its value, if that is the same throughout the call."""
        value = self._polynomial(polynomial, {}) if self._call else polynomial.constant
        return value and signed(value, 32)

    def value(self, node: Node) -> int | None:
        return self._value(node, {}) if self._call else node.constant

    def _sample(self) -> dict[Level, int]:
        """Follows a few iterations of each loop inwards. Each stands for its share of them all."""
        turns, entries = defaultdict[Level, float](float), defaultdict[Level, float](float)
        for sample in range(_SAMPLES):
            counters: dict[Level, int] = {}
            weights: dict[Level | None, float] = {None: 1.0}
            for level in self._induction.loops:
                weight = weights[level.parent]
                count = self._count(level, counters) if weight else 0
                average = self._guess(level) if count is None else count
                weights[level] = weight * average
                turns[level] += weight * average
                entries[level] += weight
                place = sample * _STRIDES[(len(level.path) - 1) % len(_STRIDES)] % _SAMPLES
                counters[level] = int((place + 0.5) / _SAMPLES * average)
        return {level: round(turns[level] / (entries[level] or 1)) for level in turns}

    def _guess(self, level: Level) -> float:
        assert self._call
        return self._call.trips.get(level.at.line if level.at else 0, self._call.unknown)

    def _count(self, level: Level, counters: Counters) -> int | None:
        loop = self._induction.loops[level]
        entered = self._value(loop.guard, counters)
        if entered == 0 or (
            entered is None and self._call and level.at and level.at.line in self._call.trips
        ):
            return entered
        test = loop.again.args[0] if loop.again.op == "xor" else loop.again
        if test.op == "eq" and test is not loop.again:
            return self._until_equal(level, test, counters)

        def goes_on(counter: int) -> int | None:
            return self._value(loop.again, {**counters, level: counter})

        low, high = -1, 0
        while going := goes_on(high):
            low, high = high, 2 * high + 1
            if high > _MOST_TRIPS:
                return None
        while going is not None and high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if goes_on(middle) else (low, middle)
        return None if going is None else high + 1

    def _until_equal(self, level: Level, test: Node, counters: Counters) -> int | None:
        sides = [self._value(arg, {**counters, level: counter}) for counter in (0, 1) for arg in test.args]
        if len(known := [side for side in sides if side is not None]) < len(sides):
            return None
        first, second = (signed(known[at + 1] - known[at], test.args[0].width) for at in (0, 2))
        if not first:
            return 1
        step = first - second
        return first // step + 1 if step and first % step == 0 and first // step > 0 else None

    def _polynomial(self, polynomial: Polynomial, counters: Counters) -> int | None:
        total = 0
        for term, factor in polynomial.terms.items():
            values = [self._value(atom, counters) for atom in term]
            if None in values:
                return None
            total += factor * prod(value or 0 for value in values)
        return total % (1 << 32)

    def _value(self, node: Node, counters: Counters) -> int | None:
        path = node.level.path if node.level else []
        key = (node, tuple(counters.get(level, -1) for level in path))
        if key not in self._values:
            self._values[key] = self._pinned(node, counters) if node.pinned else self._pure(node, counters)
        return self._values[key]

    def _pinned(self, node: Node, counters: Counters) -> int | None:
        assert self._call
        if node.op == "argument":
            return self._call.words.get(node.info)
        if node.op == "counter" and node.level:
            return counters.get(node.level)
        if loop := self._ends.get(node):
            count = self._count(loop.levels[0], counters)
            return self._value(loop.results[node], {**counters, loop.levels[0]: count - 1}) if count else None
        formula = self._induction.formula.known.get(node)
        return self._polynomial(formula, counters) if formula and node not in formula.atoms else None

    def _pure(self, node: Node, counters: Counters) -> int | None:
        if node.op == "const":
            return node.constant
        if node.op == "select":
            condition = self._value(node.args[0], counters)
            return None if condition is None else self._value(node.args[2 - condition], counters)
        values = [self._value(arg, counters) for arg in node.args]
        if node.width == 1 and (node.op, True) in (("and", 0 in values), ("or", 1 in values)):
            return int(node.op == "or")
        if None in values:
            return None
        result = folded(node.op, node.width, node.args, [value or 0 for value in values])
        return result and result % (1 << node.width)
