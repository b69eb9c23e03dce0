"""The loops that a directive governs, in OpenMP's canonical form."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..frontend.syntax import Run, Statement
from ..frontend.tokens import closer, split
from ..frontend.variables import Variable
from ..libclang import INTEGERS, TypeKind
from .constructs import LOOPS, Construct
from .scope import Scope
from .units import Function

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}


@dataclass(frozen=True)
class Loop:
    """Its step is `sign` times `step`, or with `continues` what `step` adds to the variable before it."""

    statement: Statement
    variable: Variable
    first: Run
    relation: str
    bound: Run
    sign: str
    step: Run
    continues: bool = False

    @property
    def body(self) -> Statement:
        return self.statement.parts[2]

    @property
    def constant_step(self) -> int | None:
        """Its step, if that is written as a number."""
        found = re.fullmatch(r"[+-]?[1-9]\d*[uUlL]*", "".join(token.text for token in self.step) or "1")
        return int(found[0].rstrip("uUlL")) * int(f"{self.sign}1") if found else None

    def spell_step(self, scope: Scope) -> str:
        if self.continues:
            return f"(long long)(0LL {scope.spell(self.step)})"
        return f"{self.sign}(long long)({scope.spell(self.step)})"


@dataclass(frozen=True)
class Counted:
    """C for a loop's first value, step and number of turns, once `code` has run."""

    code: str
    first: str
    step: str
    trips: str
    type: str

    def value(self, turn: str) -> str:
        return f"({self.type})({self.first} + (long long)({turn}) * {self.step})"


def nest(function: Function, construct: Construct) -> list[Loop]:
    """Those that can be cut up together. One whose bounds depend on an outer one ends that."""
    loops = all_loops(function, construct)
    for number, loop in enumerate(loops):
        named = function.variables.named_in([*loop.first, *loop.bound, *loop.step])
        if any(outer.variable in named for outer in loops[:number]):
            return loops[:number]
    return loops


def all_loops(function: Function, construct: Construct) -> list[Loop]:
    if construct.kind not in LOOPS:
        return []
    depth: object = 1
    if run := construct.value("collapse"):
        depth = function.expression(run).evaluate()
    if not isinstance(depth, int) or depth < 1:
        raise run[0].error("`collapse` takes a constant number of loops, from 1")
    loops: list[Loop] = []
    for _ in range(depth):
        statement = (loops[-1].body if loops else construct.body).unbraced()
        while statement.kind == "label" and statement.head[0].is_directive:
            statement = statement.parts[0].unbraced()
        if statement.kind != "for":
            what = f"{depth} `for` loops, with nothing between them" if depth > 1 else "a `for` loop"
            raise statement.tokens[0].error(f"`omp {construct.directive.title}` must be followed by {what}")
        loops.append(_loop(function, statement))
    return loops


def _bare(run: Run) -> Run:
    while run and run[0].text == "(" and closer(run, 0) == len(run) - 1:
        run = run[1:-1]
    return run


def _loop(function: Function, statement: Statement) -> Loop:
    def refuse(what: str) -> Exception:
        return statement.tokens[0].error(f"OpenMP must be able to count this loop, so {what}")

    def is_variable(run: Run) -> bool:
        return [function.variables.of.get(token) for token in _bare(run)] == [variable]

    start = _bare(statement.parts[0].head)
    target = _bare((split(start, "=") or [[]])[0])
    variable = function.variables.of.get(target[-1]) if target else None
    if variable is None or len(split(start, ",")) != 1 or len(split(start, "=")) < 2:
        raise refuse("it must begin by giving one variable a value")
    if not variable.is_pointer and variable.type.kind not in INTEGERS:
        raise refuse(f"`{variable.name}` must be an integer or a pointer")

    head, test = _bare(statement.head), None
    for relation in _MIRRORED:
        sides = split(head, relation)
        if len(sides) == 2 and any(map(is_variable, sides)):
            test = (relation, sides[1]) if is_variable(sides[0]) else (_MIRRORED[relation], sides[0])
    if test is None or getattr(node := function.expression(head), "operator", "") not in _MIRRORED:
        raise refuse(f"its test must compare `{variable.name}` with a bound")
    if any(
        side.type.kind in (TypeKind.FLOAT, TypeKind.DOUBLE, TypeKind.LONGDOUBLE) for side in node.children
    ):
        raise refuse("its bound must be an integer")
    found = (statement, variable, start[len(split(start, "=")[0]) + 1 :], *test)

    step = _bare(statement.parts[1].head)
    for sign in "+-" if len(split(step, ",")) == 1 else "":
        if is_variable([token for token in step if token.text != 2 * sign]) and not is_variable(step):
            return Loop(*found, sign, ())
        if len(sides := split(step, f"{sign}=")) == 2 and is_variable(sides[0]):
            return Loop(*found, sign, sides[1])
    if len(split(step, ",")) == 1 and len(sides := split(step, "=")) == 2 and is_variable(sides[0]):
        value = _bare(sides[1])
        if len(value) > 2 and is_variable(value[:1]) and value[1].text in "+-":
            return Loop(*found, "+", value[1:], continues=True)
        if len(value) > 2 and is_variable(value[-1:]) and value[-2].text == "+":
            return Loop(*found, "+", value[:-2])
    raise refuse(f"each turn must add to `{variable.name}` or subtract from it")


def count(scope: Scope, loop: Loop) -> Counted:
    name, spelling = loop.variable.name, loop.variable.spelling.writable
    first, trips, bound = (scope.fresh(f"{name}_{what}") for what in ("first", "trips", "bound"))
    step, code = f"({loop.constant_step})", scope.at(loop.statement.tokens[0])
    if loop.constant_step is None:
        step = scope.fresh(f"{name}_step")
        code += f"long long {step} = {loop.spell_step(scope)};"
    wide = "(unsigned long long)"
    distance = f"{wide}({bound} - {first})" if loop.variable.is_pointer else f"{wide}{bound} - {wide}{first}"
    counted = f"codir_omp_trips({distance}, {step}, {int(loop.relation in ('<=', '>='))})"
    code += (
        f"{spelling.declare(first)} = ({scope.spell(loop.first)}); long {trips};"
        f"{{ __auto_type {bound} = ({scope.spell(loop.bound)}) + 0;"
        f"{trips} = {first} {loop.relation} {bound} ? {counted} : 0; }}"
    )
    return Counted(code, first, step, trips, spelling.declare())


def turns(scope: Scope, loop: Loop, first: str, step: str, trips: str, body: str) -> str:
    """A loop over some of the turns."""
    variable, turn = scope.text(loop.variable), scope.fresh("turn")
    return (
        f"{scope.at(loop.statement.tokens[0])}{variable} = {first};"
        f"for (long {turn} = 0; {turn} < {trips}; {turn}++, {variable} += {step}) {{ {body} }}"
    )
