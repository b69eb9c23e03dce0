"""First-in, first-out queues of structured items."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

BLOCK_RAM = {"ram_style": "block", "no_rw_check": 1}
"""Attributes of a memory whose user ignores what it reads from an address while that is being written."""


class Fifo(wiring.Component):
    """Holds at least `depth` items, and passes one a cycle. Latency is one cycle, or two in `block` RAM.

    The oldest item stays on `output` until it is taken, so a consumer can work on it in place. Unlike
    Amaranth's `SyncFIFO` it keeps no level counter.
    """

    def __init__(self, shape: Any, depth: int, *, block: bool = False) -> None:
        self._block = block
        self._items = Memory(
            shape=shape, depth=1 << max(1, ceil_log2(depth)), init=[], attrs=BLOCK_RAM if block else {}
        )
        self._head, self._tail = (Signal(ceil_log2(self._items.depth) + 1, name=n) for n in ("head", "tail"))
        super().__init__(
            {"input": In(stream.Signature(shape)), "output": Out(stream.Signature(shape)), "empty": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.items = items = self._items
        write, read = items.write_port(), items.read_port(domain="sync" if self._block else "comb")
        head, tail = self._head, self._tail
        m.d.comb += [
            self.input.ready.eq(head ^ tail != items.depth),
            write.en.eq(self.input.valid & self.input.ready),
            write.addr.eq(tail),
            write.data.eq(self.input.payload),
            read.addr.eq(head),
            self.output.payload.eq(read.data),
            self.empty.eq((head == tail) & ~self.output.valid),
        ]
        with m.If(write.en):
            m.d.sync += tail.eq(tail + 1)

        if self._block:
            moves = ~self.output.valid | self.output.ready
            m.d.comb += read.en.eq(moves & (head != tail))
            with m.If(moves):
                m.d.sync += self.output.valid.eq(head != tail)
        else:
            moves = self.output.ready
            m.d.comb += self.output.valid.eq(head != tail)
        with m.If(moves & (head != tail)):
            m.d.sync += head.eq(head + 1)
        return m
