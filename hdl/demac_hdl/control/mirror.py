"""Reading settings back without a wire from each of their flip-flops."""

from collections.abc import Mapping
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from demac_runtime.fpga.registers import ADDRESS_BITS

from ..selection import encode, pick


class Mirror(wiring.Component):
    """A copy in distributed RAM of the registers that only the host changes. `kept` has each offset's bits.

    `value` is the register at `address`, in the same cycle, if it `holds` one that has been written since
    reset. The settings themselves can then lie beside their users: a multiplexer of them all draws so many
    wires to one place that an ECP5 cannot route them.
    """

    def __init__(self, kept: Mapping[int, int]) -> None:
        self._kept = kept
        super().__init__(
            {"address": In(ADDRESS_BITS), "write": In(1), "data": In(32), "value": Out(32), "holds": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.words = words = Memory(shape=32, depth=1 << ceil_log2(len(self._kept)), init=[])
        read, write = words.read_port(domain="comb"), words.write_port()
        named, written = Signal(len(self._kept)), Signal(len(self._kept))
        m.d.comb += [
            named.eq(Cat(self.address == offset for offset in self._kept)),
            write.en.eq(self.write & named.any()),
            write.addr.eq(encode(named)),
            write.data.eq(self.data & pick(write.addr, list(self._kept.values()))),
            read.addr.eq(write.addr),
            self.value.eq(read.data),
            self.holds.eq((named & written).any()),
        ]
        with m.If(self.write):
            m.d.sync += written.eq(written | named)
        return m
