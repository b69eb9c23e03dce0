"""Which writes to global memory are still on their way."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import GLOBAL_BITS

_IN_FLIGHT = 32
_HASH_BITS = 6


class WriteTracker(wiring.Component):
    """Counts writes from `issued` to `completed`, which AXI does in order for one ID.

    AXI lets a read overtake a write, so a read of `offset` must wait while there is a `hazard`. Each hash of
    an address remembers the number of its last write. A collision or stale entry only delays a read.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "offset": In(GLOBAL_BITS),
                "issued": In(1),
                "completed": In(1),
                "hazard": Out(1),
                "room": Out(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        issued, completed = Signal(9), Signal(9)
        pending = Signal(range(_IN_FLIGHT + 1))
        m.submodules.last = last = Memory(shape=len(issued), depth=1 << _HASH_BITS, init=[])
        read, write = last.read_port(domain="comb"), last.write_port()
        pair = self.offset[3:]
        m.d.comb += [
            read.addr.eq(pair ^ pair[_HASH_BITS:]),
            write.addr.eq(read.addr),
            write.data.eq(issued),
            write.en.eq(self.issued),
            self.hazard.eq((read.data - completed)[: len(issued)] < pending),
            self.room.eq(pending != _IN_FLIGHT),
            self.idle.eq(pending == 0),
        ]
        m.d.sync += [
            issued.eq(issued + self.issued),
            completed.eq(completed + self.completed),
            pending.eq(pending + self.issued - self.completed),
        ]
        return m
