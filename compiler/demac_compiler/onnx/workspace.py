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

        sizes = {buffer: -(-network.size(buffer) // PANEL) * PANEL for buffer in network.temporaries()}
        places: dict[Buffer, int] = {}
        for buffer in sorted(sizes, key=sizes.__getitem__, reverse=True):
            rivals = (other for other in places if not (precedes(other, buffer) or precedes(buffer, other)))
            place = 0
            for other in sorted(rivals, key=places.__getitem__):
                if place + sizes[buffer] <= places[other]:
                    break
                place = max(place, places[other] + sizes[other])
            places[buffer] = place
        return Workspace(places, max((places[buffer] + sizes[buffer] for buffer in places), default=0))
