"""`Shell`: the host's line on one side, the machine's two ports on another, and SDRAM on the third."""

from typing import Any

from amaranth import Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from demac_runtime import wire

from ...machine import MACHINE
from .framing import Deframer, Framer
from .interpreter import Interpreter
from .sharing import Sharer
from .uart import Receiver, Transmitter
from .words import WORDS


class Shell(wiring.Component):
    """`name` and `memory_bytes` are what it tells the host. `greeted` is the interpreter's."""

    def __init__(self, *, name: str, clock_hz: int, baud: int, memory_bytes: int) -> None:
        self._cycles_per_bit = clock_hz / baud
        self._greeting = wire.GREETING.pack(wire.MAGIC, wire.VERSION, clock_hz, memory_bytes, name.encode())
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "machine": In(MACHINE),
                "memory": Out(WORDS),
                "greeted": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.receiver = receiver = Receiver(self._cycles_per_bit)
        m.submodules.deframer = deframer = Deframer()
        m.submodules.interpreter = interpreter = Interpreter()
        m.submodules.framer = framer = Framer()
        m.submodules.transmitter = transmitter = Transmitter(self._cycles_per_bit)
        m.submodules.sharer = sharer = Sharer()
        wiring.connect(m, receiver.output, deframer.input)
        wiring.connect(m, deframer.output, interpreter.input)
        wiring.connect(m, interpreter.output, framer.input)
        wiring.connect(m, framer.output, transmitter.input)
        wiring.connect(m, wiring.flipped(self.machine.m_axi), sharer.axi)
        wiring.connect(m, sharer.memory, wiring.flipped(self.memory))
        m.d.comb += [
            receiver.line.eq(self.rx),
            self.tx.eq(transmitter.line),
            interpreter.damaged.eq(deframer.damaged),
            interpreter.empty.eq(deframer.empty),
            self.greeted.eq(interpreter.greeted),
        ]
        m.d.sync += interpreter.interrupt.eq(self.machine.irq)
        self._route(m, interpreter.port, sharer.host)
        return m

    def _route(self, m: Module, port: Any, memory: Any) -> None:
        """A register's access is accepted only when the machine has answered it."""
        request, access, lite = port.request, port.request.payload, self.machine.s_axi
        is_register, is_about = ((access.word << 2 & space).any() for space in (wire.REGISTERS, wire.ABOUT))
        greeting = Const(int.from_bytes(self._greeting, "little"), 512)
        is_asking = Signal()
        m.d.comb += [
            memory.request.payload.eq(access),
            lite.awaddr.eq(access.word << 2),
            lite.araddr.eq(access.word << 2),
            lite.wdata.eq(access.data),
            lite.wstrb.eq(access.mask),
            lite.bready.eq(1),
            lite.rready.eq(1),
        ]
        for channel in ("aw", "w", "ar"):
            with m.If(getattr(lite, f"{channel}ready")):
                m.d.sync += getattr(lite, f"{channel}valid").eq(0)
        m.d.sync += [port.reply.valid.eq(memory.reply.valid), port.reply.payload.eq(memory.reply.payload)]

        def finish(value: Any) -> None:
            m.d.comb += request.ready.eq(1)
            m.d.sync += [port.reply.valid.eq(~access.write), port.reply.payload.eq(value), is_asking.eq(0)]

        with m.If(is_asking):
            with m.If(lite.bvalid | lite.rvalid):
                finish(lite.rdata)
        with m.Elif(request.valid & is_register):
            m.d.sync += [
                is_asking.eq(1),
                lite.awvalid.eq(access.write),
                lite.wvalid.eq(access.write),
                lite.arvalid.eq(~access.write),
            ]
        with m.Elif(request.valid & is_about):
            finish(greeting.word_select(access.word[:4], 32))
        with m.Else():
            m.d.comb += [memory.request.valid.eq(request.valid), request.ready.eq(memory.request.ready)]
