"""The symbols of one analysis, and the isl sets that speak of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import islpy as isl

from .terms import Kind, Limits, Monomial, Poly, Set, Symbol

MAX_OPERATIONS, MAX_STEPS = 40_000, 30_000
"""isl's operations in a step, and the steps in a task. One long call is far slower than many short ones."""
MAX_ALTERNATIVES = 6
WITHIN_ACCESS = 1000
"""The depth of a symbol that varies within a single access."""

PARAM, OUT, DIVISIONS = isl.dim_type.param, isl.dim_type.set, isl.dim_type.div


class Space:
    """Past its limits, it raises `islpy.Error`. `context` holds whenever the region starts."""

    def __init__(self) -> None:
        self.isl = isl.Context()
        self.isl.set_max_operations(MAX_OPERATIONS)
        self._steps = 0
        self.everything, self.nothing = self.parse("{ [] }"), self.parse("{ [] : false }")
        self.context = self.everything
        self.symbols: dict[str, Symbol] = {}
        self._shared: dict[object, Symbol] = {}
        self._functions: dict[Poly, Any] = {}

    def begin_task(self) -> None:
        self._steps = 0
        self.step()

    def step(self) -> None:
        self._steps += 1
        if self._steps <= MAX_STEPS:
            self.isl.reset_operations()

    def parse(self, text: str) -> Set:
        return isl.Set.read_from_str(self.isl, text)

    def symbol(self, kind: Kind, depth: int, key: object = None, **details: Any) -> Symbol:
        """Symbols with the same `key` are one."""
        if key in self._shared:
            return self._shared[key]
        made = Symbol(len(self.symbols), kind, depth, **details)
        self.symbols[made.name] = made
        if key is not None:
            self._shared[key] = made
        return made

    def unknown(self, depth: int, limits: Limits | None = None, key: object = None) -> Poly:
        return Poly.of(self.symbol(Kind.UNKNOWN, depth, key, limits=limits))

    def derived(
        self, key: object, parts: frozenset[Symbol], cost: int, define: Callable[[], Any], **details: Any
    ) -> Poly:
        depth = max((symbol.depth for symbol in parts), default=0)
        return Poly.of(
            self.symbol(Kind.DERIVED, depth, key, parts=parts, cost=cost, define=define, **details)
        )

    def coordinate(self, number: int) -> Poly:
        """Stands for one subscript of the element that is touched."""
        return Poly.of(self.symbol(Kind.PARAMETER, 0, ("coordinate", number)))

    def maybe(self, depth: int, key: object = None) -> Set:
        """A condition about which nothing is known."""
        return self.positive(self.unknown(depth, key=key))

    def function(self, value: Poly) -> Any:
        """A polynomial as a piecewise affine function, in which each product is a symbol of its own."""
        self.step()
        if value not in self._functions:
            terms = [(m[0] if len(m) == 1 else self._product(m), factor) for m, factor in value.terms if m]
            plain = [(symbol.name, factor) for symbol, factor in terms if symbol.kind is not Kind.DERIVED]
            text = " + ".join([*(f"{f}*{name}" for name, f in plain), str(dict(value.terms).get((), 0))])
            names = ", ".join(name for name, _ in plain)
            made = isl.PwAff.read_from_str(
                self.isl, f"[{names}] -> {{ [] -> [({text.replace('+ -', '- ')})] }}"
            )
            for symbol, factor in terms:
                if symbol.kind is Kind.DERIVED:
                    made = made.add(symbol.definition.scale_val(self.number(factor)))
            self._functions[value] = made
        return self._functions[value]

    def number(self, value: int) -> Any:
        return isl.Val.read_from_str(self.isl, str(value))

    def _product(self, monomial: Monomial) -> Symbol:
        value = Poly(((monomial, 1),))
        kind = Kind.PARAMETER if value.is_known and not value.depth else Kind.UNKNOWN
        return self.symbol(kind, value.depth, ("product", monomial), meaning=value, limits=value.limits)

    def nonnegative(self, value: Poly) -> Set:
        if (constant := value.constant) is not None:
            return self.everything if constant >= 0 else self.nothing
        return self.function(value).nonneg_set()

    def positive(self, value: Poly) -> Set:
        return self.nonnegative(value - 1)

    def zero(self, value: Poly) -> Set:
        return self.function(value).zero_set()

    def below(self, index: Poly, length: Poly) -> Set:
        return self.nonnegative(index) & self.positive(length - index)

    def outside(self, value: Poly, low: int, high: int | None) -> Set:
        under = self.positive(-value + low)
        return under if high is None else under | self.positive(value - high)

    def union(self, sets: Iterable[Set]) -> Set:
        self.step()
        return reduce(lambda a, b: a | b, sets, self.nothing).coalesce()

    def inside(self, where: Set) -> list[Symbol]:
        """The symbols that a set depends on."""
        where = where.drop_unused_params()
        return [self.symbols[where.get_dim_name(PARAM, n)] for n in range(where.dim(PARAM))]

    def informed(self, where: Set, bits: int = 16) -> Set:
        """With what is known of its symbols. Limits that need more than `bits` bits only slow isl down."""
        self.step()
        found = self.inside(where)
        for symbol in found:
            if symbol.kind is Kind.UNKNOWN and symbol.define:
                where &= symbol.definition
                found += [part for part in sorted(symbol.parts) if part not in found]
            if symbol.limits:
                value, (low, high) = Poly.of(symbol), symbol.limits
                if low.bit_length() <= bits:
                    where &= self.nonnegative(value - low)
                if high.bit_length() <= bits:
                    where &= self.nonnegative(-value + high)
        return where

    def is_possible(self, where: Set, bits: int = 16) -> bool:
        return not self.informed(where & self.context, bits).is_empty()

    def for_some(self, where: Set, chosen: Callable[[Symbol], object]) -> Set:
        self.step()
        for place in reversed(range(where.dim(PARAM))):
            if chosen(self.symbols[where.get_dim_name(PARAM, place)]):
                where = where.project_out(PARAM, place, 1)
        return where

    def for_all(self, where: Set, chosen: Callable[[Symbol], object]) -> Set:
        """It may leave points out, since the complement of a large set takes too long."""
        if not any(map(chosen, self.inside(where))):
            return where.drop_unused_params()
        parts = [each.to_set() for each in where.get_basic_sets()]
        free = [part for part in parts if not any(map(chosen, self.inside(part)))]
        made = self.union(free).drop_unused_params()
        # One convex piece that depends on a symbol cannot hold for all its values.
        if 1 < len(parts) - len(free) <= MAX_ALTERNATIVES:
            rest = self.union(part for part in parts if all(part is not each for each in free))
            made |= self.for_some(rest.complement(), chosen).complement().coalesce()
        return made

    def on_entry(self, where: Set) -> Set:
        """The captures' values for which a set may have a point."""
        return self.for_some(where, lambda symbol: symbol.kind is not Kind.PARAMETER).coalesce()

    def after(self, where: Set, counter: Symbol) -> Set:
        """The iterations of a loop that come later than one in a set."""
        now = self.symbol(Kind.COUNTER, counter.depth, ("later", counter))
        later = self.for_some(where & self.positive(Poly.of(now) - Poly.of(counter)), lambda s: s is counter)
        return self.for_some(later & self.zero(Poly.of(now) - Poly.of(counter)), lambda s: s is now)

    def placed(self, where: Set, values: Sequence[Poly]) -> Set:
        """With a coordinate that equals each value."""
        for number, value in enumerate(values):
            where &= self.zero(self.coordinate(number) - value)
        return where

    def points(self, where: Set, values: Sequence[Poly], bits: int = 16) -> Set:
        """The tuples that some values take, as a set whose parameters never change."""
        where = self.for_some(self.informed(self.placed(where, values), bits), lambda symbol: symbol.depth)
        return self.spread(where, len(values))

    def spread(self, where: Set, count: int) -> Set:
        """Turns the coordinates into dimensions."""
        for number in range(count):
            name = next(self.coordinate(number).symbols).name
            place = where.find_dim_by_name(PARAM, name)
            where = where.add_dims(OUT, 1) if place < 0 else where.move_dims(OUT, number, PARAM, place, 1)
        return where
