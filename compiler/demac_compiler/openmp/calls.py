"""Moves the calls that wait out of their expressions, and into statements that come first."""

from __future__ import annotations

from dataclasses import dataclass

from ..frontend.spelling import spelling_of
from ..frontend.syntax import Run
from ..frontend.tokens import OPENERS, closer, split
from ..libclang import Type
from .procedures import flat, fork
from .scope import Mode, Scope, Variant
from .units import Call, Function

ASSIGNMENTS = ("=", *(f"{operator}=" for operator in (*"+-*/%&|^", "<<", ">>")))


@dataclass(frozen=True)
class Lowered:
    """After the statements `before`, `value` is the expression."""

    before: str
    value: str


def callee_at(scope: Scope, run: Run, index: int = 0) -> tuple[Call, Function] | None:
    call = scope.function.calls.get(run[index]) if scope.mode is not Mode.SERIAL else None
    callee = call and scope.reach.waits(scope.function, call, is_inside=scope.mode is Mode.INSIDE)
    return (call, callee) if call and callee else None


def has_waits(scope: Scope, run: Run) -> bool:
    return any(callee_at(scope, run, index) for index in range(len(run)))


def whole_call(scope: Scope, run: Run) -> tuple[Call, Function] | None:
    """The call that waits, if it is all of the tokens."""
    return (
        callee_at(scope, run)
        if len(run) > 2 and run[1].text == "(" and closer(run, 1) == len(run) - 1
        else None
    )


def is_same_type(one: Type, other: Type) -> bool:
    return one.get_canonical().spelling == other.get_canonical().spelling


def variant_of(scope: Scope, call: Call, callee: Function) -> Variant:
    if scope.mode is Mode.OUTSIDE:
        return Variant.OUTSIDE
    children = scope.procedure.children
    return Variant.OPEN if children and children.is_open_call(call, callee) else Variant.CLOSED


def arguments_of(scope: Scope, call: Call, callee: Function) -> tuple[str, list[str]]:
    """The statements that come before a call, and C for the arguments that its function takes."""
    unit = scope.function.unit
    opener = unit.indices[call.token] + 1
    parts = [lower(scope, run) for run in split(unit.tokens[opener + 1 : closer(unit.tokens, opener)], ",")]
    parameters = callee.variables.parameters
    if len(parts) != len(parameters):
        raise call.token.error(f"`{callee.name}` takes {len(parameters)} arguments, not {len(parts)}")
    values = [
        f"(void *)({part.value})" if p.is_pointer and flat(p.spelling) != p.spelling else part.value
        for part, p in zip(parts, parameters, strict=True)
    ]
    return "".join(part.before for part in parts), values


def start(scope: Scope, call: Call, callee: Function, result: str) -> str:
    """Forks a call, with an address for its result if it has one."""
    variant, procedure = variant_of(scope, call, callee), scope.procedure
    before, values = arguments_of(scope, call, callee)
    values += [result] * (callee.result is not None)
    values += [procedure.thread] * (callee in scope.reach.asks) + [procedure.family] * (
        variant is Variant.OPEN
    )
    name = scope.generator.twin(scope.function, call, callee, variant)
    return before + scope.at(call.token) + fork(name, values)


def _outermost(run: Run) -> list[int]:
    indices, index = [], 0
    while index < len(run):
        indices.append(index)
        index = closer(run, index) + 1 if run[index].text in OPENERS else index + 1
    return indices


def lower(scope: Scope, run: Run) -> Lowered:
    if not has_waits(scope, run):
        return Lowered("", scope.spell(run))
    if len(steps := split(run, ",")) > 1:
        *firsts, last = (lower(scope, step) for step in steps)
        return Lowered(
            "".join(f"{each.before}(void)({each.value});" for each in firsts) + last.before, last.value
        )
    outer = [(run[index].text, index) for index in _outermost(run)]
    first = next((index for text, index in outer if text in ("?", *ASSIGNMENTS)), None)
    if first is not None and run[first].text == "?":
        return _choice(scope, run[:first], run[first + 1 :])
    if first is not None:
        target, value = lower(scope, run[:first]), lower(scope, run[first + 1 :])
        return Lowered(value.before + target.before, f"{target.value} {run[first].text} {value.value}")
    for operator in ("||", "&&"):
        if places := [index for text, index in outer if text == operator and index]:
            left, right, test = (
                lower(scope, run[: places[-1]]),
                lower(scope, run[places[-1] + 1 :]),
                scope.fresh("test"),
            )
            again = f"if ({'!' * (operator == '||')}{test}) {{ {right.before} {test} = !!({right.value}); }}"
            return Lowered(f"{left.before} int {test} = !!({left.value}); {again}", test)
    return _operands(scope, run)


def _choice(scope: Scope, condition: Run, rest: Run) -> Lowered:
    """The results of both branches' calls must be in scope afterwards, so jumps take the place of blocks."""
    chosen = split(rest, ":")[0]
    test, then, otherwise = (lower(scope, run) for run in (condition, chosen, rest[len(chosen) + 1 :]))
    if not then.before and not otherwise.before:
        return Lowered(test.before, f"{test.value} ? {then.value} : {otherwise.value}")
    flag, second, end = (scope.fresh(name) for name in ("test", "otherwise", "chosen"))
    kept = f"int {flag} = !!({test.value});" if chosen else f"__auto_type {flag} = ({test.value});"
    branches = f"if (!{flag}) goto {second}; {then.before} goto {end}; {second}:; {otherwise.before} {end}:;"
    return Lowered(test.before + kept + branches, f"{flag} ? {then.value} : {otherwise.value}")


def _operands(scope: Scope, run: Run) -> Lowered:
    before, value, index = "", "", 0
    while index < len(run):
        token, end = run[index], index
        if found := callee_at(scope, run, index):
            end, part = closer(run, index + 1), _call(scope, *found)
        elif token.text in OPENERS:
            end = closer(run, index)
            is_list = token.text == "{" or (
                token.text == "(" and index > 0 and _ends_a_callee(scope, run, index)
            )
            inner = run[index + 1 : end]
            parts = [lower(scope, each) for each in (split(inner, ",") if is_list else [inner])]
            inside = ",".join(each.value for each in parts)
            part = Lowered(
                "".join(each.before for each in parts), scope.word(token) + inside + scope.word(run[end])
            )
        else:
            part = Lowered("", scope.word(token))
        before, value, index = before + part.before, value + part.value, end + 1
    return Lowered(before, " " + value)


def _ends_a_callee(scope: Scope, run: Run, opener: int) -> bool:
    """Whether a parenthesis holds arguments. After another it may instead be the operand of a cast."""
    previous = run[opener - 1]
    if previous.text != ")":
        return previous.is_name or previous.text == "]"
    first = next(
        index for index in _outermost(run) if run[index].text == "(" and closer(run, index) == opener - 1
    )
    inside, function = run[first + 1 : opener - 1], scope.function
    is_arguments = first > 0 and run[first - 1].is_name
    return is_arguments or any(
        token in function.variables.of or token in function.references for token in inside
    )


def _call(scope: Scope, call: Call, callee: Function) -> Lowered:
    if callee.result is None:
        return Lowered(start(scope, call, callee, "") + scope.procedure.wait(), " ((void)0)")
    name = scope.fresh(f"{callee.name}_value")
    declaration = f"{spelling_of(call.node.cursor.type).writable.declare(name)};"
    return Lowered(declaration + start(scope, call, callee, f"&{name}") + scope.procedure.wait(), f" {name}")
