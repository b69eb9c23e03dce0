"""The first stages of addition, multiplication and conversion. `rounding` takes over from them."""

from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Value

from .binary32 import BIAS, Float, Rounding, special_value
from .ordering import Order
from .rounding import Outline, as_room
from .shifts import shift_right


@dataclass(frozen=True)
class Terms:
    """Two aligned 32-bit magnitudes, whose sum or difference is not negative."""

    larger: Value
    smaller: Value
    subtract: Value

    def addends(self) -> "Addends":
        return Addends(self.larger, Mux(self.subtract, ~self.smaller, self.smaller), self.subtract)


@dataclass(frozen=True)
class Addends:
    """`Terms` with nothing left to do but carry."""

    left: Value
    right: Value
    carry: Value

    def total(self) -> Value:
        return _sum(self.left, self.right, self.carry)[:32]


def add(
    m: Module, a: Float, b: Float, order: Order, *, subtract: Value, mode: Value
) -> tuple[Outline, Terms]:
    b_sign, swap = b.sign ^ subtract, order.smaller
    opposed = a.sign ^ b_sign
    larger, smaller = Mux(swap, b.significand, a.significand), Mux(swap, a.significand, b.significand)
    gap = Mux(swap, b.exponent - a.exponent, a.exponent - b.exponent)[:8]
    aligned, sticky = shift_right(m, "aligned", smaller.shift_left(2), gap[:5] | Mux(gap[5:].any(), 28, 0))

    sign = Mux(swap, b_sign, a.sign)
    nan = a.nan | b.nan | (a.special & b.special & opposed)
    outline = Outline(
        sign=Mux(opposed & order.same, mode == Rounding.DOWN, sign),
        room=Mux(swap, b.exponent, a.exponent),
        settled=a.special | b.special,
        answer=special_value(nan=nan, infinite=Const(1), sign=sign),
    )
    return outline, Terms(Cat(Const(0, 7), larger, 0), Cat(Const(0, 4), sticky, aligned, 0), opposed)


def multiply(a: Float, b: Float) -> tuple[Outline, Value]:
    sign = a.sign ^ b.sign
    outline = Outline(
        sign=sign,
        room=as_room(_sum(a.exponent, b.exponent, Const(1)) - (BIAS + 1)),
        settled=a.special | b.special,
        answer=special_value(nan=a.nan | b.nan | a.zero | b.zero, infinite=Const(1), sign=sign),
    )
    return outline, a.significand * b.significand


def from_integer(word: Value, *, unsigned: Value) -> tuple[Outline, Terms]:
    negative = word[31] & ~unsigned
    return Outline(sign=negative, room=Const(BIAS + 30)), Terms(Const(0, 32), word, negative)


def to_integer(a: Float, *, unsigned: Value) -> tuple[Outline, Terms]:
    """Saturates, and takes NaN for the largest number. Rounding cannot overflow: large floats are whole."""
    negative = a.sign & ~a.nan
    too_large = Mux(unsigned, a.exponent >= BIAS + 32, a.exponent >= BIAS + 31)
    outline = Outline(
        sign=a.sign,
        room=as_room(a.exponent - (BIAS + 15)),
        settled=too_large | (unsigned & a.sign),
        answer=Cat(Mux(negative, 0, Const(0x7FFF_FFFF)), negative ^ unsigned),
        integer=Const(1),
    )
    return outline, Terms(Const(0, 32), Cat(a.significand, Const(0, 8)), Const(0))


def _sum(left: Value, right: Value, carry: Value) -> Value:
    """One carry chain, where synthesis would give three terms an extra row of adders."""
    return (Cat(1, left) + Cat(carry, right))[1:]
