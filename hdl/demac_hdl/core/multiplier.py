"""Integer multiplication."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

_LOW = 17  # so that each part fits a signed 18-bit multiplier


class Multiplier(wiring.Component):
    """RISC-V's MUL, MULH, MULHSU and MULHU, by `funct3`. It takes one a cycle.

    The operands are taken when `valid`, and `result` is theirs from the next cycle until the next ones are.
    """

    def __init__(self) -> None:
        super().__init__({"valid": In(1), "funct3": In(2), "a": In(32), "b": In(32), "result": Out(32)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        a_high = Cat(self.a[_LOW:], self.a[31] & (self.funct3 != 0b11)).as_signed()
        b_high = Cat(self.b[_LOW:], self.b[31] & (self.funct3 == 0b01)).as_signed()
        low, upper = Signal(2 * _LOW, reset_less=True), Signal(reset_less=True)
        one, other, high = (
            Signal(signed(34), name=name, reset_less=True) for name in ("one", "other", "high")
        )
        with m.If(self.valid):
            m.d.sync += [
                low.eq(self.a[:_LOW] * self.b[:_LOW]),
                one.eq(a_high * self.b[:_LOW]),
                other.eq(b_high * self.a[:_LOW]),
                high.eq(a_high * b_high),
                upper.eq(self.funct3.any()),
            ]
        product = Cat(low[:_LOW], Cat(low[_LOW:], high)[: 64 - _LOW] + (one + other))
        m.d.comb += self.result.eq(Mux(upper, product[32:64], product[:32]))
        return m
