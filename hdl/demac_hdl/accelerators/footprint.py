"""Estimates of what an accelerator's memories take of an ECP5, fitted to Yosys's results.

They assume that accesses start at any grain. Aligned ones need no rotators, and so take fewer LUTs.
"""

from math import ceil

from amaranth.utils import exact_log2

from demac_runtime.accelerators import Footprint
from demac_runtime.fpga.records import LINE_BYTES

from .banks import LUT_RAM_ROWS
from .caching.lines import Lines
from .interface import Geometry
from .local import is_block
from .stores import DEPTH

_BLOCK_SHAPES = {36: 512, 18: 1024, 9: 2048, 4: 4096, 2: 8192, 1: 16384}
"""How many rows a block RAM has at each width."""

_LUTS_PER_MULTIPLEXER = 1.3


def exchange(ports: int) -> Footprint:
    return Footprint(70 * ports, 81 + 2 * ports) if ports else Footprint()


def channel(size: int) -> Footprint:
    lines = size // LINE_BYTES
    return _total([Footprint(380 + 2 * lines, 215 + lines), _ram(lines, 34), *[_ram(8 * lines, 32)] * 2])


def _total(parts: list[Footprint]) -> Footprint:
    return Footprint(
        sum(part.luts for part in parts),
        sum(part.flip_flops for part in parts),
        sum(part.block_rams for part in parts),
    )


def _ram(rows: int, bits: int) -> Footprint:
    if rows > LUT_RAM_ROWS:
        return Footprint(block_rams=min(ceil(bits / w) * ceil(rows / d) for w, d in _BLOCK_SHAPES.items()))
    slices = ceil(rows / 16)
    return Footprint(6 * slices * ceil(bits / 4) + (slices - 1) * bits, exact_log2(rows))


def _shape(geometry: Geometry) -> tuple[int, int]:
    """Banks, and rows."""
    return geometry.width // geometry.grain, geometry.size // geometry.width


def _steering(geometry: Geometry) -> Footprint:
    """A port's rotator, and each bank's choice of a row."""
    banks, rows = _shape(geometry)
    multiplexers = 8 * geometry.width * exact_log2(banks) + (banks - 1) * exact_log2(rows)
    return Footprint(round(_LUTS_PER_MULTIPLEXER * multiplexers), exact_log2(banks))


def local(geometry: Geometry) -> Footprint:
    (banks, rows), bits = _shape(geometry), 8 * geometry.grain
    in_logic = not geometry.written and not is_block(geometry)
    bank = Footprint(rows * bits // 8, exact_log2(rows)) if in_logic else _ram(rows, bits)
    parts = [bank] * (banks * geometry.readers) + [_steering(geometry)] * (
        geometry.readers + geometry.written
    )
    if geometry.written and is_block(geometry):
        # What shows a read the write of its own cycle.
        parts.append(
            Footprint(10 * geometry.width * geometry.readers, 9 * geometry.width * (1 + geometry.readers))
        )
    return _total(parts)


def buffer(geometry: Geometry, *, fits: bool, bounded: bool) -> Footprint:
    lines = Lines(geometry, fits)
    (banks, rows), bits, ports = _shape(geometry), 8 * geometry.width, geometry.readers + geometry.written
    lookup = Footprint(40, 30) if fits else Footprint(240, 130)
    parts = [
        Footprint(130 + 9 * lines.line_bits, 130 + 6 * lines.line_bits),
        *[lookup, _steering(geometry), Footprint(0, bits)] * ports,
        *[_ram(lines.count // 2, lines.entry.size)] * (2 * ports + 2),
        *[_ram(rows, 8 * geometry.grain)] * (banks * geometry.readers),
    ]
    if bounded:
        parts.append(Footprint(130 + 12 * lines.line_bits, 50 + 6 * lines.line_bits))
    if geometry.written:
        parts += [Footprint(40 + 2 * bits, 70 + bits), *[_ram(rows, 8 * geometry.grain + 1)] * banks]
    return _total(parts)


def queue(geometry: Geometry) -> Footprint:
    bits = 8 * geometry.width
    skew = bits * exact_log2(4 // geometry.grain)
    return _total(
        [Footprint(70 + bits + skew, 212), _ram(DEPTH, 32 + bits + geometry.width // geometry.grain)]
    )
