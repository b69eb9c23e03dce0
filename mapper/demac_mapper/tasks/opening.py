"""Opening the calls in a run of statements, so that the loops in their callees become tasks of their own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..meta.nodes import Node
from ..meta.runs import Run
from ..meta.types import Array, Pointer, Type, holds_pointers, is_number, size_of
from ..plain import tree
from ..plain.effects import changed, in_lengths, named
from ..plain.expressions import converted
from ..plain.lowering import lower_anew
from ..plain.tree import Capture, Expression, Function, Region, Statement, Variable, use

MOST_PARTS = 64
_LARGEST_STRUCT = 256


@dataclass(frozen=True)
class Part:
    """`path` has the run's statement that it comes from, and then one for each call that was opened."""

    statement: Statement
    path: tuple[Node, ...]


@dataclass(frozen=True)
class Opened:
    """`variables` are the region's captures, and then the callees' variables that outlive a part."""

    region: Region
    variables: tuple[Variable, ...]
    parts: tuple[Part, ...]


def opened(run: Run, known: Mapping[str, int]) -> Opened:
    """Each call gives the same, with variables of its own."""
    region = lower_anew(run, known)
    assert isinstance(region.body, tree.Block)
    opener = _Opener(run, region)
    parts = [part for each in region.body.statements for part in opener.parts(each, (each.origin or run,))]
    return Opened(region, (*region.captures, *opener.made), tuple(parts))


def is_heavy(statement: tree.Tree) -> bool:
    """Whether it has a loop or a recursion."""
    calls = (each.callee for each in tree.reach(statement) if isinstance(each, tree.Call))
    return any(isinstance(each, tree.Loop) for each in tree.reach(statement)) or any(map(_recurses, calls))


def _recurses(callee: Function | str) -> bool:
    return isinstance(callee, Function) and any(
        isinstance(each, tree.Call) and each.callee is callee for each in tree.reach(callee.body)
    )


