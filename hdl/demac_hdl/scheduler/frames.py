"""Frame allocation: cells of one size, from the scratchpad and then from global memory."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import FRESH_CELL, SCRATCHPAD_BITS, WINDOW_BITS, WINDOWS
from demac_runtime.fpga.records import CONTROL_STOP, MEMORY_STOP, ON_CHIP_CELLS, Op

from ..config import Config
from ..fifo import Fifo
from ..layouts import PORT, REQUEST, pack
from ..network.routing import in_scratchpad, scratchpad_base

_ALIGNMENT_BITS = 4


class FrameAllocator(wiring.Component):
    """Gives out `cell`s and takes `release`d ones back, one a cycle while the scratchpad has any.

    The scratchpad's cells lie above `stack_top`, and there must be at most ON_CHIP_CELLS. When they are all
    taken, one cell of global memory is kept ready: from this core's free list, or else fresh from the control
    unit. Whoever releases a cell writes `link` to its first word in the same cycle, which builds that list.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "index": In(4),
                "cell_size": In(SCRATCHPAD_BITS),
                "stack_top": In(SCRATCHPAD_BITS),
                "cell": Out(stream.Signature(32)),
                "exhausted": Out(1),
                "release": In(stream.Signature(32)),
                "link": Out(32),
                "cells_end": Out(SCRATCHPAD_BITS + 1),
                "port": Out(PORT),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bits = self._config.scratchpad_bits
        request, reply = self.port.request, self.port.reply
        m.submodules.recycled = recycled = Fifo(bits - _ALIGNMENT_BITS, ON_CHIP_CELLS)

        # `stack_top` is stable from before reset ends, so the first cycle can copy it.
        started, has_fresh = Signal(), Signal()
        fresh = Signal(bits + 1)
        on_chip = recycled.output.valid | has_fresh
        takes_fresh = self.cell.ready & ~recycled.output.valid & has_fresh
        following = Mux(started, fresh + self.cell_size, self.stack_top)
        with m.If(takes_fresh | ~started):
            m.d.sync += [
                started.eq(1),
                fresh.eq(following),
                has_fresh.eq(following + self.cell_size <= self._config.scratchpad),
            ]

        # No cell lies at offset 0, where the code is, so 0 ends the list.
        head, spare = Signal(WINDOW_BITS - _ALIGNMENT_BITS), Signal(WINDOW_BITS - _ALIGNMENT_BITS)
        window = self.index << WINDOW_BITS | WINDOWS
        released = self.release.payload
        answer = reply.payload.low[_ALIGNMENT_BITS:WINDOW_BITS]
        none_left = Signal()
        with m.FSM() as state:
            with m.State("without spare"):
                with m.If(started & ~on_chip & (head.any() | ~none_left)):
                    m.next = "ask"
            with m.State("ask"):
                with m.If(request.ready):
                    m.next = "wait"
            with m.State("wait"):
                with m.If(reply.valid & head.any()):
                    m.d.sync += [spare.eq(head), head.eq(answer)]
                    m.next = "with spare"
                with m.Elif(reply.valid & reply.payload.error):
                    m.d.sync += none_left.eq(1)
                    m.next = "without spare"
                with m.Elif(reply.valid):
                    m.d.sync += spare.eq(answer)
                    m.next = "with spare"
            with m.State("with spare"):
                with m.If(self.cell.ready & ~on_chip):
                    m.next = "without spare"

        offset = Mux(recycled.output.valid, recycled.output.payload << _ALIGNMENT_BITS, fresh[:bits])
        list_is_still = ~state.ongoing("ask") & ~state.ongoing("wait")
        m.d.comb += [
            self.cell.valid.eq(on_chip | state.ongoing("with spare")),
            self.cell.payload.eq(
                Mux(on_chip, scratchpad_base(self.index) | offset, window | spare << _ALIGNMENT_BITS)
            ),
            self.exhausted.eq(none_left & ~on_chip & ~head.any() & state.ongoing("without spare")),
            self.cells_end.eq(fresh),
            recycled.output.ready.eq(self.cell.ready),
            recycled.input.valid.eq(self.release.valid & in_scratchpad(released)),
            recycled.input.payload.eq(released[_ALIGNMENT_BITS:bits]),
            self.release.ready.eq(in_scratchpad(released) | list_is_still),
            self.link.eq(head << _ALIGNMENT_BITS),
            request.valid.eq(state.ongoing("ask")),
            request.payload.eq(
                pack(
                    REQUEST,
                    op=Op.LOAD,
                    address=Mux(head.any(), window | head << _ALIGNMENT_BITS, FRESH_CELL),
                    stop=Mux(head.any(), MEMORY_STOP, CONTROL_STOP),
                )
            ),
        ]
        with m.If(self.release.valid & ~in_scratchpad(released) & list_is_still):
            m.d.sync += head.eq(released[_ALIGNMENT_BITS:WINDOW_BITS])
        return m
