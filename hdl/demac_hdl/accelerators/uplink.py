"""A socket's way onto the network."""

from enum import IntEnum
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import MEMORY_STOP, RUN_BITS, Op

from ..fifo import Fifo
from ..layouts import (
    LINE_BITS,
    MERGED_BITS,
    OP_BITS,
    PORT,
    REQUEST,
    SENDER,
    STOP_BITS,
    UNIT_REQUESTS,
    UNIT_STORES,
    flow,
    pack,
)
from .interface import LINES_IN_FLIGHT


class Purpose(IntEnum):
    """What the replies to an order are."""

    NONE = 0
    ARGUMENT = 1  # a word of the frame
    BEATS = 2  # a line of global memory
    WORDS = 3  # a sixteenth of a line of a scratchpad


ORDER = data.StructLayout(
    {"address": 32, "data": 32, "op": OP_BITS, "mask": 4, "stop": STOP_BITS, "purpose": 2}
)
ANSWER = data.StructLayout({"low": 32, "high": 32, "purpose": 2, "last": 1})
"""A reply, in the cycle in which the network has it. It is the `last` unless more of its line follow."""


class Uplink(wiring.Component):
    """Sends an `order` a cycle, for a `run`, so that they take effect and are answered in order.

    A stop serves its requests in order. So an order waits until all earlier ones are `settled`, unless it has
    their stop and their purpose. Stores to global memory are posted, and have no `answer`. Only so many
    requests are outstanding as every target has room for. `order.ready` does not depend on the network's.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "order": In(stream.Signature(ORDER)),
                "run": In(RUN_BITS),
                "answer": Out(flow(ANSWER)),
                "settled": Out(1),
                "port": Out(PORT),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.requests = requests = Fifo(REQUEST, 2)
        wiring.connect(m, requests.output, wiring.flipped(self.port.request))
        order, reply = self.order.payload, self.port.reply
        stop, purpose, beat = Signal(STOP_BITS), Signal(2), Signal(LINE_BITS - 3)
        posted, asked = Signal(range(UNIT_STORES + 1)), Signal(range(LINES_IN_FLIGHT + 1))

        posts = (order.stop == MEMORY_STOP) & (order.op == Op.STORE)
        follows = self.settled | (Cat(order.stop, order.purpose) == Cat(stop, purpose))
        most = Mux(stop == MEMORY_STOP, LINES_IN_FLIGHT, UNIT_REQUESTS)
        may_go = follows & Mux(posts, posted != UNIT_STORES, asked != most)
        fields = {name: order[name] for name in ("address", "data", "op", "mask", "stop")}
        last = (purpose != Purpose.BEATS) | beat.all()
        m.d.comb += [
            self.settled.eq((posted == 0) & (asked == 0)),
            self.order.ready.eq(may_go & requests.input.ready),
            requests.input.valid.eq(may_go & self.order.valid),
            requests.input.payload.eq(
                pack(REQUEST, **fields, run=self.run, sender=pack(SENDER, posted=posts))
            ),
            self.answer.valid.eq(reply.valid & ~reply.payload.to.posted),
            self.answer.payload.eq(
                pack(ANSWER, low=reply.payload.low, high=reply.payload.high, purpose=purpose, last=last)
            ),
        ]

        sent = self.order.valid & self.order.ready
        landed = Mux(reply.valid & reply.payload.to.posted, reply.payload.low[:MERGED_BITS] + 1, 0)
        m.d.sync += [
            posted.eq(Mux(sent & posts, posted - landed + 1, posted - landed)),
            asked.eq(asked + (sent & ~posts) - (self.answer.valid & last)),
        ]
        with m.If(self.settled):
            m.d.sync += [stop.eq(order.stop), purpose.eq(order.purpose)]
        with m.If(self.answer.valid & (purpose == Purpose.BEATS)):
            m.d.sync += beat.eq(beat + 1)
        return m
