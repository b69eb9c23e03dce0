"""The control flow between a function's statements."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeVar

from .syntax import Statement

Fact = TypeVar("Fact", bound=Hashable)


@dataclass(eq=False)
class Step:
    """The evaluation of a statement's head, or with `ends` the end of the whole code or of a directive."""

    statement: Statement
    ends: bool = False
    following: list[Step] = field(default_factory=list, repr=False)


class Flow:
    """The statement of a directive is part of the flow only if the flow `enters` that directive."""

    def __init__(self, root: Statement, enters: Callable[[Statement], bool] = lambda _: False) -> None:
        self._enters = enters
        self._labels: dict[str, Step] = {}
        self._jumps: list[tuple[Step, str, dict[str, Step]]] = []
        self.steps: dict[Statement, Step] = {}
        self.end = Step(root, ends=True)
        self.start = self._link(root, self.end, {})
        for step, name, targets in self._jumps:
            step.following += (
                [targets[name]] if name in targets else self._labels.values() if name == "*" else []
            )
        self.reachable = list(self.after([self.start]))

    @staticmethod
    def after(steps: list[Step]) -> Iterator[Step]:
        """These steps, and all that can follow them."""
        pending, seen = list(steps), set(steps)
        while pending:
            step = pending.pop()
            yield step
            pending += [each for each in step.following if each not in seen]
            seen.update(step.following)

    def forward(self, first: Fact, through: Callable[[Step, Fact], Fact]) -> dict[Step, set[Fact]]:
        """The facts that can hold before each step. There must be few."""
        before: dict[Step, set[Fact]] = {step: set() for step in self.reachable}
        pending = [(self.start, first)]
        while pending:
            step, fact = pending.pop()
            if fact not in before[step]:
                before[step].add(fact)
                pending += [(each, through(step, fact)) for each in step.following]
        return before

    def _link(self, statement: Statement, then: Step, jumps: dict[str, Step]) -> Step:
        """The statement's first step. `jumps` has the targets of `break` and `continue`, and the `switch`."""
        kind, parts = statement.kind, statement.parts
        if kind == "{":
            for part in reversed(parts):
                then = self._link(part, then, jumps)
            return then
        if kind == ";" and not statement.head:
            return then
        step = self.steps[statement] = Step(statement)
        for word, following in pairwise(token.text for token in statement.head):  # in statement expressions
            if word in ("goto", "break", "continue"):
                self._jumps.append((step, following, self._labels) if word == "goto" else (step, word, jumps))
        if kind == "if":
            step.following = [self._link(part, then, jumps) for part in parts] + [then] * (len(parts) == 1)
        elif kind in ("while", "do", "for"):
            again = self._link(parts[1], step, jumps) if kind == "for" else step
            body = self._link(parts[-1], again, jumps | {"break": then, "continue": again})
            step.following = [body] + [then] * bool(statement.head)
            return self._link(parts[0], step, jumps) if kind == "for" else body if kind == "do" else step
        elif kind == "switch":
            step.following = [then]
            self._link(parts[0], then, jumps | {"break": then, "switch": step})
        elif kind in ("label", "case"):
            step.following = [self._link(parts[0], then, jumps) if parts else then]
            if kind == "label":
                self._labels[statement.head[0].text] = step
            elif "switch" in jumps:
                jumps["switch"].following.append(step)
        elif kind == "goto":
            self._jumps.append((step, statement.head[0].text, self._labels))
        elif kind in ("break", "continue", "return"):
            step.following = [] if kind == "return" else [jumps.get(kind, then)]
        elif parts and self._enters(statement):
            step.following = [self._link(parts[0], Step(statement, True, [then]), jumps)]
        else:
            step.following = [then]
        return step
