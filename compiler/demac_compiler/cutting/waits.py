"""Where a procedure forks and waits, and what follows from that for its codelets."""

from collections.abc import Collection
from functools import cached_property

from ..frontend.flow import Flow, Step
from ..frontend.syntax import LOOPS, Statement

JOIN = "codir_join"
_MANY = 64
_PASSING = ("break", "continue", "goto", "label", "case")


def _calls(statement: Statement, name: str) -> bool:
    return statement.kind == ";" and bool(statement.head) and statement.head[0].text == name


def is_wait(statement: Statement) -> bool:
    return _calls(statement, "codir_wait")


def is_fork(statement: Statement) -> bool:
    """Whether the statement arranges for one signal to the join."""
    return statement.kind == ";" and any(token.text == JOIN for token in statement.head)


def is_exit(statement: Statement) -> bool:
    return statement.kind == "return" or _calls(statement, "codir_return")


class Waits:
    """`tails` are the forks that become tail invokes, which only a procedure that `may_pass_done` has.

    `points` are the waits, and `exits` the ways out, at which a fork may be outstanding.
    """

    def __init__(self, root: Statement, procedures: Collection[str], *, may_pass_done: bool) -> None:
        self.root, self.flow = root, Flow(root)
        for statement, step in self.flow.steps.items():
            if is_exit(statement):
                step.following = []
        self.flow.reachable = list(Flow.after([self.flow.start]))
        self.tails: set[Statement] = set()
        self._count()
        for step in self.flow.reachable if may_pass_done else ():
            head = step.statement.head
            is_invoke = is_fork(step.statement) and head[0].text in procedures
            if is_invoke and self._before[step] == {0} and self._only_ends(step.following[0]):
                self.tails.add(step.statement)
                step.following = []
        self.flow.reachable = list(Flow.after([self.flow.start]))
        self._count()
        waiting = [step for step in self.flow.reachable if self._before[step] != {0}]
        order = {statement: number for number, statement in enumerate(root.walk())}
        self.points = sorted((s.statement for s in waiting if is_wait(s.statement)), key=order.__getitem__)
        self.exits = [step.statement for step in waiting if step.ends or is_exit(step.statement)]

    def _count(self) -> None:
        def through(step: Step, forks: int) -> int:
            return 0 if is_wait(step.statement) else min(forks + is_fork(step.statement), _MANY)

        self._before = self.flow.forward(0, through)

    @staticmethod
    def _only_ends(step: Step) -> bool:
        seen = set()
        while step not in seen and (is_wait(step.statement) or step.statement.kind in _PASSING):
            seen.add(step)
            step = step.following[0]
        return step.ends or step.statement.kind == "return"

    def step(self, statement: Statement) -> Step:
        return self.flow.end if statement is self.root else self.flow.steps[statement]

    def is_reached(self, statement: Statement) -> bool:
        return self.step(statement) in self._before

    @cached_property
    def resumes(self) -> bool:
        """Whether it needs a codelet that can resume anywhere. Otherwise one codelet follows every wait."""
        if not self.points:
            return False
        around = {statement.kind for statement in self.points[0].ancestors()}
        jumps = any(statement.kind == "goto" for statement in self.root.walk())
        return len(self.points) > 1 or bool(self.exits) or jumps or bool(around & {*LOOPS, "switch"})

    @cached_property
    def forks(self) -> int | None:
        """How many signals come before the one wait, if that is a constant."""
        counts = {
            count for statement in (*self.points, *self.exits) for count in self._before[self.step(statement)]
        }
        return None if self.resumes or len(counts) != 1 or _MANY in counts else counts.pop()

    @cached_property
    def last_forks(self) -> set[Statement]:
        """The forks that complete a constant count, if the wait is all that follows them on every path.

        The join can then fire while the first codelet ends, which so need not signal it.
        """
        stops = {self.step(statement) for statement in (*self.points, *self.exits)}
        before = [step.statement for step in self.flow.reachable if stops.intersection(step.following)]
        stores = any(_calls(statement, "codir_return") for statement in self.exits)
        changes = any(token.text in _CHANGES for statement in before for token in statement.head)
        return (
            set(before) if self.forks and all(map(is_fork, before)) and not stores and not changes else set()
        )


_CHANGES = {"=", "++", "--", *(f"{operator}=" for operator in (*"+-*/%&|^", "<<", ">>"))}
