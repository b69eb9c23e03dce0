"""An accelerator's accesses, as orders for its socket's uplink."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import WINDOW_BITS
from demac_runtime.fpga.records import CONTROL_STOP, MEMORY_STOP, Op

from ..config import Config
from ..fifo import Fifo
from ..layouts import LIMITS, LINE_BITS, STOP_BITS, flow, pack
from ..network.routing import in_scratchpad, out_of_bounds, route
from .interface import ACCESS, BEAT, LINES_IN_FLIGHT, MEMORY
from .uplink import ANSWER, ORDER, Purpose

_HASH_BITS = 12


class Passage(wiring.Component):
    """Checks each access against the `limits`, and passes on one a cycle, two cycles after taking it.

    A line of a scratchpad takes sixteen loads. An access that is neither possible nor `optional` goes no
    further: the passage is `faulted` at its `address`, and everything behind it waits. While it is told to
    `abandon`, it takes and drops accesses, and gives no beats. Hold that until it is `empty` and the uplink
    has `settled`.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "memory": In(MEMORY),
                "limits": In(LIMITS),
                "abandon": In(1),
                "empty": Out(1),
                "faulted": Out(1),
                "address": Out(32),
                "order": Out(stream.Signature(ORDER)),
                "answer": In(flow(ANSWER)),
                "settled": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.accesses = accesses = Fifo(ACCESS, 2)
        wiring.connect(m, wiring.flipped(self.memory.access), accesses.input)
        valid, possible, on_chip, passes = Signal(), Signal(), Signal(), Signal()
        access, stop = Signal(ACCESS, reset_less=True), Signal(STOP_BITS, reset_less=True)
        line = Signal(_HASH_BITS, reset_less=True)

        coming = accesses.output.payload
        way = route(self._config, coming.address, scheduling=Const(0))
        outside = ~in_scratchpad(coming.address) & out_of_bounds(
            self.limits, coming.address, writes=coming.write
        )
        m.d.comb += accesses.output.ready.eq(~valid | passes | self.abandon)
        with m.If(accesses.output.ready):
            m.d.sync += [
                valid.eq(accesses.output.valid & ~self.abandon),
                access.eq(coming),
                stop.eq(way.stop),
                possible.eq(way.valid & (way.stop != CONTROL_STOP) & ~outside),
                on_chip.eq(way.stop != MEMORY_STOP),
                line.eq(coming.address[LINE_BITS:] ^ coming.address[LINE_BITS + _HASH_BITS : WINDOW_BITS]),
            ]

        word, is_optional = Signal(LINE_BITS - 2), access.optional & ~access.write
        sent = self.order.valid & self.order.ready
        is_being_read = self._track_reads(m, line, asks=sent & ~access.write & ~on_chip)
        refuses = valid & ~possible & is_optional & self.settled
        m.d.comb += [
            self.empty.eq(accesses.empty & ~valid),
            self.faulted.eq(valid & ~possible & ~is_optional),
            self.address.eq(access.address),
            self.order.valid.eq(valid & possible & ~(access.write & is_being_read)),
            self.order.payload.eq(
                pack(
                    ORDER,
                    address=Mux(access.write, access.address[2:], Cat(word, access.address[LINE_BITS:])) << 2,
                    data=access.data,
                    op=Mux(access.write, Op.STORE, Mux(on_chip, Op.LOAD, Op.LINE)),
                    mask=access.mask,
                    stop=stop,
                    purpose=Mux(on_chip, Mux(access.write, Purpose.NONE, Purpose.WORDS), Purpose.BEATS),
                )
            ),
            passes.eq((sent & (access.write | ~on_chip | word.all())) | (refuses & word[1:].all())),
        ]
        with m.If(passes | self.abandon):
            m.d.sync += word.eq(0)
        with m.Elif(sent | refuses):
            m.d.sync += word.eq(word + Mux(possible, 1, 2))
        self._give_beats(m, refuses)
        return m

    def _track_reads(self, m: Module, line: Signal, *, asks: Value) -> Value:
        """Whether a read of the line may be under way. On AXI, a later write could overtake it."""
        answer = self.answer.payload
        pending, newest, oldest = (Signal(LINES_IN_FLIGHT, init=first) for first in (0, 1, 1))
        lines = [Signal.like(line, name=f"line_{place}") for place in range(LINES_IN_FLIGHT)]
        ends = self.answer.valid & answer.last & (answer.purpose == Purpose.BEATS)
        m.d.sync += pending.eq(pending & ~Mux(ends, oldest, 0) | Mux(asks, newest, 0))
        with m.If(asks):
            m.d.sync += newest.eq(newest.rotate_left(1))
        with m.If(ends):
            m.d.sync += oldest.eq(oldest.rotate_left(1))
        for is_pending, each in zip(pending, lines, strict=True):
            with m.If(~is_pending):
                m.d.sync += each.eq(line)
        return (pending & Cat(each == line for each in lines)).any()

    def _give_beats(self, m: Module, refuses: Value) -> None:
        answer, beat = self.answer.payload, Signal(BEAT, reset_less=True)
        whole, half = (self.answer.valid & (answer.purpose == it) for it in (Purpose.BEATS, Purpose.WORDS))
        has_half = Signal()
        m.d.comb += self.memory.beat.payload.eq(beat)
        m.d.sync += [
            self.memory.beat.valid.eq((whole | (half & has_half) | refuses) & ~self.abandon),
            has_half.eq((has_half ^ half) & ~self.abandon),
            beat.refused.eq(refuses),
            beat.data[32:].eq(Mux(has_half, answer.low, answer.high)),
        ]
        with m.If(~has_half):
            m.d.sync += beat.data[:32].eq(answer.low)
        with m.If(refuses):
            m.d.sync += beat.data.eq(0)
