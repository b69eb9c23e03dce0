"""C's integer operators on polynomials, with wrap-around."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ...meta.types import Integer
from .model import Assumption
from .space import Space
from .terms import ONE, ZERO, Kind, Operation, Poly, Set

MAX_COST, MAX_TERMS, MAX_DEGREE = 10, 24, 4
MAX_FACTOR = 1 << 24
"""A larger factor is a hash function's, and is meant to wrap around."""

_BITWISE = {"&": int.__and__, "|": int.__or__, "^": int.__xor__}


@dataclass(frozen=True)
class Number:
    """A `loose` one is right only modulo the size of its type. Most uses need no more than that."""

    poly: Poly
    loose: bool = False


def wraps(c_type: Integer) -> bool:
    """Overflow of `int` and `long` is undefined, so a program that works has none."""
    return not c_type.signed or c_type.bits < 32


class Arithmetic:
    """`domain` is where the current expression is evaluated, inside `depth` loops.

    While it is `hopeful`, as in a subscript or a loop's bound, it may add to `assumptions`.
    """

    domain: Set
    depth: int

    def __init__(self, space: Space, assumptions: list[Assumption] | None) -> None:
        self.space, self._assumptions, self.hopeful = space, assumptions, False
        self._divisions: dict[Poly, Poly] = {}
        """For each remainder by a variable, a polynomial with it that is always 0."""

    @contextmanager
    def hoping(self, hopeful: bool = True) -> Iterator[None]:
        before, self.hopeful = self.hopeful, hopeful
        yield
        self.hopeful = before

    def any_number(self, c_type: Integer) -> Number:
        return Number(self.space.unknown(self.depth, c_type.range))

    def fits(self, value: Poly, c_type: Integer, domain: Set) -> bool:
        """Sums and products of 64 bits are taken not to grow too large, as no count or subscript does."""
        low, high = c_type.range
        if c_type.bits == 64:
            return c_type.signed or self.stays(value, 0, None, domain)
        return self.stays(value, low, high, domain)

    def stays(self, value: Poly, low: int, high: int | None, domain: Set) -> bool:
        space, limits = self.space, value.limits
        if limits and low <= limits[0] and (high is None or limits[1] <= high):
            return True
        if value.cost > MAX_COST or _is_hash(value):
            return False
        outside = space.outside(value, low, high)
        if not space.is_possible(domain & outside, 64):
            return True
        if not self.hopeful or self._assumptions is None or not value.is_known:
            return False
        if value.is_affine and not self.is_avoidable(outside, domain):
            return False
        self._assumptions.append(Assumption(value, domain, low, high))
        return True

    def is_avoidable(self, trouble: Set, domain: Set) -> bool:
        """Whether there are captures for which code runs, and never meets some trouble."""
        space = self.space
        runs, fails = (space.on_entry(space.informed(each)) for each in (domain, domain & trouble))
        return space.is_possible(runs - fails)

    def exact(self, number: Number, c_type: Integer) -> Poly:
        value, (low, high) = number.poly, c_type.range
        if not number.loose:
            return value
        if (constant := value.constant) is not None:
            return Poly.of((constant - low) % (high - low + 1) + low)
        # A conversion to a narrow type is usually meant to wrap around.
        with self.hoping(self.hopeful and c_type.bits >= 32):
            if self.fits(value, c_type, self.domain):
                return value
        if not (value.is_affine and value.is_known) or value.cost > MAX_COST or _is_hash(value):
            return self.space.unknown(value.depth, c_type.range, ("wrapped", value, c_type))
        size = high - low + 1
        with self.hoping(False):
            is_near = c_type.bits == 64 or (
                c_type.bits == 32 and self.stays(value, low - size, high, self.domain)
            )
        if is_near:
            return self.choice(self.space.nonnegative(value - low), value, value + size)
        return self._modulo(value - low, size) + low

    def converted(self, number: Number, old: Integer, new: Integer) -> Number:
        value = self.exact(number, old) if new.bits > old.bits else number.poly
        is_kept = new.range[0] <= old.range[0] and old.range[1] <= new.range[1]
        return Number(value, not is_kept or (number.loose and new.bits <= old.bits))

    def choice(self, condition: Set, a: Poly, b: Poly) -> Poly:
        gap, space = a - b, self.space
        if not gap:
            return a
        if not (a.is_affine and b.is_affine) and gap.is_affine:
            return b + self.choice(condition, gap, ZERO)
        cost = a.cost + b.cost + condition.n_basic_set()
        ends = [*(a.limits or ()), *(b.limits or ())]
        limits = (min(ends), max(ends)) if len(ends) == 4 else None
        # A choice between data is data. Limiting one datum to a range says something about a subscript.
        is_data = sum(symbol.kind is Kind.UNKNOWN for symbol in a.bases | b.bases) > 1
        if cost > MAX_COST or is_data or not gap.is_affine:
            return space.unknown(self.depth, limits)

        def define() -> object:
            first = space.function(a).intersect_domain(condition)
            return first.union_add(space.function(b).subtract_domain(condition)).coalesce()

        parts = a.bases | b.bases | frozenset(space.inside(condition))
        return space.derived(None, parts, cost, define, limits=limits)

    def comparison(self, operator: str, a: Poly, b: Poly) -> Set:
        space, gap = self.space, a - b if operator[0] == ">" else b - a
        if operator == "!=":
            return self.comparison("==", a, b).complement()
        # Each `!=` on data would double the pieces of a domain, and tell nothing about subscripts.
        is_vague = not gap.is_known and (operator == "==" or not gap.is_affine)
        if gap.cost > MAX_COST or _is_hash(gap) or is_vague:
            return space.maybe(gap.depth, (operator, a, b))
        made = space.zero(gap) if operator == "==" else space.nonnegative(gap - (len(operator) == 1))
        if not gap.cost or not gap.is_known:
            return made
        # A value that may wrap around has pieces that only numbers beyond their types' limits are in.
        parts = (each.to_set() for each in made.get_basic_sets())
        return space.union(part for part in parts if space.is_possible(self.domain & part, 64))

    def operation(self, operator: str, left: Number, right: Number, c_type: Integer) -> Number:
        """Both have the type of the result, except that a shift's count is exact."""
        shift = right.poly.constant if operator in ("<<", ">>") else None
        shift = shift if shift is not None and 0 <= shift < c_type.bits else None
        if operator == "<<" and shift is not None:
            # Compilers let a signed shift wrap around, and code that works on bits relies on it.
            is_bitwise = shift >= 16 or not left.poly.is_known
            return Number(left.poly * (1 << shift), left.loose or wraps(c_type) or is_bitwise)
        if operator in ("+", "-", "*"):
            a, b = left.poly, right.poly
            value = a + b if operator == "+" else a - b if operator == "-" else a * b
            value = self._rejoined(value) if value.degree > 1 else value
            is_huge = c_type.bits == 64 and _is_hash(value, 1 << 40)
            if len(value.terms) > MAX_TERMS or value.degree > MAX_DEGREE or is_huge:
                return self.any_number(c_type)
            return Number(value, left.loose or right.loose or wraps(c_type))
        if operator == "&":
            for masked, mask in ((left, right), (right, left)):
                if (bits := mask.poly.constant) is not None and 0 <= bits <= c_type.range[1]:
                    return Number(self._masked(masked.poly, bits))
        a, b = self.exact(left, c_type), self.exact(right, c_type)
        if a.constant is not None and b.constant is not None and operator in _BITWISE:
            return Number(Poly.of(_BITWISE[operator](a.constant, b.constant)))
        divisor = 1 << shift if shift is not None else b.constant if operator in ("/", "%") else None
        if divisor and a.is_affine and a.cost < MAX_COST:
            quotient = self.floor(a, divisor) if operator == ">>" else self._truncated(a, abs(divisor))
            return Number(
                a - quotient * abs(divisor) if operator == "%" else quotient * (divisor // abs(divisor))
            )
        key, depth = Operation(operator, a, b, c_type), max(a.depth, b.depth)
        if not depth and a.is_known and b.is_known:
            return Number(
                Poly.of(self.space.symbol(Kind.PARAMETER, 0, key, meaning=key, limits=c_type.range))
            )
        if operator == "%" and b.is_affine and b.cost < MAX_COST:
            remainder = self._remainder(a, b, key, c_type)
            quotient = self.space.unknown(depth, c_type.range, Operation("/", a, b, c_type))
            self._divisions[remainder] = quotient * b + remainder - a
            return Number(remainder)
        return Number(self.space.unknown(depth, c_type.range, key))

    def floor(self, value: Poly, divisor: int) -> Poly:
        space, limits = self.space, value.limits
        quotient, rest = divmod(value, Poly.of(divisor))
        if rest.constant is not None:
            return quotient + rest.constant // divisor
        return space.derived(
            ("floor", value, divisor),
            value.bases,
            value.cost + 1,
            lambda: space.function(value).scale_down_val(space.number(divisor)).floor(),
            limits=limits and (limits[0] // divisor, limits[1] // divisor),
        )

    def _rejoined(self, value: Poly) -> Poly:
        """`i / n * n + i % n` is `i`."""
        for monomial, factor in value.terms:
            zero = self._divisions.get(Poly(((monomial, 1),)))
            if zero and (simpler := value - zero * factor).is_affine:
                return simpler
        return value

    def _is_natural(self, value: Poly) -> bool:
        limits = value.limits
        if limits and limits[0] >= 0:
            return True
        return value.is_known and not self.space.is_possible(self.domain & self.space.positive(-value))

    def _truncated(self, value: Poly, divisor: int) -> Poly:
        if self._is_natural(value):
            return self.floor(value, divisor)
        if value.constant is not None:
            return -self.floor(-value, divisor)
        space = self.space
        return space.derived(
            ("truncated", value, divisor),
            value.bases,
            value.cost + 2,
            lambda: space.function(value).tdiv_q(space.function(Poly.of(divisor))),
        )

    def _modulo(self, value: Poly, modulus: int) -> Poly:
        space = self.space
        if value.constant is not None:
            return Poly.of(value.constant % modulus)
        return space.derived(
            ("modulo", value, modulus),
            value.bases,
            value.cost + 1,
            lambda: space.function(value).mod_val(space.number(modulus)),
            limits=(0, modulus - 1),
        )

    def _masked(self, value: Poly, mask: int) -> Poly:
        if value.constant is not None:
            return Poly.of(value.constant & mask)
        if not mask & (mask + 1) and value.is_affine and value.cost < MAX_COST and not _is_hash(value):
            return self._modulo(value, mask + 1)
        return self._remainder(ONE, Poly.of(mask + 1), ("&", value, mask), Integer(64, False), value.depth)

    def _remainder(self, a: Poly, b: Poly, key: object, c_type: Integer, depth: int = 0) -> Poly:
        """An unknown with the sign of `a`, and nearer to 0 than `b`."""
        space, is_signed = self.space, c_type.signed
        is_simple = is_signed and a.is_affine and a.cost < MAX_COST

        def define() -> Set:
            value = Poly.of(symbol)
            sides = [space.positive(size - value) & space.positive(size + value) for size in (b, -b)]
            fact = sides[0] | sides[1] | (space.zero(b) & space.zero(value))
            if is_simple:
                return fact & (space.nonnegative(value) | space.positive(-a))
            return fact if is_signed else fact & space.nonnegative(value)

        parts = b.bases | (a.bases if is_simple else frozenset())
        depth = max(depth, a.depth, b.depth)
        symbol = space.symbol(Kind.UNKNOWN, depth, key, parts=parts, define=define, limits=c_type.range)
        return Poly.of(symbol)


def _is_hash(value: Poly, most: int = MAX_FACTOR) -> bool:
    return any(abs(factor) > (most if monomial else max(most, 1 << 62)) for monomial, factor in value.terms)
