"""`extract`: a loop becomes a function, and a call takes its place."""

from __future__ import annotations

import re
from dataclasses import dataclass

from demac_compiler.libclang import Kind
from demac_runtime.errors import RequestError

from ..errors import RefusedError
from ..meta.nodes import Node
from ..meta.types import Array, Integer, Pointer, Reference, is_number
from ..plain import uses
from .support.headers import exits, is_jumped_into
from .support.rewriting import (
    Change,
    Rewrite,
    apply,
    attempt,
    code_of,
    lead_of,
    lines,
    nested,
    one_level,
    put_before,
    replacing,
)
from .support.spelling import (
    Names,
    decayed_declarator,
    declarator,
    is_cpp,
    name_offset,
    template_parameters,
    without_comments,
    words,
)
from .support.touches import is_writable_elsewhere, may_write, targets

_OF_THE_FUNCTION = frozenset(
    {"__func__", "__FUNCTION__", "__PRETTY_FUNCTION__", "alloca", "setjmp", "va_arg"}
)


@dataclass(frozen=True)
class _Passing:
    """How one of the caller's variables gets to the loop."""

    parameter: str = ""
    argument: str = ""
    before: str = ""
    after: str = ""
    changes: tuple[Change, ...] = ()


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
        passed = {each: _passing(each, loop, names) for each in _captured(loop, function)}
        ways = passed.values()
        code = code_of(loop, [change for each in ways for change in each.changes])
        body = lines(*(each.before for each in ways), code, *(each.after for each in ways))
        parameters = ", ".join(filter(None, (each.parameter for each in ways))) or "void" * (not is_cpp(loop))
        _define(function, name, parameters, f"{{\n{nested(body, one_level(loop))}\n}}")
        own = _own_parameters(function)
        arguments = ", ".join(filter(None, (each.argument for each in ways)))
        unused = [f"(void){each.name};" for each, way in passed.items() if _is_left_unused(each, way, loop)]
        call = name + f"<{', '.join(own)}>" * bool(own) + f"({arguments});"
        apply(loop, Rewrite((Change(lead_of(loop), loop.end, call),), before=lines(*unused)))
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
    if not is_cpp(loop) and any(
        each.target and each.target.key == function.key for each in loop.walk("Call")
    ):
        if function.cursor.canonical == function.cursor:
            raise RefusedError(loop.location, f"it calls `{function.name}`, which has no prototype before it")
    local = function.body.walk("Typedef", "Record", "Enumerator", "Function")
    used = words(loop.text).union(*(words(each.cursor.type.spelling) for each in targets([loop])))
    if kept := next((each for each in local if each.name in used and not loop.contains(each)), None):
        raise RefusedError(loop.location, f"it uses `{kept.name}`, which is declared inside its function")
    if "" in _own_parameters(function):
        raise RefusedError(loop.location, "its template has a parameter without a name")


def _captured(loop: Node, function: Node) -> list[Node]:
    """In the order of their declarations, so that the length of a row comes before its array."""
    found = {each for each in targets([loop]) if function.contains(each) and not loop.contains(each)}
    for variable in list(found):
        sizes = variable.sizes[1:] if _is_array(variable) and not is_cpp(loop) else variable.sizes
        for size in sizes:
            lengths = [each for each in targets([size]) if size.value is None or function.contains(each)]
            if size.value is None and not (all(map(uses.is_fixed, lengths)) and not any(size.walk("Call"))):
                raise RefusedError(
                    variable.location, f"the length `{size.text}` of `{variable.name}` may have changed"
                )
            found.update(filter(function.contains, lengths))
    ordered = sorted(found, key=lambda each: (each.start, each.end))
    if twice := next((a for a in ordered for b in ordered if a is not b and a.name == b.name), None):
        raise RefusedError(loop.location, f"it needs two variables called `{twice.name}`")
    return ordered


def _is_array(variable: Node) -> bool:
    return variable.cursor.type.get_canonical().kind.name.endswith("ARRAY")


def _passing(variable: Node, loop: Node, names: Names) -> _Passing:
    name, c_type = variable.name, variable.type
    mentions = [each for each in loop.walk("Name") if each.target is variable]
    is_written = any(map(may_write, mentions))
    is_scalar = is_number(c_type) or isinstance(c_type, Pointer)
    is_private = variable.is_automatic and is_scalar and not uses.is_exposed(variable) and not c_type.volatile
    is_dead = is_private and is_written and not uses.is_live_after(loop, variable)
    if is_dead and not uses.reads_first(loop, variable):
        return _Passing(before=f"{decayed_declarator(variable, name)};")
    value = variable.parts.get("initialiser")
    if is_cpp(loop) and c_type.const and isinstance(c_type, Integer) and value and value.value is not None:
        if not any(map(variable.function.contains, targets([value]))):  # type: ignore[union-attr]
            return _Passing(before=f"constexpr {declarator(variable, name, mutable=True)} = {value.text};")
        return _Passing(before=f"constexpr {declarator(variable, name, mutable=True)} = {value.value};")
    is_constant = is_scalar and not is_written and not is_writable_elsewhere(variable)
    if is_dead or (is_constant and not any(map(_is_addressed, mentions))):
        return _Passing(decayed_declarator(variable, name), name)
    if is_cpp(loop):
        return _by_reference(variable)
    if isinstance(c_type, Array) and not any(map(_is_whole_array, mentions)):
        return _Passing(decayed_declarator(variable, name), name)
    if is_private:
        # The loop keeps its text, and its variable stays in a register.
        pointer = names.fresh(f"{name}_io")
        parameter = decayed_declarator(variable, f"*{pointer}")
        copy = f"{decayed_declarator(variable, name)} = *{pointer};"
        if not uses.reads_first(loop, variable) and _is_set_first(loop, variable):
            copy = f"{decayed_declarator(variable, name)};"
        return _Passing(parameter, f"&{name}", copy, f"*{pointer} = {name};")
    if isinstance(c_type, Array) and c_type.length is None:
        raise RefusedError(loop.location, f"it needs the size of `{name}`, which is not a constant")
    is_own_array = isinstance(c_type, Array)
    parameter = (
        declarator(variable, f"(*{name})") if is_own_array else decayed_declarator(variable, f"*{name}")
    )
    return _Passing(parameter, f"&{name}", changes=tuple(replacing(each, f"(*{name})") for each in mentions))


