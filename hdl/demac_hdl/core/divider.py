"""Integer division."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class Divider(wiring.Component):
    """RISC-V's DIV, DIVU, REM and REMU, a bit a cycle.

    Hold `valid` and the operands. `done` comes 34 cycles later, and stays until `taken`, or until `valid`
    falls.
    """

    def __init__(self) -> None:
        inputs = {"valid": 1, "taken": 1, "dividend": 32, "divisor": 32, "unsigned": 1, "remainder": 1}
        super().__init__(
            {**{name: In(width) for name, width in inputs.items()}, "done": Out(1), "result": Out(32)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        step = Signal(range(35))
        rest, divisor = Signal(32, reset_less=True), Signal(32, reset_less=True)
        quotient = self.result
        dividend_negative, divisor_negative = (
            ~self.unsigned & value[31] for value in (self.dividend, self.divisor)
        )

        with m.If(~self.valid | self.taken):
            m.d.sync += [step.eq(0), self.done.eq(0)]
        with m.Elif(~self.done):
            m.d.sync += step.eq(step + 1)
            with m.If(step == 0):
                m.d.sync += [
                    rest.eq(0),
                    quotient.eq(Mux(dividend_negative, -self.dividend, self.dividend)),
                    divisor.eq(Mux(divisor_negative, -self.divisor, self.divisor)),
                ]
            with m.Elif(step != 33):
                widened = Cat(quotient[31], rest)
                difference = widened - divisor
                fits = ~difference[-1]
                m.d.sync += [rest.eq(Mux(fits, difference, widened)), quotient.eq(Cat(fits, quotient))]
            with m.Else():
                value = Mux(self.remainder, rest, quotient)
                negative = Mux(
                    self.remainder, dividend_negative, (dividend_negative ^ divisor_negative) & divisor.any()
                )
                m.d.sync += [self.result.eq(Mux(negative, -value, value)), self.done.eq(1)]
        return m
