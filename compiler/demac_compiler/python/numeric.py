"""The types of numbers, NumPy 2's promotion, and the ranges that integers are known to lie in."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Span:
    """The integers from `low` to `high`, both included."""

    low: int
    high: int

    def __le__(self, other: Span) -> bool:
        return other.low <= self.low and self.high <= other.high

    def __or__(self, other: Span) -> Span:
        return Span(min(self.low, other.low), max(self.high, other.high))

    def __and__(self, other: Span) -> Span:
        """The overlap. Code in which there is none never runs, so any answer will do there."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Span(low, high) if low <= high else self

    def __contains__(self, number: int) -> bool:
        return self.low <= number <= self.high

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)

    def widened(self, grown: Span) -> Span:
        """A span that holds both, from few enough that a loop's analysis ends."""
        high = next((step for step in _STEPS if step >= grown.high), grown.high)
        low = next((step for step in (0, -1, *(~step for step in _STEPS)) if step <= grown.low), grown.low)
        return Span(low if grown.low < self.low else self.low, high if grown.high > self.high else self.high)


LENGTHS = Span(0, 2**31 - 1)
COUNTERS = Span(-(2**62), 2**62 - 1)
"""A number in here would need years of small steps to leave 64 bits."""

_STEPS = (LENGTHS.high, 2**32 - 1, COUNTERS.high, 2**63 - 1, 2**64 - 1)


@dataclass(frozen=True)
class Type:
    """`kind` is NumPy's letter. A `weak` type is one of Python's own, which adapts to the other operand."""

    name: str
    kind: str
    bits: int
    weak: bool = False

    @property
    def is_float(self) -> bool:
        return self.kind == "f"

    @property
    def is_integer(self) -> bool:
        return self.kind in "iu"

    @cached_property
    def dtype(self) -> np.dtype:
        return np.dtype(f"{self.kind}{self.bits // 8}")

    @cached_property
    def strong(self) -> Type:
        return of_dtype(self.dtype) or self

    @cached_property
    def c(self) -> str:
        if self.is_integer:
            return f"{'u' * (self.kind == 'u')}int{self.bits}_t"
        return "_Bool" if self.kind == "b" else "float" if self.bits == 32 else "double"

    @cached_property
    def span(self) -> Span:
        """For a float, the integers that it holds exactly."""
        if self.is_float:
            return Span(-(2**24), 2**24) if self.bits == 32 else Span(-(2**53), 2**53)
        if self.kind == "i":
            return Span(-(2 ** (self.bits - 1)), 2 ** (self.bits - 1) - 1)
        return Span(0, 1 if self.kind == "b" else 2**self.bits - 1)

    def __str__(self) -> str:
        return self.name


I8, I16, I32, I64 = (Type(f"i{bits}", "i", bits) for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = (Type(f"u{bits}", "u", bits) for bits in (8, 16, 32, 64))
F32, F64, BOOL = Type("f32", "f", 32), Type("f64", "f", 64), Type("np.bool", "b", 8)
INT, FLOAT, TRUTH = Type("int", "i", 64, True), Type("float", "f", 64, True), Type("bool", "b", 8, True)

TYPES = (TRUTH, INT, FLOAT, BOOL, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64)
PYTHON_TYPES: dict[type, Type] = {bool: TRUTH, int: INT, float: FLOAT}
_BY_CODE = {(each.kind, each.bits): each for each in TYPES if not each.weak}
_RANK = {"b": 0, "i": 1, "u": 1, "f": 2}


def of_dtype(dtype: np.dtype) -> Type | None:
    return _BY_CODE.get((dtype.kind, dtype.itemsize * 8))


def of_class(subject: object) -> Type | None:
    """The type that `int`, `np.int32`, a dtype or the like stands for."""
    if isinstance(subject, np.dtype):
        return of_dtype(subject)
    if not isinstance(subject, type):
        return None
    return PYTHON_TYPES.get(subject) or next(
        (each for each in _BY_CODE.values() if each.dtype.type is _canonical(subject)), None
    )


def _canonical(subject: type) -> type:
    aliases: dict[type, type] = {np.longlong: np.int64, np.ulonglong: np.uint64}
    return aliases.get(subject, subject)


def promote(a: Type, b: Type) -> Type:
    """The type in which two operands meet."""
    if a.weak and b.weak:
        return max(a, b, key=lambda each: _RANK[each.kind])
    if a.weak or b.weak:
        weak, strong = (a, b) if a.weak else (b, a)
        return strong if _RANK[weak.kind] <= _RANK[strong.kind] else weak.strong
    return of_dtype(np.promote_types(a.dtype, b.dtype)) or F64


def holding(span: Span) -> Type | None:
    """The cheapest C integer for these values. 32 bits are half the work on the FPGA's cores."""
    return next((each for each in (I32, U32, I64, U64) if span <= each.span), None)


_VAST = Span(-(2**200), 2**200)


def result_span(operator: str, a: Span, b: Span) -> Span:
    """Where the exact result of an integer operation lies. Division by zero counts as giving zero."""
    if operator in ("+", "-", "*"):
        apply = {"+": int.__add__, "-": int.__sub__, "*": int.__mul__}[operator]
        return _hull([apply(x, y) for x in (a.low, a.high) for y in (b.low, b.high)])
    if operator == "//":
        if 0 not in b:
            return _hull([x // y for x in (a.low, a.high) for y in (b.low, b.high)])
        return a | Span(0, 0) if b.low == 0 else Span(-a.magnitude, a.magnitude)
    if operator == "%":
        high = min(b.high - 1, a.high) if a.low >= 0 else b.high - 1
        return Span(min(0, b.low + 1), max(0, high))
    if operator == ">>":
        shifted = _hull([x >> min(max(y, 0), 200) for x in (a.low, a.high) for y in (b.low, b.high)])
        return shifted if b.low >= 0 else shifted | Span(-(a.low < 0), 0)
    if operator == "<<":
        return _hull([x << min(max(y, 0), 200) for x in (a.low, a.high) for y in (b.low, b.high)])
    if operator == "**":
        most = max(1, a.magnitude) ** min(max(b.high, 0), 200)
        return Span(0 if a.low >= 0 else -most, most) & _VAST
    bound = 1 << (a | b).magnitude.bit_length()
    if operator == "&" and (masks := [each.high for each in (a, b) if each.low >= 0]):
        return Span(0, min(masks))
    if (a | b) <= I64.span:
        return Span(0 if min(a.low, b.low) >= 0 else -bound, bound - 1) & I64.span
    return Span(0 if min(a.low, b.low) >= 0 else -bound, bound - 1)


def _hull(numbers: list[int]) -> Span:
    return Span(min(numbers), max(numbers))
