"""The part of the memory stage that deals with everything but the core's own scratchpad."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.faults import Fault
from demac_runtime.fpga.records import MEMORY_STOP, Op

from ..config import Config
from ..layouts import COMMAND, FAULT, PORT, POSTED_STORES, REQUEST, SENDER, flow, pack
from ..network.routing import route


class Outbound(wiring.Component):
    """Sends loads, stores, atomics and scheduling operations to where they belong, and keeps their order.

    Hold `valid` and the operation until `done` or `fault`. Operations for the core's own slice, and stores to
    global memory, are done at once; the rest wait for a reply. A `fence` only waits.

    The language's visibility rule is kept here. Nothing but a load or a store starts until global memory has
    taken all earlier stores. And an operation leaves for another slice only when the core's own slice is
    `slice_idle`, so an EXPECT always comes before the signals that it expects.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "index": In(4),
                "valid": In(1),
                "fence": In(1),
                "scheduling": In(1),
                "operation": In(COMMAND),
                "mask": In(4),
                "done": Out(1),
                "fault": Out(flow(FAULT)),
                "waiting": Out(1),
                "command": Out(stream.Signature(COMMAND)),
                "slice_idle": In(1),
                "port": Out(PORT),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        operation, request, reply = self.operation, self.port.request, self.port.reply
        way = route(self._config, operation.address, scheduling=self.scheduling)
        stop, routable = Signal(5), Signal()
        m.d.comb += [stop.eq(way.stop), routable.eq(way.valid)]

        posted = Signal(range(POSTED_STORES + 1))
        settled = posted == 0
        starting = self.valid & ~self.waiting & ~self.fence
        local = self.scheduling & (stop == self.index)
        postable = (operation.op == Op.STORE) & (stop == MEMORY_STOP)
        plain = operation.op.matches(Op.LOAD, Op.STORE)
        may_send = Mux(postable, posted != POSTED_STORES, plain | (settled & self.slice_idle))
        sent = request.valid & request.ready
        answered = reply.valid & ~reply.payload.to.posted
        m.d.comb += [
            self.command.valid.eq(starting & routable & local & settled),
            self.command.payload.eq(operation),
            request.valid.eq(starting & routable & ~local & may_send),
            request.payload.eq(
                pack(
                    REQUEST,
                    **{name: operation[name] for name in COMMAND.members},
                    mask=self.mask,
                    stop=stop,
                    sender=pack(SENDER, posted=postable),
                )
            ),
            self.done.eq(
                (self.command.valid & self.command.ready)
                | (sent & postable)
                | (answered & ~reply.payload.error)
                | (self.fence & settled)
            ),
        ]

        m.d.sync += posted.eq(posted + (sent & postable) - (reply.valid & reply.payload.to.posted))
        with m.If(sent & ~postable):
            m.d.sync += self.waiting.eq(1)
        with m.If(answered):
            m.d.sync += self.waiting.eq(0)

        refused = reply.valid & reply.payload.error
        m.d.comb += [
            self.fault.valid.eq(refused | (starting & ~routable)),
            self.fault.payload.cause.eq(Mux(self.scheduling & ~refused, Fault.BAD_SLOT, Fault.BAD_ADDRESS)),
            self.fault.payload.detail.eq(Mux(refused, reply.payload.low, operation.address)),
        ]
        return m
