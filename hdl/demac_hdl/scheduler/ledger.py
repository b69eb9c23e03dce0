"""What one slice knows about each run."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import RUN_BITS, RUNS

from ..layouts import HEADER, flow
from .slots import EVENT


class Ledger(wiring.Component):
    """Counts each run's unfinished tasks, invokes and firings. An event shows two cycles later.

    A task is queued at the owner of its frame, and its end is reported there, wherever it ran. Whatever it
    queued has been counted by then. So a run is over exactly when no slice has it `active`, and stealing
    needs no accounting. `tally` is the count that `select` picks: a run's invokes, or its firings.
    """

    def __init__(self) -> None:
        super().__init__(
            {"event": In(flow(EVENT)), "active": Out(RUNS), "select": In(RUN_BITS + 1), "tally": Out(32)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        event = Signal(EVENT)
        m.d.sync += event.eq(Mux(self.event.valid, self.event.payload, 0))

        m.submodules.unfinished = unfinished = Memory(shape=HEADER["tasks"].width, depth=RUNS, init=[])
        read, write = unfinished.read_port(domain="comb"), unfinished.write_port()
        # Reset clears `active` but not the RAM.
        before = Mux(self.active.bit_select(event.run, 1), read.data, 0)
        m.d.comb += [
            read.addr.eq(event.run),
            write.addr.eq(event.run),
            write.en.eq(event.queued | event.ended),
            write.data.eq(Mux(event.queued, before + 1, before - 1)),
        ]
        with m.If(event.queued):
            m.d.sync += self.active.eq(self.active | 1 << event.run)
        with m.Elif(event.ended & (before == 1)):
            m.d.sync += self.active.eq(self.active & ~(1 << event.run))

        m.submodules.tallies = tallies = Memory(shape=32, depth=2 * RUNS, init=[])
        old, new, shown = (
            tallies.read_port(domain="comb"),
            tallies.write_port(),
            tallies.read_port(domain="comb"),
        )
        m.d.comb += [
            old.addr.eq(Cat(event.fired, event.run)),
            new.addr.eq(old.addr),
            new.en.eq(event.invoked | event.fired),
            new.data.eq(old.data + 1),
            shown.addr.eq(self.select),
            self.tally.eq(shown.data),
        ]
        return m
