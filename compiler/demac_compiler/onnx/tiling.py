"""Cuts layers into tiles, and finds the part of a buffer that a tile touches."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import prod

from .layers import PANEL, Access, Layer, Network, Product
from .views import Shape, span

_MOST_TILES = 8192


@dataclass(frozen=True)
class Grain:
    """A tile has at least this `cost`, and a layer `most` tiles. A product's kernel takes `rows` at once."""

    cost: int
    most: int
    rows: int


COARSE = Grain(cost=1 << 19, most=64, rows=6)
"""For CPUs, where a tile should outlast the journey of its data between caches."""

FINE = Grain(cost=1 << 10, most=32, rows=2)
"""For the FPGA's cores, which compute slowly and schedule in a few cycles."""


@dataclass(frozen=True)
class Tile:
    """Some items of a layer, and some of their columns. A product's columns count the panels' padding."""

    layer: int
    items: range
    columns: range


def tiles(network: Network, grain: Grain) -> list[Tile]:
    """In the order of the layers."""
    most = max(min(grain.most, _MOST_TILES // max(len(network.layers), 1)), 1)
    return [
        Tile(number, items, columns)
        for number, layer in enumerate(network.layers)
        for items, columns in _cut(layer, min(max(layer.cost // grain.cost, 1), most), grain)
    ]


def _cut(layer: Layer, most: int, grain: Grain) -> Iterator[tuple[range, range]]:
    count = 1 << most.bit_length() - 1  # which most numbers of cores divide
    if not isinstance(layer.detail, Product):
        for items in _parts(layer.items, count, PANEL if layer.is_elementwise else 1):
            yield items, range(layer.columns)
        return

    # Each tile reads its rows' factors and its columns' weights, so square tiles read the least.
    rows, width = -(-layer.items // grain.rows), layer.padded_columns

    def merit(across: int) -> tuple[int, int]:
        down = min(count // across, rows)
        return -min(across * down, count * 3 // 4 + 1), across * layer.items + down * width

    across = min(range(1, min(count, width // PANEL) + 1), key=merit)
    for items in _parts(layer.items, count // across, grain.rows):
        for columns in _parts(width, across, PANEL):
            yield items, columns


def _parts(size: int, count: int, unit: int) -> list[range]:
    """Up to `count` ranges of nearly equal length, which start at multiples of `unit`."""
    units = -(-size // unit)
    ends = dict.fromkeys(min(units * part // count * unit, size) for part in range(count + 1))
    return [range(*pair) for pair in pairwise(ends)]


def hull(network: Network, tile: Tile, access: Access) -> tuple[int, int]:
    """The first and last offsets that a tile can touch through an operand."""
    layer, first, last = network.layers[tile.layer], tile.items[0], tile.items[-1]
    low, high = _ends(layer.shape, access.strides, first, last)
    start, end = 0, network.size(access.buffer)
    if access.buffer in network.batched:
        start = first // layer.sample_items * access.buffer.size
        end = (last // layer.sample_items + 1) * access.buffer.size
    low, high = access.offset + low + access.reach[0], access.offset + high + access.reach[1]
    return max(low, start), min(high, end - 1)


def _ends(shape: Shape, strides: Shape, first: int, last: int) -> tuple[int, int]:
    """The lowest and highest offsets of the items from `first` to `last` in a nest of loops."""
    if first == 0 and last == prod(shape) - 1:
        return span(shape, strides)
    inner = prod(shape[1:])
    (top, left), (bottom, right) = divmod(first, inner), divmod(last, inner)
    if top == bottom:
        rows = [(top, left, right)]
    else:
        rows = [(top, left, inner - 1), (bottom, 0, right)]
        rows += [(row, 0, inner - 1) for row in (top + 1, bottom - 1) if top < row < bottom]
    ends = [row * strides[0] + end for row, *part in rows for end in _ends(shape[1:], strides[1:], *part)]
    return min(ends), max(ends)
