"""A procedure's accesses through its pointer parameters, and when they happen."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import IntEnum

from ...libclang import Type
from .polynomials import ONE, Polynomial, extreme


class Certainty(IntEnum):
    EXACT = 0
    BY_DATA = 1
    """It depends on values that say nothing of an array's bounds."""
    UNKNOWN = 2


@dataclass(frozen=True)
class Context:
    """Code runs for each value of the `counters` between their bounds, if the `conditions` hold."""

    counters: tuple[tuple[str, Polynomial, Polynomial], ...] = ()
    conditions: tuple[str, ...] = ()
    certainty: Certainty = Certainty.EXACT

    def doubted(self, certainty: Certainty) -> Context:
        return replace(self, certainty=max(self.certainty, certainty))

    def where(self, margin: Polynomial) -> Context:
        """The part in which a polynomial is not negative."""
        rest, factors = margin.linear() or (margin, {})
        if not margin.counters:
            return replace(self, conditions=(*self.conditions, f"{margin} >= 0"))
        if len(factors) != 1 or next(iter(factors.values())).constant not in (1, -1):
            return self.doubted(Certainty.UNKNOWN)
        ((name, factor),) = factors.items()
        if all(name != each for each, _, _ in self.counters):
            return self.doubted(Certainty.UNKNOWN)

        def narrowed(low: Polynomial, high: Polynomial) -> tuple[Polynomial, Polynomial]:
            return (
                (extreme(">", low, -rest), high) if factor == ONE else (low, extreme("<", high, rest + ONE))
            )

        counters = (
            (each, *(narrowed(*bounds) if each == name else bounds)) for each, *bounds in self.counters
        )
        return replace(self, counters=tuple(counters))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Access:
    """`length` elements from `index`, which is None if it is not known. A `partial` one is of a member."""

    index: Polynomial | None
    length: Polynomial
    writes: bool
    context: Context
    partial: bool = False


@dataclass(eq=False)
class Root:
    """A pointer parameter. `size` is its number of elements, if it is the address of a variable.

    `doubts` say why accesses may have been missed, and `may_be_written` whether writes may be among those.
    """

    name: str
    parameter: str
    element: Type
    size: Polynomial | None
    accesses: list[Access] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    may_be_written: bool = False

    def doubt(self, reason: str, *, writes: bool = True) -> None:
        self.doubts.append(reason.replace("{}", f"`{self.name}`"))
        self.may_be_written |= writes


@dataclass(frozen=True)
class Pointer:
    """`offset` elements into a root. It points to arrays of these `lengths`, or with None to another type."""

    root: Root
    offset: Polynomial | None
    lengths: tuple[Polynomial, ...] | None = ()
    partial: bool = False

    @property
    def stride(self) -> Polynomial:
        total = ONE
        for length in self.lengths or ():
            total *= length
        return total

    def moved(self, by: object) -> Pointer:
        if self.partial:
            return self
        if self.offset is None or self.lengths is None or not isinstance(by, Polynomial):
            return replace(self, offset=None)
        return replace(self, offset=self.offset + by * self.stride)


Value = Polynomial | Pointer | None
"""None is any number that is not known, or a pointer to the procedure's own memory."""


class Obstacle(Exception):
    """Why a procedure cannot move, whatever its clauses say."""


def merged(one: Value, other: Value) -> Value:
    """A value that may be either."""
    pointers = [value for value in (one, other) if isinstance(value, Pointer)]
    if one == other or not pointers:
        return one if one == other else None
    if pointers[0].root is not pointers[-1].root:
        for pointer in pointers:
            pointer.root.doubt("one pointer may be into {} or into something else")
    return replace(pointers[0], offset=None, partial=False)


def lose(value: Value, reason: str, *, writes: bool = True) -> None:
    if isinstance(value, Pointer):
        value.root.doubt(reason, writes=writes)
