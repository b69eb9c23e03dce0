"""Where a tile's requesters join the network."""

from typing import Any

from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..layouts import PORT, REPLY, REQUEST, SENDER, flow, pack
from .arbiter import Merge


class Junction(wiring.Component):
    """Signs the requests of `count` units and merges them, one every other cycle, and hands out their replies.

    A tile's requests to one stop arrive in the order in which they passed here.
    """

    def __init__(self, count: int) -> None:
        super().__init__(
            {
                "index": In(4),
                "ports": In(PORT).array(count),
                "request": Out(stream.Signature(REQUEST)),
                "reply": In(flow(REPLY)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.merge = merge = Merge(REQUEST, len(self.ports), relaxed=True)
        wiring.connect(m, merge.output, wiring.flipped(self.request))
        to = self.reply.payload.to
        for unit, (port, entry) in enumerate(zip(self.ports, merge.inputs, strict=True)):
            request = port.request.payload
            fields = {name: request[name] for name in REQUEST.members}
            fields["sender"] = pack(SENDER, stop=self.index, unit=unit, posted=request.sender.posted)
            m.d.comb += [
                entry.valid.eq(port.request.valid),
                entry.payload.eq(pack(REQUEST, **fields)),
                port.request.ready.eq(entry.ready),
                port.reply.valid.eq(self.reply.valid & (to.stop == self.index) & (to.unit == unit)),
                port.reply.payload.eq(self.reply.payload),
            ]
        return m
