"""Integer division."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

# Steps 0 to 31 find the quotient's bits.
_LOAD, _STRIP_SIGN, _CHOOSE, _RESTORE_SIGN = 62, 63, 32, 33


class Divider(wiring.Component):
    """RISC-V's DIV, DIVU, REM and REMU, a bit a cycle.

    Hold `valid` and the operands. `done` comes 36 cycles later, and stays until `taken`, or until `valid`
    falls. `result` stays for a cycle more, and for as long as `valid` is low.
    """

    def __init__(self) -> None:
        inputs = {"valid": 1, "taken": 1, "dividend": 32, "divisor": 32, "unsigned": 1, "remainder": 1}
        super().__init__(
            {**{name: In(width) for name, width in inputs.items()}, "done": Out(1), "result": Out(32)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        step = Signal(6, init=_LOAD)
        rest, quotient = Signal(32, reset_less=True), Signal(32, reset_less=True)
        dividend_negative, divisor_negative = (
            ~self.unsigned & value[31] for value in (self.dividend, self.divisor)
        )
        m.d.comb += self.result.eq(quotient)

        # A negative divisor is added, so only `quotient` is ever negated.
        widened = Cat(quotient[31], rest)
        subtrahend = Cat(Mux(divisor_negative, self.divisor, ~self.divisor), 1, 1)
        difference = (Cat(1, widened) + Cat(~divisor_negative, subtrahend))[1:35]
        fits = ~difference[-1]
        negative = Mux(
            self.remainder, dividend_negative, (dividend_negative ^ divisor_negative) & self.divisor.any()
        )

        with m.If(self.valid):
            m.d.sync += step.eq(step + ~self.done)
            with m.If(step == _LOAD):
                m.d.sync += [quotient.eq(self.dividend), rest.eq(0)]
            with m.Elif(step < 32):
                m.d.sync += [rest.eq(Mux(fits, difference, widened)), quotient.eq(Cat(fits, quotient))]
            with m.Elif((step == _CHOOSE) & self.remainder):
                m.d.sync += quotient.eq(rest)
            with m.Elif(((step == _STRIP_SIGN) & dividend_negative) | ((step == _RESTORE_SIGN) & negative)):
                m.d.sync += quotient.eq(-quotient)
            with m.If(step == _RESTORE_SIGN):
                m.d.sync += self.done.eq(1)
        with m.If(~self.valid | self.taken):
            m.d.sync += [step.eq(_LOAD), self.done.eq(0)]
        return m
