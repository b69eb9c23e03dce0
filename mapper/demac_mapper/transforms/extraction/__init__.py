"""`extract`: a loop becomes a function, and a call takes its place."""

from __future__ import annotations

import re

from demac_runtime.errors import RequestError

from ...errors import RefusedError
from ...meta.nodes import Node
from ...plain import uses
from ..support.headers import exits, is_jumped_into
from ..support.rewriting import (
    Change,
    Rewrite,
    apply,
    attempt,
    code_of,
    lead_of,
    lines,
    nested,
    one_level,
)
from ..support.spelling import (
    Names,
    is_cpp,
    words,
)
from ..support.touches import targets
from .defining import define, own_parameters
from .passing import Passing, captured, passing_of

_OF_THE_FUNCTION = frozenset(
    {"__func__", "__FUNCTION__", "__PRETTY_FUNCTION__", "alloca", "setjmp", "va_arg"}
)


def extract(loop: Node, name: str) -> Node:
    """Moves a loop to a new function, or a new member of its class, and gives that."""
    if not isinstance(name, str) or not (name.isascii() and name.isidentifier()):
        raise RequestError(f"a function's name is an identifier, not {name!r}")
    with attempt(loop, "Loop") as loop:
        function, names = loop.function, Names(loop)
        if function is None or any(loop.ancestors("Lambda")) or function.function is not None:
            raise RefusedError(loop.location, "it is in a lambda or a local class")
        if name in names.taken or any(
            each.spelling == name for each in loop.unit.module.cursor.get_children()
        ):
            raise RefusedError(loop.location, f"the name `{name}` is taken")
        names.taken.add(name)
        _check(loop, function)
        passed = {each: passing_of(each, loop, names) for each in captured(loop, function)}
        ways = passed.values()
        code = code_of(loop, [change for each in ways for change in each.changes])
        body = lines(*(each.before for each in ways), code, *(each.after for each in ways))
        parameters = ", ".join(filter(None, (each.parameter for each in ways))) or "void" * (not is_cpp(loop))
        define(function, name, parameters, f"{{\n{nested(body, one_level(loop))}\n}}")
        own = own_parameters(function)
        arguments = ", ".join(filter(None, (each.argument for each in ways)))
        unused = [each for each, way in passed.items() if _is_left_unused(each, way, loop)]
        excuses = [f"(void){each.name};" for each in _without_declarations(unused, loop)]
        call = name + f"<{', '.join(own)}>" * bool(own) + f"({arguments});"
        apply(loop, Rewrite((Change(lead_of(loop), loop.end, call),), before=lines(*excuses)))
    return loop.project.function(name)


def _check(loop: Node, function: Node) -> None:
    assert loop.file is not None
    if jump := next(iter(exits(loop)), None):
        raise RefusedError(
            jump.location, f"this `{jump.kind.lower()}` leaves the loop's function or goes past it"
        )
    if is_jumped_into(loop):
        raise RefusedError(loop.location, "a `goto` or a `switch` jumps into it")
    if word := min(words(loop.text) & _OF_THE_FUNCTION, default=None):
        raise RefusedError(loop.location, f"`{word}` means something else in another function")
    earlier = loop.file.between(function.start, loop.end)
    if not function.editable or re.search(r"^[ \t]*#[ \t]*(define|undef|include)", earlier, re.MULTILINE):
        raise RefusedError(loop.location, "macros are not the same before its function as they are here")
    is_recursive = any(each.target and each.target.key == function.key for each in loop.walk("Call"))
    if is_recursive and not is_cpp(loop) and function.cursor.canonical == function.cursor:
        raise RefusedError(loop.location, f"it calls `{function.name}`, which has no prototype before it")
    local = function.body.walk("Typedef", "Record", "Enumerator", "Function")
    used = words(loop.text).union(*(words(each.cursor.type.spelling) for each in targets([loop])))
    if kept := next((each for each in local if each.name in used and not loop.contains(each)), None):
        raise RefusedError(loop.location, f"it uses `{kept.name}`, which is declared inside its function")
    if "" in own_parameters(function):
        raise RefusedError(loop.location, "its template has a parameter without a name")


def _is_left_unused(variable: Node, passing: Passing, loop: Node) -> bool:
    """A counter that moves with the loop would leave a declaration that compilers warn of."""
    others = (each for each in uses.uses(variable) if not loop.contains(each))
    return not passing.argument and all(map(uses.is_assigned, others))


def _without_declarations(variables: list[Node], loop: Node) -> list[Node]:
    """Takes those that only the loop used out of lists such as `int i, j;`, and gives the rest."""
    gone = {each for each in variables if all(map(loop.contains, uses.uses(each)))}
    for declaration in dict.fromkeys(each.parent for each in variables if each in gone):
        assert declaration is not None and declaration.file is not None and declaration.parent is not None
        listed = re.fullmatch(r"([\w\s]+?\s)\w+(\s*,\s*\w+)*\s*;", declaration.text)
        kept = [each.name for each in declaration.children if each not in gone]
        if not listed or not declaration.editable or declaration.macro or declaration.parent.kind != "Block":
            gone -= set(declaration.children)
        elif kept:
            loop.project.splice(loop, declaration.start, declaration.end, f"{listed[1]}{', '.join(kept)};")
        else:
            gap = re.compile(rb"\s*").match(declaration.file.data, declaration.end)
            loop.project.splice(loop, declaration.start, gap.end() if gap else declaration.end, "")
    return [each for each in variables if each not in gone]