def _by_reference(variable: Node) -> _Passing:
    name, raw = variable.name, variable.cursor.type
    if isinstance(variable.type, Reference):
        raw = raw.get_pointee() if raw.get_pointee().spelling else raw.get_canonical().get_pointee()
    elif variable.kind == "Parameter" and _is_array(variable):
        return _Passing(decayed_declarator(variable, f"&{name}"), name)
    elif _is_array(variable) and raw.get_canonical().kind.name == "VARIABLEARRAY":
        return _Passing(decayed_declarator(variable, name), name)
    is_array = raw.get_canonical().kind.name.endswith("ARRAY")
    return _Passing(declarator(variable, f"(&{name})" if is_array else f"&{name}", raw), name)


def _is_set_first(loop: Node, variable: Node) -> bool:
    init = loop.parts.get("init")
    return init is not None and init.kind == "Assignment" and init.left.target is variable


def _is_addressed(name: Node) -> bool:
    return name.parent is not None and name.parent.kind == "Unary" and name.parent.operator == "&"


def _is_whole_array(name: Node) -> bool:
    return _is_addressed(name) or (name.parent is not None and name.parent.kind == "Sizeof")


def _is_left_unused(variable: Node, passing: _Passing, loop: Node) -> bool:
    """A counter that moves with the loop would leave a declaration that compilers warn of."""
    others = (each for each in uses.uses(variable) if not loop.contains(each))
    return not passing.argument and all(map(uses.is_assigned, others))


def _define(function: Node, name: str, parameters: str, body: str) -> None:
    """Before the function that calls it, with the same template and class."""
    assert function.file is not None
    cursor, offset = function.cursor, name_offset(function)
    head = without_comments(function.file.between(function.start, function.body.start))
    templates = _templates(head)
    owner = cursor.semantic_parent
    is_member = owner is not None and owner.kind in _CLASSES
    is_static = not is_member or cursor.is_static_method()
    signature = f"{name}({parameters}){' const' * (is_member and cursor.is_const_method())}"
    is_inside = function.parent is not None and function.parent.kind == "Record"
    if not is_member or is_inside:
        own = templates[-1:] if _own_parameters(function) else []
        linkage = "static " * is_static + "inline " * (not is_member and "inline" in words(head))
        if (
            not is_member
            and owner is not None
            and owner.kind == Kind.NAMESPACE
            and "::" in head.partition("(")[0].split()[-1]
        ):
            raise RefusedError(function.location, "it is defined outside its namespace")
        put_before(function, lines(*own, f"{linkage}void {signature}", body))
        return
    before_name = function.file.between(function.start, offset or function.start)
    qualifier = re.search(
        r"(\w+\s*(<[^;{}]*>)?\s*::\s*)+$", without_comments(before_name)[sum(map(len, templates)) :]
    )
    members = (
        each for each in function.unit.module.walk("Function") if each.parent and each.parent.kind == "Record"
    )
    declared = next((each for each in members if each.key == function.key), None)
    if qualifier is None or declared is None:
        raise RefusedError(function.location, "its class cannot be given another member")
    own = templates[-1:] if _own_parameters(function) else []
    declared.instrument("after", lines(*own, f"{'static ' * is_static}void {signature};"))
    inline = "inline " * ("inline" in words(head))
    put_before(function, lines(*templates, f"{inline}void {qualifier[0]}{signature}", body))


_CLASSES = (
    Kind.STRUCT_DECL,
    Kind.CLASS_DECL,
    Kind.UNION_DECL,
    Kind.CLASS_TEMPLATE,
    Kind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION,
)


def _own_parameters(function: Node) -> list[str]:
    """Of a function template, without those of its class."""
    if function.cursor.kind != Kind.FUNCTION_TEMPLATE:
        return []
    own = words(_templates(without_comments(function.text))[-1]) | {""}
    return [each.spelling for each in template_parameters(function.cursor) if each.spelling in own]


def _templates(head: str) -> list[str]:
    """The `template <...>` clauses that a declaration begins with."""
    found, position = [], 0
    while opening := re.compile(r"\s*template\s*<").match(head, position):
        depth, end = 1, opening.end()
        while depth and end < len(head):
            depth += (head[end] == "<") - (head[end] == ">")
            end += 1
        found.append(head[position:end].strip())
        position = end
    return found
