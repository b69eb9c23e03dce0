"""When an access is sure to be made, so that a transform may make it earlier."""

from __future__ import annotations

from ...meta.nodes import Node
from ...meta.types import Array, Record
from .headers import exits, try_header
from .touches import is_steady, touches


def loops_before(access: Node, region: Node) -> list[Node] | None:
    """The loops of a region around an access, if every iteration of them makes it, and otherwise None."""
    loops, node = [], access
    while node is not region:
        parent = node.parent
        assert parent is not None
        if parent.is_a("If", "Switch", "Conditional") and node is not parent.condition:
            return None
        if parent.kind == "Binary" and parent.operator in ("&&", "||") and node is parent.right:
            return None
        if parent.is_a("Sizeof", "Lambda", "Case", "OtherExpression", "OtherStatement"):
            return None
        if parent.kind == "Block" and any(map(exits, parent.children[: parent.children.index(node)])):
            return None
        if parent.is_a("Loop") and node in (parent.body, parent.parts.get("step")):
            if node is not parent.body and exits(parent.body):
                return None
            loops.append(parent)
        node = parent
    return loops[::-1]


def conditions_for(access: Node, region: Node) -> list[str] | None:
    """Tests, to be made in order before a region, that all pass exactly when it makes an access at all."""
    loops = loops_before(access, region)
    if loops is None:
        return None
    tests = []
    for loop in loops:
        header = try_header(loop)
        if header is not None and header.count:
            continue
        if header is not None:
            parts, test = [header.start, header.bound], header.enters
        elif loop.kind == "While" or (loop.kind == "For" and loop.init is None and loop.condition):
            parts, test = [loop.condition], f"({loop.condition.text})"
        elif loop.kind == "RangeFor":
            if isinstance(loop.range.type, Array):
                continue
            parts, test = [loop.range], f"({loop.range.text}).begin() != ({loop.range.text}).end()"
        elif loop.kind == "Do":
            continue
        else:
            return None
        if not all(touches(part).is_pure if loop is region else is_steady(part, region) for part in parts):
            return None
        tests.append(test)
    return tests


def is_always_there(place: Node) -> bool:
    """Whether a place can be read at any time: no pointer leads there, and its subscripts are in range."""
    while place.is_a("Index", "Member") and place.base is not None:
        holder = place.base.type
        if isinstance(holder, Array):
            index = place.index.value if place.kind == "Index" else None
            if index is None or holder.length is None or not 0 <= index < holder.length:
                return False
        elif not isinstance(holder, Record):
            return False
        place = place.base
    return place.is_a("Name", "Member")


def cannot_fail(expression: Node) -> bool:
    """Whether an expression may be evaluated where the program would not have."""
    for node in expression.walk():
        if node.value is not None or node.is_a("Name", "This", "Cast", "Conditional", "Literal"):
            continue
        if node.kind == "Binary":
            is_safe = node.operator not in ("/", "%") or (node.right.value or 0) > 0
        elif node.kind == "Unary":
            is_safe = node.operator != "*"
        elif node.kind == "Call":
            is_safe = (
                node.name in ("size", "min", "max") and node.target is not None and node.target.is_library
            )
            is_safe = is_safe and (node.receiver is None or "->" not in node.text)
        else:
            is_safe = node.is_a("Index", "Member") and is_always_there(node)
        if not is_safe:
            return False
    return True
