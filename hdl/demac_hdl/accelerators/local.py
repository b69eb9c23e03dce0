"""The RAM of a local or constant array."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In
from amaranth.utils import exact_log2

from ..layouts import pack
from .banks import LUT_RAM_ROWS, Banks, from_banks, grains, port_members, to_banks
from .interface import Geometry


def is_block(geometry: Geometry) -> bool:
    """Whether the memory is block RAM, whose data comes late in the cycle."""
    return geometry.size // geometry.width > LUT_RAM_ROWS


class LocalRam(wiring.Component):
    """Takes an access on each port at every edge with `advance`. Addresses wrap around at its size.

    A read's data comes a cycle later, and stays until the next `advance`. It sees the write of its own cycle.
    The RAM starts with `contents` and then zeros, and a reset does not restore them.
    """

    def __init__(self, geometry: Geometry, contents: bytes = b"") -> None:
        if not len(contents) <= geometry.size >= geometry.width:
            raise ValueError(f"{geometry} cannot hold one access and {len(contents)} bytes of contents")
        self.geometry, self._contents = geometry, contents
        super().__init__({"advance": In(1), **port_members(geometry)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        geometry, grain = self.geometry, self.geometry.grain
        cells = [self._contents[at : at + grain] for at in range(0, len(self._contents), grain)]
        m.submodules.banks = banks = Banks(
            count=geometry.width // grain,
            rows=geometry.size // geometry.width,
            cell_bits=8 * grain,
            readers=geometry.readers,
            written=geometry.written,
            transparent=True,
            contents=[int.from_bytes(cell, "little") for cell in cells],
        )

        def place(address: Value) -> Value:
            row = address[exact_log2(geometry.width) : exact_log2(geometry.size)]
            return pack(banks.place, first=address[exact_log2(grain) :], row=row, next=row + 1)

        for number, read in enumerate(banks.reads):
            port = self.reads[number]
            first = Signal.like(read.place.first, name=f"first_{number}", reset_less=True)
            with m.If(self.advance):
                m.d.sync += first.eq(read.place.first)
            m.d.comb += [
                read.enable.eq(self.advance),
                read.place.eq(place(port.address)),
                port.data.eq(from_banks(read.data, first)),
            ]
        if geometry.written:
            port, write = self.write, banks.write
            mask = to_banks(grains(geometry, port.mask), write.place.first)
            m.d.comb += [
                write.place.eq(place(port.address)),
                write.data.eq(to_banks(port.data, write.place.first)),
                write.mask.eq(Mux(self.advance & port.enable, mask, 0)),
            ]
        return m
