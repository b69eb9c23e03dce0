"""What the control unit does for cores."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga import addresses
from demac_runtime.fpga.addresses import GLOBAL_BITS, SCRATCHPAD_BITS
from demac_runtime.fpga.records import RUN_BITS, RUNS, Op

from ..config import Config
from ..fifo import Fifo
from ..layouts import REPLY, REQUEST, TARGET, pack

_TIMER_BITS = 48


class Services(wiring.Component):
    """Answers for the control unit's addresses, one request every other cycle.

    Cores read the clock and their run's number here, and slices take fresh cells of global memory. The host's
    slot is here too: EXPECT on it starts the run's timer, and a signal stops it and pulses `done`.
    """

    def __init__(self, config: Config) -> None:
        self._cores = config.cores
        super().__init__(
            {
                "target": Out(TARGET),
                "cycles": In(64),
                "cell": In(SCRATCHPAD_BITS),
                "frames_next": In(GLOBAL_BITS),
                "frames_end": In(GLOBAL_BITS),
                "takes_cell": Out(1),
                "done": Out(RUNS),
                "select": In(RUN_BITS),
                "elapsed": Out(_TIMER_BITS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # A tile's core and its allocator can each be waiting.
        m.submodules.queue = queue = Fifo(REQUEST, 2 * self._cores + 1)
        m.submodules.timers = timers = Memory(shape=_TIMER_BITS, depth=RUNS, init=[])
        started, write, shown = (
            timers.read_port(domain="comb"),
            timers.write_port(),
            timers.read_port(domain="comb"),
        )
        request, reply = queue.output.payload, self.target.reply
        signals = request.data[31]
        m.d.comb += [
            queue.input.valid.eq(self.target.request.valid),
            queue.input.payload.eq(self.target.request.payload),
            queue.output.ready.eq(~reply.valid),
            started.addr.eq(request.run),
            write.addr.eq(request.run),
            write.data.eq(self.cycles[:_TIMER_BITS] - Mux(signals, started.data, 0)),
            shown.addr.eq(self.select),
            self.elapsed.eq(shown.data),
        ]
        has_cell = Signal()
        m.d.sync += has_cell.eq(self.frames_next + self.cell <= self.frames_end)

        def answer(low: Any = 0, error: Any = 0) -> None:
            m.d.sync += [
                reply.valid.eq(1),
                reply.payload.eq(pack(REPLY, low=low, error=error, to=request.sender)),
            ]

        def asks(op: Op, address: int) -> Any:
            return (request.op == op) & (request.address[:5] == address - addresses.CONTROL)

        with m.If(reply.valid):
            m.d.sync += reply.valid.eq(~reply.ready)
        with m.Elif(queue.output.valid):
            with m.If(asks(Op.ADJUST, addresses.HOST_SLOT)):
                m.d.comb += [write.en.eq(1), self.done.eq(signals << request.run)]
                answer()
            with m.Elif(asks(Op.LOAD, addresses.FRESH_CELL)):
                m.d.comb += self.takes_cell.eq(has_cell)
                answer(self.frames_next, ~has_cell)
            for address, value in (
                (addresses.CYCLES_LOW, self.cycles[:32]),
                (addresses.CYCLES_HIGH, self.cycles[32:]),
                (addresses.CURRENT_RUN, request.run),
            ):
                with m.Elif(asks(Op.LOAD, address)):
                    answer(value)
            with m.Else():
                answer(request.address[:5] | addresses.CONTROL, 1)
        return m
