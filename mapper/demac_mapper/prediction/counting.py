"""ParaGraph's weights: how often each node runs, worked out from a call's numbers without running it.

Conditions that those numbers decide are followed, and any other goes each way half of the time. A loop is
judged by a few of its iterations, and a function once for each set of arguments.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from ..meta.nodes import Node
from . import scheduling, values
from .evaluation import DEEPEST, Evaluator
from .graphs import ParaGraph
from .operations import assigned
from .values import Value

GUESSED_TRIPS, _MOST_TURNS = 8, 2000
_SAMPLES = (8, 4, 3, 2, 1)
_PARALLEL = re.compile(r"#\s*pragma\s+omp\b.*\b(for|taskloop|distribute)\b")
_ENDINGS = ("exit", "abort", "__assert_fail", "_exit")


@dataclass(frozen=True)
class Counts:
    """`runs` goes by the graph's nodes. `span` is the share of them on the longest path, if threads abound.

    For a root that is a loop, `trips` and `costs` are as `scheduling.share` takes them. `calls` has how often
    each accelerator is invoked with each set of arguments. `guesses` are what only the data can tell.
    """

    runs: np.ndarray
    span: float
    trips: int = 1
    costs: tuple[float, ...] = (1.0,)
    calls: Mapping[tuple[Node, tuple[Value, ...]], float] = field(default_factory=dict)
    guesses: tuple[Node, ...] = ()


@dataclass
class _Exits:
    broken: float = 0
    continued: float = 0


def count(
    graph: ParaGraph,
    known: Mapping[Node, Value],
    threads: int = 1,
    trips: Callable[[Node], float | None] = lambda loop: None,
) -> Counts:
    """`known` has the values of variables. `trips` may know a loop's mean, say from a profile."""
    root, counter = graph.nodes[0], _Counter(dict(known), threads, trips)
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, 40 * DEEPEST))
    try:
        counter.statement(root.body if root.kind == "Function" else root, 1.0)
    finally:
        sys.setrecursionlimit(before)
    tally = counter.tally
    runs = np.array([tally.runs.get(node, 0) for node in graph.nodes], np.float64)
    calls = {key: times for key, times in tally.runs.items() if isinstance(key, tuple)}
    span = min((tally.path + tally.forked) / tally.work, 1) if tally.work else 1
    return Counts(runs, span, *counter.loops.get(root, (1, (1.0,))), calls, tuple(counter.guesses))


