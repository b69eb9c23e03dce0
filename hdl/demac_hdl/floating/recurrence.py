"""Division and square root, by a restoring recurrence that finds one bit of the result at each step.

Remainders have 24 fractional bits. A quotient starts at QUOTIENT_BIT, and a root at ROOT_BIT.
"""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .binary32 import BIAS, Float, special_value
from .rounding import ROOM, Outline, as_room

QUOTIENT_BIT, ROOT_BIT = 25, 24
_REMAINDER_WIDTH = 27


@dataclass(frozen=True)
class Progress:
    """The bits found so far, in their final places, and what is left of the dividend or radicand."""

    found: Value
    remainder: Value

    def root_trial(self, bit: Value) -> Value:
        """What setting the one-hot `bit` adds to the root's square, on the remainder's scale."""
        return self.found[: ROOT_BIT + 1].shift_left(1) | bit

    def step(self, trial: Value, bit: Value, *, allowed: Value | int = 1) -> "Progress":
        """Sets `bit` if `trial` can be taken from the remainder, and doubles what is left."""
        difference = self.remainder - trial
        fits = ~difference[-1] & allowed
        rest = Mux(fits, difference[: _REMAINDER_WIDTH - 1], self.remainder[: _REMAINDER_WIDTH - 1])
        return Progress(self.found | Mux(fits, bit, 0), rest.shift_left(1))

    def digits(self) -> Value:
        return Cat(self.remainder.any(), self.found)


def begin(significand: Value) -> Progress:
    return Progress(Const(0, QUOTIENT_BIT + 1), significand.shift_left(1))


def quotient_room(dividend_exponent: Value, divisor_exponent: Value) -> Value:
    return as_room(dividend_exponent - divisor_exponent + (BIAS - 1))


def root_room(exponent: Value) -> Value:
    """An even `exponent` counts as one less, and its radicand must be doubled."""
    return as_room((exponent + BIAS).shift_right(1))


def quotient_outline(a: Float, b: Float, room: Value) -> Outline:
    sign = a.sign ^ b.sign
    nan = a.nan | b.nan | (a.special & b.special) | (a.zero & b.zero)
    return Outline(
        sign=sign,
        room=room,
        settled=a.special | b.special | a.zero | b.zero,
        answer=special_value(nan=nan, infinite=a.special | b.zero, sign=sign),
    )


def root_outline(a: Float, room: Value) -> Outline:
    return Outline(
        sign=a.sign,
        room=room,
        settled=a.special | a.zero | a.sign,
        answer=special_value(nan=a.nan | (a.sign & ~a.zero), infinite=a.special, sign=a.sign),
    )


class Iteration(wiring.Component):
    """The digits and room of `a / b`, or of the root of `a`, a bit a cycle.

    Hold `run` and the other inputs. `done` comes 28 cycles later at the most, plus one for each leading zero
    of a subnormal operand, and stays until `run` falls. If the result is `settled`, it comes after one.
    """

    def __init__(self) -> None:
        inputs = {"run": In(1), "root": In(1), "settled": In(1), "a": In(32), "b": In(32)}
        super().__init__({**inputs, "done": Out(1), "digits": Out(QUOTIENT_BIT + 2), "room": Out(ROOM)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        a, b = Float(self.a), Float(self.b)
        loaded, stepping = Signal(), Signal()
        found, bit = Signal(QUOTIENT_BIT + 1, reset_less=True), Signal(QUOTIENT_BIT + 1, reset_less=True)
        remainder = Signal(_REMAINDER_WIDTH, reset_less=True)
        divisor, exponent = Signal(24, reset_less=True), Signal(ROOM, reset_less=True)
        now = Progress(found, remainder)
        trial = Mux(self.root, now.root_trial(bit), divisor.shift_left(1))
        then = now.step(trial, bit, allowed=stepping)

        # Before the first step, the operands move left until they are normal and a root's exponent is odd.
        raise_a = ~remainder[25] & (~remainder[24] | (self.root & ~exponent[0]))
        raise_b = ~divisor[23] & ~self.root

        with m.If(~loaded):
            m.d.sync += [
                remainder.eq(begin(a.significand).remainder),
                found.eq(0),
                divisor.eq(b.significand),
                exponent.eq(Mux(self.root, a.exponent, quotient_room(a.exponent, b.exponent))),
                bit.eq(Mux(self.root, 1 << ROOT_BIT, 1 << QUOTIENT_BIT)),
            ]
        with m.Elif(~self.done):
            with m.If(stepping | raise_a):
                m.d.sync += remainder.eq(then.remainder)
            with m.If(raise_b):
                m.d.sync += divisor.eq(divisor.shift_left(1))
            with m.If(stepping):
                m.d.sync += [found.eq(then.found), bit.eq(bit[1:])]
            with m.Elif(raise_a != raise_b):
                m.d.sync += exponent.eq(exponent + Cat(1, raise_a).as_signed())

        with m.If(~self.run):
            m.d.sync += [loaded.eq(0), stepping.eq(0), self.done.eq(0)]
        with m.Else():
            m.d.sync += [
                loaded.eq(1),
                stepping.eq(stepping | (loaded & ~raise_a & ~raise_b)),
                self.done.eq(self.done | self.settled | (stepping & bit[0])),
            ]
        m.d.comb += [
            self.digits.eq(now.digits()),
            self.room.eq(Mux(self.root, root_room(exponent), exponent)),
        ]
        return m
