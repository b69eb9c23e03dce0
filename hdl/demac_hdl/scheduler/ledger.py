"""Which runs one slice has tasks of."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import GLOBAL_BITS
from demac_runtime.fpga.records import RUNS

from ..layouts import flow
from .frames import CELL_ALIGNMENT_BITS
from .slots import EVENT

# Every task has a frame or a slot to itself.
_COUNT_BITS = GLOBAL_BITS - CELL_ALIGNMENT_BITS


class Ledger(wiring.Component):
    """Counts each run's unfinished tasks. Events come at most every other cycle, and show two cycles later.

    A task is counted at the owner of its frame, and its end is reported there, wherever it ran. Whatever it
    queued has been counted by then. So a run is over exactly when no slice has it `active`, and stealing
    needs no accounting.
    """

    def __init__(self) -> None:
        super().__init__({"event": In(flow(EVENT)), "active": Out(RUNS)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.unfinished = unfinished = Memory(shape=_COUNT_BITS, depth=RUNS, init=[])
        read, write = unfinished.read_port(domain="comb"), unfinished.write_port()
        event, before = Signal(EVENT, reset_less=True), Signal(_COUNT_BITS, reset_less=True)
        m.d.sync += [write.en.eq(self.event.valid), event.eq(self.event.payload), before.eq(read.data)]
        with m.If(~self.active.bit_select(self.event.payload.run, 1)):
            m.d.sync += before.eq(0)  # reset clears `active` but not the RAM
        m.d.comb += [
            read.addr.eq(self.event.payload.run),
            write.addr.eq(event.run),
            write.data.eq(before + Cat(1, event.ended).as_signed()),
        ]
        with m.If(write.en & ~before[1:].any()):
            m.d.sync += self.active.bit_select(event.run, 1).eq(~event.ended)
        return m
