"""How objects get their first values, and the constructors and destructors that no source line calls."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from ...meta.nodes import Node
from ...meta.types import (
    Array,
    Opaque,
    Pointer,
    Record,
    Reference,
    Type,
    Vector,
    Void,
    convert,
    innermost,
    is_number,
)
from . import calls
from .locations import ANYWHERE, ELEMENTS, NULL, UNKNOWN, Location, at, bases, fields, step_of

if TYPE_CHECKING:
    from .expressions import Evaluator

Locations = set[Location]

_UNPLACED = re.compile(r"(::)?new\s+[\w:]")


def initialise(run: Evaluator, into: Locations, c_type: Type, node: Node, *, is_lvalue: bool = True) -> None:
    """Gives locations of a type an expression's value. `is_lvalue` is false if it is known to be none."""
    memory = run.memory
    if isinstance(c_type, Reference):
        memory.store(into, referent(run, node, c_type.to))
    elif isinstance(c_type, Pointer):
        found = run.value(node)
        memory.store(into, found or ({UNKNOWN} if is_number(node.type) and node.value != 0 else set()))
    elif is_number(c_type) or c_type == Void():
        found = run.value(node)
        memory.escape(() if node.converted == c_type else found)
        memory.store_number(into, node)
    elif node.kind == "Braces":
        _braces(run, into, c_type, node)
    elif node.kind == "Cast" and node.operand is not None and node.operand.is_a("Braces", "Call"):
        initialise(run, into, c_type, node.operand)
    elif node.kind == "Conditional":
        run.value(node.condition)
        initialise(run, into, c_type, node.left)
        initialise(run, into, c_type, node.right)
    elif node.kind == "Lambda":
        _closure(run, into, node)
    elif is_lvalue:
        found = calls.call(run, node, into) if node.kind == "Call" else run.place(node)
        if found is not into:
            copy(run, node, into, found, c_type)
    else:  # arithmetic in a type such as `long double`
        for child in node.children:
            run.value(child)


def referent(run: Evaluator, node: Node, c_type: Type | None = None) -> Locations:
    """What a reference is bound to. After a conversion that is a temporary."""
    c_type = c_type or node.converted
    if isinstance(c_type, Pointer) and not isinstance(node.type, Pointer):
        made = run.temporary(node, c_type)
        initialise(run, made, c_type, node)
        return made
    return run.place(node)


def copy(run: Evaluator, node: Node, into: Locations, sources: Locations, c_type: Type) -> None:
    run.note(node, "R", sources)
    if run.program.is_numbers(c_type):
        run.memory.load_number(sources)
        run.memory.store_number(into)
    else:
        run.memory.copy(into, sources)
        run.memory.resize(into)
        run.memory.define(into)
    run_unseen(run, node, into, c_type, "copy", sources)


def run_unseen(
    run: Evaluator,
    node: Node,
    objects: Locations,
    c_type: Type,
    what: str,
    sources: Locations | None = None,
    within: tuple[Type, ...] = (),
) -> None:
    """Calls all that may `build`, `copy` or `destroy` objects of a type, and their parts."""
    c_type = innermost(c_type)
    if isinstance(c_type, Vector) and what != "build":
        parts = at(objects, ELEMENTS)
        run.note(node, "R", at(sources or (), ELEMENTS))
        run_unseen(run, node, parts, c_type.of, what, at(sources or (), ELEMENTS), within)
    if not isinstance(c_type, Record) or not run.program.project.is_cpp(node.unit.path):
        return
    if c_type.raw.is_pod():
        return
    if c_type in within:  # it holds a vector of its own type
        run.memory.escape(objects | (sources or set()))
        run.program.open("hooks")
        return
    for method in c_type.raw.get_methods():
        callee = node.unit.declaration(method) if _role(method) == what else None
        callee = callee and callee.definition
        if callee is not None and callee.parts.get("body") and not callee.is_implicit:
            calls.enter(run, (node, *objects), callee, objects, given=sources)
    run_parts(run, node, objects, c_type, what, sources, within)


def run_parts(
    run: Evaluator,
    node: Node,
    objects: Locations,
    record: Record,
    what: str,
    sources: Locations | None = None,
    within: tuple[Type, ...] = (),
    built: frozenset[str] = frozenset(),
) -> None:
    """`run_unseen` for a record's bases and members, except those that are `built`."""
    within = (*within, record)
    for base in bases(record.raw):
        if isinstance(convert(base), Record):
            run_unseen(run, node, objects, convert(base), what, sources, within)
        else:
            run.memory.escape(objects)
            run.program.open("hooks")
    for member in record.raw.get_fields():
        if member.spelling in built:
            continue
        step, declared = step_of(member), node.unit.declaration(member)
        if what == "build" and declared is not None and declared.parts.get("initialiser"):
            calls.enter(run, (node, *objects), declared, objects)
        run_unseen(run, node, at(objects, step), step.type, what, at(sources or (), step), within)


def _role(method: Any) -> str:
    if method.kind.name == "DESTRUCTOR":
        return "destroy"
    if method.is_default_constructor():
        return "build"
    return "copy" if method.spelling == "operator=" or is_copying(method) else ""


