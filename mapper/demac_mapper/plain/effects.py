"""Which variables a piece of plain C names and changes. What pointers reach is the dependence analysis's."""

from __future__ import annotations

from collections.abc import Iterator

from ..meta.types import Array, Pointer, Type
from . import library
from .tree import (
    Address,
    Assign,
    Call,
    Cast,
    Declare,
    Element,
    Expression,
    Field,
    Step,
    Tree,
    Use,
    Variable,
    children,
    reach,
    walk,
)


def owner(place: Expression) -> Variable | None:
    """The variable whose own storage holds a place, or None if a pointer leads there."""
    while isinstance(place, Field) or (isinstance(place, Element) and isinstance(place.base.type, Array)):
        place = place.base
    return place.variable if isinstance(place, Use) else None


def changed(tree: Tree) -> set[Variable]:
    """The variables that it or its callees assign, in whole or part, or give a writable address of."""
    found: set[Variable | None] = set()
    for each in reach(tree):
        if isinstance(each, Assign | Step):
            found.add(owner(each.target))
        elif isinstance(each, Address) and not (isinstance(each.type, Pointer) and each.type.to.const):
            found.add(owner(each.place))
        if not isinstance(each, Element | Address):
            arrays = (c for c in children(each) if isinstance(c, Expression) and isinstance(c.type, Array))
            found.update(owner(array) for array in arrays if not array.type.const)
    return {variable for variable in found if variable is not None}


def named(tree: Tree) -> list[Variable]:
    """The variables that it or its callees use, in order, with those in the lengths of array types."""
    found: dict[Variable, None] = {}
    for each in reach(tree):
        if isinstance(each, Use | Declare):
            found.update(dict.fromkeys(in_lengths(each.variable.type)))
            found[each.variable] = None
        elif isinstance(each, Cast):
            found.update(dict.fromkeys(in_lengths(each.type)))
    return list(found)


def in_lengths(c_type: Type) -> Iterator[Variable]:
    while isinstance(c_type, Array | Pointer):
        if isinstance(c_type, Array) and isinstance(c_type.length, Expression):
            yield from (each.variable for each in walk(c_type.length) if isinstance(each, Use))
        c_type = c_type.of if isinstance(c_type, Array) else c_type.to


def is_pure(expression: Expression) -> bool:
    """Whether evaluating it surely changes nothing. A call of the user's function counts as a change."""
    return not any(
        isinstance(each, Assign | Step)
        or (isinstance(each, Call) and (not isinstance(each.callee, str) or each.callee in library.EFFECTS))
        for each in walk(expression)
    )
