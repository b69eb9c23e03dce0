"""Shares one way to memory among several blocks."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..fifo import Fifo
from ..layouts import LINE_BITS
from ..network.arbiter import RoundRobin
from ..selection import encode, pick
from .interface import ACCESS, LINES_IN_FLIGHT, MEMORY


class Exchange(wiring.Component):
    """Passes one access a cycle, through a register, and each beat back to its port in the same cycle.

    Readers take turns, and so do writers, who go on while LINES_IN_FLIGHT reads are unanswered. It is `empty`
    when it holds no access and awaits no beat.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__({"ports": In(MEMORY).array(count), "memory": Out(MEMORY), "empty": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        if not self.count:
            return m
        m.submodules.readers = readers = RoundRobin(self.count)
        m.submodules.writers = writers = RoundRobin(self.count)
        m.submodules.owners = owners = Fifo(self.count, LINES_IN_FLIGHT)
        offers, access = [port.access for port in self.ports], self.memory.access
        free, reads, has_read, grant = Signal(), Signal(), Signal(), Signal(self.count)
        held = Signal(ACCESS, reset_less=True)
        m.d.comb += [
            free.eq(~access.valid | access.ready),
            readers.requests.eq(Cat(offer.valid & ~offer.payload.write for offer in offers)),
            writers.requests.eq(Cat(offer.valid & offer.payload.write for offer in offers)),
            reads.eq(readers.requests.any() & owners.input.ready & ~(has_read & writers.requests.any())),
            grant.eq(Mux(reads, readers.grant, writers.grant)),
            readers.advance.eq(free & reads),
            writers.advance.eq(free & ~reads),
            owners.input.valid.eq(readers.advance),
            owners.input.payload.eq(readers.grant),
            access.payload.eq(held),
            self.empty.eq(owners.empty & ~access.valid),
        ]
        with m.If(free):
            m.d.sync += [
                access.valid.eq(reads | writers.requests.any()),
                has_read.eq(reads),
                held.eq(pick(encode(grant), [offer.payload for offer in offers])),
            ]

        beat, beats = self.memory.beat, Signal(LINE_BITS - 3)
        m.d.sync += beats.eq(beats + beat.valid)
        m.d.comb += owners.output.ready.eq(beat.valid & beats.all())
        for number, port in enumerate(self.ports):
            m.d.comb += [
                port.access.ready.eq(free & grant[number]),
                port.beat.valid.eq(beat.valid & owners.output.payload[number]),
                port.beat.payload.eq(beat.payload),
            ]
        return m
