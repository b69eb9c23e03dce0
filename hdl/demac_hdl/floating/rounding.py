"""The back end of every operation: `locate` finds the result's bits, and `finish` shifts and rounds them.

An operation supplies up to 48 digits and an `Outline`. The digits are exact, except that the last may
stand for anything non-zero beyond it.
"""

from dataclasses import dataclass, field

from amaranth import Cat, Const, Module, Mux, Value, signed

from .binary32 import INFINITY, Rounding
from .records import wire
from .shifts import leading_one, shift_right

DIGITS = 48
ROOM = signed(10)


@dataclass(frozen=True)
class Outline:
    """What is known of a result before its digits are.

    `room` is how far the digits may move left before the result is subnormal, so it is one less than the
    biased exponent of the first digit. If `integer`, they move exactly that far, and the 24th place is
    the unit. If `settled`, the result is `answer` whatever they are.
    """

    sign: Value
    room: Value
    settled: Value = field(default_factory=lambda: Const(0))
    answer: Value = field(default_factory=lambda: Const(0))
    integer: Value = field(default_factory=lambda: Const(0))


@dataclass(frozen=True)
class Located:
    """A result that needs only a shift right by `distance`, and rounding. `exponent` is one too small."""

    digits: Value
    distance: Value
    exponent: Value
    normal: Value
    sign: Value
    integer: Value
    settled: Value
    answer: Value
    nearest: Value
    away: Value


def as_room(value: Value) -> Value:
    """Drops the spare bits that arithmetic on exponents grows."""
    return (value | Const(0, ROOM))[: ROOM.width].as_signed()


def leftmost(digits: Value) -> Value:
    """Pads digits to the full width."""
    return digits.shift_left(DIGITS - len(digits))


def locate(m: Module, outline: Outline, digits: Value, mode: Value) -> Located:
    """Unless the result is zero or far too small, a one must be among the first 32 digits."""
    digits, room = wire(m, "unrounded", leftmost(digits)), as_room(outline.room)
    first = digits[-32:]
    position = wire(m, "position", leading_one(first))
    exponent = as_room(room - ~position)
    normal = ~exponent[-1] & first.any() & ~outline.integer
    # Any distance from 56 up leaves nothing but the sticky bit.
    vanishes = room[-1] & ~room[5:].all()
    limit = Cat(~room[:5], room[-1]) | Mux(vanishes, 56, 0)
    nearest = (mode[0] == mode[1]) & (mode != Rounding.UP)
    outward = Mux(outline.sign, mode == Rounding.DOWN, mode == Rounding.UP)
    return Located(
        digits=digits,
        distance=Mux(normal, position, limit),
        exponent=exponent[:-1],
        normal=normal,
        sign=outline.sign,
        integer=outline.integer,
        settled=outline.settled,
        answer=outline.answer,
        nearest=nearest,
        away=outward | (mode == Rounding.NEAREST_AWAY),
    )


def finish(m: Module, result: Located) -> Value:
    """The 32-bit word. One addition rounds, carries into the exponent, and completes a negation."""
    shifted, sticky = shift_right(m, "window", result.digits.shift_left(8), result.distance)
    half, kept = shifted[0], shifted[1:33]
    too_large = result.exponent[8] | result.exponent[1:8].all()
    overflows = wire(m, "overflows", result.normal & too_large & ~result.settled)
    negates = result.integer & result.sign & ~result.settled
    ignored = result.settled | overflows

    inexact_up = Mux(result.nearest, half & (sticky | kept[0] | result.away), result.away & (half | sticky))
    up = Mux(ignored, overflows & (result.nearest | result.away), inexact_up ^ negates)

    # An overflow is the largest finite number, which rounding may take to infinity.
    flip = Mux(negates | overflows, 0x7F_FFFF, 0)
    low = Mux(ignored, result.answer | flip, kept ^ flip)[:23]
    exponent = Mux(overflows, (INFINITY - 1) >> 23, Mux(result.normal, result.exponent[:8], 0))
    high = Mux(result.integer, Mux(negates, ~kept[23:], kept[23:]), Cat(exponent, result.sign))
    word = Cat(low, Mux(result.settled, result.answer.shift_right(23), high))
    return (word + Cat(up, Const(0, 22), result.normal & ~ignored))[:32]
