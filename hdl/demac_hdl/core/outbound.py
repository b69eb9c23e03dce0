"""The part of the memory stage that deals with everything but the core's own scratchpad."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.faults import Fault
from demac_runtime.fpga.records import MEMORY_STOP, Op

from ..config import Config
from ..layouts import COMMAND, FAULT, OP_BITS, PORT, POSTED_STORES, REQUEST, SENDER, STOP_BITS, flow, pack
from ..network.routing import route

NOTICE = data.StructLayout({"address": 32, "op": OP_BITS, "scheduling": 1, "fence": 1})


class Outbound(wiring.Component):
    """Sends loads, stores, atomics and scheduling operations to where they belong, and keeps their order.

    Give `notice` a cycle ahead, and then hold the `operation` until `done` or `fault`; `cancel` withdraws one
    that has not left. Operations for the core's own slice, and stores to global memory, can be done in their
    first cycle. The rest wait for a reply. A fence only waits.

    The language's visibility rule is kept here. Nothing but a load or a store starts until global memory has
    taken all earlier stores. And an operation leaves for another slice only when the core's own slice is
    `slice_idle`, so an EXPECT always comes before the signals that it expects.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "index": In(4),
                "notice": In(flow(NOTICE)),
                "operation": In(COMMAND),
                "mask": In(4),
                "cancel": In(1),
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

        # What is still to be done, one-hot, so that `done` is only a gate or two from registers.
        steps = data.StructLayout(dict.fromkeys(("local", "post", "plain", "ordered", "fence", "refuse"), 1))
        planned, step, stop = Signal(steps), Signal(steps), Signal(STOP_BITS, reset_less=True)
        m.d.comb += step.eq(Mux(self.cancel, 0, planned))
        posted = Signal(range(POSTED_STORES + 1))
        settled = posted == 0
        sent = request.valid & request.ready
        answered, refused = reply.valid & ~reply.payload.to.posted, reply.valid & reply.payload.error
        fields = {name: operation[name] for name in COMMAND.members}
        m.d.comb += [
            self.command.valid.eq(step.local & settled),
            self.command.payload.eq(operation),
            request.valid.eq(
                (step.post & (posted != POSTED_STORES))
                | step.plain
                | (step.ordered & settled & self.slice_idle)
            ),
            request.payload.eq(
                pack(REQUEST, **fields, mask=self.mask, stop=stop, sender=pack(SENDER, posted=step.post))
            ),
            self.done.eq(
                (settled & ((step.local & self.command.ready) | step.fence))
                | (step.post & (posted != POSTED_STORES) & request.ready)
                | (answered & ~reply.payload.error)
            ),
            self.fault.valid.eq(refused | step.refuse),
            self.fault.payload.cause.eq(
                Mux((operation.op < Op.LOAD) & ~refused, Fault.BAD_SLOT, Fault.BAD_ADDRESS)
            ),
            self.fault.payload.detail.eq(Mux(refused, reply.payload.low, operation.address)),
        ]

        m.d.sync += posted.eq(posted + (sent & step.post) - (reply.valid & reply.payload.to.posted))
        with m.If(sent & ~step.post):
            m.d.sync += self.waiting.eq(1)
        with m.If(answered):
            m.d.sync += self.waiting.eq(0)

        notice = self.notice.payload
        with m.If(self.cancel | refused):
            m.d.sync += planned.eq(0)
        with m.Elif(self.notice.valid):
            way = route(self._config, notice.address, scheduling=notice.scheduling)
            local = notice.scheduling & (way.stop == self.index)
            post = (notice.op == Op.STORE) & (way.stop == MEMORY_STOP)
            plain = notice.op.matches(Op.LOAD, Op.STORE)
            going = pack(steps, local=local, post=post, plain=plain & ~post, ordered=~plain & ~local)
            m.d.sync += [
                stop.eq(way.stop),
                planned.eq(
                    Mux(notice.fence, pack(steps, fence=1), Mux(way.valid, going, pack(steps, refuse=1)))
                ),
            ]
        with m.Elif(sent | self.done):
            m.d.sync += planned.eq(0)
        return m
