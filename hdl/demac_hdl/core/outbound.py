"""The part of the memory stage that deals with everything but the core's own scratchpad."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import MEMORY_STOP, POOL_STOP

from ..config import Config
from ..layouts import COMMAND, PORT, POSTED_STORES, REQUEST, SENDER, STOP_BITS, flow, pack
from ..network.routing import route

NOTICE = data.StructLayout(
    {"address": 32, **dict.fromkeys(("load", "store", "atomic", "schedule", "allocate", "fence", "ends"), 1)}
)
"""At most one kind is set. `ends` marks the scheduling operation that ends a task."""

PLAN = data.StructLayout(
    {
        "local": 1,  # a command for the core's own slice
        "post": 1,  # a store to global memory
        "cached": 1,  # a load from there, which is left to the cache
        "send": 1,  # anything else that leaves the tile
        "asks": 1,  # and it has a result
        "fence": 1,
        "ends": 1,
        "drains": 1,  # it waits for posted stores
        "to_memory": 1,
        "refused": 1,  # nothing has that address
    }
)


class Outbound(wiring.Component):
    """Sends stores, remote loads, atomics and scheduling operations to where they belong, in order.

    The stage takes a new `notice` when it `advance`s, and then its `operation` is held. That leaves in a
    cycle that has `enable` and is not `blocked`. `cancel` empties the stage. `blocked` is two gates from
    registers. The `answer` to an operation that `asks` comes later, and until then it is `asking`.

    The language's visibility rule is kept here. The network keeps a tile's requests in order, so a signal
    cannot pass an earlier store to global memory. Other tiles serve requests in their own time, so nothing
    but such a store leaves until the last of those is acknowledged. A fence, and the end of a task, wait for
    everything. A task ends at another slice only once its own is `local_idle`, and has counted its invokes.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "index": In(4),
                "notice": In(flow(NOTICE)),
                "advance": In(1),
                "cancel": In(1),
                "operation": In(COMMAND),
                "mask": In(4),
                "enable": In(1),
                "plan": Out(PLAN),
                "blocked": Out(1),
                "asking": Out(1),
                "waiting": Out(1),
                "answer": Out(flow(data.StructLayout({"word": 32, "error": 1}))),
                "command": Out(stream.Signature(COMMAND)),
                "local_idle": In(1),
                "port": Out(PORT),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        operation, request, reply, plan = self.operation, self.port.request, self.port.reply, self.plan
        stop, posted = Signal(STOP_BITS, reset_less=True), Signal(range(POSTED_STORES + 1))
        waiting, settled, has_credit = self.waiting, Signal(init=1), Signal(init=1)

        in_order = ~waiting & (settled | ~plan.drains)
        may_send = (plan.post & has_credit) | (plan.send & in_order & (self.local_idle | ~plan.ends))
        fields = {name: operation[name] for name in COMMAND.members}
        answered = reply.valid & ~reply.payload.to.posted
        m.d.comb += [
            self.command.valid.eq(plan.local & in_order & self.enable),
            self.command.payload.eq(operation),
            request.valid.eq(may_send & self.enable),
            request.payload.eq(
                pack(REQUEST, **fields, mask=self.mask, stop=stop, sender=pack(SENDER, posted=plan.post))
            ),
            self.blocked.eq(
                (plan.local & ~(in_order & self.command.ready))
                | ((plan.post | plan.send) & ~(may_send & request.ready))
                | (plan.fence & ~in_order)
            ),
            self.answer.valid.eq(answered & self.asking),
            self.answer.payload.word.eq(reply.payload.low),
            self.answer.payload.error.eq(reply.payload.error),
        ]

        sent = request.valid & request.ready
        posts, lands = sent & plan.post, reply.valid & reply.payload.to.posted
        with m.If(posts & ~lands):
            m.d.sync += [posted.eq(posted + 1), settled.eq(0), has_credit.eq(posted != POSTED_STORES - 1)]
        with m.Elif(lands & ~posts):
            m.d.sync += [posted.eq(posted - 1), settled.eq(posted == 1), has_credit.eq(1)]
        with m.If(sent & plan.send):
            m.d.sync += [waiting.eq(1), self.asking.eq(plan.asks)]
        with m.Elif(answered):
            m.d.sync += [waiting.eq(0), self.asking.eq(0)]

        notice = self.notice.payload
        way = route(self._config, notice.address, scheduling=notice.schedule)
        to_memory, local = way.valid & (way.stop == MEMORY_STOP), notice.schedule & (way.stop == self.index)
        addressed = notice.load | notice.store | notice.atomic | notice.schedule
        planned = pack(
            PLAN,
            local=way.valid & local,
            post=notice.store & to_memory,
            cached=notice.load & to_memory,
            send=notice.allocate | (addressed & way.valid & ~local & (notice.atomic | ~to_memory)),
            asks=notice.allocate | notice.atomic | (notice.load & ~to_memory),
            fence=notice.fence,
            ends=notice.ends & way.valid,
            drains=notice.ends | notice.fence,
            to_memory=addressed & to_memory,
            refused=addressed & ~way.valid,
        )
        with m.If(self.cancel | (self.advance & ~self.notice.valid)):
            m.d.sync += plan.eq(0)
        with m.Elif(self.advance):
            m.d.sync += plan.eq(planned)
        with m.If(self.advance & self.notice.valid):
            m.d.sync += stop.eq(Mux(notice.allocate, POOL_STOP, way.stop))
        return m
