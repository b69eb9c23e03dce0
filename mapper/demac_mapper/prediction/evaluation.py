"""Expressions and calls, followed as far as the known numbers go, with a tally of the nodes that run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

from demac_runtime.errors import LimitError

from ..meta.nodes import Node
from . import values
from .operations import is_invoke
from .values import Value

GUESSED_DEPTH, DEEPEST = 3, 120
_MOST_STEPS = 3_000_000


@dataclass
class _Tally:
    """Of one call. `path` is its own work, and `forked` the longest path of what it has invoked."""

    runs: dict[object, float] = field(default_factory=lambda: defaultdict(float))
    work: float = 0
    path: float = 0
    forked: float = 0
    results: set[Value] = field(default_factory=set)


class Evaluator(ABC):
    """A weight of 0 only follows the variables. `_doubts` counts the guesses that lead to where it is."""

    def __init__(self, known: dict[Node, Value], threads: int) -> None:
        self.tally, self.guesses = _Tally(), dict[Node, None]()
        self._known, self._threads = known, threads
        self._calls, self._stack = dict[object, _Tally](), list[tuple[Node, int]]()
        self._steps = self._depth = self._doubts = 0
        self._is_invoke = cache(is_invoke)

    @abstractmethod
    def statement(self, node: Node | None, weight: float) -> float:
        """Gives the share of its runs that go on to the next statement."""

    def _visit(self, node: Node, weight: float) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise LimitError(f"{node.location}: this program takes too many different paths to be predicted")
        self.tally.runs[node] += weight
        self.tally.work += weight
        self.tally.path += weight

    def _value(self, node: Node | None, weight: float) -> Value:
        if node is None:
            return None
        self._visit(node, weight)
        if node.is_a("Lambda", "Sizeof", "Literal") or (node.kind == "Name" and node.value is not None):
            return node.value
        if node.kind == "Name":
            return self._known.get(node.target) if node.target in self._known else _fixed(node.target)
        if node.kind == "Conditional" or node.operator in ("&&", "||"):
            return self._choice(node, weight)
        parts = [self._value(child, weight) if child.is_a("Expression") else None for child in node.children]
        result: Value = None
        if node.kind == "Call":
            result = self._call(node, parts[len(parts) - len(node.arguments) :], weight)
        elif node.is_a("Assignment", "Step") or (node.kind == "Unary" and node.operator == "&"):
            return self._assign(node, parts)
        elif node.kind == "Binary" and len(parts) == 2:
            result = parts[1] if node.operator == "," else values.binary(node.operator, *parts)
        elif node.is_a("Unary", "Cast") and parts:
            result = parts[-1] if node.kind == "Cast" else values.unary(node.operator, parts[0])
        elif node.kind == "Index" and isinstance(parts[0], tuple) and isinstance(parts[1], int):
            result = parts[0][parts[1]] if 0 <= parts[1] < len(parts[0]) else None
        return values.converted(result, node.type)

    def _choice(self, node: Node, weight: float) -> Value:
        first, *arms = node.children
        condition = self._value(first, weight)
        if condition is None:
            found = [self._value(arm, weight / 2) for arm in arms]
            is_settled = (
                node.kind == "Binary" and found[0] is not None and bool(found[0]) == (node.operator == "||")
            )
            return int(node.operator == "||") if is_settled else None
        if node.kind == "Conditional":
            return self._value(arms[0] if condition else arms[-1], weight)
        if bool(condition) == (node.operator == "||"):
            return int(bool(condition))
        return None if (second := self._value(arms[0], weight)) is None else int(bool(second))

    def _assign(self, node: Node, parts: list[Value]) -> Value:
        place, new = node.children[0], None
        if node.kind == "Step":
            new = values.binary(node.operator[0], parts[0], 1)
        elif node.kind == "Assignment":
            new = parts[1] if node.operator == "=" else values.binary(node.operator[:-1], parts[0], parts[1])
        new = values.converted(new, place.type)
        if place.kind == "Name" and place.target is not None:
            self._known[place.target] = new
        return parts[0] if node.kind == "Step" and not node.is_prefix else new

    def _call(self, call: Node, arguments: list[Value], weight: float) -> Value:
        callee = call.definition
        if callee is None or callee.kind != "Function" or callee.body is None:
            return (
                self._threads
                if call.name in ("codir_cores", "omp_get_max_threads")
                else values.library(call.name, arguments)
            )
        is_small = not any(True for _ in callee.walk("Loop", "Call"))
        doubtful = sum(1 for each, doubts in self._stack if each is callee and doubts < self._doubts)
        if not (weight or is_small):
            return None
        if doubtful >= GUESSED_DEPTH or len(self._stack) >= DEEPEST:
            self.guesses[callee] = None
            return None
        shared = {variable: value for variable, value in self._known.items() if not variable.is_automatic}
        key = callee, tuple(arguments), frozenset(shared.items()), doubtful
        if key not in self._calls:
            outer, known, depth = self.tally, self._known, self._depth
            self.tally, self._known = _Tally(), shared | dict(zip(callee.parameters, arguments, strict=False))
            self._stack.append((callee, self._doubts))
            self._visit(callee, 1)
            self.statement(callee.body, 1)
            self._stack.pop()
            self._calls[key] = self.tally
            known.update((each, value) for each, value in self._known.items() if not each.is_automatic)
            self.tally, self._known, self._depth = outer, known, depth
        made, own = self._calls[key], self.tally
        for each, times in made.runs.items():
            own.runs[each] += weight * times
        own.work += weight * made.work
        if not self._is_invoke(call):
            own.path += weight * (made.path + made.forked)
        elif weight:
            own.forked = max(own.forked, made.path + made.forked)
        if any("accelerator" in pragma for pragma in callee.pragmas):
            own.runs[callee, tuple(arguments)] += weight
        return next(iter(made.results)) if len(made.results) == 1 else None


def _fixed(variable: Node | None) -> Value:
    """A global starts as its initialiser."""
    is_global = (
        variable is not None
        and variable.kind == "Variable"
        and not variable.is_library
        and not variable.is_automatic
    )
    return variable.initialiser.value if variable is not None and is_global and variable.initialiser else None
