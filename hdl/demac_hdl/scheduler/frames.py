"""Frame allocation in a scratchpad."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import ON_CHIP_CELLS

from ..fifo import Fifo
from ..layouts import flow

CELL_ALIGNMENT_BITS = 4


class FrameAllocator(wiring.Component):
    """Gives out `cell`s of one `size`, from `first` to the end of `2 ** bits` units, and takes them back.

    The cells must fill that range exactly, and be at most `most`; `first` is 0 for none. Both settings must
    be stable from before reset ends. `cell` comes from a register, which refills in two cycles. A `release`d
    cell is available after three. Unused cells, which start at `fresh`, are given only when no other is free.
    """

    def __init__(self, bits: int, *, most: int = ON_CHIP_CELLS) -> None:
        self._recycled = Fifo(bits, most, block=True)
        self._started = Signal(name="started")
        super().__init__(
            {
                "first": In(bits),
                "size": In(bits),
                "cell": Out(stream.Signature(bits)),
                "release": In(flow(bits)),
                "exhausted": Out(1),
                "fresh": Out(bits + 1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.recycled = recycled = self._recycled
        cell, fresh, started = self.cell, self.fresh, self._started
        has_fresh = started & ~fresh[-1] & recycled.empty
        m.d.comb += [
            recycled.input.valid.eq(self.release.valid),
            recycled.input.payload.eq(self.release.payload),
            recycled.output.ready.eq(~cell.valid),
        ]
        m.d.sync += [started.eq(1), self.exhausted.eq(fresh[-1] & recycled.empty & ~cell.valid)]
        with m.If(~started | (~cell.valid & has_fresh)):
            m.d.sync += fresh.eq(fresh + Mux(started, self.size, Cat(self.first, self.first == 0)))
        with m.If(~cell.valid):
            m.d.sync += [
                cell.valid.eq(recycled.output.valid | has_fresh),
                cell.payload.eq(Mux(recycled.output.valid, recycled.output.payload, fresh)),
            ]
        with m.Elif(cell.ready):
            m.d.sync += cell.valid.eq(0)
        return m
