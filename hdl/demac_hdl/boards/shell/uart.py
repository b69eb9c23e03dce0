"""A UART with eight data bits, no parity and one stop bit."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

LEAST_CYCLES_PER_BIT = 4

_PHASE_BITS = 22
"""Bits are timed by a fraction, since 3 Mbaud is no whole number of cycles at 50 MHz."""


def _step(cycles_per_bit: float) -> int:
    return round((1 << _PHASE_BITS) / cycles_per_bit)


class Receiver(wiring.Component):
    """A byte is on `output` for one cycle. One with no stop bit is passed on too, for a CRC to catch."""

    def __init__(self, cycles_per_bit: float) -> None:
        self._step = _step(cycles_per_bit)
        super().__init__({"line": In(1, init=1), "output": Out(stream.Signature(8, always_ready=True))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line, phase, bits_left = Signal(init=1), Signal(_PHASE_BITS), Signal(range(11))
        m.submodules.synchroniser = FFSynchronizer(self.line, line, init=1)
        next_phase = phase + self._step
        m.d.sync += [phase.eq(next_phase), self.output.valid.eq(0)]
        with m.If(bits_left == 0):
            m.d.sync += phase.eq((1 << _PHASE_BITS - 1) + self._step)
            with m.If(~line):
                m.d.sync += bits_left.eq(10)
        with m.Elif(next_phase[_PHASE_BITS]):
            m.d.sync += bits_left.eq(bits_left - 1)
            with m.If((bits_left == 10) & line):  # a glitch, not a start bit
                m.d.sync += bits_left.eq(0)
            with m.Elif(bits_left == 1):
                m.d.sync += self.output.valid.eq(1)
            with m.Else():
                m.d.sync += self.output.payload.eq(Cat(self.output.payload[1:], line))
        return m


class Transmitter(wiring.Component):
    """Sends bytes with no gap between them, if each is offered in time."""

    def __init__(self, cycles_per_bit: float) -> None:
        self._step = _step(cycles_per_bit)
        super().__init__({"input": In(stream.Signature(8)), "line": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        phase, tick, bits = Signal(_PHASE_BITS), Signal(), Signal(9)
        m.d.sync += Cat(phase, tick).eq(phase + self._step)
        m.d.comb += self.input.ready.eq(tick & (bits == 0))
        with m.If(tick & (bits != 0)):
            m.d.sync += Cat(self.line, bits).eq(bits)
        with m.Elif(self.input.ready & self.input.valid):
            m.d.sync += Cat(self.line, bits).eq(Cat(Const(0, 1), self.input.payload, Const(1, 1)))
        return m
