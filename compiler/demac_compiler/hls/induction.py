"""Finds the variables that step evenly through loops, and how many times the loops run."""

from .graph import Level, Node, signed
from .kernel import Body, Loop, walk
from .polynomials import Expansion, Polynomial


def varies_in(node: Node, level: Level) -> bool:
    return node.level is not None and level in node.level.path


class Induction:
    """`formula` gives a node over the loops' counters. `trips` has the loops whose counts have a formula."""

    def __init__(self, body: Body) -> None:
        self.trips: dict[Level, Polynomial] = {}
        self.guards: dict[Level, Node] = {}
        stepping: dict[Node, Polynomial] = {}
        loops = [item for item in walk(body) if isinstance(item, Loop)]
        self.loops = {loop.levels[0]: loop for loop in loops}
        for loop in loops:
            level, outside = loop.levels[0], Expansion(stepping)
            for phi, carried in loop.carried.items():
                step = outside(carried.next) - Polynomial.of(phi)
                if phi.width >= 32 and carried.first and not any(varies_in(a, level) for a in step.atoms):
                    stepping[phi] = outside(carried.first) + step * Polynomial.of(level.counter)
        self.formula = Expansion(stepping)
        for loop in loops:
            self.guards[loop.levels[0]] = loop.guard
            if trips := self._count(loop.levels[0], loop.again):
                self.trips[loop.levels[0]] = trips

    def count(self, level: Level) -> int | None:
        """How many times a loop runs once it has been entered, if that is a constant."""
        number = self.trips[level].constant if level in self.trips else None
        return number if number is not None and number > 0 else None

    def highest(self, atom: Node) -> int:
        count = self.count(atom.level) if atom.op == "counter" and atom.level else None
        return atom.highest if count is None else count - 1

    def _count(self, level: Level, again: Node) -> Polynomial | None:
        holds = not (again.op == "xor" and again.args[1].constant == 1)
        test = again if holds else again.args[0]
        if test.op not in ("eq", "ult", "slt") or test.args[0].width != 32:
            return None
        sides, counter = [self.formula(arg) for arg in test.args], level.counter
        gap = sides[1] - sides[0]
        step = gap.slope(counter).constant
        if not step:
            return None
        start = gap - Polynomial.of(counter) * Polynomial.of(step)
        if any(varies_in(atom, level) for atom in start.atoms):
            return None
        if test.op == "eq":
            if holds or any(factor % step for factor in start.terms.values()):
                return None
            if start.constant is None and abs(step) != 1:
                return None  # the formula's high bits are lost
            return Polynomial(
                (term, -factor // step) for term, factor in start.terms.items()
            ) + Polynomial.of(1)

        if any(side.atoms - {counter} for side in sides):
            return None
        lowest = -(1 << 31) if test.op == "slt" else 0
        firsts = [signed(side.offset, 32) if lowest else side.offset % (1 << 32) for side in sides]
        distance = firsts[1] - firsts[0]
        if (distance > 0) != holds:
            return Polynomial.of(1)
        if (step < 0) != holds:
            return None
        last = -(distance // step) if holds else -distance // step + 1
        ends = (first + last * side.slope(counter).offset for first, side in zip(firsts, sides, strict=True))
        return Polynomial.of(last + 1) if all(0 <= end - lowest < 1 << 32 for end in ends) else None
