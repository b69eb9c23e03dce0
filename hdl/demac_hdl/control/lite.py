"""The AXI4-Lite slave."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.registers import ADDRESS_BITS

from ..axi import AXI_LITE

READ_DELAY = 14
_SLAVE_ERROR = 0b10

REGISTER_BUS = wiring.Signature(
    {"address": Out(ADDRESS_BITS), "write": Out(1), "data": Out(32), "value": In(32)}
)
"""`value` is the register at `address`, at most READ_DELAY cycles later. Reading has no effect."""


class LiteSlave(wiring.Component):
    """Serves one access at a time, reads and writes in turn, in a fixed number of cycles.

    Nothing in the machine can hold an access up. A write of less than a whole word is refused.
    """

    def __init__(self) -> None:
        super().__init__({"axi": In(AXI_LITE), "bus": Out(REGISTER_BUS)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        axi, bus = self.axi, self.bus
        delay = Signal(range(READ_DELAY + 1))
        wrote_last = Signal()
        m.d.sync += bus.write.eq(0)
        with m.FSM():
            with m.State("idle"):
                with m.If(axi.awvalid & axi.wvalid & ~(axi.arvalid & wrote_last)):
                    m.next = "take write"
                with m.Elif(axi.arvalid):
                    m.next = "take read"
            with m.State("take write"):
                m.d.comb += [axi.awready.eq(1), axi.wready.eq(1)]
                m.d.sync += [
                    bus.address.eq(axi.awaddr[2:] << 2),
                    bus.data.eq(axi.wdata),
                    bus.write.eq(axi.wstrb.all()),
                    axi.bresp.eq(~axi.wstrb.all() * _SLAVE_ERROR),
                    wrote_last.eq(1),
                ]
                m.next = "answer write"
            with m.State("answer write"):
                m.d.comb += axi.bvalid.eq(1)
                with m.If(axi.bready):
                    m.next = "idle"
            with m.State("take read"):
                m.d.comb += axi.arready.eq(1)
                m.d.sync += [bus.address.eq(axi.araddr[2:] << 2), delay.eq(READ_DELAY), wrote_last.eq(0)]
                m.next = "read"
            with m.State("read"):
                m.d.sync += [delay.eq(delay - 1), axi.rdata.eq(bus.value)]
                with m.If(delay == 0):
                    m.next = "answer read"
            with m.State("answer read"):
                m.d.comb += axi.rvalid.eq(1)
                with m.If(axi.rready):
                    m.next = "idle"
        return m
