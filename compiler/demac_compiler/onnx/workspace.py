"""Places the tensors between layers in one workspace, where each takes over the memory of finished ones."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from .layers import PANEL, Network
from .views import Buffer


@dataclass(frozen=True)
class Workspace:
    """Offsets and the size, in floats."""

    places: Mapping[Buffer, int]
    size: int

    @staticmethod
    def of(network: Network) -> Workspace:
        """A buffer reuses only what its own ancestors have finished with, so branches stay independent."""
        # Sets of layers, with a bit for each.
        users: defaultdict[Buffer, int] = defaultdict(int)
        history: defaultdict[Buffer, int] = defaultdict(int)
        first: dict[Buffer, int] = {}
        for number, layer in enumerate(network.layers):
            first.setdefault(layer.out.buffer, number)
            history[layer.out.buffer] |= 1 << number
            for access in layer.operands:
                users[access.buffer] |= 1 << number
                history[layer.out.buffer] |= history[access.buffer]

        def precedes(old: Buffer, new: Buffer) -> bool:
            return users[old].bit_length() <= first[new] and not users[old] & ~history[new]

        # Buffers that share memory all start at one place. A first tile that overwrote the end of an older
        # buffer would have to wait for the whole of a layer.
        tenants: dict[int, list[Buffer]] = {}
        size = 0
        for buffer in sorted(network.temporaries(), key=network.size, reverse=True):
            free = (
                place
                for place, others in tenants.items()
                if all(precedes(other, buffer) or precedes(buffer, other) for other in others)
            )
            place = next(free, size)
            tenants.setdefault(place, []).append(buffer)
            size = max(size, place + -(-network.size(buffer) // PANEL) * PANEL)
        return Workspace({buffer: place for place, buffers in tenants.items() for buffer in buffers}, size)
