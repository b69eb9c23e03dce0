"""A slice's faults, on a board that has links."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import RUN_BITS, RUNS

from ..layouts import FAULT


class FaultLog(wiring.Component):
    """Keeps each run's first fault until the run is `killed`, and has the tile stop that run meanwhile.

    A slice that held on to its fault would hold up the links, and with them the host's word to kill the run.
    The `logged` faults are `shown` one at a time. Only a kill changes which.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "met": In(FAULT),
                "met_run": In(RUN_BITS),
                "killed": In(RUNS),
                "logged": Out(RUNS),
                "stopped": Out(RUNS),
                "shown": Out(FAULT),
                "shown_run": Out(RUN_BITS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.faults = faults = Memory(shape=FAULT, depth=RUNS, init=[])
        write, read = faults.write_port(), faults.read_port(domain="comb")
        fresh = Signal(RUNS)
        m.d.comb += [
            write.en.eq(self.met.cause.any() & ~self.logged.bit_select(self.met_run, 1)),
            write.addr.eq(self.met_run),
            write.data.eq(self.met),
            fresh.eq(write.en << self.met_run),
            read.addr.eq(self.shown_run),
            self.shown.detail.eq(read.data.detail),
        ]
        m.d.sync += [
            self.logged.eq((self.logged | fresh) & ~self.killed),
            self.stopped.eq(self.logged | self.killed),
        ]
        with m.If(self.logged.bit_select(self.shown_run, 1)):
            m.d.comb += self.shown.cause.eq(read.data.cause)
        with m.Elif(self.logged.any()):
            m.d.sync += self.shown_run.eq(self.shown_run + 1)
        return m
