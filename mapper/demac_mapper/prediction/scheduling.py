"""How long a parallel loop takes on some threads, as a share of all its work."""

from __future__ import annotations

import heapq
from collections.abc import Sequence

import numpy as np


def share(trips: int, threads: int, pieces: int, costs: Sequence[float]) -> float:
    """`costs` are those of iterations that are spread evenly through it. Each thread takes the next piece."""
    pieces = min(pieces, trips)
    if pieces <= 1 or threads <= 1 or not sum(costs):
        return 1.0
    size, extra = divmod(trips, pieces)
    ends = np.cumsum([0, *(size + (piece < extra) for piece in range(pieces))]) / trips
    done = np.interp(ends, np.linspace(0, 1, len(costs) + 1), np.cumsum([0, *costs]) / sum(costs))
    free = [0.0] * threads
    for cost in np.diff(done):
        heapq.heapreplace(free, free[0] + cost)
    return float(max(free))
