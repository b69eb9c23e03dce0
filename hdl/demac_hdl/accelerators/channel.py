"""Lets one accelerator read a section while another is still writing it."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from demac_runtime.fpga.records import LINE_BYTES

from ..layouts import LINE_BITS, flow, pack
from .banks import Banks
from .interface import ACCESS, BEAT, LINES_IN_FLIGHT, MEMORY, SECTION

_ADDRESS = data.StructLayout({"byte": LINE_BITS, "line": 32 - LINE_BITS})
_BEATS = LINE_BYTES // 8


class Channel(wiring.Component):
    """Keeps the last `size` bytes of a producer in a ring, and answers a `consumer`'s reads in order.

    `written` has the producer's words as they take their place in `memory`'s order, and their bytes must rise
    in address. A line is answered once the producer has passed its end, or has `ended`. It comes `direct`
    from the ring if that still has it, and if the last bytes that were written to it without a hole cover its
    part of the `open` section. Its first beat then comes three cycles after the read, and lines follow each
    other with no gap. Any other line is read from `memory`.

    The producer never waits. It is `empty` when no read is unanswered. `clear` forgets the call.
    """

    def __init__(self, size: int) -> None:
        if size < 2 * LINE_BYTES:
            raise ValueError(f"a channel holds at least two lines, and {size} bytes are less")
        self.size, self._index_bits = size, exact_log2(size) - LINE_BITS
        self._run = data.StructLayout(
            {"tag": 32 - LINE_BITS - self._index_bits, "start": LINE_BITS + 1, "stop": LINE_BITS + 1}
        )
        super().__init__(
            {
                "written": In(flow(ACCESS)),
                "ended": In(1),
                "open": In(flow(SECTION)),
                "clear": In(1),
                "consumer": In(MEMORY),
                "memory": Out(MEMORY),
                "empty": Out(1),
                "direct": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ring = ring = Banks(count=2, rows=self.size // 8, cell_bits=32, readers=1)
        request, has_request = Signal(ACCESS, reset_less=True), Signal()
        line = request.address[LINE_BITS:]
        serving, index, beat = Signal(), Signal(self._index_bits), Signal(range(_BEATS))
        passed, run, kept, changing = self._record(m, ring, line, serving, index)

        access, answer = self.memory.access, self.memory.beat
        forwarded = Signal(range(_BEATS * LINES_IN_FLIGHT + 1))
        has_line, forwards, judged, answers = Signal(), Signal(), Signal(), Signal()
        m.d.comb += [
            has_line.eq(kept & self._covers(m, run, line)),
            judged.eq(has_request & passed & ~changing & ~forwards & (~serving | beat.all())),
            self.direct.eq(judged & has_line & (forwarded == 0)),
            self.consumer.access.ready.eq(~has_request),
            access.valid.eq(forwards),
            access.payload.eq(pack(ACCESS, address=line << LINE_BITS, optional=request.optional)),
            ring.reads[0].place.row.eq(Cat(beat, index)),
            self.consumer.beat.valid.eq(answers | answer.valid),
            self.consumer.beat.payload.eq(Mux(answers, pack(BEAT, data=ring.reads[0].data), answer.payload)),
            self.empty.eq(~has_request & ~serving & ~answers & (forwarded == 0)),
        ]
        m.d.sync += [
            answers.eq(serving),
            beat.eq(beat + serving),
            serving.eq(serving & ~beat.all()),
            forwarded.eq(forwarded + Mux(access.valid & access.ready, _BEATS, 0) - answer.valid),
        ]
        with m.If(~has_request):
            m.d.sync += [has_request.eq(self.consumer.access.valid), request.eq(self.consumer.access.payload)]
        with m.If(self.direct):
            m.d.sync += [has_request.eq(0), serving.eq(1), index.eq(line)]
        with m.If(judged & ~has_line & (forwarded <= _BEATS * (LINES_IN_FLIGHT - 1))):
            m.d.sync += forwards.eq(1)
        with m.If(access.valid & access.ready):
            m.d.sync += [has_request.eq(0), forwards.eq(0)]
        return m

    def _record(self, m: Module, ring: Banks, line: Value, serving: Value, served: Value) -> tuple[Any, ...]:
        """Puts each word in the ring, and notes for its line the last run of bytes without a hole.

        Gives whether the producer has passed `line`, the run at its place, whether that is of this line, and
        whether it is about to change. A word that would overwrite the line being served counts as a hole.
        """
        bits = self._index_bits
        word, has_word, ended = Signal(ACCESS, reset_less=True), Signal(), Signal()
        piece = self.written.payload
        m.d.sync += [
            word.address.eq(piece.address),
            word.mask.eq(piece.mask),
            has_word.eq(self.written.valid),
            ended.eq(self.ended),
        ]
        # The pieces of a word add up here, so the ring needs no masks of bytes.
        for byte in range(4):
            with m.If(self.written.valid & piece.mask[byte]):
                m.d.sync += word.data.word_select(byte, 8).eq(piece.data.word_select(byte, 8))
        at = _ADDRESS(word.address)
        index, dropped = at.line[:bits], Signal()
        m.d.comb += [
            dropped.eq(serving & (index == served)),
            ring.write.place.row.eq(word.address[3:]),
            ring.write.data.eq(word.data.replicate(2)),
            ring.write.mask.eq((has_word & ~dropped) << word.address[2]),
        ]

        m.submodules.runs = runs = Memory(shape=self._run, depth=1 << bits, init=[])
        note, noted = runs.write_port(), runs.read_port(domain="comb")
        used, last, last_line = Signal(1 << bits), Signal(self._run), Signal.like(at.line)
        m.d.comb += [
            note.en.eq(has_word),
            note.addr.eq(index),
            note.data.tag.eq(at.line[bits:]),
            noted.addr.eq(line),
        ]
        for byte in range(4):
            place = Cat(Const(byte, 2), at.byte[2:])
            follows = ~word.mask[:byte].any() & (at.line == last_line) & (last.stop == place)
            with m.If(word.mask[byte]):
                m.d.comb += note.data.stop.eq(place + 1)
                with m.If(~word.mask[byte - 1] if byte else 1):
                    m.d.comb += note.data.start.eq(Mux(follows, last.start, place))
        with m.If(dropped):
            m.d.comb += note.data.start.eq(note.data.stop)
        with m.If(has_word):
            m.d.sync += [last.eq(note.data), last_line.eq(at.line), used.eq(used | 1 << index)]
        with m.If(self.clear):
            m.d.sync += [last.eq(0), last_line.eq(0), used.eq(0), has_word.eq(0), ended.eq(0)]

        passed = ended & ~has_word | (Cat(last.stop[-1], last_line) > Cat(Const(0, 1), line))
        kept = used.bit_select(line[:bits], 1) & (noted.data.tag == line[bits:])
        return passed, noted.data, kept, has_word & (index == line[:bits])

    def _covers(self, m: Module, run: Any, line: Value) -> Value:
        """Until a section is opened, every byte is wanted."""
        first, end, section = Signal(_ADDRESS), Signal(_ADDRESS), self.open.payload
        bounded = Signal()
        with m.If(self.open.valid):
            m.d.sync += [first.eq(section.start), end.eq(section.start + section.span), bounded.eq(1)]
        with m.Elif(self.clear):
            m.d.sync += bounded.eq(0)
        start = Mux(bounded & (line == first.line), first.byte, 0)
        stop = Mux(bounded & (line == end.line), end.byte, LINE_BYTES)
        return (run.start <= start) & (run.stop >= stop)
