"""A tile's side of the requests that other stops send to it."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import Op

from ..config import Config
from ..fifo import Fifo
from ..layouts import COMMAND, RAM_PORT, REPLY, REQUEST, TARGET, TASK, flow, pack
from ..memory.atomics import AtomicUnit


class Inbox(wiring.Component):
    """Serves requests in order: scratchpad accesses and atomics itself, and the rest through the slice.

    Every core and the host has at most one request here, so the queue cannot overflow. A store takes two
    cycles, a load three and an atomic four. The inbox has the scratchpad's port while `uses_scratchpad`.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "target": Out(TARGET),
                "scratchpad": Out(RAM_PORT),
                "uses_scratchpad": Out(1),
                "command": Out(stream.Signature(COMMAND)),
                "steal": Out(1),
                "loot": In(flow(TASK)),
                "nothing": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.queue = queue = Fifo(REQUEST, self._config.cores + 1)
        m.submodules.atomics = atomics = AtomicUnit(self._config)
        request, reply = queue.output.payload, self.target.reply
        answer = Signal(REPLY, reset_less=True)
        m.d.comb += [
            queue.input.valid.eq(self.target.request.valid),
            queue.input.payload.eq(self.target.request.payload),
            self.command.payload.eq(request.as_value()[: COMMAND.size]),
            self.scratchpad.address.eq(request.address),
            self.scratchpad.write.eq(request.data),
            atomics.request.eq(request),
            atomics.old.eq(answer.low),
            reply.payload.eq(answer),
        ]

        def respond(**fields: Any) -> None:
            m.d.comb += queue.output.ready.eq(1)
            m.d.sync += answer.eq(pack(REPLY, to=request.sender, **fields))
            m.next = "reply"

        with m.FSM():
            with m.State("idle"):
                with m.If(queue.output.valid):
                    with m.Switch(request.op):
                        with m.Case(Op.STEAL):
                            m.d.comb += self.steal.eq(1)
                            with m.If(self.loot.valid | self.nothing):
                                loot = self.loot.payload.as_value()
                                respond(low=loot[:32], high=loot[32:], error=self.nothing)
                        with m.Case("00---"):
                            m.d.comb += self.command.valid.eq(1)
                            with m.If(self.command.ready):
                                respond()
                        with m.Case(Op.STORE):
                            m.d.comb += [self.uses_scratchpad.eq(1), self.scratchpad.mask.eq(request.mask)]
                            respond()
                        with m.Case(Op.COMPARE):
                            m.d.comb += atomics.commit.eq(1)
                            respond()
                        with m.Default():
                            m.d.comb += self.uses_scratchpad.eq(1)
                            m.next = "read"
            with m.State("read"):
                with m.If(request.op == Op.LOAD):
                    respond(low=self.scratchpad.read)
                with m.Else():
                    m.d.sync += answer.low.eq(self.scratchpad.read)
                    m.next = "update"
            with m.State("update"):
                m.d.comb += [
                    self.uses_scratchpad.eq(1),
                    self.scratchpad.write.eq(atomics.new),
                    self.scratchpad.mask.eq(atomics.mask),
                ]
                respond(low=answer.low)
            with m.State("reply"):
                m.d.comb += reply.valid.eq(1)
                with m.If(reply.ready):
                    m.next = "idle"
        return m
