"""Sections with their bounds evaluated: which elements of a pointer a call reads and writes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .bounds import evaluate
from .errors import ArgumentError
from .image import Access, Parameter


@dataclass(frozen=True)
class Extent:
    """`rows` runs of `length` elements, `stride` apart, from element `first`. It is never empty."""

    access: Access
    first: int
    length: int
    rows: int = 1
    stride: int = 0

    def runs(self) -> Iterator[tuple[int, int]]:
        """Each run's first element and length."""
        if self.stride == self.length:
            yield self.first, self.length * self.rows
        else:
            yield from ((self.first + row * self.stride, self.length) for row in range(self.rows))


def resolve(
    parameter: Parameter,
    value: Callable[[str], Any],
    load: Callable[[str, int], Any],
    *,
    may_be_negative: bool = False,
) -> tuple[Extent, ...]:
    """The parameter's sections that hold anything. `value` and `load` give the call's arguments."""
    extents = []
    for section in parameter.sections:
        bounds = (section.first, section.length, section.rows, section.stride)
        try:
            first, length, rows, stride = (
                default if bound is None else int(evaluate(bound, value, load))
                for bound, default in zip(bounds, (0, 1, 1, 0), strict=True)
            )
        except ArithmeticError as error:
            raise ArgumentError(
                f"the section `{section.text}` has no size for these arguments: {error}"
            ) from None
        if min(length, rows) < 0 and not may_be_negative:
            raise ArgumentError(
                f"the section `{section.text}` has the negative size {min(length, rows)} for these arguments"
            )
        if min(length, rows) > 0:
            extents.append(Extent(section.access, first, length, rows, stride))
    return tuple(extents)


def hull(extents: tuple[Extent, ...]) -> range:
    """The elements from the lowest that the extents touch to the highest."""
    starts = [(e.first + row * e.stride, e.length) for e in extents for row in (0, e.rows - 1)]
    return range(min((s for s, _ in starts), default=0), max((s + n for s, n in starts), default=0))
