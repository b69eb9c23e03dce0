"""Integers as polynomials in symbols."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from math import prod
from typing import Any

from ...meta.types import Integer
from ...plain.tree import Variable

Set = Any
"""An isl set. Until a relation is made from it, it has no dimensions, and each symbol is a parameter."""

Limits = tuple[int, int]


class Kind(Enum):
    PARAMETER = "a capture's first value, or what C's operators make of such"
    COUNTER = "the number of a loop's iteration from 0, or of a byte or an element that one access covers"
    UNKNOWN = "a value that depends on data"
    DERIVED = "a piecewise quasi-affine function of other symbols"


@dataclass(eq=False)
class Symbol:
    """It keeps its value throughout an iteration of the outermost `depth` loops around its use."""

    number: int
    kind: Kind
    depth: int
    limits: Limits | None = None
    meaning: Variable | Poly | Operation | None = None
    parts: frozenset[Symbol] = frozenset()
    """The symbols, none of them derived, that its definition or its fact is about."""
    define: Callable[[], Any] | None = field(default=None, repr=False)
    """Makes a derived symbol's isl function, or an unknown's fact. Most are never needed."""
    cost: int = 0

    def __lt__(self, other: Symbol) -> bool:
        return self.number < other.number

    @property
    def name(self) -> str:
        return f"s{self.number}"

    @cached_property
    def definition(self) -> Any:
        return self.define() if self.define else None


Monomial = tuple[Symbol, ...]


@dataclass(frozen=True)
class Poly:
    """Its terms are in order of degree, so that the last one leads."""

    terms: tuple[tuple[Monomial, int], ...] = ()

    @staticmethod
    def of(value: Poly | Symbol | int) -> Poly:
        if isinstance(value, Poly):
            return value
        return Poly((((value,), 1),) if isinstance(value, Symbol) else (((), value),) if value else ())

    @staticmethod
    def summed(terms: Iterable[tuple[Monomial, int]]) -> Poly:
        total: dict[Monomial, int] = {}
        for monomial, factor in terms:
            total[monomial] = total.get(monomial, 0) + factor
        return Poly(tuple(sorted((t for t in total.items() if t[1]), key=lambda t: (len(t[0]), t[0]))))

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: Poly | int) -> Poly:
        return Poly.summed((*self.terms, *Poly.of(other).terms))

    def __neg__(self) -> Poly:
        return Poly(tuple((monomial, -factor) for monomial, factor in self.terms))

    def __sub__(self, other: Poly | int) -> Poly:
        return self + -other

    def __mul__(self, other: Poly | int) -> Poly:
        others = Poly.of(other).terms
        return Poly.summed((tuple(sorted(a + b)), x * y) for a, x in self.terms for b, y in others)

    def __divmod__(self, divisor: Poly) -> tuple[Poly, Poly]:
        """The remainder has the terms that the divisor's leading term does not divide exactly."""
        lead, scale = divisor.terms[-1]
        quotient, kept, rest = ZERO, ZERO, self
        while rest:
            monomial, factor = rest.terms[-1]
            others = without(monomial, lead)
            if others is None or factor % scale:
                kept, rest = kept + Poly(rest.terms[-1:]), Poly(rest.terms[:-1])
            else:
                term = Poly(((others, factor // scale),))
                quotient, rest = quotient + term, rest - term * divisor
        return quotient, kept

    @property
    def constant(self) -> int | None:
        return None if self.degree else self.terms[0][1] if self.terms else 0

    @property
    def degree(self) -> int:
        return len(self.terms[-1][0]) if self.terms else 0

    @property
    def symbols(self) -> Iterator[Symbol]:
        return (symbol for monomial, _ in self.terms for symbol in monomial)

    @cached_property
    def bases(self) -> frozenset[Symbol]:
        """With each derived symbol replaced by those that it is made of."""
        return frozenset(b for s in self.symbols for b in (s.parts if s.kind is Kind.DERIVED else (s,)))

    @property
    def depth(self) -> int:
        return max((symbol.depth for symbol in self.symbols), default=0)

    @property
    def cost(self) -> int:
        return sum(symbol.cost for symbol in set(self.symbols))

    @property
    def is_affine(self) -> bool:
        """A product of values that never change counts as one more parameter."""
        return all(len(monomial) < 2 or not any(s.depth for s in monomial) for monomial, _ in self.terms)

    @property
    def is_known(self) -> bool:
        return all(symbol.kind is not Kind.UNKNOWN for symbol in self.bases)

    @property
    def limits(self) -> Limits | None:
        """By interval arithmetic, which spares isl the easy questions."""
        low = high = 0
        for monomial, factor in self.terms:
            ends = [symbol.limits for symbol in monomial if symbol.limits]
            if len(ends) < len(monomial):
                return None
            most = prod(max(-a, b) for a, b in ends)
            least = prod(a for a, _ in ends) if all(a >= 0 for a, _ in ends) else -most
            least, most = ends[0] if len(ends) == 1 else (least, most)
            low, high = low + min(least * factor, most * factor), high + max(least * factor, most * factor)
        return low, high


@dataclass(frozen=True)
class Operation:
    """One that is not affine, on the exact values of its operands."""

    operator: str
    left: Poly
    right: Poly
    type: Integer


ZERO, ONE = Poly(), Poly.of(1)


def without(monomial: Monomial, divisor: Monomial) -> Monomial | None:
    rest = list(monomial)
    for symbol in divisor:
        if symbol not in rest:
            return None
        rest.remove(symbol)
    return tuple(rest)