class _Counter(Evaluator):
    def __init__(self, known: dict[Node, Value], threads: int, trips: Callable[[Node], float | None]) -> None:
        super().__init__(known, threads)
        self.loops: dict[Node, tuple[int, tuple[float, ...]]] = {}
        self._hint, self._exits, self._assigned = trips, _Exits(), cache(assigned)

    def statement(self, node: Node | None, weight: float) -> float:
        if node is None:
            return 1
        if node.is_a("Expression"):
            self._value(node, weight)
            return 1
        self._visit(node, weight)
        if node.is_a("Loop"):
            return self._loop(node, weight)
        if node.kind == "If":
            return self._if(node, weight)
        if node.kind == "Variable":
            self._known[node] = values.converted(self._value(node.initialiser, weight), node.type)
        elif node.kind == "Return":
            self.tally.results.add(self._value(node.expression, weight))
            return 0
        elif node.is_a("Break", "Continue"):
            self._exits.broken += weight * (node.kind == "Break")
            self._exits.continued += weight * (node.kind == "Continue")
            return 0
        elif node.kind == "Switch":
            self._switch(node, weight)
        elif (
            node.kind == "Evaluate"
            and node.expression.kind == "Call"
            and node.expression.name in (*_ENDINGS, "codir_return")
        ):
            self._value(node.expression, weight)
            return 0
        else:
            alive = 1.0
            for child in node.children:
                alive *= self.statement(child, weight * alive) if alive else 0
            return alive
        return 1

    def _if(self, node: Node, weight: float) -> float:
        condition = self._value(node.condition, weight)
        if condition is None and any(call.name in _ENDINGS for call in node.body.walk("Call")):
            condition = 0
        if condition is not None:
            return self.statement(node.body if condition else node.otherwise, weight)
        before, ends = self._known, []
        self._doubts += 1
        for branch in (node.body, node.otherwise):
            self._known = dict(before)
            ends.append((self.statement(branch, weight / 2), self._known))
        self._doubts -= 1
        (a, first), (b, second) = ends
        self._known = (
            {k: v if second.get(k) == v else None for k, v in first.items()}
            if a and b
            else first
            if a
            else second
        )
        return (a + b) / 2

    def _switch(self, node: Node, weight: float) -> None:
        self._value(node.condition, weight)
        broken, cases = self._exits.broken, sum(1 for _ in node.walk("Case")) or 1
        for child in node.body.children:
            self.statement(child, weight / cases)
        self._exits.broken = broken
        self._forget(node)

    def _forget(self, scope: Node) -> None:
        self._known.update(dict.fromkeys(self._assigned(scope)))

    def _loop(self, loop: Node, weight: float) -> float:
        self.statement(loop.parts.get("init"), weight)
        outer, self._exits, alive = self._exits, _Exits(), 1.0
        if not weight:
            self._forget(loop)
        elif (progress := self._progress(loop)) is not None:
            self._sample(loop, weight, *progress)
        elif (followed := self._follow(loop, weight)) is not None:
            alive = followed
        else:
            hint = self._hint(loop)
            self.guesses.update({} if hint is not None else {loop: None})
            self._doubts += 1
            self._sample(loop, weight, GUESSED_TRIPS if hint is None else hint, {})
            self._doubts -= 1
        self._exits = outer
        return alive

    def _turn(self, loop: Node, weight: float) -> float:
        self._exits.continued = 0
        alive = self.statement(loop.body, weight) + (self._exits.continued / weight if weight else 0)
        self._value(loop.parts.get("step"), weight * alive)
        return alive

    def _progress(self, loop: Node) -> tuple[float, dict[Node, tuple[int, int]]] | None:
        """Its trips, and the start and step of each variable that moves steadily, if the test's sides do."""
        test, before, states, gaps = loop.parts.get("condition"), self._known, [], []
        if loop.kind == "RangeFor" or test is None or test.kind != "Binary" or loop.kind == "Do":
            return None
        self._known, results = dict(before), set(self.tally.results)
        for turn in range(3):
            states.append(dict(self._known))
            gaps.append(values.binary("-", self._value(test.right, 0), self._value(test.left, 0)))
            if turn < 2:
                self._turn(loop, 0)
        self._known, self.tally.results, self._exits = before, results, _Exits()
        a, b, c = gaps
        if not (isinstance(a, int) and isinstance(b, int) and isinstance(c, int)) or a - b != b - c or a == b:
            return None
        sign = 1 if test.operator.startswith("<") or (test.operator == "!=" and a > b) else -1
        if test.operator not in ("<", "<=", ">", ">=", "!=") or (a - b) * sign < 0:
            return None
        steady = {}
        for variable in self._assigned(loop):
            x, y, z = (state.get(variable) for state in states)
            if isinstance(x, int) and isinstance(y, int) and isinstance(z, int) and y - x == z - y:
                steady[variable] = x, y - x
        return max(-((sign * a + (test.operator in ("<=", ">="))) // -abs(a - b)), 0), steady

    def _sample(
        self, loop: Node, weight: float, trips: float, steady: Mapping[Node, tuple[int, int]]
    ) -> None:
        if (
            any(
                each.kind == "Return" or next(each.ancestors("Loop", "Switch")) is loop
                for each in loop.walk("Break", "Return")
            )
            and steady
        ):
            hint = self._hint(loop)
            self.guesses.update({} if hint is not None else {loop: None})
            trips = (trips + 1) / 2 if hint is None else hint
        varies = steady and any(True for _ in loop.body.walk("Loop", "If", "Conditional", "Call"))
        samples = min(_SAMPLES[min(self._depth, len(_SAMPLES) - 1)] if varies else 1, int(np.ceil(trips)))
        offset, costs, path = (0.5 + 0.382 * self._depth) % 1, [], self.tally.path
        self._depth += 1
        for sample in range(samples):
            self._forget(loop)
            turn, work = int((sample + offset) / samples * trips), self.tally.work
            self._known.update({variable: start + turn * step for variable, (start, step) in steady.items()})
            self._value(loop.parts.get("condition"), weight * trips / samples)
            self._turn(loop, weight * trips / samples)
            costs.append(self.tally.work - work)
        self._depth -= 1
        self._forget(loop)
        self._known.update(
            {variable: start + int(trips) * step for variable, (start, step) in steady.items()}
        )
        self.loops[loop] = round(trips), tuple(costs) or (1.0,)
        if pragma := next(filter(_PARALLEL.match, loop.pragmas), None):
            pieces = self._threads * (8 if re.search("dynamic|guided|taskloop", pragma) else 1)
            count = round(trips) * (self._threads if "collapse" in pragma else 1)
            self.tally.path = path + (self.tally.path - path) * scheduling.share(
                count, self._threads, pieces, costs
            )

    def _follow(self, loop: Node, weight: float) -> float | None:
        """Takes every turn, for as long as it is known that there is another. Gives what `statement` does."""
        test = loop.parts.get("condition")
        if loop.kind == "RangeFor":
            return None
        for turn in range(_MOST_TURNS):
            goes_on = 1 if test is None or (loop.kind == "Do" and not turn) else self._value(test, weight)
            if not goes_on:
                return None if goes_on is None else 1
            alive = self._turn(loop, weight)
            if alive < 1:
                return None if alive else min(self._exits.broken / weight, 1)
            if test is None and not any(self._known.get(each) is not None for each in self._assigned(loop)):
                break
        return None
