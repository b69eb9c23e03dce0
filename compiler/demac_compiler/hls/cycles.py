"""Estimates a call's cycles. The schedule's are exact, and those spent on memory come from a model.

The model is the simulator's memory at its default latency, with nobody else using it. The call is a run's
entry, so the core that offers it starts with cold caches.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import gcd, prod

from demac_hdl.accelerators.stores import DEPTH
from demac_hdl.layouts import MERGED_BITS
from demac_runtime.fpga.records import LINE_BYTES

from .graph import Level, Node, signed
from .kernel import Access, Kind, Memory, effects
from .linking import Linking
from .planning import Design, Repeat, Step
from .scheduling import Schedule

_CALL, _ARGUMENT = 520, 3
_MISS = 51
_WIDEST_STREAM = 4 * LINE_BYTES
_FILL, _WRITE_BACK = 9, 20  # for each line of a written buffer: writes wait while it comes, and it goes back
_SETS_APART = 4  # a buffer's hash spreads a column over every fourth line, at worst
_BYTES_A_CYCLE, _LINE_REQUEST = 8, 2.5


@dataclass(frozen=True)
class Estimate:
    """A call's cycles: in `total`, those for which memory is busy, and those before the unit starts."""

    total: int
    traffic: int
    overhead: int


def scheduled(design: Design, step: Step) -> int | None:
    """The cycles of one pass through a step, if it never waits and its bounds are static."""
    if step.loop is None:
        assert isinstance(step, Schedule)
        return step.depth
    trips = design.counts.trips(step.loop.levels)
    if isinstance(step, Schedule):
        return trips and (trips - 1) * step.interval + step.depth + (not step.loop.guard.constant)
    inner = [scheduled(design, each) for each in step.steps]
    return None if trips is None or None in inner else 1 + trips * (1 + sum(each or 0 for each in inner))


def of_call(designs: list[Design], linking: Linking, arguments: int) -> Estimate | None:
    """From the invoke to `done`. Stages that run together take as long as the slowest, or as memory does."""
    if any(scheduled(design, step) is None for design in designs for step in design.steps):
        return None
    ends: list[int] = []
    models = [_Model(design, {link.read for link in linking.channels}) for design in designs]
    for rank, model in enumerate(models):
        start = max([0, *(ends[a] for a, b in linking.waits if b == rank)])
        fed = [ends[link.producer] + model.tail for link in linking.channels if link.consumer == rank]
        ends.append(max([start + model.total(), *fed]))
    traffic = _traffic(sum(each.lines_read for each in models), sum(each.words_written for each in models))
    overhead = _CALL + _ARGUMENT * arguments
    return Estimate(overhead + max([*ends, traffic]), traffic, overhead)


def _traffic(lines_read: float, words_written: float) -> int:
    """The cycles of the busier of the network's two directions."""
    requests = _LINE_REQUEST * lines_read + words_written
    return int(max(requests, LINE_BYTES / _BYTES_A_CYCLE * lines_read + words_written / (1 << MERGED_BITS)))


@dataclass(frozen=True)
class _Milestone:
    """By `cycle`, were there no waiting, an access has made one pass through its innermost `levels`."""

    cycle: int
    access: Access
    levels: list[Level]


