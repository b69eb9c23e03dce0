"""`local_buffer`: a statement works on a local copy of the part of an array that it touches."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..analyses import dependence
from ..analyses.dependence.results import Section
from ..errors import RefusedError
from ..meta.nodes import Node
from ..meta.types import (
    INT,
    INT64,
    SIZE,
    Array,
    Pointer,
    Type,
    Vector,
    Void,
    holds_pointers,
    innermost,
    size_of,
)
from ..plain import tree, uses
from ..plain.counting import constant
from ..plain.effects import owner
from ..plain.lowering import lower
from ..plain.tree import Region, Variable
from .support.captures import array_named, mentions, require_apart
from .support.headers import exits, has_pragma
from .support.rewriting import (
    Change,
    Rewrite,
    agreed,
    apply,
    attempt,
    braced,
    code_of,
    lines,
    nested,
    one_level,
    replacing,
    require_editable,
    require_repeatable,
    whole_number,
)
from .support.spelling import Names, declarator, operand, users_text

MAX_BYTES = 1 << 18


@dataclass(frozen=True)
class _Span:
    """`length` elements from `first`, as text. `size` is the most that the length can be, if known."""

    first: str
    length: str
    size: int | None
    requires: tuple[str, ...] = ()
    is_filled: bool = False
    """Whether the statement writes all of it before it reads any."""


def local_buffer(where: Node, array_name: str, length: int | None = None, *, whole: bool = False) -> Node:
    """Copies what a statement or a function touches of an array to a local one, and back if it writes it.

    `length` is the room for a section whose size is not a constant; a larger one runs the original code. With
    `whole`, it is the caller's word that the array has just that many elements. It gives the new declaration.
    """
    if length is not None or whole:
        whole_number("length", length, MAX_BYTES)
    with attempt(where, "Statement", "Function") as where:
        statement = where.body if where.kind == "Function" else where
        if statement is None or statement.is_a("Declare", "Case", "Label"):
            raise RefusedError(where.location, f"this {where.kind} has no code to give a buffer to")
        function = statement.function
        assert function is not None
        name, rewrite = agreed(statement, lambda each: _buffered(each, array_name, length, whole))
        if statement is function.body:
            _apply_in_body(statement, rewrite)
        else:
            apply(statement, rewrite)
    return next(each for each in function.current().walk("Variable") if each.name == name)


def _apply_in_body(body: Node, rewrite: Rewrite) -> None:
    if rewrite.depth:
        level = one_level(body)
        code = lines(rewrite.before, nested(code_of(body, rewrite.changes), level), rewrite.after)
        body.instrument("replace", braced("", code, level))
        return
    apply(body, Rewrite(rewrite.changes))
    body.instrument("begin", rewrite.before)
    if rewrite.after and body.children[-1].kind == "Return":
        body.children[-1].instrument("before", rewrite.after)
    elif rewrite.after:
        body.instrument("end", rewrite.after)


def _buffered(statement: Node, array_name: str, room: int | None, whole: bool) -> tuple[str, Rewrite]:
    region = lower(statement)
    array = array_named(array_name, region, statement)
    found = mentions(array, region, statement)
    section = dependence.sections(region)[array]
    is_written = section.access != "in"
    element = _element(array, statement)
    require_apart(array, region, statement)
    span = _Span("0", str(room), room) if whole else _span(array, section, statement)
    capacity = span.size if span.size is not None else room
    if capacity is None:
        raise RefusedError(
            statement.location, f"it touches `{span.length}` elements of `{array.name}`, so give a `length`"
        )
    if capacity > (room or capacity) or capacity * (size_of(element) or 0) > MAX_BYTES:
        raise RefusedError(statement.location, f"{capacity} elements of `{array.name}` do not fit the buffer")
    _require_no_trace(region, found, statement)
    _check(statement, array, is_written, is_guarded=span.size is None or bool(span.requires))

    names, level = Names(statement), one_level(statement)
    local, before = names.fresh(f"{array.name}_local"), []
    first, length = span.first, span.length
    # Their variables may change before the copy goes back.
    if not first.isdecimal():
        first = names.fresh(f"{array.name}_first")
        before.append(f"const long long {first} = {span.first};")
    if not length.isdecimal():
        length = names.fresh(f"{array.name}_length")
        before.append(f"const long long {length} = {span.length};")
    changes = tuple(change for each in found for change in _redirected(each, local, first))
    declaration = declarator(found[0], f"{local}[{max(capacity, 1)}]", _raw_element(found[0]), mutable=True)
    counters = [
        names.fresh(f"{array.name}_{'ijklmn'[depth % 6]}") for depth in range(1 + len(_rows(element)))
    ]
    copy = _Copy(local, operand(found[0]), first, [length, *map(str, _rows(element))], counters, level)
    fill = lines(f"{declaration};", copy.text(inwards=True) * (not span.is_filled))
    drain = copy.text(inwards=False) * is_written
    tests = [*span.requires, *[f"{length} <= {capacity}"] * (span.size is None)]
    if not tests:
        return local, Rewrite(changes, lines(*before, fill), drain)
    opening = lines(*before, f"if ({' && '.join(tests)}) {{", nested(fill, level))
    closing = lines(nested(drain, level), braced("} else", code_of(statement), level))
    return local, Rewrite(changes, opening, closing, depth=1)


@dataclass(frozen=True)
class _Copy:
    local: str
    array: str
    first: str
    lengths: list[str]
    counters: list[str]
    level: str

    def text(self, inwards: bool) -> str:
        outer, rest = self.counters[0], "".join(f"[{each}]" for each in self.counters[1:])
        here = f"{self.local}[{outer}]{rest}"
        there = f"{self.array}[{f'{self.first} + ' * (self.first != '0')}{outer}]{rest}"
        code = f"{here} = {there};" if inwards else f"{there} = {here};"
        for counter, length in reversed(list(zip(self.counters, self.lengths, strict=True))):
            code = f"for (int {counter} = 0; {counter} < {length}; {counter}++)\n{nested(code, self.level)}"
        return code


def _span(array: Variable, section: Section, statement: Node) -> _Span:
    extent, span = section.extent, None
    if extent is not None and section.certain:
        first, length = (users_text(each, statement) for each in (extent.first, extent.length))
        requires = tuple(f"({users_text(each, statement)})" for each in section.requires)
        span = _Span(first, length, _most(extent.length), requires, section.access == "out")
    declared = array.type.length if isinstance(array.type, Array) else None
    if span is not None and span.size is not None and not span.requires:
        return span
    if isinstance(declared, int) and (span is None or (size_of(array.type) or 0) <= MAX_BYTES):
        return _Span("0", str(declared), declared)
    if span is not None:
        return span
    why = section.why or "data decides whether it touches them"
    raise RefusedError(statement.location, f"the elements of `{array.name}` that exist are not known: {why}")


def _most(length: tree.Expression) -> int | None:
    if not isinstance(length := tree.bare(length), tree.Conditional):
        return constant(length)
    left, right = _most(length.left), _most(length.right)
    return None if left is None or right is None else max(left, right)


def _element(array: Variable, statement: Node) -> Type:
    assert isinstance(array.type, Pointer | Array)
    element = array.type.to if isinstance(array.type, Pointer) else array.type.of
    if holds_pointers(element) or innermost(element).volatile:
        raise RefusedError(statement.location, f"the elements of `{array.name}` are not plain numbers")
    if size_of(element) is None:
        raise RefusedError(statement.location, f"the rows of `{array.name}` have no constant length")
    return element


def _rows(element: Type) -> list[int]:
    return [element.length, *_rows(element.of)] if isinstance(element, Array) else []


def _raw_element(mention: Node) -> Any:
    parent = mention.parent
    if parent is not None and parent.kind == "Index" and parent.base is mention:
        return parent.cursor.type
    raw = mention.cursor.type.get_canonical()
    return raw.get_pointee() if raw.get_pointee().spelling else raw.element_type


def _redirected(mention: Node, local: str, first: str) -> list[Change]:
    parent = mention.parent
    assert parent is not None
    changes = [replacing(mention, local)]
    if parent.kind == "Index" and parent.base is mention:
        if first != "0":
            require_editable(index := parent.index)
            is_tight = operand(index) == index.text or (index.kind == "Binary" and index.operator in "+-*")
            changes.append(Change(index.start, index.start, "(" * (not is_tight)))
            changes.append(Change(index.end, index.end, f"{')' * (not is_tight)} - {first}"))
        return changes
    if parent.kind == "Cast" and isinstance(parent.type, Void):
        return []
    is_passed = parent.kind == "Call" and mention in parent.arguments and not uses.is_assigned(mention)
    is_moved = parent.kind == "Binary" and parent.operator == "+"
    is_followed = parent.kind == "Member" or (parent.kind == "Unary" and parent.operator == "*")
    is_copied = parent.kind == "Variable" and isinstance(parent.type, Pointer)
    if (
        first != "0"
        or isinstance(mention.type, Vector)
        or not (is_passed or is_moved or is_followed or is_copied)
    ):
        raise RefusedError(mention.location, f"it uses `{mention.text}` other than by a subscript")
    return changes


def _require_no_trace(region: Region, found: list[Node], statement: Node) -> None:
    """A pointer into the buffer must not outlive it, nor be compared with one into the array."""
    elements = [each.parent for each in found if each.parent and each.parent.kind == "Index"]
    if len(elements) == len(found) and not any(map(uses.escapes, elements)):
        return
    for each in tree.reach(region.body):
        pointers = [c for c in tree.children(each) if isinstance(getattr(c, "type", None), Pointer | Array)]
        if isinstance(each, tree.Assign):
            target = owner(each.target)
            leaks = holds_pointers(each.type) and (target is None or target.capture is not None)
        elif isinstance(each, tree.Return):
            is_own = each.origin is not None and statement.contains(each.origin)
            leaks = is_own and each.value is not None and holds_pointers(each.value.type)
        elif isinstance(each, tree.Binary):
            leaks = len(pointers) == 2 and each.operator not in (",", "&&", "||")
        else:
            leaks = isinstance(each, tree.Cast) and bool(pointers) and each.type in (INT, INT64, SIZE)
        if leaks:
            place = each.origin or statement
            raise RefusedError(
                place.location, "it keeps or compares a pointer that might lead into the buffer"
            )


def _check(statement: Node, array: Variable, is_written: bool, is_guarded: bool) -> None:
    if is_guarded:
        require_repeatable(statement)
    if not is_written:
        return
    if any(has_pragma(each, "omp") for each in statement.ancestors("Loop")):
        raise RefusedError(statement.location, f"OpenMP's threads would each copy `{array.name}` back")
    is_body = statement.parent is not None and statement.parent.kind == "Function"
    for jump in exits(statement):
        is_last = is_body and not is_guarded and jump is statement.children[-1]
        if not is_last or any(True for _ in jump.walk("Assignment", "Step", "Call")):
            raise RefusedError(
                jump.location, f"this `{jump.kind.lower()}` would skip the copy of `{array.name}` back"
            )
