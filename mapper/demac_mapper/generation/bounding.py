"""Sections that are safe to copy: what the subscripts leave open is settled by the size of the object."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..analyses import aliasing
from ..analyses.dependence.results import Extent, Section
from ..meta.types import BOOL, INT, INT64
from ..plain import tree
from ..plain.counting import constant
from ..plain.expressions import converted
from ..plain.tree import Expression, Variable, use
from .pieces import made_up

_ZERO = tree.Constant(INT, 0)


class Bounds:
    """`sizes` has the captures that it has made up, each for the number of elements in an array."""

    def __init__(self, loop: tree.Statement) -> None:
        self._loop = loop
        self.sizes: dict[Variable, Variable] = {}

    def of(self, sections: Mapping[Variable, Section]) -> dict[Variable, Section]:
        return {array: self._bounded(array, section) for array, section in sections.items()}

    def _bounded(self, array: Variable, section: Section) -> Section:
        is_settled = section.extent is not None and (section.certain or section.within is not None)
        if is_settled or (text := aliasing.extent(array)) is None:
            return section
        size: Expression
        if text.isdecimal() and int(text) <= INT.range[1]:
            size = tree.Constant(INT, int(text))
        else:
            size = use(self.sizes.setdefault(array, made_up(f"{array.name}_extent", INT64, self._loop, text)))
        extent = Extent(_ZERO, size)
        if section.extent is not None:
            first = _chosen(">", section.extent.first, _ZERO)
            end = _chosen("<", _sum("+", section.extent.first, section.extent.length), size)
            extent = Extent(first, _chosen(">", _sum("-", end, first), _ZERO))
        return replace(
            section, access="in" if section.access == "in" else "inout", extent=extent, certain=True
        )


def _alike(a: Expression, b: Expression) -> tuple[Expression, Expression]:
    return (a, b) if a.type == b.type else (converted(a, INT64), converted(b, INT64))


def _sum(operator: str, a: Expression, b: Expression) -> Expression:
    if constant(b) == 0 or (operator == "+" and constant(a) == 0):
        return a if constant(b) == 0 else b
    a, b = _alike(a, b)
    made = tree.Binary(a.type, operator, a, b)
    return made if (value := constant(made)) is None else tree.Constant(a.type, value)


def _chosen(comparison: str, a: Expression, b: Expression) -> Expression:
    """The greater, or the less."""
    x, y = constant(a), constant(b)
    if x is not None and y is not None:
        return a if (x > y) == (comparison == ">") else b
    a, b = _alike(a, b)
    return tree.Conditional(a.type, tree.Binary(BOOL, comparison, a, b), a, b)
