"""Works out which tiles must wait for which."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from .layers import Network
from .tiling import Grain, Tile, hull, tiles
from .views import Buffer
from .workspace import Workspace

Touch = tuple[int, int, int]
"""A tile's number, and its first and last offsets in a buffer."""


@dataclass(frozen=True)
class Schedule:
    """Each tile waits for those `before` it: the ones that wrote what it reads, and the ones that used the
    memory which it overwrites. A wait that others imply is left out.
    """

    tiles: tuple[Tile, ...]
    before: tuple[tuple[int, ...], ...]

    @staticmethod
    def of(network: Network, workspace: Workspace, grain: Grain) -> Schedule:
        every, places = tiles(network, grain), workspace.places
        writes: defaultdict[Buffer, list[Touch]] = defaultdict(list)
        uses: defaultdict[Buffer, list[Touch]] = defaultdict(list)
        before: list[tuple[int, ...]] = []
        ancestors: list[int] = []
        for number, group in groupby(enumerate(every), lambda pair: pair[1].layer):
            layer, own = network.layers[number], list(group)
            waits = np.zeros((len(own), len(every)), bool)
            for position, access in enumerate(layer.operands):
                buffer, is_write = access.buffer, position == 0
                if buffer not in places:
                    continue
                touches = [(index, *hull(network, tile, access)) for index, tile in own]
                if is_write:
                    older = (old for old in uses if old is not buffer and places[old] == places[buffer])
                    _mark(waits, touches, [touch for old in older for touch in uses[old]])
                    writes[buffer] += touches
                else:
                    _mark(waits, touches, writes[buffer])
                uses[buffer] += touches
            for row in np.packbits(waits, axis=1, bitorder="little"):
                before.append(_reduced(int.from_bytes(row.tobytes(), "little"), ancestors))
        return Schedule(tuple(every), tuple(before))

    def followers(self) -> list[list[int]]:
        result: list[list[int]] = [[] for _ in self.tiles]
        for tile, earlier in enumerate(self.before):
            for other in earlier:
                result[other].append(tile)
        return result


def _mark(waits: np.ndarray, touches: list[Touch], earlier: list[Touch]) -> None:
    if earlier:
        (_, low, high), (tile, first, last) = np.array(touches).T, np.array(earlier).T
        rows, columns = np.nonzero((low[:, None] <= last) & (first <= high[:, None]))
        waits[rows, tile[columns]] = True


def _reduced(waits: int, ancestors: list[int]) -> tuple[int, ...]:
    """The next tile's waits, of which none implies another. Adds its `ancestors`, which include itself."""
    kept, known = [], 1 << len(ancestors)
    while waits:
        kept.append(waits.bit_length() - 1)
        known |= ancestors[kept[-1]]
        waits &= ~known
    ancestors.append(known)
    return tuple(kept)
