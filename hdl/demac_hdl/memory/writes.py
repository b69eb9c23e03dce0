"""Which writes to global memory are still on their way."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import GLOBAL_BITS

from ..layouts import LINE_BITS

_IN_FLIGHT = 32
_HASH_BITS = 6


class WriteTracker(wiring.Component):
    """Counts writes from `issued` to `completed`, which AXI does in order for one ID.

    AXI lets a read overtake a write, so a read of `offset`, or of its `whole_line`, must wait while there is
    a `hazard`. Each hash of an address remembers the number of its last write. A collision or a stale entry
    only delays a read. Writes that come in `streams` get longer numbers, which do not wrap in a lap of the
    hash, since otherwise a stream of reads could meet a stale entry at every line.
    """

    def __init__(self, *, streams: bool = False) -> None:
        self._number_bits = 12 if streams else 8
        super().__init__(
            {
                "offset": In(GLOBAL_BITS),
                "whole_line": In(1),
                "issued": In(1),
                "completed": In(1),
                "hazard": Out(1),
                "room": Out(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, bits = Module(), self._number_bits
        issued, completed = Signal(bits), Signal(bits)
        pending = Signal(range(_IN_FLIGHT + 1))
        numbers = []
        for name, block in (("by_pair", self.offset[3:]), ("by_line", self.offset[LINE_BITS:])):
            m.submodules[name] = last = Memory(shape=bits, depth=1 << _HASH_BITS, init=[])
            read, write = last.read_port(domain="comb"), last.write_port()
            m.d.comb += [
                read.addr.eq(block ^ block[_HASH_BITS:]),
                write.addr.eq(read.addr),
                write.data.eq(issued),
                write.en.eq(self.issued),
            ]
            numbers.append(read.data)
        m.d.comb += [
            self.hazard.eq((Mux(self.whole_line, *numbers[::-1]) - completed)[:bits] < pending),
            self.room.eq(pending != _IN_FLIGHT),
            self.idle.eq(pending == 0),
        ]
        m.d.sync += [
            issued.eq(issued + self.issued),
            completed.eq(completed + self.completed),
            pending.eq(pending + self.issued - self.completed),
        ]
        return m
