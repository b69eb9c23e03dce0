"""A small first-in, first-out queue of structured items."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2


class Fifo(wiring.Component):
    """Holds at least `depth` items in distributed RAM. Latency is one cycle, and throughput one item a cycle.

    The oldest item stays on `output` until it is taken, so a consumer can work on it in place. Unlike
    Amaranth's `SyncFIFO` it keeps no level counter, which counts with a dozen queues in every tile.
    """

    def __init__(self, shape: Any, depth: int) -> None:
        self._shape, self._bits = shape, max(1, ceil_log2(depth))
        super().__init__({"input": In(stream.Signature(shape)), "output": Out(stream.Signature(shape))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.items = items = Memory(shape=self._shape, depth=1 << self._bits, init=[])
        write, read = items.write_port(), items.read_port(domain="comb")
        head, tail = Signal(self._bits + 1), Signal(self._bits + 1)
        m.d.comb += [
            self.input.ready.eq(head ^ tail != 1 << self._bits),
            write.en.eq(self.input.valid & self.input.ready),
            write.addr.eq(tail),
            write.data.eq(self.input.payload),
            self.output.valid.eq(head != tail),
            read.addr.eq(head),
            self.output.payload.eq(read.data),
        ]
        with m.If(write.en):
            m.d.sync += tail.eq(tail + 1)
        with m.If(self.output.valid & self.output.ready):
            m.d.sync += head.eq(head + 1)
        return m
