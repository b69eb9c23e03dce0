"""The arithmetic of atomic operations, which each memory has a copy of."""

from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import Op

from ..config import Config
from ..layouts import REQUEST


class AtomicUnit(wiring.Component):
    """Gives the `new` word for a request and the `old` one, combinationally.

    Compare and swap has two operands, so COMPARE leaves the first here, in a word kept for each core, on
    `commit`. `mask` leaves out the bytes that a swap does not change, and all of them for adding zero:
    a plain store to those may be on its way.
    """

    def __init__(self, config: Config) -> None:
        self._cores = config.cores
        super().__init__(
            {"request": In(REQUEST), "commit": In(1), "old": In(32), "new": Out(32), "mask": Out(4)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        request = self.request
        m.submodules.expected = expected = Memory(shape=32, depth=max(2, self._cores), init=[])
        read, write = expected.read_port(domain="comb"), expected.write_port()
        changes = (request.op != Op.EXCHANGE) | (self.old == read.data)
        differences = self.old ^ request.data
        swapped = Mux(changes, Cat(differences.word_select(byte, 8).any() for byte in range(4)), 0)
        m.d.comb += [
            read.addr.eq(request.sender.stop),
            write.addr.eq(request.sender.stop),
            write.data.eq(request.data),
            write.en.eq(self.commit & (request.op == Op.COMPARE)),
            self.new.eq(request.data + Mux(request.op == Op.ADD, self.old, 0)),
            self.mask.eq(Mux(request.op == Op.ADD, request.data.any().replicate(4), swapped)),
        ]
        return m