class _Opener:
    def __init__(self, run: Run, region: Region) -> None:
        self._run, self._steady = run, set(region.captures) - changed(region.body)
        self._has_pointers = any(holds_pointers(getattr(v.type, "to", v.type)) for v in region.captures)
        self._count = 0
        self.made: list[Variable] = []

    def parts(self, statement: Statement, path: tuple[Node, ...]) -> list[Part]:
        before = len(self.made)
        inner = self._inside(statement) if is_heavy(statement) else None
        if inner is None or self._count + len(inner) > MOST_PARTS:
            del self.made[before:]
            return [Part(statement, path)]
        self._count += len(inner)
        return [part for each in inner for part in self.parts(each, (*path, each.origin or path[-1]))]

    def _inside(self, statement: Statement) -> list[Statement] | None:
        """The same as a list of simpler statements, if it is a block or a call that can be opened."""
        if isinstance(statement, tree.Block):
            return self._sequence(statement.statements, {}, changed(statement))
        whole = statement.expression if isinstance(statement, tree.Evaluate) else None
        call = tree.bare(whole.value) if isinstance(whole, tree.Assign) else whole
        if not isinstance(call, tree.Call) or not isinstance(call.callee, Function) or _recurses(call.callee):
            return None
        callee, body = call.callee, call.callee.body.statements
        result = body[-1] if body and isinstance(body[-1], tree.Return) else None
        if any(isinstance(each, tree.Return) and each is not result for each in tree.walk(callee.body)):
            return None
        if any(
            True for variable in (*named(callee.body), *callee.parameters) for _ in in_lengths(variable.type)
        ):
            return None
        lines: list[Statement] = [
            *map(tree.Declare, callee.parameters, call.arguments),
            *body[: len(body) - bool(result)],
        ]
        if isinstance(whole, tree.Assign):
            # The callee might change where a less plain target is.
            if result is None or result.value is None or not self._is_fixed_place(whole.target):
                return None
            value = _as(whole.value.type, _as(callee.result, result.value))
            lines.append(tree.Evaluate(replace(whole, value=value), origin=result.origin))
        elif result and result.value:
            lines.append(tree.Evaluate(result.value, origin=result.origin))
        return self._sequence(tuple(lines), {}, changed(callee.body))

    def _sequence(
        self, lines: tuple[Statement, ...], meanings: dict[Variable, Expression], varying: set[Variable]
    ) -> list[Statement] | None:
        """What they declare is replaced by its value if that stays the same, and else becomes a capture."""
        made: list[Statement] = []
        for line in lines:
            line = _with(line, meanings)
            if not isinstance(line, tree.Declare):
                made.append(line)
                continue
            variable, value = line.variable, line.value
            is_scalar = is_number(variable.type) or isinstance(variable.type, Pointer)
            if value and is_scalar and variable not in varying and self._is_steady(value, variable):
                meanings[variable] = _as(variable.type, value)
            elif self._can_share(variable, value):
                meanings[variable] = own = use(self._shared(variable))
                made += (
                    [tree.Evaluate(tree.Assign(own.type, "=", own, value), origin=line.origin)]
                    if value
                    else []
                )
            else:
                return None
        return None if any(meanings.keys() & set(named(each)) for each in made) else made

    def _is_steady(self, value: Expression, variable: Variable | None = None) -> bool:
        """Whether it is the same throughout the run, and cannot trap. A pointer must keep its type."""
        if variable and isinstance(variable.type, Pointer):
            element = getattr(value.type, "to", None) or getattr(value.type, "of", None)
            return element == variable.type.to and self._is_steady(value)
        match value:
            case tree.Constant():
                return True
            case tree.Address(place=place):
                return self._is_fixed_place(place)
            case tree.Use() | tree.Element() | tree.Field() if isinstance(value.type, Array):
                return self._is_fixed_place(value)
            case tree.Use(variable=own):
                return own in self._steady
            case tree.Binary(operator="/" | "%", left=left, right=right):
                divisor = tree.bare(right)
                return isinstance(divisor, tree.Constant) and divisor.value > 0 and self._is_steady(left)
            case tree.Binary() | tree.Unary() | tree.Cast() | tree.Conditional():
                return all(isinstance(e, Expression) and self._is_steady(e) for e in tree.children(value))
        return False

    def _is_fixed_place(self, place: Expression) -> bool:
        match place:
            case tree.Use():
                return True
            case tree.Element(base=base, index=index):
                return self._is_steady(base) and self._is_steady(index)
            case tree.Field(base=base):
                return self._is_fixed_place(base)
            case tree.Deref(pointer=pointer):
                return self._is_steady(pointer)
        return False

    def _can_share(self, variable: Variable, value: Expression | None) -> bool:
        """Nothing else may reach a shared variable, so it is no pointer, and no table could lead to it."""
        c_type, size = variable.type, size_of(variable.type)
        if holds_pointers(c_type) or size is None or self._has_pointers or isinstance(value, tree.Braces):
            return False
        return value is None if isinstance(c_type, Array) else size <= _LARGEST_STRUCT

    def _shared(self, variable: Variable) -> Variable:
        origin = variable.origin or self._run
        capture = Capture(None, origin, origin, live=False, fresh=True, region=self._run)
        self.made.append(Variable(variable.name, replace(variable.type, const=False), origin, capture))
        return self.made[-1]


def _as(c_type: Type, value: Expression) -> Expression:
    """With its conversions spelt out, since C makes them unasked only where the value was."""
    value = converted(value, c_type)
    if isinstance(value, tree.Cast) and value.implicit and is_number(value.type):
        return replace(value, operand=_as(value.operand.type, value.operand), implicit=False)
    return value


def _with(statement: Statement, meanings: Mapping[Variable, Expression]) -> Statement:
    def change(each: Any) -> Any:
        match each:
            case tree.Use(variable=variable) if variable in meanings:
                return replace(meanings[variable], origin=each.origin)
            case tree.Deref(pointer=tree.Address(place=place)) if place.type == each.type:
                return place
        return None

    return tree.rewrite(statement, change)
