"""A core's scratchpad."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In

from ..config import Config
from ..layouts import RAM_PORT


class Scratchpad(wiring.Component):
    """True dual-port block RAM: a port for the core, and one for its slice and for other cores.

    Bytes that one port reads while the other writes them are undefined, as the language leaves that race.
    """

    def __init__(self, config: Config) -> None:
        self._bits = config.scratchpad_bits
        super().__init__({"ports": In(RAM_PORT).array(2)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.words = words = Memory(
            shape=32, depth=1 << self._bits - 2, init=[], attrs={"no_rw_check": 1}
        )
        for port in self.ports:
            read, write = words.read_port(), words.write_port(granularity=8)
            m.d.comb += [
                read.addr.eq(port.address[2:]),
                port.read.eq(read.data),
                write.addr.eq(port.address[2:]),
                write.data.eq(port.write),
                write.en.eq(port.mask),
            ]
        return m
