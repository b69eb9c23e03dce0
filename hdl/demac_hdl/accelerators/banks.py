"""RAM in interleaved banks, so that a wide access may start at any of them."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..tracing import UNINITIALISED
from .interface import Geometry

LUT_RAM_ROWS = 64
"""A deeper bank is block RAM."""


def port_members(geometry: Geometry) -> dict[str, wiring.Member]:
    """A memory's `reads` and `write`, as far as it has them."""
    reads = {"reads": In(geometry.read_port).array(geometry.readers)} if geometry.readers else {}
    return reads | ({"write": In(geometry.write_port)} if geometry.written else {})


def grains(geometry: Geometry, mask: Value) -> Value:
    """A mask of bytes as a mask of grains."""
    return Cat(mask[byte] for byte in range(0, len(mask), geometry.grain))


def to_banks(value: Value, first: Value) -> Value:
    """Rotates an access's lanes into the order of the banks, when it starts at the bank `first`."""
    return _rotate(value, first, len(value) >> len(first))


def from_banks(value: Value, first: Value) -> Value:
    """The inverse of `to_banks`."""
    return _rotate(value, first, -(len(value) >> len(first)))


def _rotate(value: Value, steps: Value, step: int) -> Value:
    for weight, bit in enumerate(steps):
        value = Mux(bit, value.rotate_left(step << weight), value)
    return value


class Banks(wiring.Component):
    """`count` banks of `rows` cells, with a copy for each reader. Data and masks are in the banks' order.

    An access has a `place`: the banks from `first` on take its `row`, and those before take the `next`. Each
    port takes one access a cycle. A read's `data` comes a cycle after `enable`, and stays until the next, if
    nothing is written meanwhile. A cell that is read as it is written gives anything, unless the banks are
    `transparent`, when it gives what is written. `contents` are the first cells, row by row.
    """

    def __init__(
        self,
        *,
        count: int,
        rows: int,
        cell_bits: int,
        readers: int,
        written: bool = True,
        transparent: bool = False,
        contents: Sequence[int] | None = None,
    ) -> None:
        self._count, self._rows, self._cell_bits = count, rows, cell_bits
        self._written, self._transparent, self._contents = written, transparent, contents
        row = exact_log2(rows)
        self.place = data.StructLayout({"first": exact_log2(count), "row": row, "next": row})
        read = {"enable": Out(1, init=1), "place": Out(self.place), "data": In(count * cell_bits)}
        write = {"place": Out(self.place), "data": Out(count * cell_bits), "mask": Out(count)}
        super().__init__(
            {"reads": In(wiring.Signature(read)).array(readers), "write": In(wiring.Signature(write))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for bank in range(self._count):
            for copy, port in enumerate(self.reads):
                m.submodules[f"bank_{bank}_{copy}"] = cells = Memory(
                    shape=self._cell_bits,
                    depth=self._rows,
                    init=(self._contents or [])[bank :: self._count],
                    attrs=self._attributes(),
                )
                writes = [cells.write_port()] if self._written else []
                for write in writes:
                    m.d.comb += [
                        write.addr.eq(_row(self.write.place, bank)),
                        write.data.eq(self.write.data.word_select(bank, self._cell_bits)),
                        write.en.eq(self.write.mask[bank]),
                    ]
                if self._rows > LUT_RAM_ROWS:
                    read = cells.read_port(transparent_for=writes if self._transparent else ())
                    m.d.comb += [read.addr.eq(_row(port.place, bank)), read.en.eq(port.enable)]
                else:
                    read = cells.read_port(domain="comb")
                    row = Signal.like(read.addr, name=f"row_{bank}_{copy}", reset_less=True)
                    with m.If(port.enable):
                        m.d.sync += row.eq(_row(port.place, bank))
                    m.d.comb += read.addr.eq(row)
                m.d.comb += port.data.word_select(bank, self._cell_bits).eq(read.data)
        return m

    def _attributes(self) -> dict[str, Any]:
        attributes: dict[str, Any] = {UNINITIALISED: 1} if self._contents is None else {}
        if self._rows > LUT_RAM_ROWS:
            return attributes | {"ram_style": "block"} | ({} if self._transparent else {"no_rw_check": 1})
        return attributes | {"ram_style": "distributed" if self._written and self._rows > 1 else "logic"}


def _row(place: Any, bank: int) -> Value:
    return Mux(place.first > bank, place.next, place.row)
