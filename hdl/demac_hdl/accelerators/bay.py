"""The bay: all of a machine's accelerators, each in its socket, behind the dispatcher."""

from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.accelerators import MAX_UNITS, Accelerator
from demac_runtime.fpga import registers
from demac_runtime.fpga.records import DISPATCHER_STOP, RUNS, SOCKET_STOPS
from demac_runtime.fpga.registers import Register

from ..config import Config
from ..counters import Counters
from ..instances import instance
from ..layouts import ACTIVITY, LIMITS, NOTE, REPLY, REQUEST, TARGET, UNIT_BITS, flow, pack, struct
from ..network.arbiter import gather
from .dispatcher import Dispatcher
from .interface import ACCELERATOR
from .socket import Socket

_UNIT_BITS = (registers.UNIT_STRIDE - 1).bit_length()

BAY_STATUS = wiring.Signature(
    {
        "working": Out(1),
        "backlog": Out(MAX_UNITS),
        "address": In(registers.ADDRESS_BITS),
        "value": Out(32),
    }
)
"""`value` is the bay's register at `address`, within 13 cycles, or 0 if it has none there."""


class Bay(wiring.Component):
    """Takes submissions on `target`, sends each `request` signed, and sees all `replies` on the network.

    A job goes to the first free copy of its accelerator. The modules themselves are not part of the bay, so
    whoever converts it adds their Verilog.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "target": Out(TARGET),
                "request": Out(stream.Signature(REQUEST)),
                "replies": In(flow(REPLY)),
                "limits": In(LIMITS),
                "killed": In(RUNS),
                "status": Out(BAY_STATUS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        m.submodules.dispatcher = dispatcher = Dispatcher(config, len(config.accelerators))
        wiring.connect(m, dispatcher.target, wiring.flipped(self.target))
        m.d.comb += [dispatcher.limits.eq(self.limits), self.status.backlog.eq(dispatcher.backlog)]

        sockets: list[Socket] = []
        for jobs, fitting in zip(dispatcher.jobs, config.accelerators, strict=True):
            copies = [self._add_unit(m, len(sockets) + n, fitting.accelerator) for n in range(fitting.copies)]
            free = Cat(socket.job.ready for socket in copies)
            m.d.comb += jobs.ready.eq(free.any())
            for place, socket in enumerate(copies):
                m.d.comb += [
                    socket.job.valid.eq(jobs.valid & ~free[:place].any()),
                    socket.job.payload.eq(jobs.payload),
                ]
            sockets += copies

        senders = {DISPATCHER_STOP << UNIT_BITS: dispatcher.port}
        senders |= {number: each.port for number, each in enumerate(sockets, SOCKET_STOPS << UNIT_BITS)}
        signed = [self._sign(m, port, *divmod(number, 1 << UNIT_BITS)) for number, port in senders.items()]
        wiring.connect(m, gather(m, "requests", signed).output, wiring.flipped(self.request))
        m.d.sync += self.status.working.eq(Cat(dispatcher.backlog, *(it.working for it in sockets)).any())
        self._answer_reads(m, sockets)
        return m

    def _add_unit(self, m: Module, number: int, accelerator: Accelerator) -> Socket:
        socket = Socket(self._config, arguments=accelerator.arguments, signals=accelerator.signals)
        unit, resets = ACCELERATOR.create(path=(f"unit_{number}",)), ResetSignal() | socket.resets
        m.submodules[f"socket_{number}"] = socket
        m.submodules[f"accelerator_{number}"] = instance(accelerator.module, unit, reset=resets)
        wiring.connect(m, unit, socket.unit)
        m.d.comb += [socket.limits.eq(self.limits), socket.killed.eq(self.killed)]
        return socket

    def _sign(self, m: Module, port: Any, stop: int, unit: int) -> Any:
        signed, to = (
            stream.Signature(REQUEST).create(path=(f"signed_{stop}_{unit}",)),
            self.replies.payload.to,
        )
        wiring.connect(m, port.request, wiring.flipped(signed))
        m.d.comb += [
            signed.payload.sender.stop.eq(stop),
            signed.payload.sender.unit.eq(unit),
            port.reply.valid.eq(self.replies.valid & (to.stop == stop) & (to.unit == unit)),
            port.reply.payload.eq(self.replies.payload),
        ]
        return signed

    def _answer_reads(self, m: Module, sockets: list[Socket]) -> None:
        """These registers are not reset, so the directory can be read while the machine is disabled."""
        address, fittings = Signal.like(self.status.address, reset_less=True), self._config.accelerators
        words: dict[int, Any] = {Register.QUEUES.value.offset: len(fittings)}
        for queue, fitting in enumerate(fittings):
            high, low = divmod(int(fitting.accelerator.digest, 16), 1 << 32)
            shape = registers.QUEUE.pack(copies=fitting.copies, megahertz=fitting.accelerator.megahertz)
            first = registers.DIRECTORY + registers.DIRECTORY_STRIDE * queue
            words |= {first + 4 * place: word for place, word in enumerate((low, high, shape))}
        choices = []
        for number, socket in enumerate(sockets):
            state = pack(struct(registers.STATE), run=socket.run, running=socket.working)
            words[registers.UNIT_STATES + 4 * number] = state
            is_counter = address[_UNIT_BITS:] == registers.unit_base(number) >> _UNIT_BITS
            choices.append((is_counter, self._count(m, number, socket, address[2:_UNIT_BITS])))
        choices += [(address == offset, word) for offset, word in words.items()]
        value = Signal(32, reset_less=True)
        m.d.sync += [
            address.eq(self.status.address),
            value.eq(reduce(or_, (Mux(is_chosen, word, 0) for is_chosen, word in choices))),
        ]
        m.d.comb += self.status.value.eq(value)

    def _count(self, m: Module, number: int, socket: Socket, select: Value) -> Value:
        """A unit has a core's counters, and `UnitCounter` says what they mean here."""
        m.submodules[f"counters_{number}"] = counters = Counters(finds_peak=False)
        progress, report = socket.progress, Signal(32, name=f"report_{number}", reset_less=True)
        notes = pack(NOTE, invoke=progress.hands_back, firing=progress.completes)
        m.d.comb += [
            counters.activity.eq(
                pack(ACTIVITY, notes=notes, working=progress.computing, stalled=progress.stalled)
            ),
            counters.run.eq(socket.run),
            counters.timed.eq(-1),
            counters.select.eq(select),
            socket.hold.eq(counters.hold),
        ]
        with m.If(counters.shown):
            m.d.sync += report.eq(counters.value)
        return report
