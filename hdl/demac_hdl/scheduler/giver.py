"""Sends a slice's oldest tasks away: to thieves, and to the pool."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import POOL_STOP, Op

from ..layouts import PORT, REQUEST, SENDER, STOP_BITS, TASK, flow, pack


class Giver(wiring.Component):
    """Answers each `thief` with a GIFT or with NOTHING, four cycles later, and spills a task when `full`.

    `thief.ready` comes from registers. A thief has kept room for its answer, so that is not acknowledged. The
    pool has room for one task from each slice, and `spilled` pulses when it has taken that.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "thief": In(stream.Signature(STOP_BITS)),
                "full": In(1),
                "rob": Out(1),
                "robbed": In(1),
                "loot": In(flow(TASK)),
                "spilled": Out(1),
                "port": Out(PORT),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        request = self.port.request
        task = Signal(TASK, reset_less=True)
        stop = Signal(STOP_BITS, reset_less=True)
        found = Signal(reset_less=True)
        copies, spilling = Signal(name="copies"), Signal(name="spilling")
        to_pool = stop == POOL_STOP
        spills = self.full & ~spilling
        idle = Signal(init=1)

        with m.If(idle & (spills | self.thief.valid)):
            m.d.sync += [idle.eq(0), self.rob.eq(1), stop.eq(Mux(spills, POOL_STOP, self.thief.payload))]
        with m.If(self.robbed):
            m.d.sync += self.rob.eq(0)
        m.d.sync += copies.eq(self.robbed)
        with m.If(copies):
            m.d.sync += [task.eq(self.loot.payload), found.eq(self.loot.valid), request.valid.eq(1)]
        with m.If(request.valid & request.ready):
            m.d.sync += [request.valid.eq(0), idle.eq(1), spilling.eq(spilling | to_pool)]
        with m.If(self.port.reply.valid):
            m.d.sync += spilling.eq(0)

        m.d.comb += [
            self.thief.ready.eq(idle & ~spills),
            self.spilled.eq(self.port.reply.valid & ~self.port.reply.payload.error),
            request.payload.eq(
                pack(
                    REQUEST,
                    address=task.pointer,
                    data=task.code,
                    run=task.run,
                    op=Mux(found, Op.GIFT, Op.NOTHING),
                    stop=stop,
                    sender=pack(SENDER, posted=~to_pool),
                )
            ),
        ]
        return m
