"""Division and square root, by a restoring recurrence that finds one bit of the result at each step.

Remainders have 24 fractional bits. A quotient takes STEPS steps, and a root one fewer.
"""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .binary32 import BIAS, Float, special_value
from .records import wire
from .rounding import ROOM, Outline, as_room

STEPS = 26
_REMAINDER_WIDTH = 27


@dataclass(frozen=True)
class Progress:
    """The bits found so far, the latest lowest, and what is left of the dividend or radicand."""

    found: Value
    remainder: Value

    def step(self, m: Module, trial: Value, *, allowed: Value | int = 1) -> "Progress":
        """Takes `trial` from the remainder if it fits, which is the next bit, and doubles what is left.

        A quotient's trial is the divisor. A root's is twice the root so far, plus the bit on trial.
        """
        difference = wire(m, "difference", self.remainder - trial)
        fits = ~difference[-1] & allowed
        rest = Mux(fits, difference[: _REMAINDER_WIDTH - 1], self.remainder[: _REMAINDER_WIDTH - 1])
        return Progress(Cat(fits, self.found), rest.shift_left(1))

    def digits(self) -> Value:
        """Leading zeros make a quotient's bias a power of two, which needs no adder."""
        return Cat(self.remainder.any(), self.found[:STEPS], Const(0, STEPS + 2 - len(self.found[:STEPS])))


def on_scale(significand: Value) -> Value:
    """A significand as a remainder or a trial."""
    return significand.shift_left(1)


def quotient_room(dividend_exponent: Value, divisor_exponent: Value) -> Value:
    return as_room(dividend_exponent - divisor_exponent + (BIAS + 1))


def root_room(exponent: Value) -> Value:
    """An even `exponent` counts as one less, and its radicand must be doubled."""
    return as_room((exponent + (BIAS + 4)).shift_right(1))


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
        super().__init__({**inputs, "done": Out(1), "digits": Out(STEPS + 3), "room": Out(ROOM)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        a, b = Float(m, "a", self.a), Float(m, "b", self.b)
        loaded, stepping = Signal(), Signal()
        # `found` starts as a single one, which is about to leave it at the last step.
        found = Signal(STEPS, reset_less=True)
        remainder = Signal(_REMAINDER_WIDTH, reset_less=True)
        exponent = Signal(ROOM, reset_less=True)
        # The divisor and no bit, or the root so far and the bit on trial.
        operand, bit = Signal(STEPS - 1, reset_less=True), Signal(STEPS - 1, reset_less=True)
        now = Progress(found, remainder)
        then = now.step(m, on_scale(operand) | bit, allowed=stepping)

        # Before the first step, the operands move left until they are normal and a root's exponent is odd.
        raise_a = ~remainder[25] & (~remainder[24] | (self.root & ~exponent[0]))
        raise_b = ~operand[23] & ~self.root

        with m.If(~loaded):
            m.d.sync += [
                found.eq(Mux(self.root, 2, 1)),
                remainder.eq(on_scale(a.significand)),
                exponent.eq(Mux(self.root, a.exponent, quotient_room(a.exponent, b.exponent))),
                operand.eq(Mux(self.root, 0, b.significand)),
                bit.eq(self.root.shift_left(len(bit) - 1)),
            ]
        with m.Elif(~self.done):
            with m.If(stepping | raise_a):
                m.d.sync += remainder.eq(then.remainder)
            with m.If(Mux(self.root, then.found[0], raise_b)):
                m.d.sync += operand.eq(Mux(self.root, operand | bit, operand.shift_left(1)))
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
                self.done.eq(self.done | self.settled | (stepping & found[-1])),
            ]
        m.d.comb += [
            self.digits.eq(now.digits()),
            self.room.eq(Mux(self.root, root_room(exponent), exponent)),
        ]
        return m
