"""Moves lines from memory into a section buffer, and what was written to them back."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...fifo import Fifo
from ...layouts import LINE_BITS, flow, pack
from ..cutter import Cutter
from ..interface import BEAT, LINES_IN_FLIGHT
from .lines import Lines, State

BEAT_BYTES = 8

DIRTY_WORD = data.StructLayout({"data": 32, "mask": 4, "number": LINE_BITS - 2})
"""The written bytes of a word, and its place in its line."""


class Filler(wiring.Component):
    """Remembers which lines are `expected`, up to LINES_IN_FLIGHT, and gives each beat its position.

    A beat is a `fill` a cycle after it comes. The `landing` follows a cycle after a line's last fill, so that
    no port that finds the line has read it too early.
    """

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        super().__init__(
            {
                "expected": In(stream.Signature(lines.update)),
                "beat": In(flow(BEAT)),
                "fill": Out(flow(data.StructLayout({"position": lines.position, "data": 8 * BEAT_BYTES}))),
                "landing": Out(flow(lines.update)),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.awaited = awaited = Fifo(self._lines.update, LINES_IN_FLIGHT)
        wiring.connect(m, wiring.flipped(self.expected), awaited.input)
        oldest, fill = awaited.output.payload, self.fill.payload
        beat, number = Signal(BEAT, reset_less=True), Signal(LINE_BITS - exact_log2(BEAT_BYTES))
        m.d.comb += [
            fill.position.eq(
                pack(self._lines.position, byte=number << exact_log2(BEAT_BYTES), index=oldest.index)
            ),
            fill.data.eq(beat.data),
            awaited.output.ready.eq(self.fill.valid & number.all()),
            self.idle.eq(awaited.empty & ~self.landing.valid),
        ]
        m.d.sync += [
            beat.eq(self.beat.payload),
            self.fill.valid.eq(self.beat.valid),
            number.eq(number + self.fill.valid),
            self.landing.valid.eq(awaited.output.ready),
            self.landing.payload.eq(oldest),
            self.landing.payload.entry.state.eq(Mux(beat.refused, State.REFUSED, State.PRESENT)),
        ]
        return m


class WriteBack(wiring.Component):
    """Has its own copy of the lines, in which a grain is dirty if its last `write` was not a `fill`.

    It gives the dirty words of the line at `index` one a cycle, and spends a cycle on each row that has none.
    The line is first read a cycle after `index` comes, and `index` is taken with the last row.
    """

    def __init__(self, lines: Lines) -> None:
        self._lines, self._copy = lines, lines.store(1, flag_bits=1)
        self._banks = lines.geometry.width // lines.geometry.grain
        write = {
            "place": Out(self._copy.place),
            "data": Out(8 * lines.geometry.width),
            "mask": Out(self._banks),
        }
        super().__init__(
            {
                "write": In(wiring.Signature(write)),
                "fill": In(1),
                "index": In(stream.Signature(lines.index_bits)),
                "word": Out(stream.Signature(DIRTY_WORD)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        grain, width, banks = self._lines.geometry.grain, self._lines.geometry.width, range(self._banks)
        m.submodules.copy = copy = self._copy
        m.submodules.cutter = cutter = Cutter(width // 4)
        m.d.comb += [
            copy.write.place.eq(self.write.place),
            copy.write.mask.eq(self.write.mask),
            copy.write.data.eq(
                Cat(Cat(self.write.data.word_select(n, 8 * grain), ~self.fill) for n in banks)
            ),
        ]

        read, cut = copy.reads[0], cutter.word.payload
        cells = [read.data.word_select(bank, 8 * grain + 1) for bank in banks]
        reading, row_bits = Signal(), LINE_BITS - exact_log2(width)
        coming, row = Signal(row_bits), Signal(row_bits)
        m.d.comb += [
            read.enable.eq(~cutter.row.valid | cutter.row.ready),
            read.place.eq(Cat(Const(0, len(read.place.first)), coming, self.index.payload)),
            cutter.row.payload.data.eq(Cat(cell[:-1] for cell in cells)),
            cutter.row.payload.mask.eq(Cat(cell[-1].replicate(grain) for cell in cells)),
            cutter.word.ready.eq(self.word.ready),
            self.word.valid.eq(cutter.word.valid),
            self.word.payload.eq(pack(DIRTY_WORD, data=cut.data, mask=cut.mask, number=Cat(cut.number, row))),
            self.index.ready.eq(cutter.row.valid & cutter.row.ready & ~reading),
        ]
        with m.If(read.enable):
            m.d.sync += cutter.row.valid.eq(reading)
            with m.If(reading):
                m.d.sync += [row.eq(coming), coming.eq(coming + 1), reading.eq(~coming.all())]
        with m.If(self.index.valid & ~reading & ~cutter.row.valid):
            m.d.sync += reading.eq(1)
        return m
