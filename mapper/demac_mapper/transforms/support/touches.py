"""What some nodes read and write, and whether two such sets can meet. When in doubt, they can."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...meta.nodes import Node
from ...meta.types import (
    Array,
    Integer,
    Opaque,
    Pointer,
    Record,
    Reference,
    Type,
    Vector,
    is_number,
    referent,
)
from ...plain import library, uses

_LOOKS = frozenset({"size", "empty", "data", "begin", "end", "min", "max", "clamp", "front", "back", "at"})
_PRINTS = frozenset({"printf", "fprintf", "puts", "putchar", "fputs", "__assert_fail"})


@dataclass(frozen=True)
class Touches:
    """Places, with those of callees. An `unknown` call may touch whatever a pointer can reach."""

    reads: tuple[Node, ...]
    writes: tuple[Node, ...] = ()
    prints: bool = False
    unknown: bool = False

    @property
    def is_pure(self) -> bool:
        return not (self.writes or self.prints or self.unknown)

    def disturbs(self, other: Touches) -> bool:
        """Whether this may change something that the other touches."""
        places = (*other.reads, *other.writes)
        if self.unknown and (other.unknown or other.prints or any(map(_is_open, places))):
            return True
        if (self.prints and other.prints) or (other.unknown and any(map(_is_visible, self.writes))):
            return True
        return any(may_meet(written, place) for written in self.writes for place in places)

    def conflicts(self, other: Touches) -> bool:
        return self.disturbs(other) or other.disturbs(self)


def touches(*nodes: Node | None) -> Touches:
    reads: list[Node] = []
    writes: list[Node] = []
    prints = unknown = False
    roots: list[tuple[Node, Node | None]] = [(node, None) for node in nodes if node is not None]
    seen = set()
    for root, callee in roots:
        for node in root.walk():
            written = _written(node)
            if written is not None and not _is_own(written, callee):
                writes.append(written)
            if _is_read(node) and not _is_own(node, callee):
                reads.append(node)
                unknown |= node.type.volatile
            unknown |= node.is_a("New", "Delete", "OtherStatement")
            if node.kind != "Call":
                continue
            definition = node.definition if node.pointer is None else None
            if definition is not None and definition.parts.get("is_implicit"):
                continue
            if definition is not None and definition.parts.get("body") and not is_virtual(definition):
                roots += [(definition, definition)] * (definition not in seen)
                seen.add(definition)
            elif node.name in _PRINTS:
                prints = True
            else:
                unknown |= not _is_harmless(node)
    return Touches(tuple(reads), tuple(writes), prints, unknown)


def is_virtual(function: Node) -> bool:
    return function.kind == "Function" and function.cursor.is_virtual_method()


def is_steady(expression: Node, *regions: Node | None) -> bool:
    """Whether an expression changes nothing, and has one value before the regions and all through them."""
    own = touches(expression)
    names = (name.target for name in expression.walk("Name") if name.target and name.value is None)
    if not own.is_pure or any(region and region.contains(name) for name in names for region in regions):
        return False
    return not own.reads or not touches(*regions).disturbs(own)


def may_write(use: Node) -> bool:
    """Whether a name assigns its variable, or lets out a pointer or a reference that could."""
    return uses.is_assigned(use) or _lets_write(use)


def is_writable_elsewhere(declaration: Node) -> bool:
    """Whether a variable can change other than by an assignment to its name."""
    if declaration.type.const:
        return False
    is_local = declaration.is_automatic and not isinstance(declaration.type, Reference)
    return not is_local or (uses.is_exposed(declaration) and any(map(_lets_write, uses.uses(declaration))))


def root_of(place: Node) -> tuple[Node | None, int]:
    """The variable that a place is found from, and how many pointers lead from there."""
    hops = 0
    while not (place.kind == "Name" and place.target):
        inner = place.parts.get("base") or (place.operand if place.kind == "Unary" else None)
        if inner is None:
            return None, hops + 1
        hops += not isinstance(inner.type, Array | Record) or isinstance(_declared(place), Reference)
        place = inner
    return place.target, hops + isinstance(place.target.type, Reference)


def may_meet(written: Node, other: Node) -> bool:
    (a, a_hops), (b, b_hops) = root_of(written), root_of(other)
    if a and b and not a_hops and not b_hops:
        return a.key == b.key and not _are_other_fields(written, other)
    if a and not a_hops and not uses.is_exposed(a):
        return False
    if b and not b_hops and not is_writable_elsewhere(b):
        return False
    if a and b and a is not b and max(a_hops, b_hops) == 1:
        ends = ((a, a_hops), (b, b_hops))
        is_given = all(not hops or (each.kind == "Parameter" and uses.is_fixed(each)) for each, hops in ends)
        if is_given and any(hops and getattr(each.type, "restrict", False) for each, hops in ends):
            return False
    for place, hops, rival in ((written, a_hops, other), (other, b_hops, written)):
        is_variable = place.kind == "Name" and not hops and is_number(place.type)
        if is_variable and (rival.kind == "Member" or not is_number(rival.type) or _is_element(rival)):
            return False
    return not _are_other_fields(written, other) and _may_share(written.type, other.type)


def same(a: Node, b: Node) -> bool:
    """Whether two expressions are written alike, and name the same things."""
    if a.value is not None or b.value is not None:
        return a.value == b.value
    if (a.kind, a.operator, len(a.children)) != (b.kind, b.operator, len(b.children)) or a.type != b.type:
        return False
    return a.target is b.target and all(map(same, a.children, b.children))


def _declared(place: Node) -> Type | None:
    return place.target.type if place.kind == "Member" and place.target else None


def _is_element(place: Node) -> bool:
    return place.kind == "Index" and isinstance(place.base.type, Array | Vector)


def _are_other_fields(a: Node, b: Node) -> bool:
    if a.kind != "Member" or b.kind != "Member" or not a.target or not b.target or a.target is b.target:
        return False
    owner = a.target.parent
    is_struct = owner is not None and owner is b.target.parent and not owner.text.startswith("union")
    return is_struct and not isinstance(a.target.type, Reference) and not isinstance(b.target.type, Reference)


def _may_share(a: Type, b: Type) -> bool:
    """C's rule that an object is reached only through its own type, or through characters."""
    a, b = referent(a), referent(b)
    if isinstance(a, Record | Opaque | Array) or isinstance(b, Record | Opaque | Array):
        return True
    if isinstance(a, Vector) or isinstance(b, Vector):
        return type(a) is type(b)
    if isinstance(a, Integer) and isinstance(b, Integer) and a.bits == b.bits:
        return True
    is_byte = any(isinstance(each, Integer) and each.bits == 8 for each in (a, b))
    return is_byte or a == b or (isinstance(a, Pointer) and isinstance(b, Pointer))