class _Model:
    """`traffic` is the cycles for which memory is busy, and `tail` those from the last read to the end."""

    def __init__(self, design: Design, channelled: set[Memory]) -> None:
        self._design, counts = design, design.counts
        self._count = lambda level: counts.of(level) or 1
        self._accesses = {
            node: node.info
            for node in effects(design.kernel.body, "load", "store")
            if not node.info.level or all(counts.of(level) for level in node.info.level.path)
        }
        self._spans = {node.info: counts.value(node.args[2]) for node in effects(design.kernel.body, "open")}
        self._buffers = [m for m in design.kernel.memories if m.kind is Kind.BUFFER and m not in channelled]
        self._queued = sum(self._words(node) * self._times(a) for node, a in self._accesses.items())
        self._moved = {memory: self._bytes_moved(memory) for memory in self._buffers}
        written = [memory for memory in self._buffers if memory.written]
        self._flush = _WRITE_BACK * max(
            [0, *(min(self._moved[m], m.size) // LINE_BYTES + 1 for m in written)]
        )
        self.lines_read = sum(self._moved.values()) / LINE_BYTES
        self.words_written = self._queued + sum(self._moved[memory] // 4 for memory in written)
        self.traffic = _traffic(self.lines_read, self.words_written)
        self.tail = _MISS + max((schedule.depth for schedule in design.schedules), default=0)

    def total(self) -> int:
        """The datapath waits as long as its most urgent need is late, and then for its writes."""
        steps = self._design.steps
        late = [
            self._arrival(m.access, m.levels) - m.cycle
            for m in self._milestones(steps, 0)
            if m.access.memory in self._buffers
        ]
        computing = sum(self._cycles(step) for step in steps)
        waiting = max([0, *late]) + sum(self._held_up(memory, computing) for memory in self._buffers)
        return max(computing + waiting + max(self._flush, self._backlog(steps)), self.traffic + _MISS)

    def _held_up(self, memory: Memory, computing: int) -> int:
        """By lines that nothing could fetch ahead, and by those that arrive just as it writes."""
        own = {node: access for node, access in self._accesses.items() if access.memory is memory}
        lines = self._moved[memory] // LINE_BYTES
        if self._moved[memory] > memory.size and any(map(self._jumps, own.values())):
            return _MISS * lines
        if (span := self._spans.get(memory) or 0) > memory.size and (
            leaps := sum(map(self._leaps, own.values()))
        ):
            return int(_MISS * leaps * (1 - memory.size / span))
        writes = sum(self._times(access) for node, access in own.items() if node.op == "store")
        return int(_FILL * lines * min(1, writes / max(1, computing)))

    def _leaps(self, access: Access) -> int:
        """How many times the data send an access somewhere new."""
        by_data = access.formula.having(lambda atom: atom.op != "counter" and atom.level is not None)
        low, high = by_data.bounds(self._design.induction.highest)
        if high - low <= access.memory.size // 2:
            return 0
        paths = (atom.level.path for atom in access.formula.atoms if atom.op != "counter" and atom.level)
        return max((prod(map(self._count, path)) for path in paths), default=0)

    def _slope(self, access: Access, level: Level) -> int | None:
        return self._design.counts.number(access.formula.slope(level.counter))

    def _slopes(self, access: Access, levels: list[Level]) -> list[int]:
        """One that is not a constant is taken to be long."""
        slopes = (self._slope(access, level) for level in levels)
        return [access.memory.size + LINE_BYTES if slope is None else abs(slope) for slope in slopes]

    def _jumps(self, access: Access) -> bool:
        moving = [slope for slope in self._slopes(access, access.level.path if access.level else []) if slope]
        return bool(moving) and moving[-1] > max(LINE_BYTES, self._covered(access))

    def _covered(self, access: Access) -> int:
        """The bytes that it takes in one iteration, with the accesses that follow on from it."""
        others = (each for each in self._accesses.values() if each.memory is access.memory)
        gaps = (((each.formula - access.formula).constant, each.length) for each in others)
        near = {(signed(gap, 32), length) for gap, length in gaps if gap is not None}
        return sum(length for gap, length in near if abs(gap) <= _WIDEST_STREAM)

    def _touched(self, access: Access, levels: list[Level]) -> int:
        """The bytes of the lines that an access touches as some loops run."""
        reach = self._reach(access, levels)
        if not self._jumps(access):
            return reach
        pairs = zip(self._slopes(access, levels), map(self._count, levels), strict=True)
        lines = prod(min(count, -(-slope * count // LINE_BYTES)) or 1 for slope, count in pairs)
        return min(reach, lines * LINE_BYTES)

    def _times(self, access: Access) -> int:
        return prod(map(self._count, access.level.path)) if access.level else 1

    @staticmethod
    def _words(node: Node) -> float:
        """How many words a store to a queue sends, if those that are parts of one come together."""
        if node.op != "store" or node.info.memory.kind is not Kind.QUEUE:
            return 0
        step = node.info.formula.slope(node.info.level.counter).constant if node.info.level else None
        return node.info.length / 4 if step and abs(step) == node.info.length else -(-node.info.length // 4)

    def _cycles(self, step: Step) -> int:
        """A loop that writes more than a word a cycle is held up once its queue is full."""
        trips = self._design.counts.trips(step.loop.levels) or 0 if step.loop else 1
        if isinstance(step, Repeat):
            return 1 + trips * (1 + sum(map(self._cycles, step.steps)))
        return max(scheduled(self._design, step) or 0, int(self._sent(step) * (trips - DEPTH)))

    def _sent(self, step: Schedule) -> float:
        """The words of an average iteration."""
        levels = step.loop.levels if step.loop else ()
        return sum(
            self._words(node)
            / prod(self._count(level) for level in levels if level not in node.info.level.path)
            for node in step.start
            if node.op == "store"
        )

    def _backlog(self, steps: list[Step]) -> int:
        backlog = 0
        for step in steps:
            if isinstance(step, Repeat):
                backlog = self._backlog(step.steps)
            else:
                trips = self._design.counts.trips(step.loop.levels) or 1 if step.loop else 1
                backlog = max(0, backlog + int(self._sent(step) * trips) - self._cycles(step))
        return backlog

    def _milestones(self, steps: list[Step], cycle: int) -> Iterator[_Milestone]:
        for step in steps:
            if isinstance(step, Repeat):
                lap, last = self._cycles(step) // self._count(step.loop.levels[0]), cycle + self._cycles(step)
                for each in self._milestones(step.steps, cycle + 1):
                    yield each
                    if (
                        each.access.level
                        and each.levels == each.access.level.path[len(step.loop.levels[0].path) :]
                    ):
                        yield _Milestone(
                            last - lap + each.cycle - cycle, each.access, [*step.loop.levels, *each.levels]
                        )
            else:
                for node in (node for node in step.start if node in self._accesses):
                    yield from self._passes(step, node.info, cycle + step.start[node])
            cycle += self._cycles(step)

    def _passes(self, step: Schedule, access: Access, cycle: int) -> Iterator[_Milestone]:
        levels = list(step.loop.levels) if step.loop else []
        own = [level for level in levels if access.level and level in access.level.path]
        lap = int(prod(map(self._count, levels[len(own) :])) * max(step.interval, self._sent(step)))
        for first in range(len(own) + 1):
            yield _Milestone(cycle + (prod(map(self._count, own[first:])) - 1) * lap, access, own[first:])

    def _reach(self, access: Access, levels: list[Level]) -> int:
        """The bytes that an access spans as some loops run. One that depends on data may go anywhere."""
        known = self._spans.get(access.memory)
        span = known or access.memory.size
        if any(atom.op != "counter" and atom.level in levels for atom in access.formula.atoms):
            return span
        slopes = ((self._slope(access, level), self._count(level)) for level in levels)
        reach = access.length + sum(
            span if slope is None else abs(slope) * (count - 1) for slope, count in slopes
        )
        return min(reach, known or reach)

    def _bytes_moved(self, memory: Memory) -> int:
        """What does not fit is fetched again in each lap of the loops around."""
        moved = min(self._spans.get(memory) or 0, memory.size)
        for access in (access for access in self._accesses.values() if access.memory is memory):
            path = access.level.path if access.level else []
            own, room = self._touched(access, path), memory.size
            if self._jumps(access):
                room //= gcd(_SETS_APART, max(self._slopes(access, path[-1:])) // LINE_BYTES)
            for depth in range(1, len(path)):
                inner = self._touched(access, path[depth:])
                if inner > room and self._reach(access, path[depth:]) > memory.size:
                    own = max(own, inner * prod(map(self._count, path[:depth])))
            moved = max(moved, own)
        return moved

    def _arrival(self, access: Access, levels: list[Level]) -> int:
        """Buffers fill from their starts, in turns. So one that is read backwards is needed whole at once."""
        path = access.level.path if access.level else []
        if access.memory.fits and path and access.formula.slope(path[0].counter).offset < 0:
            levels = path
        ahead = (a.formula - access.formula for a in self._accesses.values() if a.memory is access.memory)
        needed = self._reach(access, levels) - min([0, *(each.offset for each in ahead)])
        needed = min(needed, access.memory.size) if self._jumps(access) else needed
        return _MISS + sum(min(needed, moved) for moved in self._moved.values()) // _BYTES_A_CYCLE
