"""Takes one port's accesses through a section buffer's directory."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import LINE_BYTES

from ...layouts import LINE_BITS, flow
from .lines import Lines, State


class Lookup(wiring.Component):
    """An access addresses the RAMs, is compared in a first stage, and has hit or is `missing` in a second.

    The stages move at `advance`. An access that is missing tries again every other cycle, and the first stage
    has the RAMs in between, so their output is always its own when the stages move. One that is `blocked` as
    it is compared misses too.

    | member       | is                                                                                |
    |--------------|-----------------------------------------------------------------------------------|
    | `addressed`  | what the RAMs are to read at this edge; `entries` are the directory's answer      |
    | `compared`   | whose the RAMs' output is; valid if that output is for the second stage to keep   |
    | `hit`        | the second stage's access; valid for one cycle, right after it was found          |
    | `line`       | the line of the second stage's access                                             |
    | `demand`     | asks for each line of a missing access, from `line`, and again after a `landing`  |
    """

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        super().__init__(
            {
                "advance": In(1),
                "enable": In(1),
                "offset": In(32),
                "length": In(range(lines.geometry.width + 1)),
                "blocked": In(1),
                "landing": In(1),
                "addressed": Out(lines.position),
                "entries": In(data.ArrayLayout(lines.entry, 2)),
                "compared": Out(flow(lines.position)),
                "hit": Out(flow(lines.position)),
                "line": Out(flow(lines.line_bits)),
                "demand": Out(stream.Signature(1)),
                "missing": Out(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lines = self._lines
        stage = data.StructLayout({"position": lines.position, "line": lines.line_bits})
        first, second, compared = (
            Signal(stage, name=name, reset_less=True) for name in ("a", "b", "compared")
        )
        has_first, length = Signal(), Signal.like(self.length, reset_less=True)
        first_spans, second_spans = Signal(), Signal(reset_less=True)
        retries, retried, found = Signal(), Signal(), Signal()
        arriving = lines.locate(self.offset)
        m.d.comb += [
            first_spans.eq(first.position.byte + length > LINE_BYTES),
            retries.eq(self.missing & ~retried),
            self.addressed.eq(Mux(self.advance, arriving, Mux(retries, second.position, first.position))),
            compared.eq(Mux(retried, second, first)),
            found.eq(self._present(compared.line, Mux(retried, second_spans, first_spans)) & ~self.blocked),
            self.compared.valid.eq(self.advance | retried),
            self.compared.payload.eq(compared.position),
            self.hit.payload.eq(second.position),
            self.line.payload.eq(second.line),
            self.busy.eq(has_first | self.missing | self.hit.valid),
        ]
        m.d.sync += [retried.eq(retries), self.hit.valid.eq(0)]
        with m.If(self.advance):
            m.d.sync += [
                has_first.eq(self.enable),
                first.position.eq(arriving),
                first.line.eq(self.offset[LINE_BITS:]),
                length.eq(self.length),
                self.line.valid.eq(has_first),
                second.eq(first),
                second_spans.eq(first_spans),
            ]
        with m.If(self.advance & has_first | retried):
            m.d.sync += [self.missing.eq(~found), self.hit.valid.eq(found)]

        # Whatever keeps a demand from being met, such as another line on its way there, ends in a landing.
        asked = Signal(2)
        m.d.comb += [
            self.demand.valid.eq(self.missing & ~Mux(second_spans, asked[1], asked[0])),
            self.demand.payload.eq(asked[0]),
        ]
        with m.If(~self.missing | self.landing):
            m.d.sync += asked.eq(0)
        with m.Elif(self.demand.valid & self.demand.ready):
            m.d.sync += asked.eq(Cat(1, asked[0]))
        return m

    def _present(self, line: Value, spans: Value) -> Value:
        """An odd line is in the same row as the line before it, so only an even one can have the next tag."""
        lines, (even, odd) = self._lines, self.entries
        has_even = (even.state == State.PRESENT) & (even.tag == lines.tag(line + 1))
        has_odd = (odd.state == State.PRESENT) & (odd.tag == lines.tag(line))
        return Mux(spans, has_even & has_odd, Mux(line[0], has_odd, has_even))