def _lets_write(use: Node) -> bool:
    place = uses.whole(use)
    is_argument = (
        place.parent is not None and place.parent.kind == "Call" and not isinstance(place.type, Array)
    )
    if place.parent is not None and place.parent.kind == "Braces" and is_number(place.type):
        return isinstance(place.parent.type, Record) and not place.parent.type.is_plain
    return uses.escapes(use) and not (is_argument and place.converted.const and is_number(place.type))


def _is_open(place: Node) -> bool:
    root, hops = root_of(place)
    return root is None or hops > 0 or is_writable_elsewhere(root)


def _is_visible(place: Node) -> bool:
    root, hops = root_of(place)
    return root is None or hops > 0 or uses.is_exposed(root)


def _is_own(place: Node, callee: Node | None) -> bool:
    root, hops = root_of(place)
    return (
        callee is not None and root is not None and not hops and root.is_automatic and callee.contains(root)
    )


def _written(node: Node) -> Node | None:
    if node.kind == "Call" and node.name == "operator=":
        return node.receiver
    return node.left if node.kind == "Assignment" else node.operand if node.kind == "Step" else None


def _is_read(node: Node) -> bool:
    if node.kind == "Name":
        is_place = (
            node.target is not None and node.target.is_a("Variable", "Parameter") and node.value is None
        )
    else:
        is_place = node.is_a("Index", "Member") or (node.kind == "Unary" and node.operator == "*")
    if not is_place or isinstance(node.type, Array):
        return False
    parent = node.parent
    if parent is None:
        return True
    is_holder = parent.kind == "Member" and isinstance(node.type, Record)
    is_address = parent.kind == "Unary" and parent.operator == "&"
    return not (is_holder or is_address or (_written(parent) is node and parent.operator == "="))


def _is_harmless(call: Node) -> bool:
    """Whether a call of the library's changes nothing."""
    if call.pointer is not None or call.target is None:
        return call.pointer is None and not call.children
    name = library.c_name(call.name, [each.converted for each in call.arguments], call.type)
    is_known = call.name in _LOOKS or (name is not None and name not in library.EFFECTS)
    return call.target.is_library and is_known


def targets(nodes: Iterable[Node]) -> list[Node]:
    """The variables that are named in some nodes, each once."""
    found = (name.target for node in nodes for name in node.walk("Name"))
    return list(dict.fromkeys(each for each in found if each and each.is_a("Variable", "Parameter")))
