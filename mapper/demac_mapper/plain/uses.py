"""What the code around a region does with a local variable."""

from __future__ import annotations

from enum import Enum

from ..meta.nodes import Node
from ..meta.types import Array, Pointer, Record, Reference, Vector, is_number


class _First(Enum):
    """What happens first to a variable, on the paths through some code."""

    READ = "some path may read it"
    WRITTEN = "every path that goes on writes it"
    NEITHER = "neither"


def uses(declaration: Node) -> list[Node]:
    """The names of a local variable or a parameter."""
    scope = next(declaration.ancestors("Function"), None) or next(
        declaration.ancestors("Lambda"), declaration
    )
    by_target: dict[Node | None, list[Node]] | None = scope.parts.get("uses")
    if by_target is None:
        by_target = scope.parts["uses"] = {}
        for name in scope.walk("Name"):
            by_target.setdefault(name.target, []).append(name)
    return by_target.get(declaration, [])


def whole(use: Node) -> Node:
    """The largest expression around a name that still denotes some of its variable's own storage."""
    while (parent := use.parent) is not None and parent.parts.get("base") is use:
        if not isinstance(use.type, Record | Array | Vector):
            break
        use = parent
    return use


def is_assigned(use: Node) -> bool:
    place = whole(use)
    parent = place.parent
    return parent is not None and (
        parent.kind == "Step" or (parent.kind == "Assignment" and parent.left is place)
    )


def escapes(use: Node) -> bool:
    """Whether a name lets a pointer or a reference to its variable out."""
    return is_captured(use) or _is_referred_to(use)


def is_captured(use: Node) -> bool:
    """Whether a name is in a lambda, and its variable outside that."""
    target = use.target
    return target is not None and next(use.ancestors("Lambda"), None) is not next(
        target.ancestors("Lambda"), None
    )


def equals_its_copies(declaration: Node) -> bool:
    """Whether a lambda's copy of a local is as good as the local itself."""
    if not (is_number(declaration.type) or isinstance(declaration.type, Pointer)):
        return False
    return declaration.type.const or not any(is_assigned(u) or _is_referred_to(u) for u in uses(declaration))


def _is_referred_to(use: Node) -> bool:
    place = whole(use)
    parent = place.parent
    if parent is None or parent.kind == "Sizeof":
        return False
    if isinstance(place.type, Array) or (parent.kind == "Unary" and parent.operator == "&"):
        return True
    if parent.is_a("OtherStatement", "OtherExpression", "RangeFor"):
        return True
    if not use.project.is_cpp(use.unit.path):
        return False
    if parent.kind == "Variable":
        return isinstance(parent.type, Reference)
    if parent.is_a("Call", "Conditional", "Braces", "Return", "Cast", "Function"):
        # A value has been read from it only if that took a conversion, and did not just add `const`.
        return place.outer_cursor is None or (place.converted.const and not isinstance(place.type, Pointer))
    return False


def is_exposed(declaration: Node) -> bool:
    if not declaration.is_automatic or isinstance(declaration.type, Reference):
        return True
    if "is_exposed" not in declaration.parts:
        declaration.parts["is_exposed"] = any(map(escapes, uses(declaration)))
    return bool(declaration.parts["is_exposed"])


def is_fixed(declaration: Node) -> bool:
    """Whether a local variable or a parameter keeps its first value."""
    if declaration.type.const:
        return True
    return not is_exposed(declaration) and not any(map(is_assigned, uses(declaration)))


def is_live_after(region: Node, declaration: Node) -> bool:
    """Whether the value that a statement leaves in a variable may be read."""
    if is_exposed(declaration):
        return True
    function = region.function
    if function is None or any(True for _ in function.walk("Goto", "OtherStatement")):
        return True
    node, may_jump = region.parts.get("last", region), False  # a run of statements ends with its last
    for parent in region.ancestors():
        later: list[Node | None] = []
        if parent.kind == "Block":
            later = [*parent.children[parent.children.index(node) + 1 :]]
        elif parent.is_a("Loop"):
            again = [parent.parts.get("step"), parent.parts.get("condition"), parent.body]
            if _sequence(again, declaration) is _First.READ and not parent.body.contains(declaration):
                return True
        for statement in filter(None, later):
            first = _first(statement, declaration)
            if first is _First.READ:
                return True
            if first is _First.WRITTEN and not may_jump:
                return False
            may_jump |= _jumps(statement)
        if parent.is_a("Function", "Lambda"):
            break
        node = parent
    return False


def reads_first(region: Node, declaration: Node) -> bool:
    """Whether a statement may read the value that a variable has before it."""
    return _first(region, declaration) is _First.READ


def _jumps(node: Node) -> bool:
    return any(True for _ in node.walk("Break", "Continue", "Case"))


def _sequence(nodes: list[Node | None], declaration: Node) -> _First:
    may_jump = False
    for node in filter(None, nodes):
        first = _first(node, declaration)
        if first is _First.READ or (first is _First.WRITTEN and not may_jump):
            return first
        may_jump |= _jumps(node)
    return _First.NEITHER


def _first(node: Node, declaration: Node) -> _First:
    if not any(node.start <= use.start <= node.end for use in uses(declaration)):
        return _First.NEITHER
    if node.kind == "Name":
        return _First.READ if node.target is declaration else _First.NEITHER
    if node.kind == "Assignment" and node.operator == "=" and node.left.target is declaration:
        return _First.READ if _first(node.right, declaration) is _First.READ else _First.WRITTEN
    if node.is_a("Block", "Evaluate", "Declare") or (node.kind == "Binary" and node.operator == ","):
        return _sequence([*node.children], declaration)
    if node.kind == "For" and node.init is not None:
        first = _first(node.init, declaration)
        if first is not _First.NEITHER:
            return first
    if node.is_a("For", "While") and not node.parts.get("irregular"):
        found = [_sequence([node.condition, node.body, node.parts.get("step")], declaration)]
    else:
        found = [_first(child, declaration) for child in node.children]
    return _First.READ if _First.READ in found else _First.NEITHER
