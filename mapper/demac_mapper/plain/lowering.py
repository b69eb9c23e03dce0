"""From a statement of the user's to a `Region`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..meta.nodes import Node
from ..meta.types import BOOL, Integer
from . import tree, uses
from .counting import counted
from .effects import changed, named
from .places import Key, Place
from .scopes import Scope
from .statements import statements
from .tree import Region, Unsupported


def lower(node: Node, known: Mapping[str, int] | None = None) -> Region:
    """A statement outside templates, or in an instance of one. For a loop, the region's body is a `Loop`.

    A function's body is a statement too, and then the parameters are captures. `known` gives constants to
    put in the place of integer captures that it only reads, by their text.
    """
    key = "region", node, *(known or {}).items()
    if key not in node.project.cache:
        try:
            node.project.cache[key] = lower_anew(node, known or {})
        except Unsupported as refusal:
            node.project.cache[key] = refusal
    found = node.project.cache[key]
    if isinstance(found, Unsupported):
        raise found
    assert isinstance(found, Region)
    return found


def lower_anew(node: Node, known: Mapping[str, int]) -> Region:
    """With variables that no other region has."""
    try:
        return _lower(node, known)
    except RecursionError:
        raise Unsupported(node, "is nested too deeply") from None


def _lower(node: Node, known: Mapping[str, int]) -> Region:
    if node.is_template:
        raise Unsupported(node, "is in a template, whose types are not known")
    unstable: set[Key] = set()
    while True:
        scope = Scope(node, unstable, known)
        made = statements(scope, node)
        body = made[0] if len(made) == 1 else tree.Block(tuple(made), origin=node)
        written = changed(body)
        keys = {key for key, variable in scope.captures.variables.items() if variable in written}
        # A pointer that changes leads somewhere else each time, so what it leads to cannot be captured.
        moving = {key for key in scope.captures.followed if any(key[: len(each)] == each for each in keys)}
        if not moving:
            break
        unstable |= moving
    used = set(named(body))
    captures = {key: variable for key, variable in scope.captures.variables.items() if variable in used}
    for key, variable in captures.items():
        for length in range(1, len(key)):
            holder = captures.get(key[:length])
            is_part = holder is not None and "*" not in key[length:] and not (variable.capture or node).fresh
            if is_part and not written.isdisjoint({variable, holder}):
                raise Unsupported(node, f"changes `{variable.name}`, and also uses all of what holds it")
    facts = _facts(scope, node, used)
    return Region(
        body, tuple(captures.values()), tuple(scope.functions.values()), tuple(scope.tables.values()), facts
    )


def _facts(scope: Scope, node: Node, used: set[tree.Variable]) -> tuple[tree.Expression, ...]:
    """The ranges of the counters of the loops around a statement."""
    facts = []
    for outer in node.ancestors("For"):
        if not outer.body.contains(node) or outer.parts.get("irregular") or not outer.init:
            continue
        if not outer.condition or not outer.step or any(True for _ in outer.walk("Label", "Lambda")):
            continue
        try:
            facts += _range(scope, outer)
        except Unsupported:
            continue
    return tuple(fact for fact in facts if used.issuperset(named(fact)))


def _range(scope: Scope, outer: Node) -> list[tree.Expression]:
    scope.bound = {}
    init = outer.init
    if init.kind == "Declare" and len(init.children) == 1 and init.children[0].parts.get("initialiser"):
        declaration, first = init.children[0], init.children[0].initialiser
    elif init.kind == "Assignment" and init.operator == "=" and init.left.kind == "Name":
        declaration, first = init.left.target, init.right
    else:
        return []
    place: Place = replace(scope.captures.of_variable(declaration, outer.init), text=declaration.name)
    counter = scope.force(place, outer)
    start = tree.Evaluate(tree.Assign(counter.type, "=", counter, scope.expression(first)))
    header = tree.Loop(
        (start,), scope.expression(outer.condition), scope.expression(outer.step), tree.Block(())
    )
    found = counted(header)
    if found is None or outer.condition.operator == "!=" or not _stays(declaration, outer.body):
        return []
    if (
        not isinstance(counter.type, Integer)
        or counter.type.bits < 32
        or (found.step < 0 and not counter.type.signed)
    ):
        return []
    facts = []
    lowest = tree.Binary(BOOL, ">=" if found.step > 0 else "<=", counter, found.start)
    for fact, source in ((lowest, first), (header.condition, outer.condition)):
        is_simple = all(each.is_a("Name", "Literal", "Binary", "Cast") for each in source.walk())
        names = [name.target for name in source.walk("Name") if name.value is None]
        is_circular = source is first and declaration in names
        if fact and is_simple and not is_circular and all(n and _stays(n, outer.body) for n in names):
            facts.append(fact)
    return facts


def _stays(declaration: Node, body: Node) -> bool:
    if uses.is_exposed(declaration):
        return False
    return not any(body.contains(name) and uses.is_assigned(name) for name in uses.uses(declaration))
