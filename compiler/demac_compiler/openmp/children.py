"""Whether a task's children can signal its join, or need a family that outlasts other waits and calls.

A called function's tasks are its caller's children, and its `taskwait` waits for the caller's too. Where
nobody can tell, it is called *closed*: it has children of its own, and waits for them before it returns.
"""

from __future__ import annotations

from functools import cached_property

from ..frontend.flow import Flow, Step
from ..frontend.syntax import Statement
from ..libclang import Kind, TypeKind
from .constructs import WORKSHARING
from .directives import TRANSFERS
from .reach import SET_LOCK, Reach, awaits_first
from .units import Call, Function

_IN_PLACE = ("taskgroup", "simd", "target data", "section", *WORKSHARING)
_WAITING = ("parallel", "taskloop", "target", "teams", "distribute")
_PASSING = ("break", "continue", "goto", "label", "case")


class Habits:
    """The functions that can return `leaving` children behind, and those `awaiting` their callers'."""

    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self.leaving: set[Function] = set()
        self.awaiting: set[Function] = set()
        for found, holds in ((self.leaving, self._leaves), (self.awaiting, self._awaits)):
            while more := {function for function in reach.spawns - found if holds(function)}:
                found |= more

    def _leaves(self, function: Function) -> bool:
        children = Children(self, function, function.root)
        return any(children.has_children(step) for step in children.flow.reachable if children.is_exit(step))

    def _awaits(self, function: Function) -> bool:
        children = Children(self, function, function.root)
        return any(
            children.kind(step) == "taskwait"
            or children.has_depend(step)
            or any(callee in self.awaiting for _, callee in children.calls(step))
            for step in children.flow.reachable
        )

    def is_discreet(self, function: Function) -> bool:
        """Whether it does nothing after a `taskwait` that a caller's child could have a part in."""
        children = Children(self, function, function.root)
        steps = children.flow.reachable
        callees = {callee for step in steps for _, callee in children.calls(step)} - {function}
        if not callees.isdisjoint(self.awaiting) or any(map(children.has_depend, steps)):
            return False
        waits = (step for step in steps if children.kind(step) == "taskwait" or any(children.calls(step)))
        return self._is_pure(function, set()) or all(map(children.is_last, waits))

    def _is_pure(self, function: Function, seen: set[Function]) -> bool:
        seen.add(function)
        callees = [self.reach.callee(function, node.name) for node in function.references.values()]
        return (
            all(
                v.is_automatic and not v.is_pointer and v.type.kind != TypeKind.RECORD
                for v in function.variables.all
            )
            and all(node.kind != Kind.CALL_EXPR for node in function.references.values())
            and all(callee and (callee in seen or self._is_pure(callee, seen)) for callee in callees)
        )


class Children:
    """The flow of one procedure's code in a region. With `is_open`, its children are its caller's."""

    def __init__(self, habits: Habits, function: Function, root: Statement, *, is_open: bool = False) -> None:
        self._habits, self._function, self._is_open = habits, function, is_open
        self.flow = Flow(root, lambda statement: self._kind_of(statement) in _IN_PLACE)
        self._before = self.flow.forward(is_open, self._after)

    def _kind_of(self, statement: Statement) -> str:
        construct = self._function.constructs.get(statement)
        return construct.kind if construct else ""

    def kind(self, step: Step) -> str:
        """Its construct's. Whatever waits for all the children counts as `taskwait`."""
        kind = self._kind_of(step.statement)
        if step is self.flow.end:
            return ""
        if step.ends:
            return "group's end" if kind == "taskgroup" else ""
        if kind == "critical" and awaits_first(self._function, self._function.constructs[step.statement]):
            return "taskwait"
        return "taskwait" if kind == "barrier" or (kind in TRANSFERS and self.has_depend(step)) else kind

    def has_depend(self, step: Step) -> bool:
        construct = self._function.constructs.get(step.statement)
        return bool(construct and construct.named("depend"))

    def calls(self, step: Step) -> list[tuple[Call, Function]]:
        """Those in the step that wait."""
        function, head = self._function, () if step.ends else step.statement.head
        calls = (function.calls[token] for token in head if token in function.calls)
        return [(c, f) for c in calls if (f := self._habits.reach.waits(function, c, is_inside=True))]

    def _after(self, step: Step, has_children: bool) -> bool:
        kind = self.kind(step)
        if kind in ("taskwait", "group's end"):
            # Only one thread runs a `single`, so a wait there says nothing of what follows.
            return has_children and any(self._kind_of(s) in WORKSHARING for s in step.statement.ancestors())
        return has_children or kind == "task" or any(f in self._habits.leaving for _, f in self.calls(step))

    def has_children(self, step: Step) -> bool:
        """Whether any may be outstanding after it."""
        return any(self._after(step, fact) for fact in self._before[step])

    def is_exit(self, step: Step) -> bool:
        return step is self.flow.end or step.statement.kind == "return"

    def _next(self, step: Step) -> list[Step]:
        found, pending, seen = [], list(step.following), set()
        while pending:
            if (each := pending.pop()) not in seen:
                seen.add(each)
                passes = each.statement.kind in _PASSING and not each.ends
                pending += each.following if passes else ()
                found += [] if passes else [each]
        return found

    def _just_returns(self, step: Step) -> bool:
        return step is self.flow.end or (step.statement.kind == "return" and not step.statement.head)

    def is_last(self, step: Step) -> bool:
        """Whether only waits and the end can follow."""
        return all(
            self._just_returns(each) or (self.kind(each) == "taskwait" and self.is_last(each))
            for each in self._next(step)
        )

    def is_joined(self, statement: Statement) -> bool:
        """Whether the very next thing is a wait for all the children."""
        step = self.flow.steps.get(statement)
        if step is None or statement.kind == "return":
            return step is not None and not self._is_open
        return statement.kind in (";", "directive") and all(
            self.kind(each) in ("taskwait", "group's end") or (self._just_returns(each) and not self._is_open)
            for each in self._next(step)
        )

    def is_open_call(self, call: Call, callee: Function) -> bool:
        habits, step = self._habits, self.flow.steps.get(call.statement)
        if step not in self._before or callee in habits.reach.shares:
            return callee in habits.reach.shares
        calls = self.calls(step)
        is_joined = len(calls) == 1 and self.is_joined(call.statement)
        has_children = True in self._before[step] or any(
            f in habits.leaving for c, f in calls if c is not call
        )
        if has_children and callee in habits.awaiting and not (is_joined and habits.is_discreet(callee)):
            return True
        return callee in habits.leaving and not is_joined

    @cached_property
    def need_a_family(self) -> bool:
        return any(map(self._needs_a_family, self.flow.reachable))

    def _needs_a_family(self, step: Step) -> bool:
        kind, calls = self.kind(step), self.calls(step)
        if (kind == "task" and self.has_depend(step)) or any(self.is_open_call(*each) for each in calls):
            return True
        locks = any(token.text == SET_LOCK for token in step.statement.head)
        waits = bool(calls) or locks or kind in _WAITING
        return waits and True in self._before[step] and (len(calls) > 1 or not self.is_joined(step.statement))
