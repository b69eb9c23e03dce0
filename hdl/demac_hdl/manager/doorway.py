"""A second way to the registers, for a host that is on another board."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.registers import ADDRESS_BITS

from ..axi import AXI_LITE

REGISTER_ACCESS = wiring.Signature(
    {
        "valid": Out(1),
        "writes": Out(1),
        "address": Out(ADDRESS_BITS),
        "data": Out(32),
        "done": In(1),
        "value": In(32),
    }
)
"""An access is held until it is `done`, which is when a read has its `value`."""


class Doorway(wiring.Component):
    """Shares an AXI4-Lite `slave` that serves one access at a time. The two sides take turns."""

    def __init__(self) -> None:
        super().__init__({"outside": In(AXI_LITE), "inside": In(REGISTER_ACCESS), "slave": Out(AXI_LITE)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        outside, inside, slave = self.outside, self.inside, self.slave
        is_inside, is_taken = Signal(), Signal()
        asks = outside.arvalid | (outside.awvalid & outside.wvalid)
        ends = (slave.rvalid & slave.rready) | (slave.bvalid & slave.bready)
        m.d.sync += is_taken.eq((is_taken | slave.arready | slave.awready) & ~ends)
        m.d.comb += [
            outside.rdata.eq(slave.rdata),
            outside.bresp.eq(slave.bresp),
            inside.value.eq(slave.rdata),
        ]
        with m.If(is_inside):
            m.d.comb += [
                slave.arvalid.eq(~inside.writes & ~is_taken),
                slave.awvalid.eq(inside.writes & ~is_taken),
                slave.wvalid.eq(slave.awvalid),
                slave.araddr.eq(inside.address),
                slave.awaddr.eq(inside.address),
                slave.wdata.eq(inside.data),
                slave.wstrb.eq(-1),
                slave.rready.eq(1),
                slave.bready.eq(1),
                inside.done.eq(ends),
            ]
            m.d.sync += is_inside.eq(~ends)
        with m.Else():
            for name, member in AXI_LITE.members.items():
                near, far = getattr(outside, name), getattr(slave, name)
                m.d.comb += far.eq(near) if member.flow == Out else near.eq(far)
            m.d.sync += is_inside.eq(inside.valid & (ends | (~asks & ~is_taken)))
        return m
