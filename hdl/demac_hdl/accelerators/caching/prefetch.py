"""Asks for lines before a section buffer's ports need them."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import LINE_BYTES

from ...layouts import LINE_BITS, flow
from ..interface import SECTION
from .lines import Lines


class Walker(wiring.Component):
    """Names the lines of a section in order, until it ends, the buffer would be full, or `close`.

    The first comes three cycles after `open`, and then one a cycle, with a pause of one between the runs of a
    tile. `last` is the section's last line, from two cycles after `open`.
    """

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        super().__init__(
            {
                "open": In(flow(SECTION)),
                "close": In(1),
                "line": Out(stream.Signature(lines.line_bits)),
                "last": Out(lines.line_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bits, section, line = self._lines.line_bits + LINE_BITS, self.open.payload, self.line.payload
        span, run, stride, start = (
            Signal(bits + 1, name=name, reset_less=True) for name in ("span", "run", "stride", "start")
        )
        run_last, dense, named = Signal.like(line, reset_less=True), Signal(), Signal(self._lines.index_bits)

        with m.FSM():
            with m.State("idle"), m.If(self.open.valid):
                m.d.sync += [
                    start.eq(section.start[:LINE_BITS]),
                    span.eq(_at_most(section.span, bits)),
                    run.eq(_at_most(section.run, bits)),
                    stride.eq(_at_most(section.stride, bits)),
                    named.eq(0),
                ]
                with m.If(~self.close):
                    m.next = "measure"
            with m.State("measure"):
                last = (start[:LINE_BITS] + span - 1)[LINE_BITS : bits + 1]
                m.d.sync += [
                    self.last.eq(Mux(last[-1], -1, last)),
                    # Gaps that are shorter than a line leave none out.
                    dense.eq(stride < run + LINE_BYTES),
                ]
                m.next = "run"
                with m.If((span == 0) | self.close):
                    m.next = "idle"
            with m.State("run"):
                m.d.sync += [
                    line.eq(start[LINE_BITS:]),
                    run_last.eq((start + run - 1)[LINE_BITS:]),
                    start.eq(start + stride),
                ]
                m.next = "lines"
                with m.If((start[LINE_BITS:] > self.last) | self.close):
                    m.next = "idle"
            with m.State("lines"):
                m.d.comb += self.line.valid.eq(1)
                with m.If(self.line.ready):
                    m.d.sync += [line.eq(line + 1), named.eq(named + 1)]
                with m.If(self.close | self.line.ready & ((line == self.last) | named.all())):
                    m.next = "idle"
                with m.Elif(self.line.ready & (line == run_last) & ~dense):
                    m.next = "run"
        return m


def _at_most(value: Value, bits: int) -> Value:
    """The value, or 2 ** bits if that is less."""
    return Mux(value[bits:].any(), 1 << bits, value[:bits])


class Follower(wiring.Component):
    """Keeps some lines ahead of a port that has just gone from one `line` to the next, or to the one before.

    It offers one distance from `origin` a cycle, and withdraws it if the port jumps elsewhere. A window that
    slides across the edge of a line goes both ways, so only two steps down in a row turn the follower round.
    """

    def __init__(self, lines: Lines) -> None:
        self._ahead = lines.ahead
        super().__init__(
            {
                "line": In(flow(lines.line_bits)),
                "close": In(1),
                "origin": Out(lines.line_bits),
                "distance": Out(stream.Signature(lines.line_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        follows, step = Signal(), Signal.like(self.origin)
        distance, further = (Signal(range(self._ahead + 2), name=name) for name in ("lead", "further"))
        stepped_down, descends = Signal(), Signal()
        m.d.comb += [
            step.eq(self.line.payload - self.origin),
            self.distance.valid.eq(follows & (distance <= self._ahead)),
            self.distance.payload.eq(Mux(descends, -distance, distance)),
            further.eq(distance + (self.distance.valid & self.distance.ready)),
        ]
        m.d.sync += distance.eq(further)
        with m.If(self.line.valid & step.any()):
            down = step.all()
            m.d.sync += [
                self.origin.eq(self.line.payload),
                stepped_down.eq(down),
                descends.eq(down & stepped_down),
                follows.eq((step == 1) | (down & stepped_down)),
                distance.eq(Mux(follows & Mux(descends, down, step == 1) & (further > 1), further - 1, 1)),
            ]
        with m.If(self.close):
            m.d.sync += [follows.eq(0), distance.eq(1)]
        return m
