"""Decides which loops become pipelines, flattened or forwarded as pays, and schedules what is between."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

from . import scheduling
from .addressing import address
from .constraints import Constraints, sources
from .counting import Counts
from .dependence import Dependences
from .flattening import flatten
from .forwarding import forward
from .graph import Level, Node, closure
from .induction import Induction
from .kernel import Body, Kernel, Loop, runs, walk
from .scheduling import Schedule
from .timing import Resource, Timing
from .widening import widen

_ASSUMED_TRIPS = 32
_DEEPEST_FORWARDING = 8


@dataclass(frozen=True)
class Repeat:
    """A loop that holds others, and runs its steps in turn. `slower` is what flattening would give."""

    loop: Loop
    steps: list[Step]
    slower: Schedule | None = None


Step = Schedule | Repeat


@dataclass(frozen=True)
class Design:
    """A kernel's steps, and how many of each operator and port they share.

    An `export` keeps its operand in a register, for the `info` node's users in other steps.
    """

    kernel: Kernel
    steps: list[Step]
    resources: dict[Resource, int]
    induction: Induction
    counts: Counts

    @property
    def schedules(self) -> list[Schedule]:
        return [step for step in every(self.steps) if isinstance(step, Schedule)]


def every(steps: list[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        if isinstance(step, Repeat):
            yield from every(step.steps)


def plan(kernel: Kernel, timing: Timing) -> Design:
    return _Planner(kernel, timing).design


def _needed(loop: Loop, roots: list[Node]) -> list[Node]:
    """The roots, and all that they need in this iteration and in earlier ones."""
    found = closure(roots)
    while more := {loop.carried[node].next for node in found if node in loop.carried}.difference(found):
        found = closure([*found, *more])
    return found


class _Planner:
    def __init__(self, kernel: Kernel, timing: Timing) -> None:
        self._graph, self._timing = kernel.graph, timing
        body = widen(kernel)
        self._induction = Induction(body)
        self._dependences = Dependences(self._induction)
        self._pipelines: dict[Loop, Schedule] = {}
        self._rejected: dict[Level, Schedule] = {}
        body = self._improve(address(kernel, body, self._induction))

        self._resources: dict[Resource, int] = {}
        for loop in (item for item in walk(body) if isinstance(item, Loop) and not item.inner):
            self._provide(self._pipelines[loop])
        self._runs = iter(self._straight_runs(body))
        steps = self._steps(body)
        counts = Counts(self._induction)
        self.design = Design(replace(kernel, body=body), steps, self._resources, self._induction, counts)

    def _provide(self, schedule: Schedule) -> None:
        for resource, count in schedule.needs.items():
            self._resources[resource] = max(count, self._resources.get(resource, 0))

    def _improve(self, body: Body) -> Body:
        """A nest's loops are still the plain ones in `_pipelines`, so that they can be flattened further."""
        return [item if isinstance(item, Node) else self._improve_loop(item) for item in body]

    def _improve_loop(self, loop: Loop) -> Loop:
        if not loop.inner:
            self._pipelines[loop] = self._best(loop)
            return loop
        loop = replace(loop, body=self._improve(loop.body))
        inner, *others = loop.inner
        if others or inner.inner:
            return loop
        flat = flatten(self._graph, loop)
        apart, together = self._pipelines[inner], self._best(flat)
        laps, trips = self._likely_trips(loop), self._likely_trips(inner)
        between = max(2, together.depth - apart.depth)
        lap = (trips - 1) * apart.interval + apart.depth + between
        if laps * trips * together.interval + together.depth >= laps * lap:
            self._rejected[loop.levels[0]] = together
            return loop
        self._pipelines[flat] = together
        return flat

    def _likely_trips(self, loop: Loop) -> int:
        return prod(self._induction.count(level) or _ASSUMED_TRIPS for level in loop.levels)

    def _best(self, loop: Loop) -> Schedule:
        """Forwards from as few iterations as gives all the gain."""
        plain = self._pipeline(loop)
        if not isinstance(plain.limit, list) or all(edge.source.op != "store" for edge in plain.limit):
            return plain
        depths = range(1, _DEEPEST_FORWARDING + 1)
        loops = [each for depth in depths if (each := forward(self._graph, loop, self._dependences, depth))]
        deepest = self._pipeline(loops.pop()) if loops else plain
        if deepest.interval >= plain.interval:
            return plain
        return next((s for s in map(self._pipeline, loops) if s.interval <= deepest.interval), deepest)

    def _pipeline(self, loop: Loop) -> Schedule:
        g = self._graph
        g.at = loop.levels[-1].at
        added = [g.pin("decide", 1, None, loop.again)]
        added += [
            g.pin("export", value.width, None, value, info=after) for after, value in loop.results.items()
        ]
        own = {*loop.carried, *added, *(item for item in loop.body if isinstance(item, Node))}
        nodes = _needed(loop, [*added, *(n for n in loop.body if isinstance(n, Node) and n.op != "load")])
        for node in nodes:
            if not own.isdisjoint(node.args):
                own.add(node)
        inside = [node for node in nodes if node in own and not node.is_wiring]
        return scheduling.pipelined(Constraints(inside, loop, self._timing, self._dependences))

    def _straight_runs(self, body: Body) -> list[list[Node]]:
        """Each straight run's nodes. A pure one goes to the first run that has its operands."""
        homes: dict[Node, int] = {}
        found: list[list[Node]] = []
        wanted: list[Node] = []  # by loops and by the control, from registers

        def visit(inside: Body) -> None:
            for part in runs(inside):
                if isinstance(part, list):
                    homes.update(dict.fromkeys(part, len(found)))
                    found.append([node for node in part if node.op != "load"])
                    continue
                if part.inner:
                    homes.update(dict.fromkeys(part.carried, len(found)))
                    visit(part.body)
                    wanted.extend(
                        [part.again, *part.results.values(), *(c.next for c in part.carried.values())]
                    )
                else:
                    schedule = self._pipelines[part]
                    assert schedule.loop
                    nexts = [schedule.loop.carried[node].next for node in schedule.start if node.op == "phi"]
                    operands = sources([*nexts, *(arg for node in schedule.start for arg in node.args)])
                    wanted.extend(node for node in operands if node not in schedule.start)
                wanted.extend([part.guard, *(each.first for each in part.carried.values() if each.first)])
                homes.update(dict.fromkeys(part.results, len(found)))

        visit(body)
        nodes = closure([*wanted, *(node for run in found for node in run)])
        members: list[list[Node]] = [[] for _ in found]
        for node in nodes:
            homes.setdefault(node, max((homes[arg] for arg in node.args), default=0))
            if node.args and not node.is_wiring:
                members[homes[node]].append(node)
        exported = sources(wanted)
        for home, run in enumerate(members):
            exported += [s for node in run for s in sources(node.args) if homes[s] != home]
        for node in (node for node in dict.fromkeys(exported) if node.args):
            members[homes[node]].append(self._graph.pin("export", node.width, None, node, info=node))
        return members

    def _steps(self, body: Body) -> list[Step]:
        steps: list[Step] = []
        for part in runs(body):
            if isinstance(part, Loop):
                slower = self._rejected.get(part.levels[0])
                steps.append(
                    Repeat(part, self._steps(part.body), slower) if part.inner else self._pipelines[part]
                )
            elif nodes := next(self._runs):
                constraints = Constraints(nodes, None, self._timing, self._dependences)
                steps.append(schedule := scheduling.straight(constraints, self._resources))
                self._provide(schedule)
        return steps
