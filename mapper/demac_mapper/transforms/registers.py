"""`remove_dependency`: a variable in the place of a memory location, for the length of a loop."""

from __future__ import annotations

from demac_runtime.errors import RequestError

from ..analyses import dependence
from ..errors import RefusedError
from ..meta.nodes import Node
from ..meta.types import Pointer, Record, is_number
from ..plain import uses
from .support.certainty import conditions_for, is_always_there
from .support.headers import exits, has_pragma
from .support.rewriting import Rewrite, agreed, apply, attempt, one_level, replacing, require_editable
from .support.spelling import Names, declarator, is_cpp
from .support.touches import is_steady, may_write, root_of, same

_PLACES = ("Index", "Member", "Name", "Unary")


def remove_dependency(loop: Node, place: Node | str) -> Node:
    """Loads a place before a loop, uses a variable for it inside, and stores it afterwards.

    `place` is an expression in the loop, or its text, such as `sums[i]`. It gives the loop.
    """
    with attempt(loop, "Loop") as loop:
        written = _find(loop, place)

        def plan(instance: Node) -> Rewrite:
            twins = (each for each in instance.walk(*_PLACES) if each.start == written.start)
            return _kept(instance, next(each for each in twins if each.end == written.end))

        apply(loop, agreed(loop, plan))
    return loop.current()


def _find(loop: Node, place: Node | str) -> Node:
    if isinstance(place, str):
        found = [each for each in loop.walk(*_PLACES) if each.text.split() and _alike(each.text, place)]
        if not found:
            raise RefusedError(loop.location, f"it does not use `{place}`")
        return found[0]
    if not isinstance(place, Node):
        raise RequestError(f"a place is an expression or its text, not {place!r}")
    if not loop.contains(place := place.current()):
        raise RefusedError(place.location, f"`{place.text}` is not in the loop")
    if not place.is_a(*_PLACES):
        raise RefusedError(place.location, f"`{place.text}` is not a place in memory")
    return place


def _alike(a: str, b: str) -> bool:
    return "".join(a.split()) == "".join(b.split())


def _kept(loop: Node, place: Node) -> Rewrite:
    _check(loop, place)
    accesses = [each for each in loop.walk(place.kind) if same(each, place)]
    if leak := next((each for each in accesses if _is_addressed(each)), None):
        raise RefusedError(leak.location, f"it takes the address of `{place.text}`")
    if (obstacle := dependence.obstacle_to_keeping(loop, place)) is not None:
        raise RefusedError(loop.location, obstacle)
    is_written = any(map(may_write, accesses))
    if is_written and (jump := next(iter(exits(loop)), None)):
        raise RefusedError(
            jump.location, f"this `{jump.kind.lower()}` would skip the store of `{place.text}`"
        )
    tests = _tests(loop, place, accesses)
    names, root = Names(loop), root_of(place)[0]
    stem = place.name if place.kind == "Member" else root.name if root else "place"
    name = names.fresh(f"{stem}_kept")
    declaration, store = declarator(place, name, mutable=True), f"{place.text} = {name};"
    before = f"{declaration} = {place.text};"
    if tests:
        # A loop that is not entered must not touch the place, which may not exist.
        used, level = names.fresh(f"{stem}_used"), one_level(loop)
        before = f"{declaration} = {used} ? {place.text} : 0;"
        if isinstance(place.type, Record):
            zero = "{}" if is_cpp(loop) else "{0}"
            before = f"{declaration} = {zero};\nif ({used})\n{level}{name} = {place.text};"
        before = f"const {'bool' if is_cpp(loop) else '_Bool'} {used} = {' && '.join(tests)};\n{before}"
        store = f"if ({used})\n{level}{store}"
    return Rewrite(tuple(replacing(each, name) for each in accesses), before, store * is_written)


def _check(loop: Node, place: Node) -> None:
    require_editable(place)
    if place.kind == "Unary" and place.operator != "*":
        raise RefusedError(place.location, f"`{place.text}` is not a place in memory")
    is_plain = isinstance(place.type, Record) and place.cursor.type.is_pod()
    if not (is_number(place.type) or isinstance(place.type, Pointer) or is_plain) or place.type.volatile:
        raise RefusedError(place.location, f"a variable cannot stand for `{place.text}`, because of its type")
    if place.kind == "Member" and place.target is not None and place.target.cursor.is_bitfield():
        raise RefusedError(place.location, f"`{place.text}` is a bit-field")
    if any(has_pragma(each, "omp") for each in loop.walk("Loop")):
        raise RefusedError(loop.location, "OpenMP's threads would share the variable")
    node: Node | None = place
    while node is not None:
        inner = node.parts.get("base") or (node.operand if node.kind == "Unary" else None)
        is_pointer = inner is not None and isinstance(inner.type, Pointer)
        parts = [node.parts.get("index"), inner if is_pointer else None]
        is_inside = node.kind == "Name" and node.target is not None and loop.contains(node.target)
        if is_inside or not all(is_steady(part, loop) for part in parts if part is not None):
            raise RefusedError(place.location, f"`{place.text}` may be another place in each iteration")
        node = None if is_pointer else inner


def _is_addressed(access: Node) -> bool:
    whole = uses.whole(access)
    parent = whole.parent
    assert parent is not None
    is_bound = parent.kind == "Variable" and uses.escapes(access)
    return is_bound or (parent.kind == "Unary" and parent.operator == "&")


def _tests(loop: Node, place: Node, accesses: list[Node]) -> list[str]:
    if is_always_there(place):
        return []
    known = [tests for each in accesses if (tests := conditions_for(each, loop)) is not None]
    first = min(known, key=len, default=None)
    if first is not None:
        # Every other access must be in the loops that this one is in, or it could run without it.
        sure = next(each for each in accesses if conditions_for(each, loop) == first)
        around = [each for each in sure.ancestors("Loop") if loop.contains(each) and each.body.contains(sure)]
        if not first or all(each.contains(other) for each in around for other in accesses):
            return first
    raise RefusedError(
        place.location, f"the loop may not touch `{place.text}` at all, so it cannot be loaded beforehand"
    )
