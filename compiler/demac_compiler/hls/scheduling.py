"""Modulo scheduling, with operations chained up to the clock's period and operators shared between cycles."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from .constraints import Constraints, Edge
from .graph import Node
from .kernel import Loop
from .timing import Resource

Moment = tuple[int, float]
"""A cycle, and nanoseconds into it."""

_NEVER_AGAIN = 1 << 30
_SPARE_PASSES = 12
_MOST_ROUNDS = 6
"""A cycle of dependences that has pushed itself in so many passes in a row will not settle."""


@dataclass(frozen=True)
class Schedule:
    """A node takes its operands in the cycle `start`, on the unit or port `binding`, and is `ready` later.

    An iteration begins every `interval` cycles and takes `depth`. `limit` is what keeps the interval above 1:
    ports, or a cycle of dependences.
    """

    loop: Loop | None
    interval: int
    depth: int
    start: dict[Node, int]
    ready: dict[Node, int]
    binding: dict[Node, tuple[Resource, int]]
    limit: Resource | list[Edge] | None = None

    @property
    def needs(self) -> dict[Resource, int]:
        return {
            resource: number + 1 for resource, number in sorted(self.binding.values(), key=lambda b: b[1])
        }


def straight(constraints: Constraints, available: Mapping[Resource, int]) -> Schedule:
    """Code that runs once makes do with what the loops need, or else with one of each."""
    attempt = _Attempt(constraints, _NEVER_AGAIN, {each: available.get(each, 1) for each in constraints.uses})
    schedule = attempt.result()
    return replace(schedule, interval=schedule.depth)


def pipelined(constraints: Constraints) -> Schedule:
    """The shortest interval that is found, with as few operators and ports as it allows."""
    uses = constraints.uses
    crowding = {resource: -(-count // resource.most) for resource, count in uses.items() if resource.most}
    interval = max([1, *crowding.values()])
    limit: Resource | list[Edge] | None = max(crowding, key=crowding.__getitem__) if interval > 1 else None
    if cycle := _Attempt(constraints, interval, {}).cycle:
        low, interval = interval, 2 * interval
        while longer := _Attempt(constraints, interval, {}).cycle:
            low, interval, cycle = interval, 2 * interval, longer
        while interval - low > 1:
            middle = (low + interval) // 2
            longer = _Attempt(constraints, middle, {}).cycle
            low, interval, cycle = (middle, interval, longer) if longer else (low, middle, cycle)
        limit = cycle
    while True:
        fewest = {resource: -(-count // interval) for resource, count in uses.items()}
        more = {resource: min(2 * count, resource.most or 2 * count) for resource, count in fewest.items()}
        for capacity in (fewest, more):
            if not (attempt := _Attempt(constraints, interval, capacity)).cycle:
                return replace(attempt.result(), limit=limit)
        limit, interval = attempt.cycle, interval + 1 + interval // 16


class _Attempt:
    """List-schedules one iteration again and again, each time late enough for the iterations before it.

    If that does not settle, `cycle` has the dependences that keep pushing. A resource without a `capacity`
    is not counted.
    """

    def __init__(self, constraints: Constraints, interval: int, capacity: Mapping[Resource, int]) -> None:
        self._constraints, self._interval, self._capacity = constraints, interval, capacity
        self._floors: dict[Node, tuple[Moment, Edge]] = {}
        self._start: dict[Node, int] = {}
        self._ready: dict[Node, Moment] = {}
        self._causes: dict[Node, Edge] = {}
        self._binding: dict[Node, tuple[Resource, int]] = {}
        self.cycle: list[Edge] = []
        carried = [edge for edges in constraints.edges.values() for edge in edges if edge.distance]
        rounds = 0
        for _ in range(_SPARE_PASSES + min(len({edge.target for edge in carried}), 64)):
            arrivals = self._place_all()
            pushing = [edge for edge in carried if self._moment(edge) > arrivals[edge.target]]
            if not pushing:
                return
            for edge in sorted(pushing, key=self._moment):
                self._floors[edge.target] = self._moment(edge), edge
            path = self._trace(pushing[0])
            rounds = rounds + 1 if path[0].source is path[-1].target else 0
            if rounds == _MOST_ROUNDS:
                break
        self.cycle = path

    def result(self) -> Schedule:
        costs = self._constraints.costs
        ready = {node: cycle for node, (cycle, _) in self._ready.items()}
        ends = (ready[node] + (node.op != "store") for node in costs)
        return Schedule(
            self._constraints.loop, self._interval, max(ends, default=0), self._start, ready, self._binding
        )

    def _moment(self, edge: Edge) -> Moment:
        cycle, late = (
            self._ready[edge.source] if edge.gap is None else (self._start[edge.source] + edge.gap, 0.0)
        )
        return cycle - edge.distance * self._interval, late

    def _place_all(self) -> dict[Node, Moment]:
        constraints, arrivals = self._constraints, {}
        taken = Counter[tuple[Resource, int]]()
        for node in constraints.nodes:
            cost = constraints.costs[node]
            waits = [(self._moment(edge), edge) for edge in constraints.edges[node] if not edge.distance]
            waits += [self._floors[node]] if node in self._floors else []
            cycle, late = 0, 0.0
            if waits:
                (cycle, late), self._causes[node] = max(waits, key=lambda wait: wait[0])
            if late and late + cost.delay > constraints.budget:
                cycle, late = cycle + 1, 0.0
            if cost.resource and cost.resource in self._capacity:
                while taken[cost.resource, cycle % self._interval] == self._capacity[cost.resource]:
                    cycle, late = cycle + 1, 0.0
                self._binding[node] = cost.resource, taken[cost.resource, cycle % self._interval]
                taken[cost.resource, cycle % self._interval] += 1
            self._start[node], arrivals[node] = cycle, (cycle, late)
            ready = (
                (cycle + cost.latency, cost.late) if cost.latency else (cycle, round(late + cost.delay, 3))
            )
            self._ready[node] = ready
        return arrivals

    def _trace(self, edge: Edge) -> list[Edge]:
        """Follows what held each node back, until that leads round."""
        path, seen = [edge], {edge.target: 0}
        while path[-1].source not in seen and path[-1].source in self._causes:
            seen[path[-1].source] = len(path)
            path.append(self._causes[path[-1].source])
        return path[seen.get(path[-1].source, 0) :][::-1]
