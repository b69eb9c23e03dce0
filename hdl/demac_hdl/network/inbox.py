"""A tile's side of the requests that are sent to it."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import Op

from ..config import Config
from ..fifo import Fifo
from ..layouts import COMMAND, MANAGER_REQUESTS, RAM_PORT, REPLY, REQUEST, SENDER, TARGET, UNIT_REQUESTS, pack
from ..memory.atomics import AtomicUnit

LOCAL_COMMANDS = 4


class Inbox(wiring.Component):
    """Serves requests in order: scratchpad accesses and atomics itself, and the rest as a `command`.

    The tile's own core joins the same queue on `local`, in any cycle in which the network does not, and is
    `local_idle` when all that it put there is complete. Each core and the host have at most one request here
    besides, and there may be one answer to a thief, one request of the dispatcher's, UNIT_REQUESTS of each
    accelerator's and MANAGER_REQUESTS, so the queue cannot overflow. A store takes two cycles, a load three
    and an atomic four. The `scratchpad` port is not used while there is a `command`.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "target": Out(TARGET),
                "local": In(stream.Signature(COMMAND)),
                "local_idle": Out(1),
                "command": Out(stream.Signature(COMMAND)),
                "scratchpad": Out(RAM_PORT),
                "uses_scratchpad": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        scheduled, units = self._config.scheduled, self._config.units
        depth = (
            self._config.cores + 1 + scheduled * (LOCAL_COMMANDS + 1) + bool(units) + UNIT_REQUESTS * units
        )
        depth += MANAGER_REQUESTS * bool(self._config.links)
        m.submodules.queue = queue = Fifo(REQUEST, depth)
        m.submodules.atomics = atomics = AtomicUnit(self._config)
        arriving, request, reply = self.target.request, queue.output.payload, self.target.reply
        m.d.comb += [
            queue.input.valid.eq(arriving.valid),
            queue.input.payload.eq(arriving.payload),
            self.command.payload.eq(request.as_value()[: COMMAND.size]),
            self.uses_scratchpad.eq(request.op[-1] if scheduled else 1),
            self.scratchpad.address.eq(request.address),
            self.scratchpad.write.eq(request.data),
            atomics.request.eq(request),
            atomics.old.eq(reply.payload.low),
        ]
        if scheduled:
            self._admit_local(m, queue)

        word, sender = Signal(32, reset_less=True), Signal(SENDER, reset_less=True)
        m.d.comb += reply.payload.eq(pack(REPLY, low=word, to=sender))
        with m.If(reply.ready):
            m.d.sync += reply.valid.eq(0)
        with m.If(queue.output.ready & ~request.sender.posted):
            m.d.sync += [reply.valid.eq(1), sender.eq(request.sender)]

        with m.FSM():
            with m.State("idle"), m.If(queue.output.valid & (request.sender.posted | ~reply.valid)):
                with m.If(~self.uses_scratchpad):
                    m.d.comb += [self.command.valid.eq(1), queue.output.ready.eq(self.command.ready)]
                with m.Elif(request.op == Op.STORE):
                    m.d.comb += [self.scratchpad.mask.eq(request.mask), queue.output.ready.eq(1)]
                with m.Elif(request.op == Op.COMPARE):
                    m.d.comb += [atomics.commit.eq(1), queue.output.ready.eq(1)]
                with m.Else():
                    m.next = "read"
            with m.State("read"):
                m.d.sync += word.eq(self.scratchpad.read)
                with m.If(request.op == Op.LOAD):
                    m.d.comb += queue.output.ready.eq(1)
                    m.next = "idle"
                with m.Else():
                    m.next = "update"
            with m.State("update"):
                m.d.comb += [
                    self.scratchpad.write.eq(atomics.new),
                    self.scratchpad.mask.eq(atomics.mask),
                    queue.output.ready.eq(1),
                ]
                m.next = "idle"
        return m

    def _admit_local(self, m: Module, queue: Fifo) -> None:
        arriving, oldest = self.target.request.valid, queue.output.payload
        queued = Signal(LOCAL_COMMANDS)  # a bit for each, so that the core sees single registers
        enters = self.local.valid & self.local.ready
        leaves = queue.output.ready & oldest.sender.posted & ~oldest.op[3:].any()
        with m.If(enters != leaves):
            m.d.sync += queued.eq(Mux(enters, Cat(1, queued), queued[1:]))
        m.d.comb += [
            self.local.ready.eq(~arriving & ~queued[-1]),
            self.local_idle.eq(~queued[0]),
        ]
        with m.If(~arriving):
            m.d.comb += [
                queue.input.valid.eq(enters),
                queue.input.payload.as_value()[: COMMAND.size].eq(self.local.payload),
                queue.input.payload.sender.posted.eq(1),
            ]