def is_copying(constructor: Any) -> bool:
    return bool(constructor.is_copy_constructor() or constructor.is_move_constructor())


def _braces(run: Evaluator, into: Locations, c_type: Type, node: Node) -> None:
    """The items are as they were written, so braces may be left out, and constructors are not shown."""
    run_unseen(run, node, into, c_type, "build")
    items = node.children
    if isinstance(c_type, Vector):
        run.memory.resize(into)
    if isinstance(c_type, Vector | Array) and run.program.is_numbers(c_type.of) and _is_simple(c_type.of):
        for item in items:
            if item.kind != "Literal":
                _scatter(run, at(into, ELEMENTS) if isinstance(c_type, Vector) else into, item)
        run.memory.store_number(into if isinstance(c_type, Array) else set())
        return
    parts = _parts(into, c_type, items)
    if parts is not None:
        for locations, part_type, item in parts:
            initialise(run, locations, part_type, item)
    elif _is_simple(c_type):
        _scatter(run, at(into, ANYWHERE), node)
    else:
        for item in items:
            run.lose(item)
        run.memory.escape(into)
        run.program.open("hooks")


def _is_simple(c_type: Type) -> bool:
    c_type = innermost(c_type)
    if isinstance(c_type, Record):
        has_constructor = any(
            each.kind.name == "CONSTRUCTOR" and not each.is_default_method()
            for each in c_type.raw.get_methods()
        )
        return not has_constructor and all(_is_simple(convert(each.type)) for each in fields(c_type.raw))
    return isinstance(c_type, Pointer) or is_number(c_type)


def _parts(into: Locations, c_type: Type, items: list[Node]) -> list[tuple[Locations, Type, Node]] | None:
    """Where each item goes, if that is plain to see."""
    found = []
    if isinstance(c_type, Array):
        found = [(into, c_type.of, item.children[-1] if _designators(item) else item) for item in items]
        if any(len(_designators(item)) > 1 for item in items):
            return None
    elif (
        isinstance(c_type, Record) and not bases(c_type.raw) and c_type.raw.get_declaration().is_definition()
    ):
        steps, place = [step_of(each) for each in c_type.raw.get_fields() if each.spelling], 0
        names = [step.name for step in steps]
        if any(m.kind.name == "CONSTRUCTOR" and not m.is_default_method() for m in c_type.raw.get_methods()):
            return None
        for item in items:
            if designators := _designators(item):
                if len(designators) > 1 or designators[0] not in names:
                    return None
                place, item = names.index(designators[0]), item.children[-1]
            if place >= len(steps):
                return None
            found.append((at(into, steps[place]), steps[place].type, item))
            place += 1
    else:
        return None
    fit = (
        not isinstance(part, Record | Array | Vector | Opaque)
        or item.is_a("Braces", "String")
        or item.type == part
        for _, part, item in found
    )
    return found if all(fit) else None


def _designators(item: Node) -> list[str]:
    if item.kind != "OtherExpression" or item.type != Void() or not item.children:
        return []
    return [each.spelling for each in item.cursor.get_children()][:-1]


def _scatter(run: Evaluator, into: Locations, item: Node) -> None:
    if item.kind == "Braces" or _designators(item):
        for child in item.children:
            _scatter(run, into, child)
    elif isinstance(item.type, Pointer | Array | Opaque):
        run.memory.store(into, run.value(item))
    else:
        initialise(run, into, item.type, item)


def _closure(run: Evaluator, into: Locations, node: Node) -> None:
    """A copy that it captures is taken for the variable itself, which holds the same pointers."""
    run.memory.store(into, {run.program.function(node, run.frame)})
    targets = (name.target for name in node.walk("Name"))
    if any(each and each.is_automatic and each.parent is None for each in targets):
        for child in node.children:
            if child.is_a("Expression"):
                run.lose(child)


def new(run: Evaluator, node: Node) -> Locations:
    c_type = node.type.to if isinstance(node.type, Pointer) else node.type
    is_malloc = is_number(innermost(c_type)) and not run.program.allocators
    made = {run.program.block("malloc" if is_malloc else "new", node, run.frame)}
    if run.program.allocators:
        made.add(UNKNOWN)
    # Its children are any place, any length and any first value, and only the text says which is which.
    if not _UNPLACED.match(node.text):
        for child in node.children:
            made |= run.value(child) - {NULL} if isinstance(child.converted, Pointer) else set()
    for child in node.children:
        is_value = child.kind == "Braces" or innermost(child.converted) == innermost(c_type)
        if is_value and not is_number(child.type):
            initialise(run, made, child.converted, child)
        else:
            run.value(child)
    run.memory.define(made if node.children and is_number(c_type) else set())
    run_unseen(run, node, made, c_type, "destroy")
    return made


def delete(run: Evaluator, node: Node) -> None:
    """`new` has allowed for the destructor."""
    for child in node.children:
        found = run.value(child)
        run.memory.escape(found if run.program.allocators else ())
