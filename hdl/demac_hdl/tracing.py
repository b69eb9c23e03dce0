"""A core's trace unit. It only listens while a run lasts, so a traced run takes the same cycles."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga import records
from demac_runtime.fpga.records import MEMORY_STOP, Mark, Op

from .fifo import BLOCK_RAM
from .layouts import COMMAND, PORT, POSTED_STORES, REQUEST, SENDER, TASK, TRACE_EVENT, flow, pack, struct

RECORD = struct(records.TRACE_RECORD)
DUMP = struct(records.DUMP)
ORDER = data.StructLayout({"address": 32, "count": DUMP["count"].width})

UNINITIALISED = "demac_uninitialised"
"""The attribute of a memory that is written before it is read, and needs no first contents."""


class Probe(wiring.Component):
    """Turns what passes between a core and the hardware scheduler into events, a cycle later.

    A task `starts`, and is the core's `task` from the next cycle. Its BEGIN and CODE take the two cycles
    in which it cannot yet have an `operation`, so BEGIN comes a cycle late.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "starts": In(1),
                "task": In(TASK),
                "operation": In(flow(COMMAND)),
                "event": Out(flow(TRACE_EVENT)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        operation, age = self.operation.payload, Signal(2)
        m.d.sync += [age.eq(Cat(self.starts, age[0])), self.event.valid.eq(0)]
        for condition, mark, word in (
            (age[0], Mark.BEGIN, self.task.pointer),
            (age[1], Mark.CODE, self.task.code),
            (self.operation.valid & (operation.op == Op.INVOKE), Mark.INVOKE, operation.address),
            (self.operation.valid & (operation.op == Op.SIGNAL), Mark.SIGNAL, operation.address),
            (
                self.operation.valid & operation.op.matches(Op.END, Op.FREE, Op.RETIRE),
                Mark.END,
                operation.address,
            ),
        ):
            with m.If(condition):
                m.d.sync += [
                    self.event.valid.eq(1),
                    self.event.payload.eq(pack(TRACE_EVENT, word=word, mark=mark)),
                ]
        return m


class TraceUnit(wiring.Component):
    """Keeps the first `depth` events since reset, one a cycle, each with the low `time_bits` of its cycle.

    A TICK comes whenever half of that range has passed with no record, and as the last record, in the cycle
    in which it is told to `stop`.

    An `order` has it store its next `count` records from `address` on, a word a cycle at best. It is
    `dumping` from the next cycle until all of them have been acknowledged, and takes no order meanwhile.
    """

    def __init__(self, depth: int, *, time_bits: int = RECORD["time"].width) -> None:
        self._time_bits = time_bits
        self._records = Memory(shape=RECORD, depth=depth, init=[], attrs={**BLOCK_RAM, UNINITIALISED: 1})
        super().__init__(
            {
                "event": In(flow(TRACE_EVENT)),
                "stop": In(1),
                "recorded": Out(range(depth + 1)),
                "order": In(flow(ORDER)),
                "dumping": Out(1),
                "port": Out(PORT),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.records = self._records
        self._record(m)
        self._dump(m)
        return m

    def _record(self, m: Module) -> None:
        write, event = self._records.write_port(), self.event
        time, quiet, stopped = Signal(self._time_bits), Signal(self._time_bits), Signal()
        mark = Mux(event.valid & ~self.stop, event.payload.mark, Mark.TICK)
        m.d.comb += [
            write.en.eq((event.valid | quiet[-1] | self.stop) & ~stopped & ~self.recorded[-1]),
            write.addr.eq(self.recorded),
            write.data.eq(pack(RECORD, word=event.payload.word, mark=mark, time=time)),
        ]
        m.d.sync += [time.eq(time + 1), quiet.eq(quiet + 1), stopped.eq(stopped | self.stop)]
        with m.If(write.en):
            m.d.sync += [self.recorded.eq(self.recorded + 1), quiet.eq(0)]

    def _dump(self, m: Module) -> None:
        read, request = self._records.read_port(), self.port.request
        address, left = Signal(32, reset_less=True), Signal(ORDER["count"].width + 1)
        word, posted = Signal(len(read.addr) + 1), Signal(range(POSTED_STORES + 1))
        sent = request.valid & request.ready
        store = {"op": Op.STORE, "stop": MEMORY_STOP, "mask": 0b1111, "sender": pack(SENDER, posted=1)}
        m.d.comb += [
            read.addr.eq((word + sent)[1:]),
            request.valid.eq(left.any() & (posted != POSTED_STORES)),
            request.payload.eq(
                pack(REQUEST, address=address, data=read.data.as_value().word_select(word[0], 32), **store)
            ),
            self.dumping.eq(left.any() | posted.any()),
        ]
        m.d.sync += posted.eq(posted + sent - self.port.reply.valid)
        with m.If(sent):
            m.d.sync += [address.eq(address + 4), left.eq(left - 1), word.eq(word + 1)]
        with m.If(self.order.valid & ~self.dumping):
            m.d.sync += [address.eq(self.order.payload.address), left.eq(self.order.payload.count << 1)]
