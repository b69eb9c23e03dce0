"""Where a tile's requesters join the network."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..layouts import PORT, REPLY, REQUEST, SENDER, flow, pack
from ..selection import encode, pick
from .arbiter import RoundRobin


class Junction(wiring.Component):
    """Signs and merges the requests of `count` units, one every other cycle, and hands out their replies.

    Whose turn it is gets decided a cycle ahead, so that `ready` comes straight from a register. The turn
    rests with unit 0, which therefore waits least. A tile's requests to one stop arrive in order.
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
        count, output = len(self.ports), self.request
        m.submodules.turn = turn = RoundRobin(count)
        ready, held = Signal(count), Signal(REQUEST, reset_less=True)
        taken, chosen = Signal(count), Signal(range(count))
        will_be_free = ~taken.any() & (~output.valid | output.ready)
        m.d.comb += [
            turn.requests.eq(Cat(port.request.valid for port in self.ports)),
            turn.advance.eq(will_be_free),
            taken.eq(turn.requests & ready),
            output.payload.eq(held),
        ]
        m.d.sync += [ready.eq(0), output.valid.eq(taken.any() | (output.valid & ~output.ready))]
        with m.If(will_be_free):
            m.d.sync += [ready.eq(turn.grant | ~turn.requests.any()), chosen.eq(encode(turn.grant))]

        to, is_ours = self.reply.payload.to, Signal()
        m.d.comb += is_ours.eq(self.reply.valid & (to.stop == self.index))
        signed = []
        for unit, port in enumerate(self.ports):
            request = port.request.payload
            fields = {name: request[name] for name in REQUEST.members}
            fields["sender"] = pack(SENDER, stop=self.index, unit=unit, posted=request.sender.posted)
            signed.append(pack(REQUEST, **fields))
            m.d.comb += [
                port.request.ready.eq(ready[unit]),
                port.reply.valid.eq(is_ours & (to.unit == unit)),
                port.reply.payload.eq(self.reply.payload),
            ]
        with m.If(taken.any()):
            m.d.sync += held.eq(pick(chosen, signed))
        return m
