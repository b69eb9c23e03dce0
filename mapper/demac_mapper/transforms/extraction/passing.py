"""How the variables that an extracted loop uses get to its new function, and back."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...errors import RefusedError
from ...meta.nodes import Node
from ...meta.types import Array, Integer, Pointer, Reference, is_number
from ...plain import uses
from ..support.rewriting import (
    Change,
    replacing,
)
from ..support.spelling import (
    Names,
    decayed_declarator,
    declarator,
    is_cpp,
)
from ..support.touches import is_writable_elsewhere, may_write, targets


@dataclass(frozen=True)
class Passing:
    """How one of the caller's variables gets to the loop."""

    parameter: str = ""
    argument: str = ""
    before: str = ""
    after: str = ""
    changes: tuple[Change, ...] = ()


def captured(loop: Node, function: Node) -> list[Node]:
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


def passing_of(variable: Node, loop: Node, names: Names) -> Passing:
    name, c_type = variable.name, variable.type
    mentions = [each for each in loop.walk("Name") if each.target is variable]
    is_written = any(map(may_write, mentions))
    if loop.is_template and not c_type.const and any(map(_may_be_overloaded, uses.uses(variable))):
        return _by_reference(variable)
    is_scalar = is_number(c_type) or isinstance(c_type, Pointer)
    is_private = variable.is_automatic and is_scalar and not uses.is_exposed(variable) and not c_type.volatile
    is_dead = is_private and is_written and not uses.is_live_after(loop, variable)
    if is_dead and not uses.reads_first(loop, variable):
        return Passing(before=f"{decayed_declarator(variable, name)};")
    value = variable.parts.get("initialiser")
    if is_cpp(loop) and c_type.const and isinstance(c_type, Integer) and value and value.value is not None:
        is_portable = not any(each.function for each in targets([value]))
        text = value.text if is_portable else value.value
        return Passing(before=f"constexpr {declarator(variable, name, mutable=True)} = {text};")
    is_constant = is_scalar and not is_written and not is_writable_elsewhere(variable)
    if is_dead or (is_constant and not any(map(_is_addressed, mentions))):
        return Passing(_copy_of(variable, loop), name)
    if is_cpp(loop):
        return _by_reference(variable)
    if isinstance(c_type, Array) and not any(map(_is_whole_array, mentions)):
        return Passing(decayed_declarator(variable, name), name)
    if is_private:
        # The loop keeps its text, and its variable stays in a register.
        pointer = names.fresh(f"{name}_io")
        parameter = decayed_declarator(variable, f"*{pointer}")
        copy = f"{_copy_of(variable, loop)} = *{pointer};"
        if not uses.reads_first(loop, variable) and _is_set_first(loop, variable):
            copy = f"{decayed_declarator(variable, name)};"
        return Passing(parameter, f"&{name}", copy, f"*{pointer} = {name};")
    if isinstance(c_type, Array) and c_type.length is None:
        raise RefusedError(loop.location, f"it needs the size of `{name}`, which is not a constant")
    is_own_array = isinstance(c_type, Array)
    parameter = (
        declarator(variable, f"(*{name})") if is_own_array else decayed_declarator(variable, f"*{name}")
    )
    return Passing(parameter, f"&{name}", changes=tuple(replacing(each, f"(*{name})") for each in mentions))


def _copy_of(variable: Node, loop: Node) -> str:
    """A copy of a pointer is `restrict` only if no other pointer has been made from the first."""
    plain = re.sub(r"\b(__)?restrict(__)?\b ?", "", decayed_declarator(variable, "@"))
    others = (each.parent for each in uses.uses(variable) if not loop.contains(each))
    is_alone = all(each is not None and each.kind == "Index" and not uses.escapes(each) for each in others)
    keyword = "__restrict " if is_cpp(loop) else "restrict "
    return plain.replace(
        "@", keyword * (is_alone and getattr(variable.type, "restrict", False)) + variable.name
    )


def _may_be_overloaded(name: Node) -> bool:
    """In a template, `stream >> x` may turn out to take a reference."""
    return (
        name.parent is not None
        and name.parent.operator in (">>", "<<", "&")
        and not is_number(name.parent.type)
    )


def _by_reference(variable: Node) -> Passing:
    name, raw = variable.name, variable.cursor.type
    if isinstance(variable.type, Reference):
        raw = raw.get_pointee() if raw.get_pointee().spelling else raw.get_canonical().get_pointee()
    elif variable.kind == "Parameter" and _is_array(variable):
        return Passing(decayed_declarator(variable, f"&{name}"), name)
    elif _is_array(variable) and raw.get_canonical().kind.name == "VARIABLEARRAY":
        return Passing(decayed_declarator(variable, name), name)
    is_array = raw.get_canonical().kind.name.endswith("ARRAY")
    return Passing(declarator(variable, f"(&{name})" if is_array else f"&{name}", raw), name)


def _is_set_first(loop: Node, variable: Node) -> bool:
    init = loop.parts.get("init")
    return init is not None and init.kind == "Assignment" and init.left.target is variable


def _is_addressed(name: Node) -> bool:
    return name.parent is not None and name.parent.kind == "Unary" and name.parent.operator == "&"


def _is_whole_array(name: Node) -> bool:
    return _is_addressed(name) or (name.parent is not None and name.parent.kind == "Sizeof")
