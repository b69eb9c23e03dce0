"""Decides which lines a section buffer fetches, evicts and forgets."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ...fifo import Fifo
from ...layouts import LINE_BITS, flow, pack
from ..banks import LUT_RAM_ROWS
from ..interface import ACCESS
from .lines import Lines, State
from .transfers import DIRTY_WORD


class Controller(wiring.Component):
    """The only writer of the directory. It has the `entry` that it `looks` at a cycle later.

    A `request` takes two cycles if it is dropped, and three if its line is fetched. It is dropped if the line
    is there, if a line is on its way to the same place, or if it is optional and beyond the `last`. A written
    buffer's old line is first `evicted`, and its dirty words go before any later read.

    While told to `flush`, it empties the places that the call used: in a cycle each, or in two and an
    eviction if the buffer is written. After a reset it is `clearing` for a cycle a place.
    """

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        super().__init__(
            {
                "base": In(32 - LINE_BITS),
                "last": In(lines.line_bits, init=(1 << lines.line_bits) - 1),
                "request": In(stream.Signature(lines.request)),
                "flush": In(1),
                "looks": Out(lines.index_bits),
                "entry": In(lines.entry),
                "update": Out(flow(lines.update)),
                "expected": Out(stream.Signature(lines.update)),
                "landing": In(flow(lines.update)),
                "evicted": Out(stream.Signature(lines.index_bits)),
                "dirty": In(stream.Signature(DIRTY_WORD)),
                "access": Out(stream.Signature(ACCESS)),
                "clearing": Out(1),
                "empty": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lines, entry, written = self._lines, self.entry, self._lines.geometry.written
        m.submodules.used = used = Fifo(lines.index_bits, lines.count, block=lines.count > 4 * LUT_RAM_ROWS)
        request, index = Signal(lines.request, reset_less=True), Signal(lines.index_bits)
        victim, flushes = Signal(lines.line_bits, reset_less=True), Signal()
        claim = pack(lines.update, index=index, entry=Cat(State.COMING, lines.tag(request.line)))
        m.d.sync += index.eq(self.looks)
        m.d.comb += [
            self.looks.eq(index),
            used.input.payload.eq(index),
            self.evicted.payload.eq(index),
            self.expected.payload.eq(claim),
            self.update.payload.index.eq(index),
        ]

        with m.FSM() as state:
            with m.State("clear"):
                m.d.comb += [self.update.valid.eq(1), self.looks.eq(index + 1)]
                with m.If(index.all()):
                    m.next = "idle"
            with m.State("idle"):
                m.d.comb += [self.request.ready.eq(1), self.looks.eq(lines.index(self.request.payload.line))]
                m.d.sync += [request.eq(self.request.payload), flushes.eq(~self.request.valid)]
                with m.If(self.request.valid):
                    m.next = "decide"
                with m.Elif(self.flush & used.output.valid):
                    m.d.comb += [used.output.ready.eq(1), self.looks.eq(used.output.payload)]
                    if written:
                        m.next = "forget"
                    else:
                        m.d.comb += [
                            self.update.valid.eq(1),
                            self.update.payload.index.eq(used.output.payload),
                        ]
            with m.State("decide"), m.If(~self.landing.valid):
                m.next = "idle"
                m.d.comb += self.update.payload.eq(claim)
                with m.If(self._is_wanted(request)):
                    m.d.comb += [self.update.valid.eq(1), used.input.valid.eq(entry.state == State.EMPTY)]
                    m.next = "fetch"
                    if written and not lines.fits:
                        with m.If(entry.state == State.PRESENT):
                            m.next = "evict"
            with m.State("fetch"), m.If(self.expected.valid & self.expected.ready):
                m.next = "idle"
            if written:
                with m.State("forget"):
                    m.d.comb += self.update.valid.eq(1)
                    m.next = "idle"
                    with m.If(entry.state == State.PRESENT):
                        m.next = "evict"
                # A write that found the line as it was claimed is done before the eviction's first read.
                with m.State("evict"):
                    m.d.comb += self.evicted.valid.eq(1)
                    with m.If(self.evicted.ready & flushes):
                        m.next = "idle"
                    with m.Elif(self.evicted.ready):
                        m.next = "fetch"

        with m.If(~self.evicted.valid):
            m.d.sync += victim.eq(lines.line(index, entry.tag))
        with m.If(self.landing.valid):
            m.d.comb += [self.update.valid.eq(1), self.update.payload.eq(self.landing.payload)]
        m.d.comb += [
            self.clearing.eq(state.ongoing("clear")),
            self.empty.eq(state.ongoing("idle") & used.empty & ~self.access.valid),
        ]
        self._send(m, state.ongoing("fetch"), request, victim)
        return m

    def _is_wanted(self, request: Any) -> Value:
        state = self.entry.state
        other = (state == State.PRESENT) & (self.entry.tag != self._lines.tag(request.line))
        has_room = (state == State.EMPTY) | (state == State.REFUSED) | other & ~request.modest
        return has_room if self._lines.fits else has_room & ~(request.optional & (request.line > self.last))

    def _send(self, m: Module, fetches: Value, request: Any, victim: Value) -> None:
        free, writes, word = ~self.access.valid | self.access.ready, self.evicted.valid, self.dirty.payload
        held = Signal(ACCESS, reset_less=True)
        m.d.comb += [
            self.dirty.ready.eq(free),
            self.expected.valid.eq(fetches & free),
            self.access.payload.eq(held),
        ]
        line = self.base + Mux(writes, victim, request.line)
        with m.If(free):
            m.d.sync += [
                self.access.valid.eq(fetches & self.expected.ready | self.dirty.valid),
                held.address.eq(Cat(Const(0, 2), Mux(writes, word.number, 0), line)),
                held.data.eq(word.data),
                held.mask.eq(word.mask),
                held.write.eq(writes),
                held.optional.eq(request.optional & ~writes),
            ]
