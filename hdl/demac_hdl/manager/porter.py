"""The node manager's way to its own board: memory, the slices and the registers."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.packets import REGISTERS
from demac_runtime.fpga.records import CONTROL_STOP, MANAGER_STOP, RUN_BITS, Op
from demac_runtime.fpga.registers import ADDRESS_BITS

from ..config import Config
from ..layouts import MANAGER_REQUESTS, OP_BITS, PORT, REQUEST, SENDER, flow, pack
from ..network.arbiter import Merge
from ..network.routing import route
from .doorway import REGISTER_ACCESS

ACCESS = data.StructLayout(
    {"address": 32, "data": 32, "op": OP_BITS, "run": RUN_BITS, "mask": 4, "for_host": 1}
)
"""Only an access `for_host` can reach the registers."""

CLIENT = wiring.Signature(
    {
        "access": Out(stream.Signature(ACCESS)),
        "answer": In(flow(data.StructLayout({"word": 32, "error": 1}))),
        "idle": In(1),
    }
)
"""Every access is answered, and those to one memory in order. It is `idle` after the last answer."""


class Porter(wiring.Component):
    """Makes its clients' accesses in turn, one a cycle, with MANAGER_REQUESTS under way at most.

    It answers in a bounded time whatever the cores do. While the machine is `disabled`, only the registers
    are there, and every other access fails.
    """

    def __init__(self, config: Config, clients: int) -> None:
        self._config = config
        super().__init__(
            {
                "clients": In(CLIENT).array(clients),
                "disabled": In(1),
                "port": Out(PORT),
                "registers": Out(REGISTER_ACCESS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        signed = data.StructLayout({"access": ACCESS, "client": range(len(self.clients))})
        m.submodules.turns = turns = Merge(signed, len(self.clients))
        oldest, access, registers = turns.output, turns.output.payload.access, self.registers
        request, reply, under_way = self.port.request, self.port.reply, Signal(range(MANAGER_REQUESTS + 1))

        way = route(self._config, access.address, scheduling=~access.op[-1])
        to_registers = access.for_host & (access.address[ADDRESS_BITS:] == REGISTERS >> ADDRESS_BITS)
        sends = Signal()
        m.d.comb += [
            registers.valid.eq(
                oldest.valid & to_registers & (under_way == 0)
            ),  # so no reply can meet its value
            registers.writes.eq(access.op == Op.STORE),
            registers.address.eq(access.address),
            registers.data.eq(access.data),
            sends.eq(oldest.valid & ~to_registers & ~request.valid & (under_way != MANAGER_REQUESTS)),
            oldest.ready.eq(sends | registers.done),
        ]
        m.d.sync += under_way.eq(under_way + sends - reply.valid)
        with m.If(request.ready):
            m.d.sync += request.valid.eq(0)
        with m.If(sends):
            # The control unit refuses a FLUSH, so an address with nothing behind it is answered like any.
            m.d.sync += [
                request.valid.eq(1),
                request.payload.eq(
                    pack(
                        REQUEST,
                        **{name: access[name] for name in ("address", "data", "run", "mask")},
                        op=Mux(way.valid, access.op, Op.FLUSH),
                        stop=Mux(way.valid, way.stop, CONTROL_STOP),
                        sender=pack(SENDER, stop=MANAGER_STOP, unit=oldest.payload.client),
                    )
                ),
            ]
        with m.If(self.disabled):
            m.d.sync += [request.valid.eq(0), under_way.eq(0)]

        word = Signal(32, reset_less=True)
        m.d.sync += word.eq(Mux(reply.valid, reply.payload.low, registers.value))
        for number, (client, entry) in enumerate(zip(self.clients, turns.inputs, strict=True)):
            unanswered, sent = (Signal(range(MANAGER_REQUESTS + 3)) for _ in range(2))
            is_next = oldest.payload.client == number
            replied = sent.any() & (self.disabled | (reply.valid & (reply.payload.to.unit == number)))
            m.d.comb += [
                entry.valid.eq(client.access.valid),
                entry.payload.eq(pack(signed, access=client.access.payload, client=number)),
                client.access.ready.eq(entry.ready),
                client.answer.payload.word.eq(word),
                client.idle.eq(unanswered == 0),
            ]
            m.d.sync += [
                unanswered.eq(unanswered + (entry.valid & entry.ready) - client.answer.valid),
                sent.eq(sent + (sends & is_next) - replied),
                client.answer.valid.eq(replied | (registers.done & is_next)),
                client.answer.payload.error.eq(replied & (self.disabled | reply.payload.error)),
            ]
        return m
